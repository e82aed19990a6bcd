/* A hint for loops that read in an order that the hardware cannot foresee. This file is both C and OpenCL C.
 */
#ifndef DLPRIM_SIMD_COMMON_PREFETCH_H
#define DLPRIM_SIMD_COMMON_PREFETCH_H

#ifdef __OPENCL_VERSION__
#define fetch_ahead(from, bytes) (void)0
#else
#include <stdint.h>

/* On x86 a store first fetches its cache line, and the hardware runs less far ahead of stores than of loads.
 * Arm cores notice a long write and fetch nothing, unless a prefetch makes them. */
#if defined(__x86_64__) || defined(__i386__)
#define FETCHES_TO_WRITE 1
#define fetch_to_write fetch_ahead
#else
#define FETCHES_TO_WRITE 0
#define fetch_to_write(to, bytes) (void)(bytes)
#endif
#define WRITE_PREFETCH_BYTES (8 << 10)

/* The address may lie outside the buffer, so it is not worked out as a pointer. */
#define fetch_ahead(from, bytes)                                                                             \
    __builtin_prefetch(                                                                                      \
        (const void *)((uintptr_t)(from) + (uintptr_t)(bytes))) /* NOLINT(performance-no-int-to-ptr) */
#endif

#endif
