// Stands in for CUPTI. It is compiled against NVIDIA's own headers, so its records have their true layout.

#include <cupti.h>
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>
#include <vector>

#include "observer.hpp"

#if CUDA_VERSION >= 13000
using KernelRecord = CUpti_ActivityKernel13;
using CopyRecord = CUpti_ActivityMemcpy7;
using MemsetRecord = CUpti_ActivityMemset5;
#else
using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy6;
using MemsetRecord = CUpti_ActivityMemset4;
#endif

// Every record takes this much, so that one rule steps through a buffer.
constexpr size_t RECORD_BYTES = 1024;

static struct {
    std::recursive_mutex lock;
    CUpti_CallbackFunc on_call;
    bool tells_of_driver_calls;
    CUpti_TimestampCallbackFunc now;
    CUpti_BuffersCallbackRequestFunc request;
    CUpti_BuffersCallbackCompleteFunc complete;
    std::set<CUpti_ActivityKind> enabled;
    uint32_t calls;
    uint8_t* buffer;
    size_t size, used, dropped;
} state;

static void hand_over() {
    if (state.buffer) state.complete(nullptr, 0, state.buffer, state.size, state.used);
    state.buffer = nullptr;
}

template <class Record>
static void add(Record record, CUpti_ActivityKind kind, const Activity& what, uint32_t call, uint64_t start) {
    static_assert(sizeof record <= RECORD_BYTES);
    const std::lock_guard<std::recursive_mutex> held(state.lock);
    if (!state.enabled.count(kind)) return;
    if (state.used + RECORD_BYTES > state.size) hand_over();
    if (!state.buffer) {
        size_t most_records;
        state.request(&state.buffer, &state.size, &most_records);
        state.used = 0;
    }
    if (!state.buffer || (std::getenv("EMULATED_GPU_CUPTI_DROPS") && what.kind == Activity::KERNEL)) {
        ++state.dropped;
        return;
    }
    record.kind = kind, record.start = start, record.end = state.now();
    record.streamId = what.stream, record.correlationId = call;
    std::memcpy(state.buffer + state.used, &record, sizeof record);
    state.used += RECORD_BYTES;
}

// A wrong offset then reads nonsense, and not a harmless zero.
template <class Record>
static Record filled() {
    Record record;
    return std::memset(&record, 0x5a, sizeof record), record;
}

static void finish(const Activity& what, uint32_t call, uint64_t start) {
    if (what.kind == Activity::KERNEL) {
        auto record = filled<KernelRecord>();
        record.name = what.name, record.deviceId = what.device;
        add(record, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, what, call, start);
    } else if (what.kind == Activity::MEMSET) {
        auto record = filled<MemsetRecord>();
        record.bytes = what.bytes, record.deviceId = what.device;
        add(record, CUPTI_ACTIVITY_KIND_MEMSET, what, call, start);
    } else if (what.kind == Activity::WAIT) {
        auto record = filled<CUpti_ActivitySynchronization2>();
        record.type = CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE;
        add(record, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, what, call, start);
    } else {
        auto record = filled<CopyRecord>();
        record.bytes = what.bytes, record.deviceId = what.device;
        record.copyKind = what.kind == Activity::TO_DEVICE ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD
                          : what.kind == Activity::TO_HOST ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH
                                                           : CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
        add(record, CUPTI_ACTIVITY_KIND_MEMCPY, what, call, start);
    }
}

static Work observe(Activity what, Work work) {
    auto data = filled<CUpti_CallbackData>();
    const uint32_t call = data.correlationId = ++state.calls;
    for (const auto site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
        data.callbackSite = site;
        if (state.tells_of_driver_calls) state.on_call(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, 0, &data);
    }
    return [=] {
        const uint64_t start = state.now();
        work();
        finish(what, call, start);
    };
}

extern "C" {

// Tells mpi-record that these times say nothing of a GPU.
int emulated_cupti;

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc callback, void*) {
    if (std::getenv("EMULATED_GPU_CUPTI_TAKEN")) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    state.on_call = callback;
    *static_cast<Observer*>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "emulated_observer")) = observe;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle, CUpti_CallbackDomain domain) {
    return state.tells_of_driver_calls = enable && domain == CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc now) {
    return state.now = now, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    return state.request = request, state.complete = complete, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return state.enabled.insert(kind), CUPTI_SUCCESS; }

CUptiResult cuptiActivityFlushAll(uint32_t) {
    const std::lock_guard<std::recursive_mutex> held(state.lock);
    return hand_over(), CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
    const std::lock_guard<std::recursive_mutex> held(state.lock);
    return *dropped = state.dropped, state.dropped = 0, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t valid, CUpti_Activity** record) {
    uint8_t* next = *record ? reinterpret_cast<uint8_t*>(*record) + RECORD_BYTES : buffer;
    if (next >= buffer + valid) return CUPTI_ERROR_MAX_LIMIT_REACHED;
    return *record = reinterpret_cast<CUpti_Activity*>(next), CUPTI_SUCCESS;
}
}
