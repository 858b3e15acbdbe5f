/* Runs the exchanges of a script, which a test has generated and so knows the truth about.
 *
 *   STEPS DYING_RANK DYING_STEP EXCHANGES
 *   and for each exchange: STYLE REPEATS MESSAGES, and then FROM TO BYTES for each message */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD
enum { MOST_EXCHANGES = 6, MOST_PEERS = 32, MOST_BYTES = 1 << 17 };
enum Style { BLOCKING, SENDRECV, NONBLOCKING, PERSISTENT, BUFFERED, POLLED, ALLTOALLV, NEIGHBOUR };

struct Side {
    int count, peers[MOST_PEERS], bytes[MOST_PEERS], starts[MOST_PEERS];
};

struct Exchange {
    int style, repeats, tag;
    struct Side sends, receives;
    MPI_Request requests[2 * MOST_PEERS];
    MPI_Comm graph;
};

static char out[MOST_PEERS * MOST_BYTES], in[MOST_PEERS * MOST_BYTES];

static int number(FILE* script) {
    int value;
    if (fscanf(script, "%d", &value) != 1) abort();
    return value;
}

static void add(struct Side* side, int peer, int bytes) {
    side->peers[side->count] = peer;
    side->bytes[side->count] = bytes;
    side->starts[side->count] = side->count * MOST_BYTES;
    side->count++;
}

static void prepare(struct Exchange* it, FILE* script, int rank) {
    struct Side *s = &it->sends, *r = &it->receives;
    it->style = number(script);
    it->repeats = number(script);
    for (int left = number(script); left > 0; left--) {
        int from = number(script), to = number(script), bytes = number(script);
        if (from == rank) add(s, to, bytes);
        if (to == rank) add(r, from, bytes);
    }
    if (it->style == NEIGHBOUR)
        MPI_Dist_graph_create_adjacent(WORLD, r->count, r->peers, r->bytes, s->count, s->peers, s->bytes,
                                       MPI_INFO_NULL, 0, &it->graph);
    if (it->style != PERSISTENT && it->style != BUFFERED) return;
    for (int i = 0; i < r->count; i++)
        MPI_Recv_init(in + r->starts[i], MOST_BYTES, MPI_BYTE, r->peers[i], it->tag, WORLD, &it->requests[i]);
    for (int i = 0; i < s->count; i++)
        (it->style == BUFFERED ? MPI_Bsend_init : MPI_Send_init)(out, s->bytes[i], MPI_BYTE, s->peers[i], it->tag,
                                                                 WORLD, &it->requests[r->count + i]);
}

static inline __attribute__((always_inline)) void run(struct Exchange* it) {
    struct Side *s = &it->sends, *r = &it->receives;
    int all = s->count + r->count, done = 0;
    int to = s->count ? s->peers[0] : MPI_PROC_NULL, from = r->count ? r->peers[0] : MPI_PROC_NULL;
    int by_rank[4][MOST_PEERS] = {{0}};
    switch (it->style) {
        case BLOCKING:
            MPI_Irecv(in, MOST_BYTES, MPI_BYTE, from, it->tag, WORLD, it->requests);
            MPI_Send(out, s->bytes[0], MPI_BYTE, to, it->tag, WORLD);
            MPI_Wait(it->requests, MPI_STATUS_IGNORE);
            break;
        case SENDRECV:
            MPI_Sendrecv(out, s->bytes[0], MPI_BYTE, to, it->tag, in, MOST_BYTES, MPI_BYTE, from, it->tag, WORLD,
                         MPI_STATUS_IGNORE);
            break;
        case NONBLOCKING:
        case POLLED:
            for (int i = 0; i < r->count; i++)
                MPI_Irecv(in + r->starts[i], MOST_BYTES, MPI_BYTE, r->peers[i], it->tag, WORLD, &it->requests[i]);
            for (int i = 0; i < s->count; i++)
                MPI_Isend(out, s->bytes[i], MPI_BYTE, s->peers[i], it->tag, WORLD, &it->requests[r->count + i]);
            if (it->style == NONBLOCKING) MPI_Waitall(all, it->requests, MPI_STATUSES_IGNORE);
            while (it->style == POLLED && !done) MPI_Testall(all, it->requests, &done, MPI_STATUSES_IGNORE);
            break;
        case PERSISTENT:
        case BUFFERED:
            MPI_Startall(all, it->requests);
            MPI_Waitall(all, it->requests, MPI_STATUSES_IGNORE);
            break;
        case ALLTOALLV:
            for (int i = 0; i < s->count; i++) by_rank[0][s->peers[i]] = s->bytes[i];
            for (int i = 0; i < r->count; i++)
                by_rank[2][r->peers[i]] = r->bytes[i], by_rank[3][r->peers[i]] = r->starts[i];
            MPI_Alltoallv(out, by_rank[0], by_rank[1], MPI_BYTE, in, by_rank[2], by_rank[3], MPI_BYTE, WORLD);
            break;
        case NEIGHBOUR:
            MPI_Neighbor_alltoallv(out, s->bytes, s->starts, MPI_BYTE, in, r->bytes, r->starts, MPI_BYTE, it->graph);
            break;
    }
}

/* Each exchange gets call sites of its own, as in a program that was written out. */
#define COPY(k) \
    static void run_##k(struct Exchange* it) { run(it); }
COPY(0) COPY(1) COPY(2) COPY(3) COPY(4) COPY(5)
static void (*const RUN[MOST_EXCHANGES])(struct Exchange*) = {run_0, run_1, run_2, run_3, run_4, run_5};

int main(int argc, char** argv) {
    static struct Exchange exchanges[MOST_EXCHANGES];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Buffer_attach(malloc(1 << 28), 1 << 28);
    FILE* script = fopen(argv[1], "r");
    int steps = number(script), dying_rank = number(script), dying_step = number(script), count = number(script);
    for (int k = 0; k < count; k++) {
        exchanges[k].tag = k;
        prepare(&exchanges[k], script, rank);
    }
    for (int step = 0; step < steps; step++) {
        if (rank == dying_rank && step == dying_step) abort();
        for (int k = 0; k < count; k++)
            for (int again = 0; again < exchanges[k].repeats; again++) RUN[k](&exchanges[k]);
    }
    return MPI_Finalize();
}
