// Contexts, and each thread's stack of them. Nothing is current until the program makes it so.

#include <cstdio>
#include <vector>

#include "driver.hpp"

static Context primaries[DEVICES] = {{0}, {1}, {2}, {3}};
static thread_local std::vector<Context*> stack;

Context* current_context() { return stack.empty() || stack.back()->users == 0 ? nullptr : stack.back(); }

bool is_current(const Context* context, const char* function) {
    if (context && context == current_context()) return true;
    std::fprintf(stderr, "emulated GPU: %s was called without its context current\n", function);
    ++emulated_context_errors;
    return false;
}

extern "C" {

int emulated_context_errors;

Result cuDevicePrimaryCtxRetain(Context** context, unsigned device) {
    if (device >= DEVICES) return INVALID_DEVICE;
    *context = &primaries[device];
    ++primaries[device].users;
    return SUCCESS;
}

Result cuDevicePrimaryCtxRelease_v2(unsigned device) {
    if (device >= DEVICES) return INVALID_DEVICE;
    if (primaries[device].users == 0) return INVALID_CONTEXT;
    --primaries[device].users;
    return SUCCESS;
}

Result cuDevicePrimaryCtxGetState(unsigned device, unsigned* flags, int* is_active) {
    if (device >= DEVICES) return INVALID_DEVICE;
    *flags = 0;
    *is_active = primaries[device].users > 0;
    return SUCCESS;
}

Result cuCtxCreate_v2(Context** context, unsigned, int device) {
    *context = new Context{device, 1};
    stack.push_back(*context);
    return SUCCESS;
}

Result cuCtxGetCurrent(Context** context) { return *context = stack.empty() ? nullptr : stack.back(), SUCCESS; }

// It replaces the top of the stack, and null pops it.
Result cuCtxSetCurrent(Context* context) {
    if (!stack.empty()) stack.pop_back();
    if (context) stack.push_back(context);
    return SUCCESS;
}

Result cuCtxPushCurrent_v2(Context* context) { return context ? (stack.push_back(context), SUCCESS) : INVALID_VALUE; }

Result cuCtxPopCurrent_v2(Context** context) {
    if (stack.empty()) return INVALID_CONTEXT;
    if (context) *context = stack.back();
    stack.pop_back();
    return SUCCESS;
}

Result cuCtxGetDevice(int* device) { return stack.empty() ? INVALID_CONTEXT : (*device = stack.back()->device, SUCCESS); }
}
