// Makes every kind of MPI call on three ranks, and keeps its own account of them in `ledger-RANK`:
// a line `call NAME FUNCTION LINE` for each call, and `move FROM TO BYTES` for each transfer that
// it begins, in the ranks of MPI_COMM_WORLD.

#include <assert.h>
#include <mpi.h>
#include <stdio.h>

#define CALL(name, ...) (fprintf(ledger, "call %s %s %d\n", #name, __func__, __LINE__), check(name(__VA_ARGS__)))
#define WORLD MPI_COMM_WORLD

static FILE* ledger;
static int rank, next, previous, out[256], in[256];

static void check(int outcome) { assert(outcome == MPI_SUCCESS); }
static void move(int from, int to, int ints) { fprintf(ledger, "move %d %d %zu\n", from, to, ints * sizeof(int)); }

static void blocking(void) {
    static char room[4096];
    MPI_Request request;
    MPI_Status status;
    int count;
    void* detached;
    MPI_Buffer_attach(room, sizeof room);
    CALL(MPI_Bsend, out, 1 + rank, MPI_INT, next, 5, WORLD), move(rank, next, 1 + rank);
    CALL(MPI_Probe, MPI_ANY_SOURCE, 5, WORLD, &status);
    CALL(MPI_Recv, in, 200, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    assert(status.MPI_SOURCE == previous && status.MPI_TAG == 5 && count == 1 + previous && in[0] == previous);
    CALL(MPI_Buffer_detach, &detached, &count);

    CALL(MPI_Irecv, in, 200, MPI_INT, previous, 6, WORLD, &request);
    CALL(MPI_Barrier, WORLD);
    CALL(MPI_Rsend, out, 0, MPI_INT, next, 6, WORLD), move(rank, next, 0);
    CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
    CALL(MPI_Sendrecv_replace, in, 7, MPI_INT, previous, 7, next, 7, WORLD, MPI_STATUS_IGNORE), move(rank, previous, 7);
    CALL(MPI_Sendrecv, out, 9, MPI_INT, 0, 0, in, 9, MPI_INT, 0, 0, MPI_COMM_SELF, &status), move(rank, rank, 9);
}

// Each way to complete requests gets two receives that arrive in the other order, and two sends.
static void completions(void) {
    for (int way = 0; way < 7; way++) {
        MPI_Request requests[5] = {[4] = MPI_REQUEST_NULL};
        MPI_Status statuses[5];
        int left = 4, flag, index, indices[5];
        CALL(MPI_Irecv, in, 100, MPI_INT, MPI_ANY_SOURCE, 20 + way, WORLD, &requests[0]);
        CALL(MPI_Irecv, in + 100, 100, MPI_INT, previous, 10 + way, WORLD, &requests[1]);
        CALL(MPI_Isend, out, 10 + way, MPI_INT, next, 10 + way, WORLD, &requests[2]), move(rank, next, 10 + way);
        CALL(MPI_Issend, out, 40 + way, MPI_INT, next, 20 + way, WORLD, &requests[3]), move(rank, next, 40 + way);
        while (left > 0) {
            if (way == 0) CALL(MPI_Waitall, 5, requests, MPI_STATUSES_IGNORE), left = 0;
            if (way == 1) CALL(MPI_Testall, 5, requests, &flag, statuses), left = flag ? 0 : 4;
            if (way == 2) CALL(MPI_Waitany, 5, requests, &index, MPI_STATUS_IGNORE), left--;
            if (way == 3) CALL(MPI_Testany, 5, requests, &index, &flag, statuses), left -= flag;
            if (way == 4) CALL(MPI_Waitsome, 5, requests, &index, indices, statuses), left -= index;
            if (way == 5) CALL(MPI_Testsome, 5, requests, &index, indices, MPI_STATUSES_IGNORE), left -= index;
            if (way == 6) CALL(MPI_Test, &requests[left - 1], &flag, MPI_STATUS_IGNORE), left -= flag;
        }
        assert(in[0] == previous && in[100] == previous);
    }
}

static void persistent_and_matched(void) {
    MPI_Request requests[2];
    MPI_Message message;
    CALL(MPI_Recv_init, in, 100, MPI_INT, MPI_ANY_SOURCE, 30, WORLD, &requests[0]);
    CALL(MPI_Send_init, out, 33, MPI_INT, previous, 30, WORLD, &requests[1]);
    for (int turn = 0; turn < 3; turn++) {
        CALL(MPI_Startall, 2, requests), move(rank, previous, 33);
        CALL(MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
    }
    // Neither is active now.
    CALL(MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
    for (int n = 0; n < 2; n++) CALL(MPI_Request_free, &requests[n]);

    // The message that is probed first is received last.
    for (int n = 0; n < 2; n++) CALL(MPI_Isend, out, 50 + n, MPI_INT, next, 31, WORLD, &requests[n]), move(rank, next, 50 + n);
    CALL(MPI_Mprobe, MPI_ANY_SOURCE, 31, WORLD, &message, MPI_STATUS_IGNORE);
    CALL(MPI_Recv, in, 100, MPI_INT, previous, 31, WORLD, MPI_STATUS_IGNORE);
    CALL(MPI_Mrecv, in, 100, MPI_INT, &message, MPI_STATUS_IGNORE);
    CALL(MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
}

static void nothing_moves(void) {
    MPI_Request requests[3];
    CALL(MPI_Send, out, 99, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    CALL(MPI_Recv, in, 99, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    CALL(MPI_Isend, out, 99, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    CALL(MPI_Irecv, in, 99, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    CALL(MPI_Irecv, in, 99, MPI_INT, next, 999, WORLD, &requests[2]);
    CALL(MPI_Cancel, &requests[2]);
    CALL(MPI_Waitall, 3, requests, MPI_STATUSES_IGNORE);
}

// The types, which have gaps, and the communicator are freed while their messages are under way.
static void derived_types_and_communicators(void) {
    for (int blocks = 2; blocks < 4; blocks++) {
        MPI_Comm reversed;
        MPI_Datatype strided;
        MPI_Request requests[2];
        CALL(MPI_Comm_split, WORLD, 0, -rank, &reversed);
        MPI_Type_vector(blocks, 2, 5, MPI_INT, &strided);
        MPI_Type_commit(&strided);
        CALL(MPI_Irecv, in, 4, strided, MPI_ANY_SOURCE, 0, reversed, &requests[0]);
        CALL(MPI_Isend, out, 3, strided, 2 - next, 0, reversed, &requests[1]), move(rank, next, 3 * blocks * 2);
        MPI_Type_free(&strided);
        CALL(MPI_Comm_free, &reversed);
        CALL(MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Comm side, bridge, copy;
    CALL(MPI_Comm_split, WORLD, rank > 0, rank, &side);
    CALL(MPI_Intercomm_create, side, 0, WORLD, rank == 0, 40, &bridge);
    CALL(MPI_Comm_dup, bridge, &copy);
    if (rank == 0) CALL(MPI_Ssend, out, 61, MPI_INT, 1, 0, copy), move(0, 2, 61);
    if (rank == 2) CALL(MPI_Recv, in, 100, MPI_INT, 0, 0, copy, MPI_STATUS_IGNORE);
    CALL(MPI_Bcast, in, 4, MPI_INT, rank == 0 ? 0 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL, bridge);
}

// What MPI ignores on a rank is null there.
static void collectives(void) {
    const int counts[] = {1, 2, 3}, starts[] = {0, 1, 3}, own[] = {1 + rank, 1 + rank, 1 + rank}, wide[] = {0, 3, 6};
    const int is_root = rank == 1;
    MPI_Request request;
    CALL(MPI_Allreduce, MPI_IN_PLACE, in, 5, MPI_INT, MPI_MAX, WORLD);
    CALL(MPI_Reduce, out, in, 1, MPI_INT, MPI_SUM, 1, WORLD);
    assert(!is_root || in[0] == 3);
    if (is_root) CALL(MPI_Gatherv, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, starts, MPI_INT, 1, WORLD);
    if (!is_root) CALL(MPI_Gatherv, out, 1 + rank, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, 1, WORLD);
    CALL(MPI_Scatter, out, 2, is_root ? MPI_INT : MPI_DATATYPE_NULL, in, 2, MPI_INT, 1, WORLD);
    CALL(MPI_Allgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INT, WORLD);
    CALL(MPI_Alltoallv, out, counts, starts, MPI_INT, in, own, wide, MPI_INT, WORLD);
    for (int to = 0; to < 3; to++) move(rank, to, counts[to]);
    CALL(MPI_Reduce_scatter, out, in, counts, MPI_INT, MPI_SUM, WORLD);
    CALL(MPI_Exscan, out, in, 1, MPI_INT, MPI_SUM, WORLD);
    CALL(MPI_Ibcast, in, 8, MPI_INT, 2, WORLD, &request);
    CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
}

static void neighborhoods(void) {
    const int size = 3, is_periodic = 0, sent = 20 + rank, received = 20 + previous, start = 0, weight = 1;
    MPI_Comm line, ring;
    MPI_Request request;
    CALL(MPI_Cart_create, WORLD, 1, &size, &is_periodic, 0, &line);
    CALL(MPI_Neighbor_alltoall, out, 6, MPI_INT, in, 6, MPI_INT, line);
    if (rank > 0) move(rank, rank - 1, 6);
    if (rank < 2) move(rank, rank + 1, 6);
    CALL(MPI_Dist_graph_create_adjacent, WORLD, 1, &previous, &weight, 1, &next, &weight, MPI_INFO_NULL, 0, &ring);
    CALL(MPI_Ineighbor_alltoallv, out, &sent, &start, MPI_INT, in, &received, &start, MPI_INT, ring, &request);
    CALL(MPI_Wait, &request, MPI_STATUS_IGNORE), move(rank, next, sent);
}

static void one_sided(void) {
    MPI_Comm reversed;
    MPI_Win window;
    MPI_Request request;
    int* base;
    CALL(MPI_Comm_split, WORLD, 0, -rank, &reversed);
    CALL(MPI_Win_allocate, sizeof in, sizeof(int), MPI_INFO_NULL, reversed, &base, &window);
    CALL(MPI_Win_fence, 0, window);
    CALL(MPI_Put, out, 70, MPI_INT, 2 - next, 0, 70, MPI_INT, window), move(rank, next, 70);
    CALL(MPI_Put, out, 70, MPI_INT, MPI_PROC_NULL, 0, 70, MPI_INT, window);
    CALL(MPI_Accumulate, out, 3, MPI_INT, 2 - previous, 100, 3, MPI_INT, MPI_SUM, window), move(rank, previous, 3);
    CALL(MPI_Win_fence, MPI_MODE_NOSUCCEED, window);
    CALL(MPI_Win_lock_all, 0, window);
    CALL(MPI_Rget, in, 11, MPI_INT, 2 - next, 0, 11, MPI_INT, window, &request), move(next, rank, 11);
    CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
    CALL(MPI_Fetch_and_op, NULL, in + 20, MPI_INT, 2 - next, 0, MPI_NO_OP, window), move(next, rank, 1);
    CALL(MPI_Win_unlock_all, window);
    assert(in[0] == rank);
    CALL(MPI_Win_free, &window);
}

static void files(void) {
    MPI_File file;
    CALL(MPI_File_open, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    CALL(MPI_File_write_at_all, file, rank * 100, out, 25, MPI_INT, MPI_STATUS_IGNORE);
    CALL(MPI_File_sync, file);
    CALL(MPI_Barrier, WORLD);
    CALL(MPI_File_read_at, file, 200, in, 100, MPI_INT, MPI_STATUS_IGNORE);
    assert(in[0] == 2);
    CALL(MPI_File_close, &file);
}

int main(int argc, char** argv) {
    char name[32];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    next = (rank + 1) % 3, previous = (rank + 2) % 3;
    for (int n = 0; n < 256; n++) out[n] = rank;
    snprintf(name, sizeof name, "ledger-%d", rank);
    ledger = fopen(name, "w");
    blocking();
    completions();
    persistent_and_matched();
    nothing_moves();
    derived_types_and_communicators();
    collectives();
    neighborhoods();
    one_sided();
    files();
    fclose(ledger);
    return MPI_Finalize();
}
