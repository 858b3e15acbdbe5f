// Streams and events. Work runs as late as CUDA allows, so a missing wait gives a wrong answer.

#include <chrono>
#include <deque>
#include <memory>

#include "driver.hpp"

using Clock = std::chrono::steady_clock;

extern "C" {
Observer emulated_observer;
}

static unsigned streams_made;

struct Stream {
    Context* context;
    unsigned number = ++streams_made;
    std::deque<std::function<void()>> pending{};

    void step() {
        const auto work = std::move(pending.front());
        pending.pop_front();
        work();
    }

    void drain() {
        while (!pending.empty()) step();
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
    Context* context;
    bool timed;
    std::shared_ptr<Mark> mark;
};

// Null stands for the default stream of the current context, and stays null without one.
static Stream* resolved(Stream* stream) {
    Context* context = current_context();
    if (stream || !context) return stream;
    if (!context->default_stream) context->default_stream = new Stream{context};
    return context->default_stream;
}

static Context* context_of(Stream* stream) { return stream ? stream->context : current_context(); }

Result defer(Stream* stream, std::function<void()> work) {
    REQUIRE_CURRENT(context_of(stream));
    resolved(stream)->pending.push_back(std::move(work));
    return SUCCESS;
}

static Work observed(Stream* stream, Activity what, Work work) {
    if (!emulated_observer) return work;
    what.device = ordinal_of(stream->context->device), what.stream = stream->number;
    return emulated_observer(what, std::move(work));
}

Result defer(Stream* stream, Activity what, Work work) {
    REQUIRE_CURRENT(context_of(stream));
    return defer(stream, observed(resolved(stream), what, std::move(work)));
}

// Drops the waits of one kind, to show that the double notices.
static bool ignores(const char* kind) {
    static const std::string ignored = setting("EMULATED_GPU_IGNORE_WAITS");
    return ignored == kind;
}

extern "C" {

int emulated_waits;

Result cuCtxGetStreamPriorityRange(int* least, int* greatest) {
    REQUIRE_CURRENT(current_context());
    return *least = 0, *greatest = -5, SUCCESS;
}

Result cuStreamCreateWithPriority(Stream** stream, unsigned, int) {
    REQUIRE_CURRENT(current_context());
    return *stream = new Stream{current_context()}, SUCCESS;
}

Result cuStreamGetCtx(Stream* stream, Context** context) {
    *context = context_of(stream);
    return *context ? SUCCESS : INVALID_CONTEXT;
}

Result cuStreamSynchronize(Stream* stream) {
    REQUIRE_CURRENT(context_of(stream));
    ++emulated_waits;
    observed(resolved(stream), {Activity::WAIT}, [=] { resolved(stream)->drain(); })();
    return current_context()->has_faulted || setting("EMULATED_GPU_FAULT") == "1" ? ILLEGAL_ADDRESS : SUCCESS;
}

Result cuStreamDestroy_v2(Stream* stream) {
    REQUIRE_CURRENT(stream->context);
    return stream->drain(), delete stream, SUCCESS;
}

Result cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
    if (!event->mark || ignores("stream")) return SUCCESS;
    return defer(stream, [mark = event->mark] { mark->reach(); });
}

Result cuEventCreate(Event** event, unsigned flags) {
    constexpr unsigned DISABLE_TIMING = 2;
    REQUIRE_CURRENT(current_context());
    return *event = new Event{current_context(), !(flags & DISABLE_TIMING), nullptr}, SUCCESS;
}

Result cuEventDestroy_v2(Event* event) {
    REQUIRE_CURRENT(event->context);
    return delete event, SUCCESS;
}

Result cuEventRecord(Event* event, Stream* stream) {
    if (event->context != context_of(stream)) return INVALID_HANDLE;
    event->mark = std::make_shared<Mark>(Mark{resolved(stream)});
    return defer(stream, [mark = event->mark] { mark->reached = true, mark->time = Clock::now(); });
}

Result cuEventSynchronize(Event* event) {
    REQUIRE_CURRENT(event->context);
    ++emulated_waits;
    if (event->mark && (event->timed || !ignores("host"))) event->mark->reach();
    return SUCCESS;
}

Result cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
    REQUIRE_CURRENT(start->context);
    if (!start->timed || !end->timed || !start->mark || !end->mark) return INVALID_HANDLE;
    if (!start->mark->reached || !end->mark->reached) return NOT_READY;
    *milliseconds = std::chrono::duration<float, std::milli>(end->mark->time - start->mark->time).count();
    return SUCCESS;
}
}
