// Four threads of each of two ranks exchange 500 messages each, at once. Thread t's have t + 1 ints.

#include <assert.h>
#include <mpi.h>
#include <pthread.h>
#include <stdint.h>

static int rank;

static void* exchange(void* number) {
    const int thread = (int)(intptr_t)number;
    int out[4] = {thread}, in[4];
    for (int turn = 0; turn < 500; turn++) {
        MPI_Request requests[2];
        MPI_Irecv(in, 4, MPI_INT, MPI_ANY_SOURCE, thread, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, thread + 1, MPI_INT, 1 - rank, thread, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        assert(in[0] == thread);
    }
    return NULL;
}

int main(int argc, char** argv) {
    int provided;
    pthread_t threads[4];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    assert(provided == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (intptr_t thread = 0; thread < 4; thread++) pthread_create(&threads[thread], NULL, exchange, (void*)thread);
    for (int thread = 0; thread < 4; thread++) pthread_join(threads[thread], NULL);
    return MPI_Finalize();
}
