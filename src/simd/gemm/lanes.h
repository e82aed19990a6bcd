/* Vectors that may be short or strided, for the loops of block.h and attention. This file is both C and
 * OpenCL C. */
#ifndef DLPRIM_SIMD_GEMM_LANES_H
#define DLPRIM_SIMD_GEMM_LANES_H

#ifndef __OPENCL_VERSION__
#include "simd/c/gemm.h"
#else
#define keep_whole(address)
#define keep_stepping_in_order(pointer)
#endif

#include "primitive/gemm_types.h"

/* A tile's sums take three quarters of the registers. */
#define TILE_VECTORS (FLOAT_REGISTERS / 8)

/* The first `count` lanes, with the rest 0. */
ALWAYS_INLINE floats load_lanes(GLOBAL const uint8_t *from, ptrdiff_t stride, ptrdiff_t count,
                                bool is_float16) {
    if (count >= FLOAT_LANES && stride == (is_float16 ? 2 : 4))
        return load_run(from, is_float16);
#ifdef HAS_FIRST_LANES
    if (count > 0 && stride == 4 && !is_float16)
        return first_lanes_load((const float *)from, (int32_t)count);
#endif
    float lanes[FLOAT_LANES];
    scratch_store(lanes, floats_splat(0.0F));
    for (ptrdiff_t i = 0; i < LEAST(count, FLOAT_LANES); i++)
        lanes[i] = load_element(from + i * stride, is_float16);
    return scratch_load(lanes);
}

ALWAYS_INLINE void store_lanes(GLOBAL uint8_t *to, ptrdiff_t stride, ptrdiff_t count, floats value,
                               bool is_float16) {
    if (count >= FLOAT_LANES && stride == (is_float16 ? 2 : 4)) {
        store_run(to, value, is_float16);
        return;
    }
#ifdef HAS_FIRST_LANES
    if (count > 0 && stride == 4 && !is_float16) {
        first_lanes_store((float *)to, (int32_t)count, value);
        return;
    }
#endif
    float lanes[FLOAT_LANES];
    scratch_store(lanes, value);
    for (ptrdiff_t i = 0; i < LEAST(count, FLOAT_LANES); i++)
        store_element(to + i * stride, lanes[i], is_float16);
}

/* The first `count` of adjacent float32 lanes. There may be fewer than a vector only with
 * TAKES_SHORT_VECTORS. */
#ifdef HAS_FIRST_LANES
#define TAKES_SHORT_VECTORS true

ALWAYS_INLINE floats load_first(const uint8_t *from, ptrdiff_t count) {
    return count < FLOAT_LANES ? first_lanes_load((const float *)from, (int32_t)count)
                               : load_run(from, false);
}

ALWAYS_INLINE void store_first(uint8_t *to, ptrdiff_t count, floats value) {
    if (count < FLOAT_LANES)
        first_lanes_store((float *)to, (int32_t)count, value);
    else
        store_run(to, value, false);
}
#else
#define TAKES_SHORT_VECTORS false
#define load_first(from, count) ((void)(count), load_run(from, false))
#define store_first(to, count, value) ((void)(count), store_run(to, value, false))
#endif

#endif
