// AUTO: a warp a slice of 32 rows, taken in steps of at most one entry a row. Only the rows in a
// step's mask have a value stored, so there is no padding.

enum Indexing : u32 {
    DIAGONAL,  // The column is the row plus the step's base.
    NARROW,    // It is the base plus 16 stored bits.
    WIDE,      // It is stored whole.
};

struct EllSlice {
    u64 first_value;
    u64 first_index;  // In units of 16 bits.
    u32 first_step;
    u32 steps;
    u32 indexing;
    u32 leaders;  // The rows that store indices. Any other has the columns of the row before it.
};

struct alignas(8) Step {
    u32 mask;
    u32 base;
};

template <Indexing INDEXING, typename Index>
__device__ inline double sum_slice(
    const EllSlice& slice, u32 row, const Step* steps, const Index* indices, const double* values,
    const double* x) {
    const u32 lane = row % WARP, own_bit = 1u << lane, lower_lanes = own_bit - 1;
    const u32 leaders_up_to_here = slice.leaders & (lower_lanes | own_bit);
    double sum = 0.0;
    for (u32 first = 0; first < slice.steps; first += WARP) {
        // One load fetches 32 steps, and the lanes then hand them round.
        const Step held = first + lane < slice.steps ? steps[first + lane] : Step{0, 0};
        for (u32 batch = 0; batch < WARP && first + batch < slice.steps; batch += BATCH) {
            double value[BATCH];
            u32 column[BATCH];
            bool live[BATCH];
#pragma unroll
            for (u32 k = 0; k < BATCH; ++k) {
                const u32 mask = __shfl_sync(ALL_LANES, held.mask, batch + k);
                const u32 base = __shfl_sync(ALL_LANES, held.base, batch + k);
                live[k] = mask & own_bit;
                value[k] = live[k] ? read_once(values + __popc(mask & lower_lanes)) : 0.0;
                values += __popc(mask);
                if (INDEXING == DIAGONAL) {
                    column[k] = base + row;
                } else {
                    column[k] = base + (live[k] ? indices[__popc(mask & leaders_up_to_here) - 1] : 0);
                    indices += __popc(mask & slice.leaders);
                }
            }
#pragma unroll
            for (u32 k = 0; k < BATCH; ++k) sum += value[k] * (live[k] ? x[column[k]] : 0.0);
        }
    }
    return sum;
}

extern "C" __global__ void unpadded_ell_product(
    u64 rows, const EllSlice* __restrict__ slices, const Step* __restrict__ steps,
    const u16* __restrict__ indices, const double* __restrict__ values,
    double alpha, const double* __restrict__ x, double beta, double* __restrict__ y) {
    // Lanes past the last row stay, because they hold steps for the others.
    if (thread_index() / WARP * WARP >= rows) return;
    const u32 row = thread_index();
    const EllSlice slice = slices[row / WARP];
    steps += slice.first_step, indices += slice.first_index, values += slice.first_value;

    const double sum =
        slice.indexing == DIAGONAL ? sum_slice<DIAGONAL>(slice, row, steps, indices, values, x)
        : slice.indexing == NARROW ? sum_slice<NARROW>(slice, row, steps, indices, values, x)
        : sum_slice<WIDE>(slice, row, steps, reinterpret_cast<const u32*>(indices), values, x);
    if (row < rows) store(alpha, sum, beta, y + row);
}
