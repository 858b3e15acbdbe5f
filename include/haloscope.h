/* Haloscope for C and C++. */

#ifndef HALOSCOPE_H
#define HALOSCOPE_H

#include <dlfcn.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Regions and phases
 *
 * These two calls need no library of ours: they record when the program runs under mpi-record,
 * and do nothing otherwise. With a glibc before 2.34, link with -ldl.
 */

/* Begins a visit of `region` on this thread. Unless `phase` is NULL, it names the phase of this
 * visit and of all inside it. Both strings are copied. */
static inline void haloscope_begin(const char *region, const char *phase);

/* Ends this thread's innermost visit of `region`. */
static inline void haloscope_end(const char *region);

/* What follows is no part of the interface. */

/* Asks the loader once. A weak symbol would not do: a program that is not position-independent
 * has it settled at link time. The cache points to itself once the function is known to be absent. */
static inline void *haloscope_recorder_(const char *name, void **cache) {
    void *found = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (!found) {
        found = dlsym(NULL /* RTLD_DEFAULT, which needs _GNU_SOURCE */, name);
        if (!found) {
            dlerror();
            found = cache;
        }
        __atomic_store_n(cache, found, __ATOMIC_RELAXED);
    }
    return found == cache ? NULL : found;
}

static inline void haloscope_begin(const char *region, const char *phase) {
    static void *cache;
    void (*record)(const char *, const char *);
    void *found = haloscope_recorder_("haloscope_record_begin", &cache);
    memcpy(&record, &found, sizeof record);
    if (record) record(region, phase);
}

static inline void haloscope_end(const char *region) {
    static void *cache;
    void (*record)(const char *);
    void *found = haloscope_recorder_("haloscope_record_end", &cache);
    memcpy(&record, &found, sizeof record);
    if (record) record(region);
}

#ifdef __cplusplus
}
#endif

#endif
