/* The map loops between wide elements and masks of bytes, for which a compiler's own vectors would be only
 * as long as the mask. Include the level's float wrappers first. */
#ifndef DLPRIM_BACKEND_CPU_MAP_MASKS_H
#define DLPRIM_BACKEND_CPU_MAP_MASKS_H

#include "simd/c/bytes.h"
#include "simd/c/lanes.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): types */

/* `levels` are ints, made of the vectors a and b. They are saturated to bytes, and XORed with `flip`. */
#define BYTE_LOOP(name, type, levels, flip)                                                                  \
    static void name(void *to, const void *as, const void *bs, const void *cs, ptrdiff_t count) {            \
        (void)cs;                                                                                            \
        for (ptrdiff_t at = 0; at < count; at += BYTE_RUN) {                                                 \
            ints run[RUN_VECTORS];                                                                           \
            UNROLL_RUN for (ptrdiff_t v = 0; v < RUN_VECTORS; v++) {                                         \
                const type a = (type)ints_load((const int32_t *)as + at + v * FLOAT_LANES);                  \
                const type b = (type)ints_load((const int32_t *)bs + at + v * FLOAT_LANES);                  \
                (void)b;                                                                                     \
                run[v] = levels;                                                                             \
            }                                                                                                \
            ints_store_u8((uint8_t *)to + at, run, flip);                                                    \
        }                                                                                                    \
    }
#define COMPARISON_LOOP(name, type, mask) BYTE_LOOP(name, type, (ints)(mask)&1, 0)

/* NOLINTEND(bugprone-macro-parentheses) */

COMPARISON_LOOP(equal_f32, floats, floats_equal(a, b))
COMPARISON_LOOP(not_equal_f32, floats, ~floats_equal(a, b))
COMPARISON_LOOP(less_f32, floats, floats_less(a, b))
COMPARISON_LOOP(less_equal_f32, floats, floats_less_equal(a, b))
COMPARISON_LOOP(equal_32, ints, a == b)
COMPARISON_LOOP(not_equal_32, ints, a != b)
COMPARISON_LOOP(less_i32, ints, a < b)
COMPARISON_LOOP(less_equal_i32, ints, a <= b)
COMPARISON_LOOP(less_u32, uints, a < b)
COMPARISON_LOOP(less_equal_u32, uints, a <= b)

static void select_32(void *to, const void *masks, const void *chosen, const void *others, ptrdiff_t count) {
#pragma GCC unroll 2
    for (ptrdiff_t i = 0; i < count; i += FLOAT_LANES)
        floats_store((float *)to + i, floats_select(ints_load_u8((const uint8_t *)masks + i) > 0,
                                                    floats_load((const float *)chosen + i),
                                                    floats_load((const float *)others + i)));
}

static void select_64(void *to, const void *masks, const void *chosen, const void *others, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i += FLOAT_LANES) {
        const floats bytes = (floats)ints_load_u8((const uint8_t *)masks + i);
        UNROLL for (int32_t half = 0; half < 2; half++) {
            const ints mask = (ints)lanes_pick(bytes, bytes, (lane_numbers() + half * FLOAT_LANES) >> 1);
            const ptrdiff_t at = 2 * i + (ptrdiff_t)half * FLOAT_LANES;
            floats_store((float *)to + at, floats_select(mask > 0, floats_load((const float *)chosen + at),
                                                         floats_load((const float *)others + at)));
        }
    }
}

#endif
