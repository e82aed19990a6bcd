/* float16 conversions from integer and float arithmetic, for levels that have no instruction for them. No
 * step makes or reads a denormal float, so they are exact where those are flushed. The including file defines
 * the other wrappers. */
#ifndef DLPRIM_SIMD_C_SOFT_FP16_H
#define DLPRIM_SIMD_C_SOFT_FP16_H

typedef uint32_t uints __attribute__((vector_size(sizeof(ints))));

enum {
    HALF_REBIAS = (127 - 15) << 23,
    HALF_DROPPED_BITS = 13,
};

static inline ints ints_select(ints mask, ints chosen, ints otherwise) {
    return (mask & chosen) | (~mask & otherwise);
}

static inline floats floats_from_halves(ints halves) {
    const ints size = halves & 0x7fff;
    const ints normal = (size << HALF_DROPPED_BITS) + HALF_REBIAS + ((size >= 0x7c00) & HALF_REBIAS);
    const ints small = (ints)floats_mul(floats_from_ints(size), floats_splat(0x1p-24F));
    return (floats)(ints_select(size < 0x400, small, normal) | (ints)((uints)(halves & 0x8000) << 16));
}

static inline ints floats_to_halves(floats value) {
    const ints size = (ints)value & INT32_MAX;
    const uints odd = (uints)size >> HALF_DROPPED_BITS & 1;
    const ints normal = (ints)(((uints)size - HALF_REBIAS + 0xfff + odd) >> HALF_DROPPED_BITS);
    /* Adding a half leaves the value, rounded to units of 2^-24, in the low bits. */
    const ints small = (ints)floats_add((floats)size, floats_splat(0.5F)) - (ints)floats_splat(0.5F);
    const ints large = 0x7c00 | ((size > 0x7f800000) & 0x200);
    const ints finite = ints_select(size < (ints)floats_splat(0x1p-14F), small, normal);
    return ints_select(size < (ints)floats_splat(0x1p16F), finite, large) | ((ints)value >> 16 & 0x8000);
}

typedef uint16_t lane_halves __attribute__((vector_size(FLOAT_LANES * sizeof(uint16_t))));

static inline floats floats_load_f16(const uint16_t *from) {
    lane_halves value;
    memcpy(&value, from, sizeof value);
    return floats_from_halves(__builtin_convertvector(value, ints));
}

static inline void floats_store_f16(uint16_t *to, floats value) {
    const lane_halves halves = __builtin_convertvector(floats_to_halves(value), lane_halves);
    memcpy(to, &halves, sizeof halves);
}

#endif
