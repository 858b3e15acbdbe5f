// Lets g++ compile our .cu sources. A warp's lanes run in turn, each on a stack of its own, from
// one shuffle to the next.

#include <setjmp.h>
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <tuple>

#include "addresses.hpp"

#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(...)

static struct { unsigned x; } blockIdx, threadIdx;

namespace emulation {

constexpr unsigned LANES = 32;

struct Lane {
    jmp_buf resume;
    bool finished;
    unsigned shuffles;
    // Two, because a lane may reach its next shuffle before the others have read this one.
    unsigned long long offered[2];
    char stack[1 << 16];
};

static Lane lanes[LANES];
static Lane* running;
static jmp_buf scheduler;
static std::function<void()> body;

// Unlike swapcontext, these jumps make no system call.
static void yield() {
    if (!_setjmp(running->resume)) _longjmp(scheduler, 1);
}

static void serve() {
    for (;;) {
        yield();
        body();
        running->finished = true;
    }
}

static void start(Lane& lane) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {lane.stack, 0, sizeof lane.stack};
    makecontext(&context, serve, 0);
    running = &lane;
    if (!_setjmp(scheduler)) setcontext(&context);
}

static void resume(Lane& lane) {
    running = &lane;
    if (!_setjmp(scheduler)) _longjmp(lane.resume, 1);
}

static void run_warp(unsigned first_thread) {
    for (Lane& lane : lanes) lane.finished = false, lane.shuffles = 0;
    for (unsigned finished = 0; finished < LANES;) {
        if (finished > 0) {
            std::fputs("emulated GPU: a warp synchronises after some of its lanes have left\n", stderr);
            std::abort();
        }
        for (unsigned lane = 0; lane < LANES; ++lane) {
            threadIdx.x = first_thread + lane;
            resume(lanes[lane]);
            finished += lanes[lane].finished;
        }
    }
}

template <typename T> T shuffle(T value, unsigned source) {
    const unsigned turn = running->shuffles++ % 2;
    std::memcpy(&running->offered[turn], &value, sizeof value);
    yield();
    if (source < LANES) std::memcpy(&value, &lanes[source].offered[turn], sizeof value);
    return value;
}

template <typename T> T argument(void* place) {
    static_assert(sizeof(T) == 8, "the host passes every parameter as 8 bytes");
    if constexpr (std::is_pointer_v<T>) return static_cast<T>(on_host(*static_cast<Address*>(place)));
    else return *static_cast<T*>(place);
}

// Copies the arguments now, as a launch does, and leaves the work for later.
template <typename... Parameters>
std::function<void()> prepare(void (*kernel)(Parameters...), unsigned blocks, unsigned threads, void** places) {
    const std::tuple<Parameters...> arguments{argument<Parameters>(*places++)...};
    return [=] {
        if (!running) for (Lane& lane : lanes) start(lane);
        body = [&] { std::apply(kernel, arguments); };
        for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x)
            for (unsigned first = 0; first < threads; first += LANES) run_warp(first);
    };
}

}  // namespace emulation

template <typename T> T __shfl_sync(unsigned, T value, unsigned lane) {
    return emulation::shuffle(value, lane % emulation::LANES);
}

template <typename T> T __shfl_down_sync(unsigned, T value, unsigned distance) {
    return emulation::shuffle(value, threadIdx.x % emulation::LANES + distance);
}

template <typename T> T __ldcs(const T* place) { return *place; }
inline void __syncwarp() { emulation::shuffle(0, 0); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }

#define EXPORT_KERNEL(name)                                                                          \
    extern "C" void prepare_##name(unsigned blocks, unsigned threads, void** places,                 \
                                   std::function<void()>* work) {                                    \
        *work = emulation::prepare(name, blocks, threads, places);                                   \
    }
