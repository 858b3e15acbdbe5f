// Device memory, which starts as NaN, and copies, which must stay within one allocation.

#include <cstring>
#include <map>

#include "aware_mpi.hpp"
#include "driver.hpp"

static std::map<Address, size_t> allocations;
static size_t allocated;

static size_t capacity() { return std::stoull(setting("EMULATED_GPU_MEMORY", "8000000000")); }

static bool is_allocated(Address address, size_t bytes) {
    auto after = allocations.upper_bound(address);
    return after != allocations.begin() && (--after, address + bytes <= after->first + after->second);
}

static Result copy(bool valid, void* to, const void* from, size_t bytes, Stream* stream) {
    if (!valid) return INVALID_VALUE;
    defer(stream, [=] { std::memcpy(to, from, bytes); });
    return SUCCESS;
}

extern "C" {

Result cuMemGetInfo_v2(size_t* free, size_t* total) { return *total = capacity(), *free = *total - allocated, SUCCESS; }

Result cuMemAlloc_v2(Address* address, size_t bytes) {
    if (bytes == 0) return INVALID_VALUE;
    void* memory = allocated + bytes <= capacity() ? poisoned(bytes) : nullptr;
    if (!memory) return OUT_OF_MEMORY;
    *address = reinterpret_cast<Address>(memory) | (mpi_reaches_device_memory() ? 0 : DEVICE_BIT);
    allocated += allocations[*address] = bytes;
    return SUCCESS;
}

Result cuMemFree_v2(Address address) {
    const auto allocation = allocations.extract(address);
    if (!allocation) return INVALID_VALUE;
    allocated -= allocation.mapped();
    return std::free(on_host(address)), SUCCESS;
}

Result cuMemcpyHtoDAsync_v2(Address to, const void* from, size_t bytes, Stream* stream) {
    return copy(is_allocated(to, bytes), on_host(to), from, bytes, stream);
}

Result cuMemcpyDtoHAsync_v2(void* to, Address from, size_t bytes, Stream* stream) {
    return copy(is_allocated(from, bytes), to, on_host(from), bytes, stream);
}

Result cuMemcpyDtoDAsync_v2(Address to, Address from, size_t bytes, Stream* stream) {
    return copy(is_allocated(to, bytes) && is_allocated(from, bytes), on_host(to), on_host(from), bytes, stream);
}

Result cuMemsetD8Async(Address to, unsigned char byte, size_t bytes, Stream* stream) {
    if (!is_allocated(to, bytes)) return INVALID_VALUE;
    defer(stream, [=] { std::memset(on_host(to), byte, bytes); });
    return SUCCESS;
}
}
