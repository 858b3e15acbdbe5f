// Turns MPI's errors into exceptions, which pass through the call that failed.

#include <mpi.h>

#include <cstdio>

namespace solver {
void send_to(int rank) { MPI_Send(nullptr, 0, MPI_INT, rank, 0, MPI_COMM_WORLD); }
}

static void throw_code(MPI_Comm*, int* code, ...) { throw *code; }

int main(int argc, char** argv) {
    MPI_Errhandler handler;
    MPI_Init(&argc, &argv);
    MPI_Comm_create_errhandler(throw_code, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        solver::send_to(1000);
    } catch (int) {
        std::puts("caught");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
