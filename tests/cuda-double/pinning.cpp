// Pinned host memory. No byte can be pinned twice, and only whoever pinned it may unpin it.

#include <cstdio>
#include <cstring>
#include <map>

#include "driver.hpp"

struct Pinned {
    size_t bytes;
    bool is_mpis;
};

static std::map<Address, Pinned> pinned;

static bool overlaps(Address start, size_t bytes) {
    auto after = pinned.lower_bound(start + bytes);
    return after != pinned.begin() && (--after, after->first + after->second.bytes > start);
}

bool is_pinned(Address address) { return overlaps(address, 1); }

extern "C" {

Result cuMemHostAlloc(void** memory, size_t bytes, unsigned) {
    REQUIRE_CURRENT(current_context());
    if (!(*memory = poisoned(bytes))) return OUT_OF_MEMORY;
    return pinned[Address(*memory)] = {bytes, false}, SUCCESS;
}

Result cuMemFreeHost(void* memory) {
    REQUIRE_CURRENT(current_context());
    return pinned.erase(Address(memory)) ? (std::free(memory), SUCCESS) : INVALID_VALUE;
}

Result cuMemHostRegister_v2(void* memory, size_t bytes, unsigned) {
    REQUIRE_CURRENT(current_context());
    if (bytes == 0) return INVALID_VALUE;
    // All that we register is memory of MPI's, which UCX would have pinned as it allocated it.
    const std::string by_mpi = setting("EMULATED_GPU_PINNED_BY_MPI");
    if (!by_mpi.empty()) {
        for (auto old = pinned.begin(); old != pinned.end();) old = old->second.is_mpis ? pinned.erase(old) : ++old;
        pinned[Address(memory)] = {by_mpi == "half" ? bytes / 2 : bytes, true};
    }
    if (overlaps(Address(memory), bytes)) return ALREADY_REGISTERED;
    return pinned[Address(memory)] = {bytes, false}, SUCCESS;
}

Result cuMemHostUnregister(void* memory) {
    REQUIRE_CURRENT(current_context());
    const auto range = pinned.extract(Address(memory));
    if (range && range.mapped().is_mpis) {
        std::fputs("emulated GPU: memory that MPI pinned was unpinned under it\n", stderr);
        std::abort();
    }
    return range ? SUCCESS : NOT_REGISTERED;
}
}
