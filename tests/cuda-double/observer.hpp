// How the double of the driver tells the double of CUPTI what runs.

#pragma once

#include <cstddef>
#include <functional>

using Work = std::function<void()>;

struct Activity {
    enum Kind { KERNEL, TO_DEVICE, TO_HOST, ON_DEVICE, MEMSET, WAIT } kind;
    size_t bytes = 0;
    const char* name = nullptr;
    unsigned device = 0, stream = 0;
};

// Called when the work is queued. What it returns is run in its place.
using Observer = Work (*)(Activity, Work);
