// `exchanges NAME` repeats the exchange of that name on a ring of ranks.

#include <mpi.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int rank, next, previous;
static char out[1 << 20], in[2][1 << 20];

static void both_ways(int bytes, int compute_us) {
    MPI_Request requests[4];
    MPI_Irecv(in[0], sizeof *in, MPI_BYTE, previous, 0, WORLD, &requests[0]);
    MPI_Irecv(in[1], sizeof *in, MPI_BYTE, next, 1, WORLD, &requests[1]);
    MPI_Isend(out, bytes, MPI_BYTE, next, 0, WORLD, &requests[2]);
    MPI_Isend(out, bytes / 2, MPI_BYTE, previous, 1, WORLD, &requests[3]);
    if (compute_us) usleep(compute_us);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static void blocking(void) {
    if (rank == 0) MPI_Send(out, 640, MPI_BYTE, next, 0, WORLD);
    MPI_Recv(in[0], 640, MPI_BYTE, previous, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank != 0) MPI_Send(out, 640, MPI_BYTE, next, 0, WORLD);
}

// As codes do that let go of their sends, or wait for them a step later.
static void late_waits(void) {
    static MPI_Request send = MPI_REQUEST_NULL;
    MPI_Request receive;
    MPI_Irecv(in[0], 640, MPI_BYTE, previous, 0, WORLD, &receive);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    MPI_Isend(out, 640, MPI_BYTE, next, 0, WORLD, &send);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
}

// As codes do that post the next step's receive as soon as this step's is in.
static void early_receives(int step) {
    static MPI_Request receive;
    if (step == 0) MPI_Irecv(in[0], 640, MPI_BYTE, previous, 0, WORLD, &receive);
    MPI_Send(out, 640, MPI_BYTE, next, 0, WORLD);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    if (step < 19) MPI_Irecv(in[0], 640, MPI_BYTE, previous, 0, WORLD, &receive);
}

// More messages at once than an exchange may have.
static void flood(void) {
    static MPI_Request requests[2200];
    for (int n = 0; n < 1100; n++) MPI_Irecv(in[0] + n, 1, MPI_BYTE, previous, 0, WORLD, &requests[n]);
    for (int n = 0; n < 1100; n++) MPI_Isend(out, 1, MPI_BYTE, next, 0, WORLD, &requests[1100 + n]);
    MPI_Waitall(2200, requests, MPI_STATUSES_IGNORE);
}

static void shift(void) {
    MPI_Sendrecv(out, 640, MPI_BYTE, next, 0, in[0], 640, MPI_BYTE, previous, 0, WORLD, MPI_STATUS_IGNORE);
}

static void put(MPI_Win window) {
    MPI_Win_fence(0, window);
    MPI_Put(out, 640, MPI_BYTE, next, 0, 640, MPI_BYTE, window);
    MPI_Win_fence(0, window);
}

int main(int argc, char** argv) {
#define IS(name) (strcmp(argv[1], name) == 0)
    int ranks;
    void* base;
    MPI_Win window;
    MPI_Request control;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    if (IS("put")) MPI_Win_allocate(640, 1, MPI_INFO_NULL, WORLD, &base, &window);
    if (IS("standing_receive")) MPI_Irecv(in[1], 1, MPI_BYTE, MPI_ANY_SOURCE, 99, WORLD, &control);
    for (int step = 0; step < 20; step++) {
        if (IS("levels")) both_ways(16000, 2000), both_ways(4000, 0), both_ways(1000, 0), both_ways(4000, 0);
        if (IS("drift")) both_ways(1000 + 100 * step, 0);
        if (IS("once") && step < 8) both_ways(100 << step, 0);
        if (IS("blocking")) blocking();
        if (IS("late_waits")) late_waits();
        if (IS("early_receives")) early_receives(step);
        if (IS("put")) put(window);
        if (IS("standing_receive")) shift();
        if (IS("flood") && step < 3) flood();
    }
    if (IS("standing_receive")) MPI_Cancel(&control), MPI_Wait(&control, MPI_STATUS_IGNORE);
    if (IS("put")) MPI_Win_free(&window);
    return MPI_Finalize();
}
