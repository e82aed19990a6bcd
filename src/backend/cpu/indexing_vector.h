/* The indexing loops of one level. Include the level's float wrappers first. */
#ifndef DLPRIM_BACKEND_CPU_INDEXING_VECTOR_H
#define DLPRIM_BACKEND_CPU_INDEXING_VECTOR_H

#include "backend/cpu/indexing_loops.h"
#include "backend/cpu/short_copy.h"
#include "simd/c/floats.h"

static void add_tuples(int32_t *offsets, const uint32_t *terms, ptrdiff_t depth, ptrdiff_t count) {
    if (depth == 2) {
#pragma omp simd
        for (ptrdiff_t i = 0; i < count; i++)
            offsets[i] = (int32_t)(terms[2 * i] + terms[2 * i + 1]);
        return;
    }
    for (ptrdiff_t i = 0; i < count; i++, terms += depth) {
        uint32_t sum = terms[0] + terms[1] + terms[2];
        for (ptrdiff_t k = 3; k < depth; k++)
            sum += terms[k];
        offsets[i] = (int32_t)sum;
    }
}

ALWAYS_INLINE bool locate(int32_t *offsets, const void *indices, const index_rule *rule, ptrdiff_t count,
                          bool wide) {
    uint32_t parts[INDEX_BATCH];
    uint32_t *terms = rule->depth == 1 ? (uint32_t *)offsets : parts;
    const ptrdiff_t total = count * rule->depth;
    uint32_t faults = 0;
#pragma omp simd reduction(| : faults) simdlen(FLOAT_LANES)
    for (ptrdiff_t i = 0; i < total; i++) {
        const int32_t low = wide ? (int32_t)((const int64_t *)indices)[i] : ((const int32_t *)indices)[i];
        const int32_t high = wide ? (int32_t)(((const uint64_t *)indices)[i] >> 32) : low >> 31;
        const int32_t place = low + (low >> 31 & rule->limits[i]);
        faults |= (uint32_t)((high ^ low >> 31) | place >> 31 | -(place >= rule->limits[i]));
        terms[i] = (uint32_t)place * (uint32_t)rule->steps[i];
    }
    if (rule->depth > 1)
        add_tuples(offsets, parts, rule->depth, count);
    return faults == 0;
}

static bool locate_int32(int32_t *offsets, const void *indices, const index_rule *rule, ptrdiff_t count) {
    return locate(offsets, indices, rule, count, false);
}

static bool locate_int64(int32_t *offsets, const void *indices, const index_rule *rule, ptrdiff_t count) {
    return locate(offsets, indices, rule, count, true);
}

/* As copy_in_pieces, whose memcpy GCC would split into halves of an AVX2 vector. */
ALWAYS_INLINE void copy_in_vectors(uint8_t *to, const uint8_t *from, ptrdiff_t bytes) {
    const ptrdiff_t last = bytes - (ptrdiff_t)sizeof(ints);
    for (ptrdiff_t at = 0; at < last; at += (ptrdiff_t)sizeof(ints))
        ints_store(to + at, ints_load(from + at));
    ints_store(to + last, ints_load(from + last));
}

#ifdef ORDERS_LOOPS
/* Four loads come before their stores, or a core that runs in order would wait for each. */
ALWAYS_INLINE void move_four(uint8_t *const *targets, const uint8_t *const *sources, size_t width) {
    uint64_t values[4] = {0};
#pragma GCC unroll 4
    for (ptrdiff_t k = 0; k < 4; k++)
        memcpy(&values[k], sources[k], width);
#pragma GCC unroll 4
    for (ptrdiff_t k = 0; k < 4; k++)
        memcpy(targets[k], &values[k], width);
}

#define MOVE_ELEMENTS(target, source, width)                                                                 \
    ptrdiff_t i = 0;                                                                                         \
    while (i + 4 <= count) {                                                                                 \
        uint8_t *targets[4];                                                                                 \
        const uint8_t *origins[4];                                                                           \
        _Pragma("GCC unroll 4") for (ptrdiff_t k = 0; k < 4; k++, i++) {                                     \
            targets[k] = (target);                                                                           \
            origins[k] = (source);                                                                           \
        }                                                                                                    \
        move_four(targets, origins, width);                                                                  \
    }                                                                                                        \
    for (; i < count; i++)                                                                                   \
    memcpy(target, source, width)
/* Big cores are slow to load two offsets with one instruction. */
#define OFFSET_AT(offsets, i) ((const volatile int32_t *)(offsets))[i]
#else
#define MOVE_ELEMENTS(target, source, width)                                                                 \
    _Pragma("GCC unroll 4") for (ptrdiff_t i = 0; i < count; i++) memcpy(target, source, width)
#define OFFSET_AT(offsets, i) (offsets)[i]
#endif

/* Copies `count` units of `bytes`, from `source` to `target`, which are made of i. */
#define MOVE_UNITS(target, source)                                                                           \
    if (bytes == 4) {                                                                                        \
        MOVE_ELEMENTS(target, source, 4);                                                                    \
    } else if (bytes == 8) {                                                                                 \
        MOVE_ELEMENTS(target, source, 8);                                                                    \
    } else if (bytes == 2) {                                                                                 \
        MOVE_ELEMENTS(target, source, 2);                                                                    \
    } else if (bytes == 1) {                                                                                 \
        MOVE_ELEMENTS(target, source, 1);                                                                    \
    } else if (bytes >= (ptrdiff_t)sizeof(ints)) {                                                           \
        for (ptrdiff_t i = 0; i < count; i++)                                                                \
            copy_in_vectors(target, source, bytes);                                                          \
    } else {                                                                                                 \
        for (ptrdiff_t i = 0; i < count; i++)                                                                \
            copy_short(target, source, bytes);                                                               \
    }

static void gather_units(uint8_t *to, ptrdiff_t to_stride, const uint8_t *from, ptrdiff_t from_stride,
                         const int32_t *offsets, ptrdiff_t count, ptrdiff_t bytes) {
    MOVE_UNITS(to + i * to_stride, from + i * from_stride + OFFSET_AT(offsets, i))
}

static void scatter_units(uint8_t *to, const int32_t *offsets, const uint8_t *from, const int32_t *sources,
                          ptrdiff_t count, ptrdiff_t bytes) {
    MOVE_UNITS(to + OFFSET_AT(offsets, i), from + OFFSET_AT(sources, i))
}

/* The level's conversions take whole vectors, but are much faster than any of one element. */
static void add_halves(uint8_t *to, const int32_t *offsets, const uint8_t *from, const int32_t *sources,
                       ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++) {
        uint16_t *place = (void *)(to + offsets[i]);
        const floats old = floats_from_halves((ints){*place});
        const floats update =
            floats_from_halves((ints){*(const uint16_t *)(const void *)(from + sources[i])});
        uint16_t sums[FLOAT_LANES];
        floats_store_f16(sums, floats_add(old, update));
        *place = sums[0];
    }
}

static void copy_rows(uint8_t *to, ptrdiff_t stride, const uint8_t *const *rows, const uint8_t *const *later,
                      ptrdiff_t count, ptrdiff_t bytes) {
    for (ptrdiff_t row = 0; row < count; row++, to += stride) {
        const uint8_t *from = rows[row];
        const uint8_t *next = later[row];
        ptrdiff_t at = 0;
        for (; at + 64 <= bytes; at += 64) {
            __builtin_prefetch(next + at);
#pragma GCC unroll 4
            for (ptrdiff_t i = 0; i < 64; i += (ptrdiff_t)sizeof(ints))
                ints_store(to + at + i, ints_load(from + at + i));
        }
        if (at < bytes) {
            __builtin_prefetch(next + at);
            copy_short(to + at, from + at, bytes - at);
        }
    }
}

#endif
