/* Division by a size that the host knows, as a multiplication. Both C and OpenCL C read this file. */
#ifndef DLPRIM_SCHEDULE_COMMON_DIVISOR_H
#define DLPRIM_SCHEDULE_COMMON_DIVISOR_H

#include "primitive/shared.h"

/* With 32-bit indices, n / size is (mul_hi(n, magic) + n) >> shift. */
typedef struct divisor {
    index_t size, magic, shift;
} divisor;

#ifndef __OPENCL_VERSION__

static inline divisor dlpi_divisor(int64_t size) {
    divisor by = {.size = size};
    if (size == 0 || size > INT32_MAX)
        return by;
    while (INT64_C(1) << by.shift < size)
        by.shift++;
    by.magic = (((INT64_C(1) << by.shift) - size) << 32) / size + 1;
    return by;
}

#else

INLINE index_t quotient(index_t number, const divisor by) {
#if INDEX_BITS == 64
    return number / by.size;
#elif defined(__x86_64__) || defined(__aarch64__)
    return ((uint)((ulong)(uint)number * (uint)by.magic >> 32) + (uint)number) >> by.shift;
#else
    return (mul_hi((uint)number, (uint)by.magic) + (uint)number) >> by.shift;
#endif
}

INLINE index_t remainder_of(index_t number, const divisor by) {
    return number - quotient(number, by) * by.size;
}

/* Divides `number` by the size, and returns the remainder. */
INLINE index_t take_remainder(index_t *number, const divisor by) {
    const index_t whole = *number;
    *number = quotient(whole, by);
    return whole - *number * by.size;
}

#endif
#endif
