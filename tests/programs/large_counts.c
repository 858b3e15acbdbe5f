// On two ranks, uses MPI 4's large-count collectives if the loader finds them, as mpi4py does.

#include <assert.h>
#include <mpi.h>
#include <stddef.h>

#define WEAK __attribute__((weak)) int
typedef const MPI_Count* Counts;
typedef const MPI_Aint* Starts;

WEAK MPI_Gatherv_c(const void*, MPI_Count, MPI_Datatype, void*, Counts, Starts, MPI_Datatype, int, MPI_Comm);
WEAK MPI_Ialltoallv_c(const void*, Counts, Starts, MPI_Datatype, void*, Counts, Starts, MPI_Datatype, MPI_Comm, MPI_Request*);
WEAK MPI_Neighbor_alltoallv_c(const void*, Counts, Starts, MPI_Datatype, void*, Counts, Starts, MPI_Datatype, MPI_Comm);
WEAK MPI_Reduce_scatter_c(const void*, void*, Counts, MPI_Datatype, MPI_Op, MPI_Comm);
WEAK MPI_Bcast_c(void*, MPI_Count, MPI_Datatype, int, MPI_Comm);

int main(int argc, char** argv) {
    int rank, in[4];
    MPI_Comm line;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (!MPI_Gatherv_c) return MPI_Finalize();
    const int out[] = {10 + rank, 20 + rank, 30 + rank}, size = 2, is_periodic = 0;
    const MPI_Count counts[] = {1, 2}, own[] = {1 + rank, 1 + rank}, across[] = {2, 2};
    const MPI_Aint starts[] = {0, 1}, wide[] = {0, 2};

    MPI_Gatherv_c(out, 1 + rank, MPI_INT, in, rank ? counts : NULL, rank ? starts : NULL, MPI_INT, 1, MPI_COMM_WORLD);
    assert(rank == 0 || (in[0] == 10 && in[1] == 11 && in[2] == 21));
    MPI_Ialltoallv_c(out, counts, starts, MPI_INT, in, own, wide, MPI_INT, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert(in[0] == 10 + 10 * rank && in[2] == 11 + 10 * rank);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &is_periodic, 0, &line);
    MPI_Neighbor_alltoallv_c(out, across, starts, MPI_INT, in, across, wide, MPI_INT, line);
    assert(rank ? in[0] == 20 : in[2] == 11);
    MPI_Reduce_scatter_c(out, in, counts, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Bcast_c(in, 2, MPI_INT, 1, MPI_COMM_WORLD);
    assert(in[0] == 41 && in[1] == 61);
    return MPI_Finalize();
}
