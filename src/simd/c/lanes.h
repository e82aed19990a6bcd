/* Vectors that may be partial, strided or of a narrower type, and moves between lanes.
 * kernels/common/lanes.cl gives the same names to OpenCL, so that one text serves both. It comes after a
 * level's float wrappers.
 *
 * A format is an element's width, or -1 for int8: 4 is float32, 2 float16 and 1 uint8. A count is from 1 to
 * FLOAT_LANES; the lanes past it load as anything, and touch no other memory. */
#ifndef DLPRIM_SIMD_C_LANES_H
#define DLPRIM_SIMD_C_LANES_H

#include "base/integer.h"
#include "primitive/shared.h"
#include "simd/common/math.h"

#include <float.h>

#define ON_PROCESSOR 1
/* Given a count, clang unrolls before it inlines the bound, and leaves a short loop rolled. */
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif
#define ROLLED
#define SLOW_PATH static __attribute__((noinline, unused))

#define m_equal floats_equal
#define m_sqrt floats_sqrt
#define m_from_ints floats_from_ints
#define private_load floats_load
#define private_store floats_store

ALWAYS_INLINE float lane_of(floats value, int32_t lane) {
    return value[lane];
}

ALWAYS_INLINE int32_t int_lane_of(ints value, int32_t lane) {
    return value[lane];
}

/* GCC would build an array of 16 on the stack, and fold nothing that depends on it. */
ALWAYS_INLINE ints lane_numbers(void) {
#if FLOAT_LANES == 16
    return (ints){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#else
    return ints_load((const int32_t[]){0, 1, 2, 3, 4, 5, 6, 7});
#endif
}

/* Lane i is lane which[i] of `a` and then `b`. The compiler must be able to work `which` out. */
ALWAYS_INLINE floats lanes_pick(floats a, floats b, ints which) {
#ifdef __clang__
    floats picked = a;
    UNROLL
    for (int32_t i = 0; i < FLOAT_LANES; i++)
        picked[i] = which[i] < FLOAT_LANES ? a[which[i]] : b[which[i] - FLOAT_LANES];
    return picked;
#else
    return __builtin_shuffle(a, b, which);
#endif
}

#ifndef HAS_FIRST_LANES
static inline floats first_lanes_load(const float *from, int32_t count) {
    floats value = floats_splat(*from);
    UNROLL
    for (int32_t i = 1; i < FLOAT_LANES - 1; i++)
        value[i] = from[LEAST(i, count - 1)];
    return value;
}

static inline void first_lanes_store(float *to, int32_t count, floats value) {
    UNROLL
    for (int32_t i = 0; i < FLOAT_LANES - 1; i++)
        if (i < count)
            to[i] = value[i];
}
#endif

/* Contiguous float32. */
ALWAYS_INLINE floats plain_load(const uint8_t *from, int32_t count) {
    const float *first = (const float *)from;
    return count == FLOAT_LANES ? floats_load(first) : first_lanes_load(first, count);
}

ALWAYS_INLINE void plain_store(uint8_t *to, int32_t count, floats value) {
    if (count == FLOAT_LANES)
        floats_store((float *)to, value);
    else
        first_lanes_store((float *)to, count, value);
}

SLOW_PATH floats lanes_gather(const uint8_t *from, int64_t stride, int32_t count, int32_t format) {
    ints bits = {0};
    if (format == 4 && stride == 4)
        return plain_load(from, count);
    if (format == 4) {
        UNROLL
        for (int32_t i = 0; i < FLOAT_LANES; i++)
            bits[i] = *(const int32_t *)(from + LEAST(i, count - 1) * stride);
        return (floats)bits;
    }
#ifdef HAS_FIRST_LANES
    /* Contiguous float16 loads in pairs, and then an odd one at the end. */
    if (format == 2 && stride == 2) {
        const ints last = ints_splat(((const uint16_t *)from)[count - 1]);
        uint16_t halves[2 * FLOAT_LANES];
        ints_store(halves, (ints)first_lanes_load((const void *)from, count / 2) |
                               (last & (lane_numbers() == count / 2)));
        return floats_load_f16(halves);
    }
#endif
    if (format == 2) {
        UNROLL
        for (int32_t i = 0; i < FLOAT_LANES; i++)
            bits[i] = *(const uint16_t *)(from + LEAST(i, count - 1) * stride);
        return floats_from_halves(bits);
    }
    const bool whole = count == FLOAT_LANES && stride == 1;
    for (int32_t i = 0; !whole && i < count; i++)
        bits[i] = from[i * stride];
    const floats bytes = whole ? floats_load_u8(from) : floats_from_ints(bits);
    const ints negative = floats_less(floats_splat(format < 0 ? INT8_MAX : UINT8_MAX), bytes);
    return floats_select(negative, floats_sub(bytes, floats_splat(256)), bytes);
}

/* Bytes must be in range. */
SLOW_PATH void lanes_scatter(uint8_t *to, int64_t stride, int32_t count, int32_t format, floats value) {
    if (format == 4 && stride == 4) {
        plain_store(to, count, value);
    } else if (format == 4) {
        for (int32_t i = 0; i < count; i++)
            *(float *)(to + i * stride) = value[i];
    } else if (format == 2) {
        uint16_t halves[FLOAT_LANES];
        floats_store_f16(halves, value);
        int32_t i = 0;
        for (; stride == 2 && i + 4 <= count; i += 4)
            memcpy(to + i * stride, &halves[i], 4 * sizeof *halves);
        for (; i < count; i++)
            *(uint16_t *)(to + i * stride) = halves[i];
    } else {
        const ints whole = floats_round(value);
        for (int32_t i = 0; i < count; i++)
            to[i * stride] = (uint8_t)whole[i];
    }
}

ALWAYS_INLINE floats lanes_load(const uint8_t *from, int64_t stride, int32_t count, int32_t format) {
    if (__builtin_expect(count == FLOAT_LANES && stride == format && format > 1, 1))
        return format == 4 ? floats_load((const float *)from) : floats_load_f16((const uint16_t *)from);
    return lanes_gather(from, stride, count, format);
}

ALWAYS_INLINE void lanes_store(uint8_t *to, int64_t stride, int32_t count, int32_t format, floats value) {
    if (__builtin_expect(count != FLOAT_LANES || stride != format || format <= 1, 0))
        lanes_scatter(to, stride, count, format, value);
    else if (format == 4)
        floats_store((float *)to, value);
    else
        floats_store_f16((uint16_t *)to, value);
}

#endif
