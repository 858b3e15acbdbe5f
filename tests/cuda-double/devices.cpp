// The emulated devices, and what they say of themselves.

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <sstream>
#include <utility>
#include <vector>

#include "driver.hpp"

// As in CUDA, a list ends at its first entry that names none of `all`.
static std::vector<int> chosen(const char* variable, const std::vector<int>& all) {
    if (!std::getenv(variable)) return all;
    std::istringstream list(setting(variable));
    std::vector<int> devices;
    for (size_t place; list >> place && place < all.size(); list.ignore()) devices.push_back(all[place]);
    return devices;
}

// CUDA_VISIBLE_DEVICES counts among those that the control group allows. Of MIG instances, a process gets one.
static std::vector<int> visible() {
    auto devices = chosen("CUDA_VISIBLE_DEVICES", chosen("EMULATED_GPU_CGROUP", {0, 1, 2, 3}));
    if (is_mig() && !devices.empty()) devices.resize(1);
    return devices;
}

int ordinal_of(int device) {
    const auto devices = visible();
    return std::find(devices.begin(), devices.end(), device) - devices.begin();
}

extern "C" {

#ifdef TOOLKIT_STUB
Result cuInit(unsigned) { return STUB_LIBRARY; }
#else
// As the driver does, it loads the tool that the variable names.
Result cuInit(unsigned) {
    static const char* tool = std::getenv("CUDA_INJECTION64_PATH");
    void* library = tool ? dlopen(std::exchange(tool, nullptr), RTLD_NOW) : nullptr;
    if (void* start = library ? dlsym(library, "InitializeInjection") : nullptr) reinterpret_cast<int (*)()>(start)();
    return visible().empty() ? NO_DEVICE : SUCCESS;
}
#endif

Result cuDriverGetVersion(int* version) { return *version = driver_version(), SUCCESS; }
Result cuDeviceGetCount(int* count) { return *count = visible().size(), SUCCESS; }

Result cuDeviceGet(int* device, unsigned ordinal) {
    return ordinal < visible().size() ? (*device = visible()[ordinal], SUCCESS) : INVALID_VALUE;
}

Result cuDeviceGetName(char* name, int size, int) {
    return std::snprintf(name, size, "Emulated GPU%s", is_mig() ? " MIG 1g.10gb" : ""), SUCCESS;
}

Result cuDeviceGetUuid_v2(char* uuid, int device) { return std::memset(uuid, 0xa0 + device, 16), SUCCESS; }

Result cuDeviceGetPCIBusId(char* id, int size, int device) {
    return std::snprintf(id, size, "ffff:%02x:00.0", is_mig() ? 0 : device), SUCCESS;
}

Result cuDeviceGetAttribute(int* value, int attribute, int) {
    enum { L2_CACHE_SIZE = 38, COMPUTE_CAPABILITY_MAJOR = 75, COMPUTE_CAPABILITY_MINOR = 76, PAGEABLE_MEMORY_ACCESS = 88 };
    switch (attribute) {
        case L2_CACHE_SIZE: return *value = 1 << 20, SUCCESS;
        case COMPUTE_CAPABILITY_MAJOR: return *value = architecture() / 10, SUCCESS;
        case COMPUTE_CAPABILITY_MINOR: return *value = architecture() % 10, SUCCESS;
        case PAGEABLE_MEMORY_ACCESS: return *value = reads_pageable_memory(), SUCCESS;
        default: return INVALID_VALUE;
    }
}

Result cuGetErrorString(Result error, const char** text) {
    switch (error) {
        case INVALID_VALUE: return *text = "invalid argument", SUCCESS;
        case OUT_OF_MEMORY: return *text = "out of memory", SUCCESS;
        case INVALID_IMAGE: return *text = "g++ could not build the kernels for the emulated GPU", SUCCESS;
        case INVALID_CONTEXT: return *text = "invalid device context", SUCCESS;
        case NO_BINARY_FOR_GPU: return *text = "no kernel image is available for this driver and device", SUCCESS;
        case ILLEGAL_ADDRESS: return *text = "an illegal memory access was encountered", SUCCESS;
        case ALREADY_REGISTERED: return *text = "part or all of the range is already mapped", SUCCESS;
        case INVALID_HANDLE: return *text = "invalid handle", SUCCESS;
        case NOT_FOUND: return *text = "no such kernel", SUCCESS;
        case NOT_READY: return *text = "the work has not finished", SUCCESS;
        default: return *text = nullptr, INVALID_VALUE;
    }
}
}
