// The operations on vectors. A sum is taken by `threads` threads, each over every `threads`-th
// entry, then within each block, and last over the blocks. No atomics, so it repeats bit for bit.

// Adds up two values over the threads of a block, and stores the sums at the block's place.
__device__ inline void store_block_sums(double first, double second, double* sums) {
    constexpr u32 WARPS = BLOCK_THREADS / WARP;
    __shared__ double of_warp[WARPS][2];
    first = sum_lanes(first, WARP);
    second = sum_lanes(second, WARP);
    if (threadIdx.x % WARP == 0) {
        of_warp[threadIdx.x / WARP][0] = first;
        of_warp[threadIdx.x / WARP][1] = second;
    }
    __syncthreads();
    // Thread 0 takes the first value, and thread 1 the second.
    if (threadIdx.x < 2) {
        double sum = 0.0;
        for (u32 warp = 0; warp < WARPS; ++warp) sum += of_warp[warp][threadIdx.x];
        sums[2 * blockIdx.x + threadIdx.x] = sum;
    }
}

// One block adds up what `blocks` blocks stored. `totals` is pinned host memory.
extern "C" __global__ void vector_total(u64 blocks, const double* sums, double* totals) {
    double first = 0.0, second = 0.0;
#pragma unroll 8
    for (u64 block = threadIdx.x; block < blocks; block += BLOCK_THREADS) {
        first += sums[2 * block];
        second += sums[2 * block + 1];
    }
    store_block_sums(first, second, totals);
}

extern "C" __global__ void vector_dot(
    u64 len, u64 threads, double* sums, double scale, const double* x, const double* y) {
    double sum = 0.0;
    for (u64 i = thread_index(); i < len; i += threads) sum += (scale * x[i]) * (scale * y[i]);
    store_block_sums(sum, 0.0, sums);
}

extern "C" __global__ void vector_axpy_dots(
    u64 len, u64 threads, double* sums,
    double alpha, const double* x, const double* weights, double* y) {
    double plain = 0.0, weighted = 0.0;
    for (u64 i = thread_index(); i < len; i += threads) {
        const double value = y[i] + alpha * x[i];
        y[i] = value;
        plain += value * value;
        weighted += value * (weights ? weights[i] * value : value);
    }
    store_block_sums(plain, weighted, sums);
}

extern "C" __global__ void vector_axpby(u64 len, double alpha, const double* x, double beta, double* y) {
    const u64 i = thread_index();
    if (i < len) store(alpha, x[i], beta, y + i);
}

extern "C" __global__ void vector_pointwise(u64 len, const double* x, const double* y, double* product) {
    const u64 i = thread_index();
    if (i < len) product[i] = x[i] * y[i];
}

extern "C" __global__ void vector_cg_update(
    u64 len, double alpha, double beta, const double* weights, const double* r, double* p, double* x) {
    const u64 i = thread_index();
    if (i >= len) return;
    const double direction = p[i];
    x[i] += alpha * direction;
    p[i] = (weights ? weights[i] * r[i] : r[i]) + beta * direction;
}
