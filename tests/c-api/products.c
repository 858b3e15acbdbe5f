/* Multiplies under each of the options on the command line. */

#include <pthread.h>

#include "problem.h"

typedef struct {
    haloscope_matrix *a;
    Problem problem;
} Work;

static void *update_and_destroy(void *argument) {
    Work *work = argument;
    check_products(work->a, &work->problem);
    for (int step = 1; step <= 2; step++) {
        for (int at = 0; at < MOST * PER_ROW; at++) work->problem.values[at] = at % 7 - step;
        REQUIRE(!haloscope_update(work->a, work->problem.values));
        check_products(work->a, &work->problem);
    }
    REQUIRE(!haloscope_destroy(&work->a) && !work->a);
    return NULL;
}

static void *make(void *argument) {
    Work *work = argument;
    REQUIRE(!create(MPI_COMM_WORLD, &work->problem, "threads=2", &work->a));
    return NULL;
}

static void on_another_thread(void *(*function)(void *), Work *work) {
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, function, work) && !pthread_join(thread, NULL));
}

/* The arrays are scrubbed after the call, which has copied them. */
static void with_64_bits(MPI_Comm comm) {
    Problem p = problem_on(comm);
    int64_t offsets[MOST + 1], columns[MOST * PER_ROW];
    haloscope_matrix *a;
    for (int row = 0; row <= MOST; row++) offsets[row] = p.offsets[row];
    for (int at = 0; at < MOST * PER_ROW; at++) columns[at] = p.columns[at];
    REQUIRE(!haloscope_create_64(comm, p.rows, p.cols, offsets, columns, p.values, NULL, &a));
    memset(columns, -1, sizeof columns);
    MPI_Comm_free(&comm);
    check_products(a, &p);
    REQUIRE(!haloscope_destroy(&a));
}

int main(int argc, char **argv) {
    int rank, provided;
    char line[300], cut[5];
    MPI_Comm half;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    for (int at = 1; at < argc; at++) {
        Work work = {.problem = problem_on(MPI_COMM_WORLD)};
        REQUIRE(!create(MPI_COMM_WORLD, &work.problem, argv[at], &work.a));
        REQUIRE(!haloscope_describe(work.a, line, sizeof line) && !haloscope_describe(work.a, cut, sizeof cut));
        REQUIRE(strlen(cut) == 4 && !strncmp(cut, line, 4));
        if (rank == 0) printf("%s: %s\n", argv[at], line);
        on_another_thread(update_and_destroy, &work);
    }

    /* A matrix outlives the thread that made it. */
    Work work = {.problem = problem_on(MPI_COMM_WORLD)};
    on_another_thread(make, &work);
    update_and_destroy(&work);

    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    with_64_bits(half);
    REQUIRE(!*haloscope_last_error());
    printf("rank %d is done\n", rank);
    MPI_Finalize();
    return 0;
}
