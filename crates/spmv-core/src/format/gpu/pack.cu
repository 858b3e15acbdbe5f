// Gathers the entries of x that neighbours need into the send buffer.

extern "C" __global__ void pack(u64 count, const u32* indices, const double* x, double* packed) {
    const u64 place = thread_index();
    if (place < count) packed[place] = x[indices[place]];
}
