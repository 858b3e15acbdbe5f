/* Spends known shares of its time in functions, and prints each by its own clock as `NAME SECONDS`.
 * Its argument is plain, unprivileged, openmp, hooks, late (with a library's path) or interrupted. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <mpi.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* Returns the CPU time that it took, which a busy machine does not stretch. */
static inline __attribute__((always_inline)) double spin(double seconds) {
    double began = now(CLOCK_THREAD_CPUTIME_ID), end;
    do
        for (volatile int i = 0; i < 100000; i++) continue;
    while ((end = now(CLOCK_THREAD_CPUTIME_ID)) < began + seconds);
    return end - began;
}

__attribute__((noinline)) double heavy(void) { return spin(0.06); }
__attribute__((noinline)) double light(void) { return spin(0.02); }
__attribute__((noinline)) double on_a_worker(void) { return spin(0.3); }

__attribute__((noinline)) void tiny(void) { __asm__(""); }

/* As under perf_event_paranoid = 3, and without root. */
static void drop_privileges(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {4, rules};
    if (getuid() == 0 && (setgid(65534) || setuid(65534) || prctl(PR_SET_DUMPABLE, 1))) abort();
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) abort();
}

static int count_interruptions(void) {
    int interruptions = 0;
    for (int i = 0; i < 1500; i++) {
        struct timespec moment = {0, 100000};
        spin(2e-4);
        interruptions += nanosleep(&moment, NULL) != 0;
        interruptions += poll(NULL, 0, i % 8 == 0) != 0;
    }
    return interruptions;
}

int main(int argc, char** argv) {
    if (!strcmp(argv[1], "unprivileged")) drop_privileges();
    /* As under -ffpe-trap. The recorder's own arithmetic must not set it off. */
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    MPI_Init(&argc, &argv);
    if (!strcmp(argv[1], "interrupted")) {
        printf("interruptions %d\n", count_interruptions());
    } else if (!strcmp(argv[1], "late")) {
        double (*late)(void) = dlsym(dlopen(argv[2], RTLD_NOW), "heavy");
        for (int i = 0; i < 8; i++) late();
    } else if (!strcmp(argv[1], "hooks")) {
        double heavy_s = 0;
        for (int i = 0; i < 8; i++) {
            heavy_s += heavy();
            for (double end = now(CLOCK_THREAD_CPUTIME_ID) + 0.06; now(CLOCK_THREAD_CPUTIME_ID) < end;)
                for (int k = 0; k < 1000; k++) tiny();
        }
        printf("%f\n", heavy_s);
    } else if (!strcmp(argv[1], "openmp")) {
#pragma omp parallel num_threads(2)
        if (gettid() != getpid()) on_a_worker();
    } else {
        double heavy_s = 0, light_s = 0, asleep_s = 0;
        for (int i = 0; i < 12; i++) {
            heavy_s += heavy();
            light_s += light();
            double began = now(CLOCK_MONOTONIC);
            usleep(30000);
            asleep_s += now(CLOCK_MONOTONIC) - began;
            MPI_Barrier(MPI_COMM_WORLD);
        }
        printf("heavy %f\nlight %f\n[sleeping] %f\n", heavy_s, light_s, asleep_s);
    }
    return MPI_Finalize();
}
