// ELG and HLG: a thread a row. Entry k of row r is at starts[r / height] + k * height + r % height.

extern "C" __global__ void ell_product(
    u64 rows, u64 height, const u64* __restrict__ starts, const u32* __restrict__ lengths,
    const u32* __restrict__ columns, const double* __restrict__ values,
    double alpha, const double* __restrict__ x, double beta, double* __restrict__ y) {
    if (thread_index() >= rows) return;
    const u32 row = thread_index();
    const u32 length = lengths[row];
    u64 place = starts[row / u32(height)] + row % u32(height);

    double sum = 0.0;
    for (u32 first = 0; first < length; first += BATCH) {
        u32 column[BATCH];
        double value[BATCH];
#pragma unroll
        for (u32 k = 0; k < BATCH; ++k, place += height) {
            const bool live = first + k < length;
            column[k] = live ? read_once(columns + place) : 0;
            value[k] = live ? read_once(values + place) : 0.0;
        }
#pragma unroll
        for (u32 k = 0; k < BATCH; ++k) sum += value[k] * (first + k < length ? x[column[k]] : 0.0);
    }
    store(alpha, sum, beta, y + row);
}
