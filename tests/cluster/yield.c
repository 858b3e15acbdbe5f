// Preloaded into MPICH's ranks, this lets an idle one give up its core. They would spin, and with
// more ranks than cores each message would then cost a time slice.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>

unsigned ucp_worker_progress(void* worker) {
    static unsigned (*progress)(void*);
    if (!progress) progress = dlsym(RTLD_NEXT, "ucp_worker_progress");
    const unsigned events = progress(worker);
    if (events == 0) sched_yield();
    return events;
}
