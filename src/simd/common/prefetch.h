/* A hint for loops that read in an order that the hardware cannot foresee. This file is both C and OpenCL C.
 */
#ifndef DLPRIM_SIMD_COMMON_PREFETCH_H
#define DLPRIM_SIMD_COMMON_PREFETCH_H

#ifdef __OPENCL_VERSION__
#define fetch_ahead(from, bytes) (void)0
#else
#include <stdint.h>

/* The address may lie outside the buffer, so it is not worked out as a pointer. */
#define fetch_ahead(from, bytes)                                                                             \
    __builtin_prefetch(                                                                                      \
        (const void *)((uintptr_t)(from) + (uintptr_t)(bytes))) /* NOLINT(performance-no-int-to-ptr) */
#endif

#endif
