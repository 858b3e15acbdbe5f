// The operations on vectors. A sum is taken by `threads` threads, each over every `threads`-th
// entry, then within each warp, and last over the warps. No atomics, so it repeats bit for bit.

__device__ inline void store_warp_sums(double first, double second, double* sums) {
    first = sum_lanes(first, WARP);
    second = sum_lanes(second, WARP);
    if (threadIdx.x % WARP == 0) {
        sums[2 * (thread_index() / WARP)] = first;
        sums[2 * (thread_index() / WARP) + 1] = second;
    }
}

// The first warp adds up what `warps` warps stored.
extern "C" __global__ void vector_total(u64 warps, const double* sums, double* totals) {
    if (thread_index() >= WARP) return;
    double first = 0.0, second = 0.0;
    for (u64 warp = thread_index(); warp < warps; warp += WARP) {
        first += sums[2 * warp];
        second += sums[2 * warp + 1];
    }
    store_warp_sums(first, second, totals);
}

extern "C" __global__ void vector_dot(
    u64 len, u64 threads, double* sums, double scale, const double* x, const double* y) {
    double sum = 0.0;
    for (u64 i = thread_index(); i < len; i += threads) sum += (scale * x[i]) * (scale * y[i]);
    store_warp_sums(sum, 0.0, sums);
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
    store_warp_sums(plain, weighted, sums);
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
