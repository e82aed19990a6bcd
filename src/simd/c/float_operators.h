/* The wrappers of simd/c/floats.h that are C's own operators on every level but NEON. The including file
 * defines `floats` and `ints`. */
#ifndef DLPRIM_SIMD_C_FLOAT_OPERATORS_H
#define DLPRIM_SIMD_C_FLOAT_OPERATORS_H

static inline floats floats_add(floats a, floats b) {
    return a + b;
}

static inline floats floats_sub(floats a, floats b) {
    return a - b;
}

static inline floats floats_mul(floats a, floats b) {
    return a * b;
}

static inline floats floats_div(floats a, floats b) {
    return a / b;
}

static inline ints floats_less(floats a, floats b) {
    return a < b;
}

static inline ints floats_less_equal(floats a, floats b) {
    return a <= b;
}

static inline ints floats_equal(floats a, floats b) {
    return a == b;
}

static inline floats floats_from_ints(ints value) {
    return __builtin_convertvector(value, floats);
}

#endif
