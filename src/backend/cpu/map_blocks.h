/* Copies between a block of a view and the dense array that the map loops take. Include the level's float
 * wrappers first. */
#ifndef DLPRIM_BACKEND_CPU_MAP_BLOCKS_H
#define DLPRIM_BACKEND_CPU_MAP_BLOCKS_H

#include "backend/cpu/indexing_vector.h"
#include "backend/cpu/map_loops.h"
#include "simd/c/transpose.h"

#define BYTES_OF_VECTOR ((ptrdiff_t)sizeof(ints))

typedef uint64_t lane_pairs __attribute__((vector_size(sizeof(ints))));
typedef uint16_t narrowed_lanes __attribute__((vector_size(sizeof(ints) / 2)));

/* The element, repeated to fill a vector. */
static inline ints repeat_element(const uint8_t *element, ptrdiff_t width) {
    union {
        uint64_t pair;
        int32_t word;
        uint16_t half;
    } bits;
    if (width == 4) {
        memcpy(&bits.word, element, 4);
        return ints_splat(bits.word);
    }
    if (width == 8) {
        memcpy(&bits.pair, element, 8);
        return (ints)((lane_pairs){0} + bits.pair);
    }
    bits.half = (uint16_t)(element[0] | element[width - 1] << 8);
    return ints_splat((int32_t)(bits.half * UINT32_C(0x10001)));
}

/* Two columns of 16-bit elements, as one of 32 bits. */
ALWAYS_INLINE floats load_paired(const uint8_t *a, const uint8_t *b) {
    narrowed_lanes low;
    narrowed_lanes high;
    memcpy(&low, a, sizeof low);
    memcpy(&high, b, sizeof high);
    return (floats)(__builtin_convertvector(low, uints) | __builtin_convertvector(high, uints) << 16);
}

static inline bool loads_by_squares(const map_block *block) {
    return block->row_stride == block->width && (block->width == 4 || block->width == 2) &&
           block->rows >= FLOAT_LANES && block->columns * block->width >= BYTES_OF_VECTOR;
}

/* A plane whose columns are contiguous. The last square of each side steps back over the one before. */
SLOW_PATH void load_by_squares(uint8_t *dense, const uint8_t *from, const map_block *block) {
    const ptrdiff_t width = block->width;
    const ptrdiff_t stride = block->column_stride;
    const ptrdiff_t line = block->columns * width;
    const ptrdiff_t side = width == 4 ? FLOAT_LANES : 2 * FLOAT_LANES;
    for (ptrdiff_t left = 0; left < block->columns; left += side) {
        const ptrdiff_t column = LEAST(left, block->columns - side);
        for (ptrdiff_t top = 0; top < block->rows; top += FLOAT_LANES) {
            const ptrdiff_t row = LEAST(top, block->rows - FLOAT_LANES);
            const uint8_t *corner = from + column * stride + row * width;
            floats square[FLOAT_LANES];
            if (width == 4) {
                UNROLL
                for (ptrdiff_t i = 0; i < FLOAT_LANES; i++)
                    square[i] = (floats)ints_load(corner + i * stride);
            } else {
                UNROLL
                for (ptrdiff_t i = 0; i < FLOAT_LANES; i++)
                    square[i] = load_paired(corner + 2 * i * stride, corner + (2 * i + 1) * stride);
            }
            transpose_vectors(square);
            UNROLL
            for (ptrdiff_t i = 0; i < FLOAT_LANES; i++)
                ints_store(dense + (row + i) * line + column * width, (ints)square[i]);
        }
    }
}

/* Every other word. It leaves the last to the caller, as no word need follow that, and returns how many it
 * took. */
static inline ptrdiff_t load_alternate(uint8_t *dense, const uint8_t *from, ptrdiff_t count) {
    ptrdiff_t at = 0;
    for (; at + FLOAT_LANES < count; at += FLOAT_LANES)
        ints_store(dense + 4 * at,
                   (ints)lanes_pick((floats)ints_load(from + 8 * at),
                                    (floats)ints_load(from + 8 * at + BYTES_OF_VECTOR), 2 * lane_numbers()));
    return at;
}

/* `statement` has each row of the block as `view`, and its place in the array as `dense`. */
#define EACH_BLOCK_ROW(statement)                                                                            \
    for (ptrdiff_t plane = 0; plane < block.planes; plane++)                                                 \
        for (ptrdiff_t row = 0; row < block.rows; row++, dense += bytes) {                                   \
            uint8_t *const view = block.data + plane * block.plane_stride + row * block.row_stride;          \
            statement;                                                                                       \
        }

ALWAYS_INLINE void fill_row(uint8_t *dense, ints same, ptrdiff_t bytes) {
    for (ptrdiff_t at = 0; at < bytes; at += BYTES_OF_VECTOR)
        ints_store(dense + at, same);
}

ALWAYS_INLINE void load_row(uint8_t *dense, const uint8_t *from, const map_block *block) {
    const ptrdiff_t done =
        block->width == 4 && block->column_stride == 8 ? load_alternate(dense, from, block->columns) : 0;
    copy_strided(dense + 4 * done, block->width, from + 8 * done, block->column_stride, block->columns - done,
                 block->width);
}

static void load_block(uint8_t *dense, const map_block *given) {
    const map_block block = *given;
    const ptrdiff_t bytes = block.columns * block.width;
    if (block.column_stride == 0) {
        EACH_BLOCK_ROW(fill_row(dense, repeat_element(view, block.width), bytes))
    } else if (block.column_stride == block.width && bytes >= BYTES_OF_VECTOR) {
        EACH_BLOCK_ROW(copy_in_vectors(dense, view, bytes))
    } else if (loads_by_squares(&block)) {
        for (ptrdiff_t plane = 0; plane < block.planes; plane++)
            load_by_squares(dense + plane * block.rows * bytes, block.data + plane * block.plane_stride,
                            given);
    } else {
        EACH_BLOCK_ROW(load_row(dense, view, &block))
    }
}

static void store_block(const map_block *given, const uint8_t *dense) {
    const map_block block = *given;
    const ptrdiff_t bytes = block.columns * block.width;
    if (block.column_stride == block.width && bytes >= BYTES_OF_VECTOR) {
        EACH_BLOCK_ROW(copy_in_vectors(view, dense, bytes))
    } else {
        EACH_BLOCK_ROW(
            copy_strided(view, block.column_stride, dense, block.width, block.columns, block.width))
    }
}

static void count_block(const map_block *given, int64_t origin) {
    const map_block block = *given;
    const ptrdiff_t bytes = block.columns * block.width;
    const uint64_t step = (uint64_t)block.column_stride;
    const uints words = (uints)lane_numbers() * (uint32_t)step;
    const lane_pairs longs = (lane_pairs)ints_load((const int64_t[]){0, 1, 2, 3, 4, 5, 6, 7}) * step;
    uint8_t *to = block.data;
    for (ptrdiff_t plane = 0; plane < block.planes; plane++, origin += block.plane_stride) {
        int64_t first = origin;
        for (ptrdiff_t row = 0; row < block.rows; row++, first += block.row_stride, to += bytes) {
            if (block.width == 4) {
                uints next = words + (uint32_t)first;
                for (ptrdiff_t at = 0; at < bytes;
                     at += BYTES_OF_VECTOR, next += FLOAT_LANES * (uint32_t)step)
                    ints_store(to + at, (ints)next);
            } else {
                lane_pairs next = longs + (uint64_t)first;
                for (ptrdiff_t at = 0; at < bytes; at += BYTES_OF_VECTOR, next += FLOAT_LANES / 2 * step)
                    ints_store(to + at, (ints)next);
            }
        }
    }
}

#endif
