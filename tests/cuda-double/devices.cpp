// The emulated devices, and what they say of themselves.

#include <cstdio>
#include <sstream>
#include <vector>

#include "driver.hpp"

// As in CUDA, the list ends at its first entry that names no device.
static std::vector<int> visible() {
    constexpr int INSTALLED = 4;
    std::istringstream list(setting("CUDA_VISIBLE_DEVICES", "0,1,2,3"));
    std::vector<int> devices;
    for (int device; list >> device && device >= 0 && device < INSTALLED; list.ignore()) devices.push_back(device);
    return devices;
}

extern "C" {

Result cuInit(unsigned) { return visible().empty() ? NO_DEVICE : SUCCESS; }
Result cuDeviceGetCount(int* count) { return *count = visible().size(), SUCCESS; }

Result cuDeviceGet(int* device, unsigned ordinal) {
    return ordinal < visible().size() ? (*device = visible()[ordinal], SUCCESS) : INVALID_VALUE;
}

Result cuDeviceGetName(char* name, int size, int) { return std::snprintf(name, size, "Emulated GPU"), SUCCESS; }

Result cuDeviceGetPCIBusId(char* id, int size, int device) {
    return std::snprintf(id, size, "ffff:%02x:00.0", device), SUCCESS;
}

Result cuDeviceGetAttribute(int* value, int attribute, int) {
    enum { L2_CACHE_SIZE = 38, COMPUTE_CAPABILITY_MAJOR = 75, COMPUTE_CAPABILITY_MINOR = 76 };
    switch (attribute) {
        case L2_CACHE_SIZE: return *value = 1 << 20, SUCCESS;
        case COMPUTE_CAPABILITY_MAJOR: return *value = 9, SUCCESS;
        case COMPUTE_CAPABILITY_MINOR: return *value = 0, SUCCESS;
        default: return INVALID_VALUE;
    }
}

Result cuDevicePrimaryCtxRetain(void** context, int) {
    static int only;
    return *context = &only, SUCCESS;
}

Result cuDevicePrimaryCtxRelease_v2(int) { return SUCCESS; }
Result cuCtxSetCurrent(void*) { return SUCCESS; }

Result cuGetErrorString(Result error, const char** text) {
    switch (error) {
        case INVALID_VALUE: return *text = "invalid argument", SUCCESS;
        case OUT_OF_MEMORY: return *text = "out of memory", SUCCESS;
        case INVALID_IMAGE: return *text = "g++ could not build the kernels for the emulated GPU", SUCCESS;
        case INVALID_HANDLE: return *text = "invalid handle", SUCCESS;
        case NOT_FOUND: return *text = "no such kernel", SUCCESS;
        case NOT_READY: return *text = "the work has not finished", SUCCESS;
        default: return *text = nullptr, INVALID_VALUE;
    }
}
}
