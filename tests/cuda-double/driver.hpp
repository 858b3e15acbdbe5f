// What the parts of the driver's double share. docs/gpu.md lists the variables that steer it.

#pragma once

#include <cstdlib>
#include <functional>
#include <string>

#include "addresses.hpp"

// The values of CUresult.
enum Result {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NO_DEVICE = 100,
    INVALID_IMAGE = 200,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    NOT_READY = 600,
};

struct Stream;

// Nothing runs until something waits for it.
void defer(Stream* stream, std::function<void()> work);

inline std::string setting(const char* name, const char* otherwise = "") {
    const char* value = std::getenv(name);
    return value ? value : otherwise;
}
