/* Finding the elements of a unit of a reduction. This file is both C and OpenCL C. */
#ifndef DLPRIM_PRIMITIVE_REDUCE_WALK_SHARED_H
#define DLPRIM_PRIMITIVE_REDUCE_WALK_SHARED_H

typedef struct reduce_tile {
    reduce_place start;
    grid_index first_row, rows;
    grid_index piece, begin, end; /* the range counts through all reduced axes */
} reduce_tile;

/* The part of a tile's piece that lies along one line. */
typedef struct reduce_stretch {
    reduce_place start;
    grid_index count;
} reduce_stretch;

ALWAYS_INLINE reduce_place place_moved(reduce_place place, const reduce_axis *axis, grid_index steps) {
    UNROLL
    for (int32_t slot = 0; slot < REDUCE_OPERANDS; slot++)
        place.at[slot] += steps * axis->strides[slot];
    return place;
}

/* `index` counts through `count` axes, the first fastest. */
ALWAYS_INLINE reduce_place place_within(reduce_place place, GLOBAL const reduce_axis *axes, grid_index count,
                                        grid_index index) {
    for (grid_index i = 0; i < count; i++) {
        const reduce_axis axis = axes[i];
        const grid_index rest = i + 1 < count ? index / axis.size : 0;
        place = place_moved(place, &axis, index - rest * axis.size);
        index = rest;
    }
    return place;
}

ALWAYS_INLINE reduce_tile tile_of(const reduce_work *work, grid_index unit) {
    const reduce_grid *grid = &work->grid;
    const grid_index piece = grid->pieces > 1 ? unit / grid->tiles : 0;
    const grid_index number = unit - piece * grid->tiles;
    const grid_index run = grid->outer_rows > 0 ? number / grid->tiles_per_run : 0;
    const grid_index row = (number - run * grid->tiles_per_run) * grid->tile_rows;
    reduce_tile tile;
    tile.start = place_moved(place_within(work->origin, work->axes, grid->outer_rows, run), &grid->row, row);
    tile.first_row = run * grid->row.size + row;
    tile.rows = LEAST(grid->tile_rows, grid->row.size - row);
    tile.piece = piece;
    tile.begin = piece * grid->piece_length;
    tile.end = LEAST(tile.begin + grid->piece_length, grid->length);
    return tile;
}

ALWAYS_INLINE reduce_stretch stretch_at(const reduce_work *work, const reduce_tile *tile, grid_index index) {
    const reduce_grid *grid = &work->grid;
    const grid_index line = grid->outer_lines > 0 ? index / grid->line.size : 0;
    const grid_index step = index - line * grid->line.size;
    reduce_stretch stretch;
    stretch.start = place_within(tile->start, work->axes + grid->outer_rows, grid->outer_lines, line);
    stretch.start = place_moved(stretch.start, &grid->line, step);
    stretch.count = LEAST(grid->line.size - step, tile->end - index);
    return stretch;
}

/* An element's bits, not extended. */
ALWAYS_INLINE uint64_t bits_at(GLOBAL const uint8_t *at, grid_index width) {
    if (width == 1)
        return *at;
    if (width == 2)
        return *(GLOBAL const uint16_t *)at;
    return width == 4 ? *(GLOBAL const uint32_t *)at : *(GLOBAL const uint64_t *)at;
}

ALWAYS_INLINE void put_bits(GLOBAL uint8_t *at, grid_index width, uint64_t bits) {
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
