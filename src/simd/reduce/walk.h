/* Finding the elements of a unit of a reduction. This file is both C and OpenCL C. */
#ifndef DLPRIM_SIMD_REDUCE_WALK_H
#define DLPRIM_SIMD_REDUCE_WALK_H

#ifndef __OPENCL_VERSION__
#include "simd/c/lanes.h"
#endif

#include "schedule/reduce/format.h"

/* The CPU back end has dozens of passes, each of which would hold a copy. */
#ifdef __OPENCL_VERSION__
#define ONCE_A_PASS ALWAYS_INLINE
#else
#define ONCE_A_PASS SLOW_PATH
#endif

#define TOP_BIT ((uint64_t)1 << 63)
#define DOUBLE_INFINITY ((uint64_t)0x7ff << 52)

typedef struct reduce_tile {
    reduce_place start;
    index_t first_row, rows;
    index_t piece, begin, end; /* the range counts through all reduced axes */
} reduce_tile;

/* The part of a tile's piece that lies along one line. */
typedef struct reduce_stretch {
    reduce_place start;
    index_t count;
} reduce_stretch;

ALWAYS_INLINE reduce_place place_moved(reduce_place place, const reduce_axis *axis, index_t steps) {
    UNROLL
    for (int32_t slot = 0; slot < REDUCE_OPERANDS; slot++)
        place.at[slot] += steps * axis->strides[slot];
    return place;
}

/* `index` counts through `count` axes, the first fastest. */
ALWAYS_INLINE reduce_place place_within(reduce_place place, GLOBAL const reduce_axis *axes, index_t count,
                                        index_t index) {
    for (index_t i = 0; i < count; i++) {
        const reduce_axis axis = axes[i];
        const index_t rest = i + 1 < count ? index / axis.size : 0;
        place = place_moved(place, &axis, index - rest * axis.size);
        index = rest;
    }
    return place;
}

ONCE_A_PASS reduce_tile tile_of(const reduce_work *work, index_t unit) {
    const reduce_grid *grid = &work->grid;
    const index_t piece = grid->pieces > 1 ? unit / grid->tiles : 0;
    const index_t number = unit - piece * grid->tiles;
    const index_t run = grid->outer_rows > 0 ? number / grid->tiles_per_run : 0;
    const index_t row = (number - run * grid->tiles_per_run) * grid->tile_rows;
    reduce_tile tile;
    tile.start = place_moved(place_within(work->origin, work->axes, grid->outer_rows, run), &grid->row, row);
    tile.first_row = run * grid->row.size + row;
    tile.rows = LEAST(grid->tile_rows, grid->row.size - row);
    tile.piece = piece;
    tile.begin = piece * grid->piece_length;
    tile.end = LEAST(tile.begin + grid->piece_length, grid->length);
    return tile;
}

ONCE_A_PASS reduce_stretch stretch_at(const reduce_work *work, const reduce_tile *tile, index_t index) {
    const reduce_grid *grid = &work->grid;
    const index_t line = grid->outer_lines > 0 ? index / grid->line.size : 0;
    const index_t step = index - line * grid->line.size;
    reduce_stretch stretch;
    stretch.start = place_within(tile->start, work->axes + grid->outer_rows, grid->outer_lines, line);
    stretch.start = place_moved(stretch.start, &grid->line, step);
    stretch.count = LEAST(grid->line.size - step, tile->end - index);
    return stretch;
}

/* An element's bits, not extended. */
ALWAYS_INLINE uint64_t bits_at(GLOBAL const uint8_t *at, index_t width) {
    if (width == 1)
        return *at;
    if (width == 2)
        return *(GLOBAL const uint16_t *)at;
    return width == 4 ? *(GLOBAL const uint32_t *)at : *(GLOBAL const uint64_t *)at;
}

ALWAYS_INLINE void put_bits(GLOBAL uint8_t *at, index_t width, uint64_t bits) {
    if (width == 1)
        *at = (uint8_t)bits;
    else if (width == 2)
        *(GLOBAL uint16_t *)at = (uint16_t)bits;
    else if (width == 4)
        *(GLOBAL uint32_t *)at = (uint32_t)bits;
    else
        *(GLOBAL uint64_t *)at = bits;
}

#endif
