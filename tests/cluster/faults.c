// Preloaded into ranks, this makes one MPI call go wrong, through MPI's profiling interface.
//
//   FAULT="<kind> <function> <rank> <call>", as in FAULT="flip MPI_Put 1 40"
//
// Of the calls that send, only those that carry doubles count, which are those that carry halos.

#define _GNU_SOURCE
#include <fenv.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Works without calling MPI, as a rank that reads or partitions a matrix for all does.
static void work(int seconds) {
    for (int tenth = 0; tenth < 10 * seconds; tenth++) {
        char* volatile kept = malloc(1 << 20);
        memset(kept, 1, 1 << 20);
        usleep(100000);
    }
}

// Returns whether the call is to fail.
static int strike(const char* function, const void* values) {
    static long calls;
    char kind[16], victim[32];
    int rank, own_rank;
    long call;
    const char* fault = getenv("FAULT");
    if (!fault || sscanf(fault, "%15s %31s %d %ld", kind, victim, &rank, &call) != 4) abort();
    PMPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
    if (rank != own_rank || strcmp(victim, function) || ++calls < call) return 0;

    if (!strcmp(kind, "slow")) usleep(10000);
    if (!strcmp(kind, "flips")) *(unsigned char*)values ^= 1;
    if (calls > call) return 0;
    if (!strcmp(kind, "flip")) *(unsigned char*)values ^= 1;  // far too little for a tolerance to see
    if (!strcmp(kind, "spoil")) *(double*)values += 1;
    if (!strcmp(kind, "round")) fesetround(FE_UPWARD);
    if (!strcmp(kind, "stop")) raise(SIGSTOP);
    if (!strcmp(kind, "kill")) raise(SIGKILL);
    if (!strcmp(kind, "usr2")) raise(SIGUSR2);
    if (!strcmp(kind, "work")) work(14);
    while (!strcmp(kind, "hang")) pause();
    return !strcmp(kind, "error");
}

int MPI_Isend(const void* values, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request* request) {
    if (type == MPI_DOUBLE && strike(__func__, values)) return MPI_ERR_OTHER;
    return PMPI_Isend(values, count, type, peer, tag, comm, request);
}

int MPI_Put(const void* values, int count, MPI_Datatype type, int peer, MPI_Aint place, int peer_count,
            MPI_Datatype peer_type, MPI_Win window) {
    if (type == MPI_DOUBLE && strike(__func__, values)) return MPI_ERR_OTHER;
    return PMPI_Put(values, count, type, peer, place, peer_count, peer_type, window);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* copy) {
    strike(__func__, NULL);
    return PMPI_Comm_dup(comm, copy);
}

int MPI_Abort(MPI_Comm comm, int code) {
    if (gettid() != getpid()) fputs("error: MPI was called outside MPI_THREAD_FUNNELED\n", stderr);
    return PMPI_Abort(comm, code);
}
