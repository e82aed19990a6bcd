/* A scatter's reductions on single elements. Two updates may meet at one place, so these cannot be vectors.
 */
#ifndef DLPRIM_BACKEND_CPU_SCATTER_ELEMENTS_H
#define DLPRIM_BACKEND_CPU_SCATTER_ELEMENTS_H

#include "backend/cpu/indexing_loops.h"

#include <dlprim/elementwise.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): types */

/* `result` is made of the old element a and the update b. */
#define ELEMENT_REDUCTION(name, type, result)                                                                \
    static void name(uint8_t *to, const int32_t *offsets, const uint8_t *from, const int32_t *sources,       \
                     ptrdiff_t count) {                                                                      \
        for (ptrdiff_t i = 0; i < count; i++) {                                                              \
            type *place = (void *)(to + offsets[i]);                                                         \
            const type a = *place;                                                                           \
            const type b = *(const type *)(const void *)(from + sources[i]);                                 \
            *place = (type)(result);                                                                         \
        }                                                                                                    \
    }

/* Integers wrap in `ring`. A NaN wins a minimum or a maximum. */
#define ELEMENT_REDUCTIONS(name, type, ring, is_nan)                                                         \
    ELEMENT_REDUCTION(name##_add, type, (ring)a + (ring)b)                                                   \
    ELEMENT_REDUCTION(name##_mul, type, (ring)a *(ring)b)                                                    \
    ELEMENT_REDUCTION(name##_min, type, (is_nan) ? a : a < b ? a : b)                                        \
    ELEMENT_REDUCTION(name##_max, type, (is_nan) ? a : a > b ? a : b)

/* NOLINTEND(bugprone-macro-parentheses) */

ELEMENT_REDUCTIONS(f32, float, float, a != a)
ELEMENT_REDUCTIONS(f64, double, double, a != a)
ELEMENT_REDUCTIONS(i32, int32_t, uint32_t, false)
ELEMENT_REDUCTIONS(i64, int64_t, uint64_t, false)

/* NULL for the rarer types, and where nothing is reduced. */
static inline element_reduction *find_element_reduction(dlp_dtype dtype, dlp_op op) {
#define BY_TYPE(op)                                                                                          \
    (dtype == DLP_FLOAT32   ? f32_##op                                                                       \
     : dtype == DLP_FLOAT64 ? f64_##op                                                                       \
     : dtype == DLP_INT32   ? i32_##op                                                                       \
     : dtype == DLP_INT64   ? i64_##op                                                                       \
                            : NULL)
    switch (op) {
    case DLP_OP_ADD:
        return BY_TYPE(add);
    case DLP_OP_MUL:
        return BY_TYPE(mul);
    case DLP_OP_MIN:
        return BY_TYPE(min);
    case DLP_OP_MAX:
        return BY_TYPE(max);
    default:
        return NULL;
    }
#undef BY_TYPE
}

#endif
