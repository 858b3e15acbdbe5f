// Streams and events. Work runs as late as CUDA allows, so a missing wait gives a wrong answer.

#include <chrono>
#include <deque>
#include <memory>

#include "driver.hpp"

using Clock = std::chrono::steady_clock;

struct Stream {
    std::deque<std::function<void()>> pending;

    void step() {
        const auto work = std::move(pending.front());
        pending.pop_front();
        work();
    }
};

// One recording of an event. A wait holds on to it when the event is recorded anew.
struct Mark {
    Stream* stream;
    bool reached = false;
    Clock::time_point time{};

    void reach() {
        while (!reached) stream->step();
    }
};

struct Event {
    bool timed;
    std::shared_ptr<Mark> mark;
};

void defer(Stream* stream, std::function<void()> work) { stream->pending.push_back(std::move(work)); }

// Drops the waits of one kind, to show that the double notices.
static bool ignores(const char* kind) {
    static const std::string ignored = setting("EMULATED_GPU_IGNORE_WAITS");
    return ignored == kind;
}

extern "C" {

Result cuCtxGetStreamPriorityRange(int* least, int* greatest) { return *least = 0, *greatest = -5, SUCCESS; }
Result cuStreamCreateWithPriority(Stream** stream, unsigned, int) { return *stream = new Stream, SUCCESS; }

Result cuStreamSynchronize(Stream* stream) {
    while (!stream->pending.empty()) stream->step();
    return setting("EMULATED_GPU_FAULT") == "1" ? ILLEGAL_ADDRESS : SUCCESS;
}

Result cuStreamDestroy_v2(Stream* stream) { return cuStreamSynchronize(stream), delete stream, SUCCESS; }

Result cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
    if (event->mark && !ignores("stream")) defer(stream, [mark = event->mark] { mark->reach(); });
    return SUCCESS;
}

Result cuEventCreate(Event** event, unsigned flags) {
    constexpr unsigned DISABLE_TIMING = 2;
    return *event = new Event{!(flags & DISABLE_TIMING), nullptr}, SUCCESS;
}

Result cuEventDestroy_v2(Event* event) { return delete event, SUCCESS; }

Result cuEventRecord(Event* event, Stream* stream) {
    event->mark = std::make_shared<Mark>(Mark{stream});
    defer(stream, [mark = event->mark] { mark->reached = true, mark->time = Clock::now(); });
    return SUCCESS;
}

Result cuEventSynchronize(Event* event) {
    if (event->mark && (event->timed || !ignores("host"))) event->mark->reach();
    return SUCCESS;
}

Result cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
    if (!start->timed || !end->timed || !start->mark || !end->mark) return INVALID_HANDLE;
    if (!start->mark->reached || !end->mark->reached) return NOT_READY;
    *milliseconds = std::chrono::duration<float, std::milli>(end->mark->time - start->mark->time).count();
    return SUCCESS;
}
}
