// Preloaded into ranks, this makes one MPI call go wrong, through MPI's profiling interface.
//
//   FAULT="<kind> <function> <rank> <call>", as in FAULT="flip MPI_Put 1 40"
//
// Only calls that carry doubles count, which are those that carry halos.

#include <fenv.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void strike(const char* function, const void* values, MPI_Datatype type) {
    static long calls;
    char kind[16], victim[32];
    int rank, own_rank;
    long call;
    const char* fault = getenv("FAULT");
    if (!fault || sscanf(fault, "%15s %31s %d %ld", kind, victim, &rank, &call) != 4) abort();
    PMPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
    if (rank != own_rank || type != MPI_DOUBLE || strcmp(victim, function) || ++calls < call) return;

    if (!strcmp(kind, "slow")) usleep(10000);
    if (calls > call) return;
    if (!strcmp(kind, "flip")) *(unsigned char*)values ^= 1;  // far too little for a tolerance to see
    if (!strcmp(kind, "spoil")) *(double*)values += 1;
    if (!strcmp(kind, "round")) fesetround(FE_UPWARD);
    if (!strcmp(kind, "stop")) raise(SIGSTOP);
    if (!strcmp(kind, "kill")) raise(SIGKILL);
    while (!strcmp(kind, "hang")) pause();
}

int MPI_Isend(const void* values, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request* request) {
    strike(__func__, values, type);
    return PMPI_Isend(values, count, type, peer, tag, comm, request);
}

int MPI_Put(const void* values, int count, MPI_Datatype type, int peer, MPI_Aint place, int peer_count,
            MPI_Datatype peer_type, MPI_Win window) {
    strike(__func__, values, type);
    return PMPI_Put(values, count, type, peer, place, peer_count, peer_type, window);
}
