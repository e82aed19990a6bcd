#include "backend/opencl/heap.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

// NOLINTBEGIN(readability-identifier-naming): the names are the linker's
__typeof__(malloc) __real_malloc, __wrap_malloc;
__typeof__(calloc) __real_calloc, __wrap_calloc;
__typeof__(realloc) __real_realloc, __wrap_realloc;
__typeof__(posix_memalign) __real_posix_memalign, __wrap_posix_memalign;
__typeof__(free) __real_free, __wrap_free;
// NOLINTEND(readability-identifier-naming)

heap_state test_heap;

static bool fails(const char *function) {
    if (test_heap.calls_to_failure == 0 || --test_heap.calls_to_failure > 0)
        return false;
    test_heap.failed_call = function;
    return true;
}

static void *counted(void *block) {
    test_heap.live_blocks += block != NULL;
    return block;
}

void *__wrap_malloc(size_t bytes) {
    return fails("malloc") ? NULL : counted(__real_malloc(bytes));
}

void *__wrap_calloc(size_t count, size_t bytes) {
    return fails("calloc") ? NULL : counted(__real_calloc(count, bytes));
}

void *__wrap_realloc(void *block, size_t bytes) {
    if (fails("realloc"))
        return NULL;
    return block ? __real_realloc(block, bytes) : counted(__real_realloc(NULL, bytes));
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t bytes) {
    const int32_t error = fails("posix_memalign") ? ENOMEM : __real_posix_memalign(block, alignment, bytes);
    test_heap.live_blocks += error == 0;
    return error;
}

void __wrap_free(void *block) {
    test_heap.live_blocks -= block != NULL;
    __real_free(block);
}
