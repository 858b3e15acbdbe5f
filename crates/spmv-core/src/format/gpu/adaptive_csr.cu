// CSRG: a warp a task, and tasks of about equal size. No atomics, so results repeat bit for bit.

// Up to 32 short rows, or one row, or with `rows` = 0 a piece of a long one.
struct Task {
    u64 first_entry;
    u32 first_row;  // For a piece, its place among the partial sums.
    u16 rows;
    u16 entries;
};

struct LongRow {
    u32 row, first_piece, pieces;
};

// A batch of terms a_ij x_j for each lane, from entries that the warp reads side by side.
__device__ inline void load_terms(
    u32 first, u32 entries, const u32* columns, const double* values, const double* x,
    double (&term)[BATCH]) {
    u32 column[BATCH];
#pragma unroll
    for (u32 k = 0; k < BATCH; ++k) {
        const u32 entry = first + k * WARP;
        column[k] = entry < entries ? read_once(columns + entry) : 0;
        term[k] = entry < entries ? read_once(values + entry) : 0.0;
    }
#pragma unroll
    for (u32 k = 0; k < BATCH; ++k) term[k] *= first + k * WARP < entries ? x[column[k]] : 0.0;
}

// `row_map`, unless null, says where in y each row belongs.
extern "C" __global__ void adaptive_csr_product(
    u64 task_count, const Task* __restrict__ tasks, const u16* __restrict__ row_ends,
    const u32* __restrict__ columns, const double* __restrict__ values,
    const u32* __restrict__ row_map, double* __restrict__ partial_sums,
    double alpha, const double* __restrict__ x, double beta, double* __restrict__ y) {
    __shared__ double staging[BLOCK_THREADS / WARP][BATCH * WARP];
    if (thread_index() / WARP >= task_count) return;
    const Task task = tasks[thread_index() / WARP];
    const u32 lane = threadIdx.x % WARP;
    columns += task.first_entry, values += task.first_entry;

    // Each row gets as many lanes as there are to go round.
    const u32 shift = task.rows <= 1 ? 5 : __clz(task.rows - 1) - 27;
    const u32 width = 1u << shift, row = lane >> shift;
    double term[BATCH], sum = 0.0;
    if (task.rows <= 1) {
        for (u32 first = lane; first < task.entries; first += BATCH * WARP) {
            load_terms(first, task.entries, columns, values, x, term);
#pragma unroll
            for (u32 k = 0; k < BATCH; ++k) sum += term[k];
        }
    } else {
        const u32 end = row < task.rows ? row_ends[task.first_row + row] : 0;
        const u32 begin = row < task.rows && row > 0 ? row_ends[task.first_row + row - 1] : 0;
        load_terms(lane, task.entries, columns, values, x, term);
        double* terms = staging[threadIdx.x / WARP];
#pragma unroll
        for (u32 k = 0; k < BATCH; ++k) terms[lane + k * WARP] = term[k];
        __syncwarp();
        for (u32 entry = begin + lane % width; entry < end; entry += width) sum += terms[entry];
    }
    sum = sum_lanes(sum, width);

    if (lane % width != 0) return;
    if (task.rows == 0) {
        partial_sums[task.first_row] = sum;
    } else if (row < task.rows) {
        store(alpha, sum, beta, y + (row_map ? row_map[task.first_row + row] : task.first_row + row));
    }
}

// A warp a long row.
extern "C" __global__ void adaptive_csr_long_rows(
    u64 count, const LongRow* __restrict__ long_rows, const double* __restrict__ partial_sums,
    double alpha, double beta, double* __restrict__ y) {
    if (thread_index() / WARP >= count) return;
    const LongRow own = long_rows[thread_index() / WARP];
    const u32 lane = threadIdx.x % WARP;
    double sum = 0.0;
    for (u32 piece = lane; piece < own.pieces; piece += WARP) sum += partial_sums[own.first_piece + piece];
    sum = sum_lanes(sum, WARP);
    if (lane == 0) store(alpha, sum, beta, y + own.row);
}
