/* Vectors of integers of any width, or of doubles. `ints` holds their bits, and a `lane_type` that the
 * compiler knows says how to read them. It comes after a level's float wrappers. */
#ifndef DLPRIM_BACKEND_CPU_TYPED_LANES_H
#define DLPRIM_BACKEND_CPU_TYPED_LANES_H

#include "simd/common/lanes.h"

#define LANES_BYTES ((index_t)sizeof(ints))

typedef enum lane_type {
    LANE_8,
    LANE_16,
    LANE_32,
    LANE_64,
    LANE_DOUBLE,
    LANE_TYPES,
} lane_type;

#define LANES(element)                                                                                       \
    __typeof__(element __attribute__((vector_size(sizeof(ints))))) /* NOLINT(bugprone-macro-parentheses) */
#define AS_LANES(element, a, op, b) ((ints)((LANES(element))(a)op(LANES(element))(b)))
/* `family` is int or uint. GCC 12 would merge the arms of a conditional expression, whose types it cannot
 * tell apart where the processor has no such vectors. */
#define RETURN_BY_TYPE(type, family, a, op, b)                                                               \
    switch (type) {                                                                                          \
    case LANE_8:                                                                                             \
        return AS_LANES(family##8_t, a, op, b);                                                              \
    case LANE_16:                                                                                            \
        return AS_LANES(family##16_t, a, op, b);                                                             \
    case LANE_32:                                                                                            \
        return AS_LANES(family##32_t, a, op, b);                                                             \
    case LANE_64:                                                                                            \
        return AS_LANES(family##64_t, a, op, b);                                                             \
    default:                                                                                                 \
        return AS_LANES(double, a, op, b);                                                                   \
    }

#ifndef HAS_FIRST_LANES
/* Bit i is set if lane i is. */
static inline uint32_t lanes_mask(ints mask) {
    const ints bits = mask & ints_splat(1) << lane_numbers();
    uint64_t pairs[FLOAT_LANES / 2];
    memcpy(pairs, &bits, sizeof pairs);
    UNROLL
    for (int32_t i = 1; i < FLOAT_LANES / 2; i++)
        pairs[0] |= pairs[i];
    return (uint32_t)(pairs[0] | pairs[0] >> 32);
}
#endif

ALWAYS_INLINE index_t lane_width(lane_type type) {
    return type == LANE_DOUBLE ? 8 : 1 << type;
}

ALWAYS_INLINE ints typed_splat(lane_type type, uint64_t bits) {
    const uint64_t ones = ~(uint64_t)0;
    const uint64_t lane = ones >> (64 - 8 * lane_width(type));
    return (ints)((LANES(uint64_t)){0} + (bits & lane) * (ones / lane));
}

ALWAYS_INLINE ints typed_add(lane_type type, ints a, ints b){RETURN_BY_TYPE(type, uint, a, +, b)}

ALWAYS_INLINE ints typed_mul(lane_type type, ints a, ints b){RETURN_BY_TYPE(type, uint, a, *, b)}

ALWAYS_INLINE ints typed_are_nan(lane_type type, ints x) {
    return type == LANE_DOUBLE ? AS_LANES(double, x, !=, x) : (ints){0};
}

/* Integers compare as signed. */
ALWAYS_INLINE ints typed_greater(lane_type type, ints a, ints b){RETURN_BY_TYPE(type, int, a, >, b)}

ALWAYS_INLINE ints typed_equal(lane_type type, ints a, ints b){RETURN_BY_TYPE(type, int, a, ==, b)}

ALWAYS_INLINE ints typed_select(ints mask, ints chosen, ints otherwise) {
    return (mask & chosen) | (~mask & otherwise);
}

/* NaN if either is. */
ALWAYS_INLINE ints typed_max(lane_type type, ints a, ints b) {
#ifdef HAS_INTEGER_MAX
    if (type <= LANE_32)
        return integer_max(1 << type, a, b);
#endif
    return typed_select(typed_greater(type, b, a), b, a) | typed_are_nan(type, b);
}

ALWAYS_INLINE ints typed_abs(lane_type type, ints x) {
    if (type == LANE_DOUBLE)
        return x & typed_splat(type, INT64_MAX);
    const ints negative = typed_greater(type, (ints){0}, x);
    RETURN_BY_TYPE(type, uint, x ^ negative, -, negative)
}

/* The first `bytes` bytes get those that follow them. `bytes` is a power of two that the compiler knows. */
ALWAYS_INLINE ints bytes_moved_down(ints x, int32_t bytes) {
    if (bytes < 4)
        return (ints)((uints)x >> (8 * bytes));
    return (ints)lanes_pick((floats)x, (floats)x, lane_numbers() ^ (bytes / 4));
}

/* All ones in the last `bytes` bytes. */
ALWAYS_INLINE ints last_bytes(index_t bytes) {
    static const int64_t ramp[16] = {[8] = -1, -1, -1, -1, -1, -1, -1, -1};
    return ints_load((const uint8_t *)&ramp[8] - LANES_BYTES + bytes);
}

#endif
