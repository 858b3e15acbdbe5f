// HDIAG: a warp a hack of 32 rows. Each diagonal has an offset, 32 values, and a mask of the rows
// that really have an entry on it.

extern "C" __global__ void hdia_product(
    u64 rows, const u64* __restrict__ starts, const int* __restrict__ offsets,
    const u32* __restrict__ masks, const double* __restrict__ values,
    double alpha, const double* __restrict__ x, double beta, double* __restrict__ y) {
    if (thread_index() >= rows) return;
    const u32 row = thread_index(), lane = row % WARP;
    const u64 start = starts[row / WARP];
    const u32 count = starts[row / WARP + 1] - start;
    offsets += start, masks += start, values += start * WARP + lane;

    double sum = 0.0;
    for (u32 first = 0; first < count; first += BATCH) {
        double value[BATCH], factor[BATCH];
#pragma unroll
        for (u32 k = 0; k < BATCH; ++k)
            value[k] = first + k < count ? read_once(values + u64(first + k) * WARP) : 0.0;
#pragma unroll
        for (u32 k = 0; k < BATCH; ++k) {
            const u32 diagonal = first + k < count ? first + k : first;
            const u32 column = row + offsets[diagonal];
            factor[k] = first + k < count && (masks[diagonal] >> lane & 1) ? x[column] : 0.0;
        }
#pragma unroll
        for (u32 k = 0; k < BATCH; ++k) sum += value[k] * factor[k];
    }
    store(alpha, sum, beta, y + row);
}
