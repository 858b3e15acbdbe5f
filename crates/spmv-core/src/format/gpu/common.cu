// What all kernels share. Every parameter is 8 bytes.
// BLOCK_THREADS and BATCH come from tuning.rs.

typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = 0xffffffffu;

__device__ inline u64 thread_index() { return u64(blockIdx.x) * BLOCK_THREADS + threadIdx.x; }

// The matrix is read once, so it must not push x out of the caches.
template <typename T> __device__ inline T read_once(const T* place) { return __ldcs(place); }

// With beta = 0, a NaN that y held must not survive.
__device__ inline void store(double alpha, double sum, double beta, double* y) {
    *y = beta == 0.0 ? alpha * sum : alpha * sum + beta * *y;
}

// Sums over each group of `width` lanes, a power of two, into the group's first lane.
__device__ inline double sum_lanes(double value, u32 width) {
    for (u32 distance = width / 2; distance > 0; distance /= 2)
        value += __shfl_down_sync(ALL_LANES, value, distance);
    return value;
}
