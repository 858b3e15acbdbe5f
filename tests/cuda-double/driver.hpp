// What the parts of the driver's double share. docs/gpu.md lists the variables that steer it.

#pragma once

#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>

#include "addresses.hpp"

// The values of CUresult.
enum Result {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    STUB_LIBRARY = 34,
    NO_DEVICE = 100,
    INVALID_IMAGE = 200,
    NO_BINARY_FOR_GPU = 209,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    NOT_READY = 600,
    ILLEGAL_ADDRESS = 700,
    ALREADY_REGISTERED = 712,
    NOT_REGISTERED = 713,
};

struct Stream;

// Nothing runs until something waits for it.
void defer(Stream* stream, std::function<void()> work);

inline std::string setting(const char* name, const char* otherwise = "") {
    const char* value = std::getenv(name);
    return value ? value : otherwise;
}

inline int driver_version() { return std::stoi(setting("EMULATED_GPU_DRIVER", "13000")); }
inline int architecture() { return std::stoi(setting("EMULATED_GPU_ARCHITECTURE", "90")); }
inline bool is_mig() { return setting("EMULATED_GPU_MIG") == "1"; }

// Fresh memory, which reads as NaN.
inline void* poisoned(size_t bytes) {
    constexpr size_t ALIGNMENT = 256;
    void* memory = std::aligned_alloc(ALIGNMENT, (bytes / ALIGNMENT + 1) * ALIGNMENT);
    return memory ? std::memset(memory, 0xff, bytes) : nullptr;
}
