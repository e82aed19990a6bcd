/* A unit of queries and a block of keys, on a processor. This file is both C and OpenCL C, with what
 * simd/gemm/block.h asks of its includer, and IS_FP16(shape). */
#ifndef DLPRIM_SIMD_ATTENTION_BLOCK_H
#define DLPRIM_SIMD_ATTENTION_BLOCK_H

#include "schedule/attention/format.h"
#include "simd/gemm/lanes.h"

#ifndef __OPENCL_VERSION__
#define IS_FP16(shape) ((shape)->element_bytes == 2)
#endif

enum {
    PRODUCT_ROWS = 6,
    FEWER_ROWS = 4, /* with which a product ends, where that wastes less */
    ROW_SUMS = 4,
    QUERY_TILE = TILE_VECTORS * FLOAT_LANES,
    HEAD_ROWS = ATTENTION_MAX_HEAD + PRODUCT_ROWS
};

/* A tile of queries has a row of QUERY_TILE for each feature or key. One of a few has a row to itself. */
typedef struct attention_scratch {
    float queries[UNIT_QUERIES * HEAD_ROWS], sums[UNIT_QUERIES * HEAD_ROWS];
    float peaks[UNIT_QUERIES], totals[UNIT_QUERIES], kept[UNIT_QUERIES];
    float shares[UNIT_QUERIES * BLOCK_KEYS];
    float staged[BLOCK_KEYS * ATTENTION_MAX_HEAD];
} attention_scratch;

/* The query, the mask and the output start at the unit's first row. */
typedef struct attention_unit {
    const attention_shape *shape;
    attention_scratch *scratch;
    GLOBAL uint8_t *operands[ATTENTION_OPERANDS];
    ptrdiff_t queries, first_sight, end_key;
    ptrdiff_t first_key, keys; /* of the block */
} attention_unit;

#define WHOLE_VECTORS(count) ((ptrdiff_t)((count) + FLOAT_LANES - 1) & -FLOAT_LANES)
#define LANE_BITS (FLOAT_LANES / 8 + 2)
/* Where a query's row starts, and where its lane does among tiles of so many rows. */
#define ROWS_OF(array, query, size) ((array) + (query)*WHOLE_VECTORS(size))
#define LANE_IN(array, query, rows) ((array) + ((query) & -QUERY_TILE) * (rows) + (query) % QUERY_TILE)
#define SUM_ROWS(unit) ((ptrdiff_t)(unit)->shape->width + PRODUCT_ROWS)

ALWAYS_INLINE GLOBAL uint8_t *address_in(const attention_unit *unit, int32_t which, ptrdiff_t row,
                                         ptrdiff_t column) {
    return unit->operands[which] +
           (ptrdiff_t)(row * unit->shape->row_strides[which] + column * unit->shape->column_strides[which]);
}

/* Transposes FLOAT_LANES squared, each row times `factors`, or adds that to `to`. Rows past `rows` repeat the
 * last, and only `columns` are written. */
NEVER_INLINE void transpose_square(const float *from, ptrdiff_t pitch, ptrdiff_t rows, floats factors,
                                   float *to, ptrdiff_t to_pitch, ptrdiff_t columns, bool adds) {
    floats lines[FLOAT_LANES];
    UNROLLED
    for (int32_t i = 0; i < FLOAT_LANES; i++)
        lines[i] = m_mul(scratch_load(from + LEAST(i, rows - 1) * pitch), factors);
    UNROLLED
    for (int32_t round = 0; round < LANE_BITS; round++) {
        floats next[FLOAT_LANES];
        UNROLLED
        for (ptrdiff_t i = 0; i < FLOAT_LANES / 2; i++) {
            next[i] = even_lanes(lines[2 * i], lines[2 * i + 1]);
            next[i + FLOAT_LANES / 2] = odd_lanes(lines[2 * i], lines[2 * i + 1]);
        }
        UNROLLED
        for (int32_t i = 0; i < FLOAT_LANES; i++)
            lines[i] = next[i];
    }
    UNROLLED
    for (int32_t i = 0; i < FLOAT_LANES; i++)
        if (i < columns)
            scratch_store(to + i * to_pitch,
                          adds ? m_add(scratch_load(to + i * to_pitch), lines[i]) : lines[i]);
}

ALWAYS_INLINE ptrdiff_t element_bytes_of(const attention_unit *unit, int32_t which) {
    return (ptrdiff_t)(which == ATTENTION_MASK ? unit->shape->mask_bytes : unit->shape->element_bytes);
}

/* Whether vectors can be read in place down so many of an operand's rows, but not along them. */
ALWAYS_INLINE bool is_transposed(const attention_unit *unit, int32_t which, ptrdiff_t rows) {
    return CAN_READ_IN_PLACE && element_bytes_of(unit, which) == 4 && unit->shape->row_strides[which] == 4 &&
           unit->shape->column_strides[which] != 4 && rows >= FLOAT_LANES;
}

typedef struct float_rows {
    const float *first;
    ptrdiff_t pitch;
} float_rows;

/* Part of an operand as floats, with each row filled up to whole vectors. Bools become 0 or minus infinity.
 */
NEVER_INLINE float_rows stage_rows(const attention_unit *unit, int32_t which, ptrdiff_t first_row,
                                   ptrdiff_t rows, ptrdiff_t size, bool may_stay) {
    const ptrdiff_t bytes = element_bytes_of(unit, which);
    const ptrdiff_t stride = (ptrdiff_t)unit->shape->column_strides[which];
    const ptrdiff_t pitch = (ptrdiff_t)unit->shape->row_strides[which];
    const ptrdiff_t whole = stride == bytes && bytes > 1 ? size & -FLOAT_LANES : 0;
    GLOBAL const uint8_t *from =
        address_in(unit, which, first_row, which == ATTENTION_MASK ? unit->first_key : 0);
    if (CAN_READ_IN_PLACE && may_stay && bytes == 4 && whole == size)
        return (float_rows){IN_PLACE(from), pitch / 4};
    float *staged = unit->scratch->staged;
    const ptrdiff_t turned = is_transposed(unit, which, rows) ? size & -FLOAT_LANES : 0;
    for (ptrdiff_t i = 0; i < turned; i += FLOAT_LANES)
        for (ptrdiff_t next = 0; next < rows; next += FLOAT_LANES) {
            const ptrdiff_t row = LEAST(next, rows - FLOAT_LANES);
            transpose_square(IN_PLACE(from + i * stride) + row, stride / 4, FLOAT_LANES, m_splat(1.0F),
                             ROWS_OF(staged, row, size) + i, WHOLE_VECTORS(size), FLOAT_LANES, false);
        }
    for (ptrdiff_t row = 0; row < rows; row++) {
        GLOBAL const uint8_t *own = from + row * pitch;
        float *to = ROWS_OF(staged, row, size);
        for (ptrdiff_t i = 0; bytes == 4 && i < whole; i += FLOAT_LANES)
            scratch_store(to + i, load_run(own + 4 * i, false));
        for (ptrdiff_t i = 0; bytes == 2 && i < whole; i += FLOAT_LANES)
            scratch_store(to + i, load_run(own + 2 * i, true));
        for (ptrdiff_t i = whole + turned; bytes > 1 && i < size; i += FLOAT_LANES)
            scratch_store(to + i, load_lanes(own + i * stride, stride, size - i, bytes == 2));
        for (ptrdiff_t i = 0; bytes == 1 && i < size; i++)
            to[i] = own[i * stride] ? 0.0F : -INFINITY;
    }
    return (float_rows){staged, WHOLE_VECTORS(size)};
}

/* A query's scores lie `step` apart. */
ALWAYS_INLINE void hide_later_keys(const attention_unit *unit, ptrdiff_t query, float *scores,
                                   ptrdiff_t step) {
    const ptrdiff_t seen = unit->first_sight + query - unit->first_key;
    for (ptrdiff_t key = seen > 0 ? seen : 0; key < unit->keys; key++)
        scores[key * step] = -INFINITY;
}

/* What to take from the scores before exp. It is finite until a query sees a key. */
ALWAYS_INLINE floats pivot_for(floats peak) {
    return m_select(m_less(peak, m_splat(-0x1.fffffep127F)), m_splat(0.0F), peak);
}

#endif
