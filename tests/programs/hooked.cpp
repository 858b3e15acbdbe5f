// Built with -finstrument-functions: recursion, an exception, a longjmp and threads.
#include <mpi.h>
#include <pthread.h>

#include <csetjmp>

static std::jmp_buf back;

namespace solver {
int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
void fail(const char*) { throw 1; }
void attempt() { fail("on purpose"); }
void jump() { std::longjmp(back, 1); }
void descend() { jump(); }
void synchronise() { MPI_Barrier(MPI_COMM_WORLD); }
void leaf() {}

void* worker(void*) {
    for (int i = 0; i < 1000; i++) leaf();
    return nullptr;
}
}  // namespace solver

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    solver::factorial(3);
    try {
        solver::attempt();
    } catch (int) {
    }
    if (!setjmp(back)) solver::descend();
    solver::synchronise();
    pthread_t threads[2];
    for (pthread_t& thread : threads) pthread_create(&thread, nullptr, solver::worker, nullptr);
    for (pthread_t thread : threads) pthread_join(thread, nullptr);
    return MPI_Finalize();
}
