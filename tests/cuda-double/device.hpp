// Lets g++ compile our .cu sources. A warp's lanes run in turn, each on a stack of its own, from
// one shuffle to the next. A block's warps run in turn from one __syncthreads to the next.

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

constexpr unsigned LANES = 32, LARGEST_BLOCK = 1024;

// Why a lane has handed control back.
enum Stop { AT_SHUFFLE, AT_BARRIER, AT_END };

struct Lane {
    jmp_buf resume;
    Stop stop;
    unsigned shuffles;
    // Two, because a lane may reach its next shuffle before the others have read this one.
    unsigned long long offered[2];
    char stack[1 << 16];
};

static Lane lanes[LARGEST_BLOCK];
static unsigned started_lanes;
static Lane* running;
static jmp_buf scheduler;
static std::function<void()> body;

// Unlike swapcontext, these jumps make no system call.
static void yield(Stop stop) {
    running->stop = stop;
    if (!_setjmp(running->resume)) _longjmp(scheduler, 1);
}

static void serve() {
    for (;;) {
        yield(AT_END);
        body();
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

[[noreturn]] static void fail(const char* fault) {
    std::fprintf(stderr, "emulated GPU: %s\n", fault);
    std::abort();
}

// Runs a warp up to its next barrier or its end, and says which.
static Stop run_warp(unsigned first_thread) {
    Stop stop;
    do {
        for (threadIdx.x = first_thread; threadIdx.x < first_thread + LANES; ++threadIdx.x) {
            resume(lanes[threadIdx.x]);
            stop = lanes[threadIdx.x].stop;
            if (stop != lanes[first_thread].stop) fail("a warp synchronises without all of its lanes");
        }
    } while (stop == AT_SHUFFLE);
    return stop;
}

static void run_block(unsigned threads) {
    while (started_lanes < threads) start(lanes[started_lanes++]);
    Stop stop;
    do {
        stop = run_warp(0);
        for (unsigned first = LANES; first < threads; first += LANES)
            if (run_warp(first) != stop) fail("a block synchronises without all of its warps");
    } while (stop == AT_BARRIER);
}

template <typename T> T shuffle(T value, unsigned source) {
    const unsigned turn = running->shuffles++ % 2;
    std::memcpy(&running->offered[turn], &value, sizeof value);
    yield(AT_SHUFFLE);
    const Lane* warp = &lanes[threadIdx.x / LANES * LANES];
    if (source < LANES) std::memcpy(&value, &warp[source].offered[turn], sizeof value);
    return value;
}

template <typename T> T argument(void* place, Launch* launch) {
    static_assert(sizeof(T) == 8, "the host passes every parameter as 8 bytes");
    if constexpr (std::is_pointer_v<T>) {
        const Address address = *static_cast<Address*>(place);
        launch->pointers.push_back(address);
        return static_cast<T>(on_host(address));
    } else {
        return *static_cast<T*>(place);
    }
}

// Copies the arguments now, as a launch does, and leaves the work for later.
template <typename... Parameters>
void prepare(void (*kernel)(Parameters...), unsigned blocks, unsigned threads, void** places, Launch* launch) {
    const std::tuple<Parameters...> arguments{argument<Parameters>(*places++, launch)...};
    launch->work = [=] {
        body = [&] { std::apply(kernel, arguments); };
        for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) run_block(threads);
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
inline void __syncthreads() { emulation::yield(emulation::AT_BARRIER); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }

#define EXPORT_KERNEL(name)                                                                            \
    extern "C" void prepare_##name(unsigned blocks, unsigned threads, void** places, Launch* launch) { \
        emulation::prepare(name, blocks, threads, places, launch);                                     \
    }
