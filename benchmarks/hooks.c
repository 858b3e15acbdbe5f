// Prints the nanoseconds of one call of a tiny function. Build it with -finstrument-functions.

#include <mpi.h>
#include <stdio.h>

enum { BATCHES = 101, TURNS = 2000 };

static volatile int sum;

__attribute__((noinline)) void tiny(void) { sum++; }

// Only the fastest batches of two processes can be compared, as mpi_calls.c explains.
int main(int argc, char** argv) {
    double fastest = 1;
    MPI_Init(&argc, &argv);
    for (int batch = 0; batch < BATCHES; batch++) {
        const double began = MPI_Wtime();
        for (int n = 0; n < TURNS; n++) tiny();
        const double time = MPI_Wtime() - began;
        if (time < fastest) fastest = time;
    }
    printf("visit: %.2f\n", fastest * 1e9 / TURNS);
    return MPI_Finalize();
}
