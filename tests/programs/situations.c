// `situations NAME ARGS...` makes three barriers, and then does what NAME says.

#include <assert.h>
#include <haloscope.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void print_errors(void) {
    int numbers[2] = {0}, class;
    MPI_Request request;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    const int outcomes[] = {
        MPI_Send(numbers, 1, MPI_INT, 1000, 0, MPI_COMM_WORLD),
        MPI_Isend(numbers, 1, MPI_DATATYPE_NULL, 0, 0, MPI_COMM_WORLD, &request),
        MPI_Bcast(numbers, -1, MPI_INT, 0, MPI_COMM_WORLD),
        MPI_Barrier(MPI_COMM_NULL),
        MPI_Waitall(1, NULL, MPI_STATUSES_IGNORE),
    };
    for (size_t n = 0; n < sizeof outcomes / sizeof *outcomes; n++) {
        MPI_Error_class(outcomes[n], &class);
        printf("error %d\n", class);
    }
}

static void mark_regions(void) {
    char name[] = "step";
    haloscope_begin("solve", "pressure");
    for (int step = 0; step < 2; step++) {
        haloscope_begin(name, NULL);
        MPI_Barrier(MPI_COMM_WORLD);
        haloscope_end("step");
    }
    haloscope_end("never begun");
    haloscope_end("solve");
}

static int on_free(MPI_Comm comm, int key, void* value, void* state) { return MPI_Barrier(MPI_COMM_WORLD); }

static void call_from_a_callback(void) {
    int key;
    MPI_Comm copy;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_free, &key, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_set_attr(copy, key, NULL);
    MPI_Comm_free(&copy);
}

static void start_children(void) {
    if (fork() == 0) exit(0);
    if (fork() == 0) _exit(0);
    while (wait(NULL) > 0) {}
    assert(WEXITSTATUS(system("echo child; exit 5")) == 5);
}

static void on_user_signal(int number) { assert(write(STDOUT_FILENO, "handled\n", 8) == 8); }

static void install_over_the_default(void) {
    struct sigaction present;
    sigaction(SIGUSR1, NULL, &present);
    if (present.sa_handler == SIG_DFL) signal(SIGUSR1, on_user_signal);
    if (signal(SIGUSR2, on_user_signal) != SIG_DFL) signal(SIGUSR2, SIG_IGN);
    raise(SIGUSR1);
    raise(SIGUSR2);
}

static void compute(clock_t tenths) {
    for (const clock_t began = clock(); clock() - began < tenths * CLOCKS_PER_SEC / 10;) {}
}

int main(int argc, char** argv) {
#define IS(name) (strcmp(argv[1], name) == 0)
    if (IS("regions")) haloscope_begin("main", NULL);
    if (IS("margins")) compute(3);
    MPI_Init(&argc, &argv);
    for (int n = 0; n < 3; n++) MPI_Barrier(MPI_COMM_WORLD);
    if (IS("echo")) {
        for (int n = 2; n < argc; n++) printf("[%s]", argv[n]);
        for (int letter; (letter = getchar()) != EOF;) putchar(letter);
        fputs("to standard error\n", stderr);
    }
    if (IS("errors")) print_errors();
    if (IS("regions")) mark_regions();
    if (IS("callback")) call_from_a_callback();
    if (IS("children")) start_children();
    if (IS("compute")) compute(1);
    if (IS("handlers")) install_over_the_default();
    if (IS("restored")) {
        signal(SIGTERM, signal(SIGTERM, on_user_signal));
        raise(SIGTERM);
    }
    if (IS("exit")) exit(3);
    if (IS("_exit")) _exit(3);
    if (IS("abort")) MPI_Abort(MPI_COMM_WORLD, 3);
    if (IS("fatal")) MPI_Send(NULL, 0, MPI_INT, 1000, 0, MPI_COMM_WORLD);
    if (IS("term")) raise(SIGTERM);
    if (IS("hang")) MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    if (IS("margins")) compute(6);
    if (IS("regions")) haloscope_end("main");
    return IS("echo") ? 7 : 0;
}
