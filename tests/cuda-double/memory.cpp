// Device memory, which starts as NaN, and copies, which must stay within one allocation.

#include <cstring>
#include <map>

#include "aware_mpi.hpp"
#include "driver.hpp"

static std::map<Address, Allocation> allocations;
static size_t allocated;

static size_t capacity() { return std::stoull(setting("EMULATED_GPU_MEMORY", "8000000000")); }

const Allocation* allocation_of(Address start, size_t bytes) {
    auto found = allocations.upper_bound(start);
    if (found == allocations.begin()) return nullptr;
    --found;
    return start + bytes <= found->first + found->second.bytes ? &found->second : nullptr;
}

// No peer access is enabled, so device memory belongs to one context.
bool is_reachable(Address address) {
    if (const Allocation* allocation = allocation_of(address, 0))
        return allocation->is_managed || allocation->context == current_context();
    return is_pinned(address) || reads_pageable_memory();
}

static Result allocate(Address* address, size_t bytes, bool is_managed) {
    REQUIRE_CURRENT(current_context());
    if (bytes == 0) return INVALID_VALUE;
    void* memory = allocated + bytes <= capacity() ? poisoned(bytes) : nullptr;
    if (!memory) return OUT_OF_MEMORY;
    const bool host_may_read = is_managed || mpi_reaches_device_memory();
    *address = reinterpret_cast<Address>(memory) | (host_may_read ? 0 : DEVICE_BIT);
    allocations[*address] = {bytes, current_context(), is_managed};
    allocated += bytes;
    return SUCCESS;
}

static Result copy(Activity::Kind kind, bool valid, void* to, const void* from, size_t bytes, Stream* stream) {
    return valid ? defer(stream, {kind, bytes}, [=] { std::memcpy(to, from, bytes); }) : INVALID_VALUE;
}

extern "C" {

int emulated_pageable_copies;

Result cuMemGetInfo_v2(size_t* free, size_t* total) {
    REQUIRE_CURRENT(current_context());
    return *total = capacity(), *free = *total - allocated, SUCCESS;
}

Result cuMemAlloc_v2(Address* address, size_t bytes) { return allocate(address, bytes, false); }
Result cuMemAllocManaged(Address* address, size_t bytes, unsigned) { return allocate(address, bytes, true); }

Result cuMemFree_v2(Address address) {
    const auto found = allocations.find(address);
    if (found == allocations.end()) return INVALID_VALUE;
    REQUIRE_CURRENT(found->second.context);
    allocated -= found->second.bytes;
    allocations.erase(found);
    return std::free(on_host(address)), SUCCESS;
}

Result cuMemcpyHtoDAsync_v2(Address to, const void* from, size_t bytes, Stream* stream) {
    emulated_pageable_copies += !is_pinned(Address(from));
    return copy(Activity::TO_DEVICE, allocation_of(to, bytes), on_host(to), from, bytes, stream);
}

Result cuMemcpyDtoHAsync_v2(void* to, Address from, size_t bytes, Stream* stream) {
    emulated_pageable_copies += !is_pinned(Address(to));
    return copy(Activity::TO_HOST, allocation_of(from, bytes), to, on_host(from), bytes, stream);
}

Result cuMemcpyDtoDAsync_v2(Address to, Address from, size_t bytes, Stream* stream) {
    const bool valid = allocation_of(to, bytes) && allocation_of(from, bytes);
    return copy(Activity::ON_DEVICE, valid, on_host(to), on_host(from), bytes, stream);
}

Result cuMemsetD8Async(Address to, unsigned char byte, size_t bytes, Stream* stream) {
    if (!allocation_of(to, bytes)) return INVALID_VALUE;
    return defer(stream, {Activity::MEMSET, bytes}, [=] { std::memset(on_host(to), byte, bytes); });
}

// An address that the driver does not know is no error, and has 0 for every attribute.
Result cuPointerGetAttributes(unsigned count, const int* attributes, void** places, Address address) {
    enum { MEMORY_TYPE = 2, DEVICE_POINTER = 3, IS_MANAGED = 8, DEVICE_ORDINAL = 9 };
    enum { UNKNOWN = 0, HOST = 1, DEVICE = 2 };
    REQUIRE_CURRENT(current_context());
    const Allocation* allocation = allocation_of(address, 1);
    const unsigned type = allocation ? DEVICE : is_pinned(address) ? HOST : UNKNOWN;
    for (unsigned at = 0; at < count; ++at) {
        void* place = places[at];
        switch (attributes[at]) {
            case MEMORY_TYPE: *static_cast<unsigned*>(place) = type; break;
            case DEVICE_POINTER: *static_cast<Address*>(place) = type && is_reachable(address) ? address : 0; break;
            case IS_MANAGED: *static_cast<bool*>(place) = allocation && allocation->is_managed; break;
            case DEVICE_ORDINAL: *static_cast<int*>(place) = allocation ? ordinal_of(allocation->context->device) : 0; break;
            default: return INVALID_VALUE;
        }
    }
    return SUCCESS;
}
}
