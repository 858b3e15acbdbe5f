// Times MPI's cheapest calls, a rank with itself, and prints the nanoseconds of one call in each loop.

#include <mpi.h>
#include <stdio.h>

#define WORLD MPI_COMM_WORLD
enum { BATCHES = 101, TURNS = 1000 };

static double out, in;
static MPI_Request persistent[2];

static void nonblocking(void) {
    MPI_Request requests[2];
    MPI_Irecv(&in, 1, MPI_DOUBLE, 0, 0, WORLD, &requests[0]);
    MPI_Isend(&out, 1, MPI_DOUBLE, 0, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void send_and_wait(void) {
    MPI_Request request;
    MPI_Irecv(&in, 1, MPI_DOUBLE, 0, 0, WORLD, &request);
    MPI_Send(&out, 1, MPI_DOUBLE, 0, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void restarted(void) {
    for (int n = 0; n < 2; n++) MPI_Start(&persistent[n]);
    MPI_Waitall(2, persistent, MPI_STATUSES_IGNORE);
}

static void sendrecv(void) { MPI_Sendrecv(&out, 1, MPI_DOUBLE, 0, 0, &in, 1, MPI_DOUBLE, 0, 0, WORLD, MPI_STATUS_IGNORE); }

static void allreduce(void) { MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, WORLD); }

// A neighbour on the core's other hardware thread slows a whole process by half, for seconds at a
// time, so only the fastest batches of two processes can be compared.
static void print_fastest(const char* name, void (*turn)(void), int calls) {
    double fastest = 1;
    for (int batch = 0; batch < BATCHES; batch++) {
        const double began = MPI_Wtime();
        for (int n = 0; n < TURNS; n++) turn();
        const double time = MPI_Wtime() - began;
        if (time < fastest) fastest = time;
    }
    printf("%s: %.2f\n", name, fastest * 1e9 / TURNS / calls);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Recv_init(&in, 1, MPI_DOUBLE, 0, 0, WORLD, &persistent[0]);
    MPI_Send_init(&out, 1, MPI_DOUBLE, 0, 0, WORLD, &persistent[1]);
    print_fastest("Irecv, Isend, Waitall", nonblocking, 3);
    print_fastest("Irecv, Send, Wait", send_and_wait, 3);
    print_fastest("Start, Start, Waitall", restarted, 3);
    print_fastest("Sendrecv", sendrecv, 1);
    print_fastest("Allreduce", allreduce, 1);
    return MPI_Finalize();
}
