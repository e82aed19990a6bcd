/* Turns FLOAT_LANES short rows of floats into a vector for each column, and back. It comes after a level's
 * float wrappers.
 *
 * Rows that follow each other are padded to a power of two, so that a vector holds a whole number of them.
 * Those longer than a vector are taken in squares. */
#ifndef DLPRIM_BACKEND_CPU_TRANSPOSED_ROWS_H
#define DLPRIM_BACKEND_CPU_TRANSPOSED_ROWS_H

#include "schedule/reduce/format.h"
#include "simd/c/transpose.h"
#include "simd/common/lanes.h"
#include "simd/common/prefetch.h"

enum {
    COLUMN_AHEAD_BYTES = 256
};

typedef struct row_shuffles {
    ints spread, pack; /* the lanes that add the padding, and those that remove it */
    index_t length;
    int32_t padded;
} row_shuffles;

static inline row_shuffles shuffles_for(int32_t length) {
    row_shuffles made = {.length = length, .padded = 2};
    while (made.padded < LANES_OF(length))
        made.padded *= 2;
    for (int32_t lane = 0; lane < FLOAT_LANES; lane++) {
        made.spread[lane] = (lane / made.padded * length + lane % made.padded) % FLOAT_LANES;
        made.pack[lane] = (lane / length * made.padded + lane % length) % FLOAT_LANES;
    }
    return made;
}

/* Puts the even elements of `count` vectors before the odd ones, or undoes that. */
ALWAYS_INLINE void deal_elements(floats *vectors, int32_t count, bool undoes) {
    const ints zipped = (lane_numbers() >> 1) + (lane_numbers() & 1) * FLOAT_LANES;
    floats dealt[FLOAT_LANES];
    UNROLL
    for (int32_t i = 0; i < count; i++) {
        const int32_t pair = 2 * i % count;
        dealt[i] =
            undoes ? lanes_pick(vectors[i / 2], vectors[(i + count) / 2], zipped + i % 2 * FLOAT_LANES / 2)
                   : lanes_pick(vectors[pair], vectors[pair + 1], lane_numbers() * 2 + 2 * i / count);
    }
    UNROLL
    for (int32_t i = 0; i < count; i++)
        vectors[i] = dealt[i];
}

ALWAYS_INLINE void transpose_padded(floats *vectors, int32_t padded, bool undoes) {
    if (padded == FLOAT_LANES) {
        transpose_vectors(vectors);
        return;
    }
    deal_elements(vectors, padded, undoes);
    if (padded > 2)
        deal_elements(vectors, padded, undoes);
    if (padded > 4)
        deal_elements(vectors, padded, undoes);
}

/* Each access but the last may run on into the rows of the next. */
ALWAYS_INLINE void load_padded(const row_shuffles *shuffles, int32_t padded, const float *from,
                               floats *columns) {
    const index_t step = FLOAT_LANES / padded * shuffles->length;
    floats vectors[FLOAT_LANES];
    UNROLL
    for (int32_t i = 0; i < padded; i++, from += step) {
        vectors[i] =
            plain_load((const uint8_t *)from, i + 1 < padded || padded == 2 ? FLOAT_LANES : LANES_OF(step));
        if (padded > 2 && padded < FLOAT_LANES)
            vectors[i] = floats_permute(vectors[i], shuffles->spread);
    }
    transpose_padded(vectors, padded, false);
    UNROLL
    for (int32_t i = 0; i < padded; i++)
        columns[i] = vectors[i];
}

ALWAYS_INLINE void store_padded(const row_shuffles *shuffles, int32_t padded, const floats *columns,
                                float *to) {
    const index_t step = FLOAT_LANES / padded * shuffles->length;
    floats vectors[FLOAT_LANES];
    UNROLL
    for (int32_t i = 0; i < padded; i++)
        vectors[i] = columns[i];
    transpose_padded(vectors, padded, true);
    UNROLL
    for (int32_t i = 0; i < padded; i++, to += step) {
        if (padded > 2 && padded < FLOAT_LANES)
            vectors[i] = floats_permute(vectors[i], shuffles->pack);
        plain_store((uint8_t *)to, i + 1 < padded || padded == 2 ? FLOAT_LANES : LANES_OF(step), vectors[i]);
    }
}

/* A last square that is not full steps back over the one before. */
static inline index_t square_start(index_t next, index_t length) {
    return max_i64(LEAST(next, length - FLOAT_LANES), 0);
}

SLOW_PATH void load_transposed(const row_shuffles *shuffles, const float *from, floats *columns) {
    if (shuffles->padded == FLOAT_LANES)
        for (index_t next = 0; next < shuffles->length; next += FLOAT_LANES) {
            const index_t at = square_start(next, shuffles->length);
            load_padded(shuffles, FLOAT_LANES, from + at, columns + at);
        }
    else if (FLOAT_LANES > 8 && shuffles->padded == 8)
        load_padded(shuffles, FLOAT_LANES / 2, from, columns);
    else if (FLOAT_LANES > 4 && shuffles->padded == 4)
        load_padded(shuffles, 4, from, columns);
    else
        load_padded(shuffles, 2, from, columns);
}

SLOW_PATH void store_transposed(const row_shuffles *shuffles, const floats *columns, float *to) {
    if (shuffles->padded == FLOAT_LANES)
        for (index_t next = 0; next < shuffles->length; next += FLOAT_LANES) {
            const index_t at = square_start(next, shuffles->length);
            store_padded(shuffles, FLOAT_LANES, columns + at, to + at);
        }
    else if (FLOAT_LANES > 8 && shuffles->padded == 8)
        store_padded(shuffles, FLOAT_LANES / 2, columns, to);
    else if (FLOAT_LANES > 4 && shuffles->padded == 4)
        store_padded(shuffles, 4, columns, to);
    else
        store_padded(shuffles, 2, columns, to);
}

/* If `lies_across`, the columns are already vectors, `stride` bytes apart. */
ALWAYS_INLINE void load_columns(const row_shuffles *shuffles, const uint8_t *from, index_t stride,
                                bool lies_across, int32_t rows, floats *columns) {
    const index_t length = shuffles->length;
    if (rows == FLOAT_LANES && !lies_across)
        load_transposed(shuffles, (const float *)from, columns);
    else if (rows == FLOAT_LANES)
        for (index_t column = 0; column < length; column++) {
            fetch_ahead(from, column * stride + COLUMN_AHEAD_BYTES);
            columns[column] = plain_load(from + column * stride, FLOAT_LANES);
        }
    else
        for (index_t column = 0; column < length; column++)
            columns[column] = lanes_gather(from + column * stride, lies_across ? 4 : 4 * length, rows, 4);
}

ALWAYS_INLINE void store_columns(const row_shuffles *shuffles, const floats *columns, int32_t rows,
                                 uint8_t *to, index_t stride, bool lies_across) {
    const index_t length = shuffles->length;
    if (rows == FLOAT_LANES && !lies_across)
        store_transposed(shuffles, columns, (float *)to);
    else if (rows == FLOAT_LANES)
        for (index_t column = 0; column < length; column++) {
            fetch_ahead(to, column * stride + COLUMN_AHEAD_BYTES);
            plain_store(to + column * stride, FLOAT_LANES, columns[column]);
        }
    else
        for (index_t column = 0; column < length; column++)
            lanes_scatter(to + column * stride, lies_across ? 4 : 4 * length, rows, 4, columns[column]);
}

#endif
