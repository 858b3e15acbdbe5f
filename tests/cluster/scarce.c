// Preloaded into ranks, this refuses every allocation of exactly REFUSED_BYTES, as if memory had run out.

#include <stdlib.h>

void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);

static int is_refused(size_t bytes) {
    const char* refused = getenv("REFUSED_BYTES");
    return refused && bytes == strtoull(refused, NULL, 10);
}

void* malloc(size_t bytes) {
    return is_refused(bytes) ? NULL : __libc_malloc(bytes);
}

void* calloc(size_t count, size_t bytes) {
    return is_refused(count * bytes) ? NULL : __libc_calloc(count, bytes);
}
