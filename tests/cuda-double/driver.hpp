// What the parts of the driver's double share. docs/gpu.md lists the variables that steer it.

#pragma once

#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>

#include "addresses.hpp"
#include "observer.hpp"

// The values of CUresult.
enum Result {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    STUB_LIBRARY = 34,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    NO_BINARY_FOR_GPU = 209,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    NOT_READY = 600,
    ILLEGAL_ADDRESS = 700,
    ALREADY_REGISTERED = 712,
    NOT_REGISTERED = 713,
};

// What tests may look up, to count calls that are right but slow, or whose status is ignored.
extern "C" int emulated_waits, emulated_pageable_copies, emulated_context_errors;

constexpr unsigned DEVICES = 4;

struct Stream;

struct Context {
    int device;
    int users = 0;
    Stream* default_stream = nullptr;
    // A kernel touched memory that it cannot reach. As on a GPU, the context stays broken.
    bool has_faulted = false;
};

// Null if the thread has none, or if nobody retains the one that it has.
Context* current_context();

// Counts and prints a miss. This is stricter than the driver, which takes some handles in any context.
bool is_current(const Context* context, const char* function);

#define REQUIRE_CURRENT(context) \
    if (!is_current(context, __func__)) return INVALID_CONTEXT

// The device's place among those that the process sees.
int ordinal_of(int device);

struct Allocation {
    size_t bytes;
    Context* context;
    bool is_managed;
};

// The device memory that holds this range, or null.
const Allocation* allocation_of(Address start, size_t bytes);

bool is_pinned(Address address);

// Whether the current context's kernels may use this address.
bool is_reachable(Address address);

// Nothing runs until something waits for it. The stream must be of the current context.
Result defer(Stream* stream, Work work);

// Likewise, for work that CUPTI reports.
Result defer(Stream* stream, Activity what, Work work);

inline std::string setting(const char* name, const char* otherwise = "") {
    const char* value = std::getenv(name);
    return value ? value : otherwise;
}

inline int driver_version() { return std::stoi(setting("EMULATED_GPU_DRIVER", "13000")); }
inline int architecture() { return std::stoi(setting("EMULATED_GPU_ARCHITECTURE", "90")); }
inline bool reads_pageable_memory() { return setting("EMULATED_GPU_PAGEABLE") == "1"; }
inline bool is_mig() { return setting("EMULATED_GPU_MIG") == "1"; }

// Fresh memory, which reads as NaN.
inline void* poisoned(size_t bytes) {
    constexpr size_t ALIGNMENT = 256;
    void* memory = std::aligned_alloc(ALIGNMENT, (bytes / ALIGNMENT + 1) * ALIGNMENT);
    return memory ? std::memset(memory, 0xff, bytes) : nullptr;
}
