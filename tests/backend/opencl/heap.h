/* The host allocations of the statically linked code, which the linker's --wrap sends here. */
#ifndef OPENCL_HEAP_H
#define OPENCL_HEAP_H

#include <stdint.h>

typedef struct heap_state {
    _Atomic int64_t calls_to_failure; /* 1 fails the next allocation, and 0 none */
    const char *failed_call;
    _Atomic int64_t live_blocks; /* a driver's thread may free one */
} heap_state;

extern heap_state test_heap;

#endif
