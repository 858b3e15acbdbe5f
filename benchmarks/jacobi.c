/* A Jacobi iteration on a ring of slabs within one node, with three ways to exchange its halo. It
 * checks a replay's verdict: record it under `p2p`, replay that, and then time the others beside it.
 *
 *     mpirun -np 2 jacobi p2p put shared p2p put shared ...
 */
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 10000, ROWS = 8, SIZE = WIDTH * ROWS, STEPS = 500 };
enum Way { P2P, PUT, SHARED, WAYS };
static const char *const NAMES[WAYS] = {"p2p", "put", "shared"};

/* A rank's first and last row, for even and for odd steps. */
struct Edges {
    _Alignas(64) atomic_long step;
    _Alignas(64) double rows[2][2][WIDTH];
};

static int below, above;
static double *ghosts;
static MPI_Request requests[4];
static MPI_Win put_window, shared_window;
static MPI_Group neighbours;
static struct Edges *own, *lower, *upper;

static struct Edges *edges_of(int rank) {
    MPI_Aint bytes;
    int unit;
    char *base;
    MPI_Win_shared_query(shared_window, rank, &bytes, &unit, &base);
    return (struct Edges *)(base + -(size_t)base % _Alignof(struct Edges));
}

static void set_up(int rank, int ranks) {
    below = (rank + ranks - 1) % ranks, above = (rank + 1) % ranks;
    MPI_Group all;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Group_incl(all, below == above ? 1 : 2, (int[]){below, above}, &neighbours);
    MPI_Win_allocate(2 * WIDTH * sizeof(double), sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &ghosts, &put_window);
    void *base;
    MPI_Win_allocate_shared(sizeof(struct Edges) + 64, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &shared_window);
    own = edges_of(rank), lower = edges_of(below), upper = edges_of(above);
    own->step = 0;
}

static void start(enum Way way, const double *first, const double *last, long step) {
    if (way == P2P) {
        MPI_Irecv(ghosts, WIDTH, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(ghosts + WIDTH, WIDTH, MPI_DOUBLE, above, 1, MPI_COMM_WORLD, &requests[1]);
        MPI_Isend(last, WIDTH, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[2]);
        MPI_Isend(first, WIDTH, MPI_DOUBLE, below, 1, MPI_COMM_WORLD, &requests[3]);
    } else if (way == PUT) {
        MPI_Win_post(neighbours, 0, put_window);
        MPI_Win_start(neighbours, 0, put_window);
        MPI_Put(last, WIDTH, MPI_DOUBLE, above, 0, WIDTH, MPI_DOUBLE, put_window);
        MPI_Put(first, WIDTH, MPI_DOUBLE, below, WIDTH, WIDTH, MPI_DOUBLE, put_window);
    } else {
        memcpy(own->rows[step % 2][0], first, sizeof(double[WIDTH]));
        memcpy(own->rows[step % 2][1], last, sizeof(double[WIDTH]));
        own->step = step;
    }
}

static void finish(enum Way way, long step) {
    if (way == P2P) {
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    } else if (way == PUT) {
        MPI_Win_complete(put_window);
        MPI_Win_wait(put_window);
    } else {
        while (lower->step < step || upper->step < step) {}
        memcpy(ghosts, lower->rows[step % 2][1], sizeof(double[WIDTH]));
        memcpy(ghosts + WIDTH, upper->rows[step % 2][0], sizeof(double[WIDTH]));
    }
}

static void relax(const double *under, const double *row, const double *over, double *next) {
    for (int i = 0; i < WIDTH; i++) next[i] = 0.5 * row[i] + 0.25 * (under[i] + over[i]);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    set_up(rank, ranks);
    static _Alignas(64) double slabs[2][SIZE];
    long step = 0;
    for (char **name = argv + 1; *name; name++) {
        enum Way way = P2P;
        while (way < WAYS && strcmp(*name, NAMES[way]) != 0) way++;
        if (way == WAYS) MPI_Abort(MPI_COMM_WORLD, 2);
        double *u = slabs[0], *next = slabs[1];
        for (int i = 0; i < SIZE; i++) u[i] = rank + (double)i / SIZE;
        MPI_Barrier(MPI_COMM_WORLD);
        double began = MPI_Wtime();
        for (int count = 0; count < STEPS; count++) {
            double *last = u + SIZE - WIDTH, *old = u;
            start(way, u, last, ++step);
            for (double *row = u + WIDTH; row < last; row += WIDTH) relax(row - WIDTH, row, row + WIDTH, next + (row - u));
            finish(way, step);
            relax(ghosts, u, u + WIDTH, next);
            relax(last - WIDTH, last, ghosts + WIDTH, next + SIZE - WIDTH);
            u = next, next = old;
        }
        if (rank == 0) printf("%s %.1f us a step, u[0] = %.15g\n", *name, 1e6 * (MPI_Wtime() - began) / STEPS, u[0]);
    }
    MPI_Win_free(&shared_window);
    MPI_Win_free(&put_window);
    MPI_Finalize();
    return 0;
}
