/* The main loop of matrix products and convolutions on a processor.
 *
 * A block is summed in slices of its depth, which runs over taps and then channels. A slice's weights stay in
 * the second-level cache, and a strip of TILE_ROWS rows of its input in the first. A table gives each step's
 * offset from a row's start, so one loop serves any window and any strides. What cannot be read where it
 * lies, such as float16 or a strip that touches the padding, is first copied into the scratch. */
#ifndef DLPRIM_SIMD_GEMM_TILES_H
#define DLPRIM_SIMD_GEMM_TILES_H

#include "simd/gemm/block.h"

#ifdef __OPENCL_VERSION__
#define pack_transposed(grid, from, depth, to) false
#define GATHERS_HALVES false
#define gather_halves(block, row, first, end, to) (void)0
#define widen_gathered(scratch, rows, depth) (void)0
#else
#include "simd/c/gemm_staging.h"
#endif

/* The most that a few strips may take of the first-level cache, for their inputs and their sums. */
#define STRIPS_FLOATS 4096
/* The last rows of a block go two at a time, in tiles twice as wide. */
#define SHORT_ROWS 2
#ifdef __OPENCL_VERSION__
#define HAS_TALL_TILES false /* which would take a driver too long to compile */
#else
#define HAS_TALL_TILES (FLOAT_LANES == 16)
#endif
#define TILE_PANELS ((TILE_VECTORS * FLOAT_LANES + PANEL_COLUMNS - 1) / PANEL_COLUMNS)

typedef struct depth_slice {
    index_t first_tap, first_channel;
    ptrdiff_t depth;
    bool is_first, is_last;
    const float *weights;
    ptrdiff_t weight_step, panel_step;     /* in floats */
    ptrdiff_t next_weights, prefetch_step; /* in bytes; see plan_prefetch */
} depth_slice;

/* One strip, or a few in a row whose depth is so shallow that calls would take longer than their sums. */
typedef struct gemm_strip {
    const gemm_row *rows;
    float *sums;
    ptrdiff_t first, count; /* of the block's rows */
    const float *input;
    const gemm_row *sources;  /* their `input` counts from the strip's */
    const ptrdiff_t *offsets; /* in floats */
} gemm_strip;

/* The part of a slice that lies in one tap. */
typedef struct tap_run {
    GLOBAL const gemm_tap *tap;
    index_t channel;
    ptrdiff_t start, length;
} tap_run;

ALWAYS_INLINE tap_run first_run(const gemm_block *block, const depth_slice *slice) {
    const tap_run run = {block->taps + slice->first_tap, slice->first_channel, 0,
                         (ptrdiff_t)LEAST(slice->depth, block->grid->shape.channels - slice->first_channel)};
    return run;
}

ALWAYS_INLINE tap_run next_run(const gemm_block *block, const depth_slice *slice, tap_run run) {
    const ptrdiff_t start = run.start + run.length;
    const tap_run next = {run.tap + 1, 0, start,
                          (ptrdiff_t)LEAST(slice->depth - start, block->grid->shape.channels)};
    return next;
}

#define EACH_RUN(run)                                                                                        \
    for (tap_run run = first_run(block, slice); (run).length > 0; (run) = next_run(block, slice, run))

NEVER_INLINE void list_offsets(const gemm_block *block, const depth_slice *slice) {
    ptrdiff_t *offsets = block->scratch->path.tiles.offsets;
    ptrdiff_t *staged_offsets = block->scratch->path.tiles.staged_offsets;
    const ptrdiff_t step = (ptrdiff_t)block->grid->shape.input_channel_stride / ELEMENT_BYTES(block->grid);
    EACH_RUN(run) {
        const ptrdiff_t first = (ptrdiff_t)(run.tap->input / ELEMENT_BYTES(block->grid) + run.channel * step);
        for (ptrdiff_t i = 0; i < run.length; i++) {
            offsets[run.start + i] = first + i * step;
            staged_offsets[run.start + i] = run.start + i;
        }
    }
}

/* Packs the slice's weights into panels in the scratch. */
NEVER_INLINE void stage_weights(const gemm_block *block, depth_slice *slice) {
    const gemm_grid *grid = block->grid;
    const ptrdiff_t channel_stride = (ptrdiff_t)grid->shape.weight_channel_stride;
    const ptrdiff_t column_stride = (ptrdiff_t)grid->shape.column_strides[GEMM_WEIGHTS];
    const ptrdiff_t panel_stride = (ptrdiff_t)grid->shape.panel_stride;
    const ptrdiff_t columns = block->columns;
    /* The extra step keeps the panels out of each other's cache sets. */
    const ptrdiff_t panel_step = (slice->depth + 1) * PANEL_COLUMNS;
    const ptrdiff_t run_panels = column_stride == WEIGHT_BYTES(grid) ? columns / PANEL_COLUMNS : 0;
    slice->weights = block->scratch->weights;
    slice->weight_step = PANEL_COLUMNS;
    slice->panel_step = panel_step;
    EACH_RUN(run) {
        GLOBAL const uint8_t *from = block->weights + run.tap->weights + run.channel * channel_stride;
        float *to = block->scratch->weights + run.start * PANEL_COLUMNS;
        for (ptrdiff_t k = 0; k < run.length; k++)
            for (ptrdiff_t panel = 0; panel < run_panels; panel++) {
                GLOBAL const uint8_t *line = from + k * channel_stride + panel * panel_stride;
                prefetch_line((size_t)line + (size_t)(8 * channel_stride));
                UNROLLED
                for (ptrdiff_t i = 0; i < PANEL_COLUMNS; i += FLOAT_LANES)
                    scratch_store(to + panel * panel_step + k * PANEL_COLUMNS + i,
                                  load_run(line + i * column_stride, HAS_FP16_WEIGHTS(grid)));
            }
        for (ptrdiff_t column = run_panels * PANEL_COLUMNS; column < columns; column += FLOAT_LANES) {
            GLOBAL const uint8_t *source = from + WEIGHT_COLUMN(grid->shape, column);
            float *target = to + column / PANEL_COLUMNS * panel_step + column % PANEL_COLUMNS;
            const ptrdiff_t count = LEAST(columns - column, FLOAT_LANES);
            if (count == FLOAT_LANES && pack_transposed(grid, source, run.length, target))
                continue;
            for (ptrdiff_t k = 0; k < run.length; k++, source += channel_stride, target += PANEL_COLUMNS) {
                if (!HAS_FP16_WEIGHTS(grid) && count == FLOAT_LANES) {
                    UNROLLED
                    for (ptrdiff_t i = 0; i < FLOAT_LANES; i++)
                        target[i] = load_element(source + i * column_stride, false);
                    continue;
                }
                scratch_store(target, floats_splat(0.0F));
                for (ptrdiff_t i = 0; i < count; i++)
                    target[i] = load_element(source + i * column_stride, HAS_FP16_WEIGHTS(grid));
            }
        }
    }
}

ALWAYS_INLINE void stage_run(GLOBAL const uint8_t *from, ptrdiff_t stride, ptrdiff_t length, float *to,
                             bool is_float16) {
    const ptrdiff_t bytes = is_float16 ? 2 : 4;
    if (stride != bytes || length < FLOAT_LANES) {
        for (ptrdiff_t i = 0; i < length; i++, from += stride)
            to[i] = load_element(from, is_float16);
        return;
    }
    const ptrdiff_t last = length - FLOAT_LANES;
    for (ptrdiff_t i = 0; i < last; i += FLOAT_LANES)
        scratch_store(to + i, load_run(from + i * bytes, is_float16));
    scratch_store(to + last, load_run(from + last * bytes, is_float16));
}

ALWAYS_INLINE bool tap_is_inside(const gemm_grid *grid, const gemm_row *row, GLOBAL const gemm_tap *tap) {
    bool inside = true;
    UNROLLED
    for (int32_t i = 0; i < WINDOW_AXES; i++)
        inside &= is_within(row->corner[i] + tap->shifts[i], grid->shape.rows[i + 1].extent);
    return inside;
}

/* stage_input for a row of a few channels, whose runs are too short to copy. The taps that are inside
 * the picture are neighbours on each of their lines. */
ALWAYS_INLINE void gather_row(const gemm_block *block, const depth_slice *slice, const gemm_row *row,
                              float *to, bool is_float16) {
    const gemm_grid *grid = block->grid;
    const gemm_row_axis *last = &grid->shape.rows[WINDOW_AXES];
    const ptrdiff_t depth = slice->depth;
    ptrdiff_t begin = 0;
    ptrdiff_t end = (ptrdiff_t)last->taps;
    for (ptrdiff_t k = 0; row->reads_padding && k < depth; k += FLOAT_LANES)
        scratch_store(to + k, floats_splat(0.0F));
    while (row->reads_padding && begin < end &&
           !is_within(row->corner[2] + begin * last->dilation, last->extent))
        begin++;
    while (row->reads_padding && begin < end &&
           !is_within(row->corner[2] + (end - 1) * last->dilation, last->extent))
        end--;
    const ptrdiff_t channels = (ptrdiff_t)grid->shape.channels;
    const ptrdiff_t *offsets = block->scratch->path.tiles.offsets;
    for (ptrdiff_t tap = 0; begin < end && tap < grid->tap_count; tap += (ptrdiff_t)last->taps) {
        if (row->reads_padding && !tap_is_inside(grid, row, block->taps + tap + begin))
            continue;
        if (is_float16)
            gather_halves(block, row, (tap + begin) * channels, (tap + end) * channels, to);
        else
            for (ptrdiff_t k = (tap + begin) * channels; k < (tap + end) * channels; k++)
                to[k] = *IN_PLACE(block->input + (row->input + 4 * offsets[k]));
    }
}

/* Copies the strip's input into the scratch, with zeros for the padding. */
NEVER_INLINE void stage_input(const gemm_block *block, const depth_slice *slice, gemm_strip *strip,
                              gemm_row *sources) {
    const gemm_grid *grid = block->grid;
    const ptrdiff_t stride = (ptrdiff_t)grid->shape.input_channel_stride;
    const ptrdiff_t count = strip->count;
    for (ptrdiff_t r = 0; r < TILE_ROWS; r++)
        sources[r].input = LEAST(r, count - 1) * (ptrdiff_t)sizeof block->scratch->path.tiles.input[0];
    strip->input = block->scratch->path.tiles.input[0];
    strip->sources = sources;
    strip->offsets = block->scratch->path.tiles.staged_offsets;
    const bool gathers = grid->shape.channels < 8 && slice->is_first && slice->is_last;
    if (CAN_READ_IN_PLACE && grid->input_in_place && gathers) {
        for (ptrdiff_t r = 0; r < count; r++)
            gather_row(block, slice, &strip->rows[r], block->scratch->path.tiles.input[r], false);
        return;
    }
    if (GATHERS_HALVES && IS_FLOAT16(grid) && gathers) {
        for (ptrdiff_t r = 0; r < count; r++)
            gather_row(block, slice, &strip->rows[r], block->scratch->path.tiles.input[r], true);
        widen_gathered(block->scratch, count, slice->depth);
        return;
    }
    EACH_RUN(run) {
        const ptrdiff_t offset = (ptrdiff_t)(run.tap->input + run.channel * stride);
        for (ptrdiff_t r = 0; r < count; r++) {
            const gemm_row *row = &strip->rows[r];
            float *to = block->scratch->path.tiles.input[r] + run.start;
            if (row->reads_padding && !tap_is_inside(grid, row, run.tap))
                for (ptrdiff_t i = 0; i < run.length; i += FLOAT_LANES)
                    scratch_store(to + i, floats_splat(0.0F));
            else if (IS_FLOAT16(grid))
                stage_run(block->input + (row->input + offset), stride, run.length, to, true);
            else
                stage_run(block->input + (row->input + offset), stride, run.length, to, false);
        }
    }
}

#ifdef ORDERS_LOOPS
/* The inputs load first, and each vector of weights while the one before is multiplied. */
ALWAYS_INLINE void multiply_step(const float *const *input, ptrdiff_t offset, const float *weights,
                                 ptrdiff_t panel_step, floats *sums, ptrdiff_t height, ptrdiff_t width) {
    float inputs[TILE_ROWS];
    floats next = scratch_load(weights);
    UNROLLED
    for (ptrdiff_t r = 0; r < height; r++)
        inputs[r] = input[r][offset];
    UNROLLED
    for (ptrdiff_t v = 0; v < width; v++) {
        const floats weight = next;
        const ptrdiff_t lane = (v + 1) * FLOAT_LANES % PANEL_COLUMNS;
        if (v + 1 < width && lane == 0) {
            weights += panel_step;
            keep_stepping(weights);
        }
        if (v + 1 < width)
            next = scratch_load(weights + lane);
        UNROLLED
        for (ptrdiff_t r = 0; r < height; r++) {
            sums[r * width + v] = floats_fma(floats_splat(inputs[r]), weight, sums[r * width + v]);
            keep_in_order(sums[r * width + v]);
        }
    }
}
#else
ALWAYS_INLINE void multiply_step(const float *const *input, ptrdiff_t offset, const float *weights,
                                 ptrdiff_t panel_step, floats *sums, ptrdiff_t height, ptrdiff_t width) {
    EACH_SUM {
        const ptrdiff_t lane = v * FLOAT_LANES;
        const floats weight =
            scratch_load(weights + lane / PANEL_COLUMNS * panel_step + lane % PANEL_COLUMNS);
        sums[r * width + v] = floats_fma(floats_splat(input[r][offset]), weight, sums[r * width + v]);
    }
}
#endif

/* epilogue_tile for float32 with no residual, where the last vector has only `rest` lanes. */
ALWAYS_INLINE void epilogue_ragged_tile(const gemm_block *block, const gemm_row *rows, ptrdiff_t column,
                                        ptrdiff_t rest, const floats *sums, ptrdiff_t height,
                                        ptrdiff_t width) {
    const float *bias = block->scratch->bias + column;
    const floats low = floats_splat(block->grid->epilogue.alpha);
    const floats high = floats_splat(block->grid->epilogue.beta);
    GLOBAL uint8_t *output = block->output + 4 * column;
    EACH_SUM {
        const floats sum = floats_add(sums[r * width + v], scratch_load(bias + v * FLOAT_LANES));
        store_first(output + rows[r].output + 4 * v * FLOAT_LANES, v + 1 < width ? FLOAT_LANES : rest,
                    floats_activate(DLP_CLIP, sum, low, high));
    }
}

/* Returns whether the tile's outputs have been stored. If not, its sums are in the strip's. */
ALWAYS_INLINE bool finish_tile(const gemm_block *block, const depth_slice *slice, const gemm_strip *strip,
                               ptrdiff_t column, floats *sums, ptrdiff_t height, ptrdiff_t width) {
    float *kept = strip->sums + column;
    const ptrdiff_t row_stride = (ptrdiff_t)block->grid->block_columns;
    if (!slice->is_first)
        EACH_SUM {
            sums[r * width + v] =
                floats_add(sums[r * width + v], scratch_load(kept + r * row_stride + v * FLOAT_LANES));
        }
    const ptrdiff_t rest = block->columns - column - (width - 1) * FLOAT_LANES;
    if (slice->is_last && EPILOGUE_IN_REGISTERS(block->grid)) {
        if (rest >= FLOAT_LANES) {
            if (IS_FLOAT16(block->grid))
                epilogue_tile(block, strip->rows, column, sums, height, width, true);
            else
                epilogue_tile(block, strip->rows, column, sums, height, width, false);
            return true;
        }
        if (TAKES_SHORT_VECTORS && FLOAT_LANES == 16 && !IS_FLOAT16(block->grid) &&
            !block->grid->epilogue.residual_first && !block->grid->epilogue.residual_last) {
            epilogue_ragged_tile(block, strip->rows, column, rest, sums, height, width);
            return true;
        }
    }
    spill_tile(kept, row_stride, sums, height, width);
    return false;
}

ALWAYS_INLINE const float *row_input(const gemm_strip *strip, ptrdiff_t row) {
    return (const float *)((const uint8_t *)strip->input + strip->sources[row].input);
}

ALWAYS_INLINE void sum_one_strip(const depth_slice *slice, const gemm_strip *strip, ptrdiff_t row,
                                 ptrdiff_t column, const float *const *input, const float *weights,
                                 floats *sums, ptrdiff_t height, ptrdiff_t width) {
    const ptrdiff_t panel_step = slice->panel_step;
    const ptrdiff_t weight_step = slice->weight_step;
    const ptrdiff_t *next = strip->offsets;
    const ptrdiff_t *end = next + (slice->depth & ~1);
    const ptrdiff_t index = (ptrdiff_t)((size_t)(strip->first + row) / TILE_ROWS);
    ptrdiff_t prefetch_step = slice->prefetch_step;
    size_t ahead = (size_t)weights + (size_t)(slice->next_weights + index % TILE_PANELS * 4 * panel_step +
                                              index / TILE_PANELS * (slice->depth / 2) * prefetch_step);
    /* With no weights to fetch, each tile takes a row of the next strip. */
    if (prefetch_step == 0 && next != end) {
        ahead = (size_t)row_input(
                    strip, row + (ptrdiff_t)((uint32_t)column / (TILE_VECTORS * FLOAT_LANES) % TILE_ROWS)) +
                (size_t)(4 * next[0] + TILE_ROWS * (strip->rows[row + 1].input - strip->rows[row].input));
        prefetch_step = 8;
    }
    for (; next != end; next += 2, weights += 2 * weight_step, ahead += (size_t)prefetch_step) {
        prefetch_line(ahead);
        multiply_step(input, next[0], weights, panel_step, sums, height, width);
        multiply_step(input, next[1], weights + weight_step, panel_step, sums, height, width);
    }
    if (slice->depth & 1)
        multiply_step(input, *next, weights, panel_step, sums, height, width);
}

/* The second strip's input lies `apart` floats from the first's. */
ALWAYS_INLINE void sum_two_strips(const depth_slice *slice, const ptrdiff_t *offsets, ptrdiff_t apart,
                                  const float *const *input, const float *weights, floats *sums,
                                  ptrdiff_t width) {
    for (const ptrdiff_t *end = offsets + slice->depth; offsets != end;
         offsets++, weights += slice->weight_step) {
        ptrdiff_t second = *offsets + apart;
        keep_whole(second);
        multiply_step(input, *offsets, weights, slice->panel_step, sums, TILE_ROWS, width);
        multiply_step(input, second, weights, slice->panel_step, sums + TILE_ROWS * width, TILE_ROWS, width);
    }
}

/* Returns as finish_tile does. */
ALWAYS_INLINE bool multiply_tile(const gemm_block *block, const depth_slice *slice, const gemm_strip *strip,
                                 ptrdiff_t row, ptrdiff_t column, ptrdiff_t height, ptrdiff_t width) {
    const float *weights =
        slice->weights + column / PANEL_COLUMNS * slice->panel_step + column % PANEL_COLUMNS;
    const float *input[TILE_ROWS];
    floats sums[TILE_SUMS];
    /* If the sums start as one shared zero, GCC spills one of them. */
    EACH_SUM {
        input[r % TILE_ROWS] = row_input(strip, row + r % TILE_ROWS);
        sums[r * width + v] = floats_splat(0.0F);
        keep_apart(sums[r * width + v]);
    }
    if (height == TWO_STRIPS)
        sum_two_strips(slice, strip->offsets, row_input(strip, row + TILE_ROWS) - input[0], input, weights,
                       sums, width);
    else
        sum_one_strip(slice, strip, row, column, input, weights, sums, height, width);
    const gemm_strip own = {.rows = strip->rows + row,
                            .sums = strip->sums + row * block->grid->block_columns};
    return finish_tile(block, slice, &own, column, sums, height, width);
}

/* With vectors of 16, a narrow tile has too few sums to keep the multipliers busy. It takes two strips, if
 * their rows lie alike. */
ALWAYS_INLINE bool takes_two_strips(const gemm_strip *strip, ptrdiff_t row, ptrdiff_t width) {
    if (!HAS_TALL_TILES || width > 2 || row + TWO_STRIPS > strip->count)
        return false;
    const gemm_row *rows = strip->sources + row;
    bool is_alike = true;
    UNROLLED
    for (ptrdiff_t r = 1; r < TILE_ROWS; r++)
        is_alike &= rows[TILE_ROWS + r].input - rows[r].input == rows[TILE_ROWS].input - rows[0].input;
    return is_alike;
}

/* The tiles of all the strips at one column. Returns as finish_tile does. */
ALWAYS_INLINE bool multiply_tiles(const gemm_block *block, const depth_slice *slice, const gemm_strip *strip,
                                  ptrdiff_t column, ptrdiff_t height, ptrdiff_t width) {
    bool is_stored = false;
    ptrdiff_t row = 0;
    do {
        const bool is_tall = takes_two_strips(strip, row, width);
        is_stored = is_tall ? multiply_tile(block, slice, strip, row, column, TWO_STRIPS, LEAST(width, 2))
                            : multiply_tile(block, slice, strip, row, column, height, width);
        row += is_tall ? TWO_STRIPS : TILE_ROWS;
    } while (height == TILE_ROWS && row < strip->count);
    return is_stored;
}

/* Whether `width` vectors from `column` on all start before the block's end. */
#define TILE_FITS(column, width) ((column) + ((ptrdiff_t)(width)-1) * FLOAT_LANES < block->columns)

/* A tile of one vector is slow, so five go as three and two, where both tiles then start at a panel. */
#define LEAVES_ONE(column, width)                                                                            \
    ((width) == 4 && FLOAT_LANES == PANEL_COLUMNS && TILE_FITS(column, 5) && !TILE_FITS(column, 6))

/* As many tiles as fit from `column` on. Returns the next column. */
#define TILE_LOOP(name, height, width)                                                                       \
    NEVER_INLINE AS_WRITTEN ptrdiff_t name(const gemm_block *block, const depth_slice *slice,                \
                                           const gemm_strip *strip, ptrdiff_t column, ptrdiff_t *stored) {   \
        const ptrdiff_t span = (ptrdiff_t)(width)*FLOAT_LANES;                                               \
        for (; TILE_FITS(column, width) && !LEAVES_ONE(column, width); column += span)                       \
            if (multiply_tiles(block, slice, strip, column, height, width))                                  \
                *stored = column + span;                                                                     \
        return column;                                                                                       \
    }

TILE_LOOP(short_tiles, SHORT_ROWS, TILE_VECTORS + TILE_VECTORS)
TILE_LOOP(full_tiles, TILE_ROWS, TILE_VECTORS)
#if TILE_VECTORS == 4
TILE_LOOP(short_triple_tiles, SHORT_ROWS, 3)
TILE_LOOP(short_full_tiles, SHORT_ROWS, TILE_VECTORS)
TILE_LOOP(triple_tiles, TILE_ROWS, 3)
TILE_LOOP(double_tiles, TILE_ROWS, 2)
#endif
TILE_LOOP(single_tiles, TILE_ROWS, 1)

/* Strips share one place, unless their sums must last until another slice. */
ALWAYS_INLINE float *strip_sums(const gemm_block *block, const depth_slice *slice, ptrdiff_t row) {
    return block->scratch->sums + (slice->is_first && slice->is_last ? 0 : row * block->grid->block_columns);
}

ALWAYS_INLINE bool reads_no_padding(const gemm_row *rows) {
    bool is_inside = true;
    UNROLLED
    for (ptrdiff_t r = 0; r < TILE_ROWS; r++)
        is_inside &= !rows[r].reads_padding;
    return is_inside;
}

/* Takes one strip, or more up to `most` rows. Returns how many rows. */
ALWAYS_INLINE ptrdiff_t multiply_strips(const gemm_block *block, const depth_slice *slice, ptrdiff_t row,
                                        ptrdiff_t most) {
    const gemm_row *rows = block->scratch->rows + row;
    gemm_strip strip = {rows,
                        strip_sums(block, slice, row),
                        row,
                        LEAST(block->rows - row, TILE_ROWS),
                        IN_PLACE(block->input),
                        rows,
                        block->scratch->path.tiles.offsets};
    gemm_row staged[TILE_ROWS];
    if (CAN_READ_IN_PLACE && block->grid->input_in_place && reads_no_padding(rows))
        while (strip.count + TILE_ROWS <= LEAST(most, block->rows - row) &&
               reads_no_padding(rows + strip.count))
            strip.count += TILE_ROWS;
    else
        stage_input(block, slice, &strip, staged);

    const ptrdiff_t count = strip.count;
    ptrdiff_t stored = 0;
    ptrdiff_t column = count <= SHORT_ROWS ? short_tiles(block, slice, &strip, 0, &stored) : 0;
#if TILE_VECTORS == 4
    if (count <= SHORT_ROWS && TILE_FITS(column, TILE_VECTORS))
        column = short_full_tiles(block, slice, &strip, column, &stored);
    if (count <= SHORT_ROWS && TILE_FITS(column, 3))
        column = short_triple_tiles(block, slice, &strip, column, &stored);
#endif
    if (TILE_FITS(column, TILE_VECTORS))
        column = full_tiles(block, slice, &strip, column, &stored);
#if TILE_VECTORS == 4
    if (TILE_FITS(column, 3))
        column = triple_tiles(block, slice, &strip, column, &stored);
    if (TILE_FITS(column, 2))
        column = double_tiles(block, slice, &strip, column, &stored);
#endif
    if (TILE_FITS(column, 1))
        single_tiles(block, slice, &strip, column, &stored);
    if (slice->is_last && stored < block->columns)
        epilogue_rows(block, strip.rows, count, strip.sums, stored);
    return count;
}

ALWAYS_INLINE void multiply_slice(const gemm_block *block, const depth_slice *slice) {
    const ptrdiff_t most = STRIPS_FLOATS / (slice->depth + (ptrdiff_t)block->grid->block_columns);
    for (ptrdiff_t row = 0; row < block->rows;)
        row += multiply_strips(block, slice, row, most);
}

/* A network's weights come from main memory. So that no strip waits for them, each one prefetches its share
 * of the next slice, or of the next block's first. */
ALWAYS_INLINE void plan_prefetch(const gemm_block *block, index_t start, depth_slice *slice) {
    const gemm_grid *grid = block->grid;
    const ptrdiff_t line = 4 * slice->weight_step;
    const ptrdiff_t shares = block->rows / TILE_ROWS / TILE_PANELS;
    const bool moves_across = grid->row_blocks == 1 || !grid->columns_outermost;
    if (!slice->is_last)
        slice->next_weights = slice->depth * line;
    else if (moves_across && grid->column_blocks > 1)
        slice->next_weights = (ptrdiff_t)(WEIGHT_COLUMN(grid->shape, (index_t)block->columns) - start * line);
    else
        return;
    slice->prefetch_step = shares > 2 ? (2 * line + shares - 1) / shares : line;
}

ALWAYS_INLINE void tiles_block(const gemm_block *block) {
    const gemm_grid *grid = block->grid;
    const index_t channels = grid->shape.channels;
    const index_t depth = grid->tap_count * channels;
    /* Whole vectors of weights can be read if there are such columns, or a panel's zeros. */
    const bool weights_in_place =
        CAN_READ_IN_PLACE && grid->weights_in_place && (grid->is_packed || block->columns % FLOAT_LANES == 0);
    for (index_t start = 0; start == 0 || start < depth; start += grid->block_depth) {
        depth_slice slice = {start > 0 ? start / channels : 0,
                             start > 0 ? start % channels : 0,
                             (ptrdiff_t)LEAST(grid->block_depth, depth - start),
                             start == 0,
                             start + grid->block_depth >= depth,
                             IN_PLACE(block->weights + start * grid->shape.weight_channel_stride),
                             (ptrdiff_t)grid->shape.weight_channel_stride / 4,
                             (ptrdiff_t)grid->shape.panel_stride / 4,
                             0,
                             0};
        list_offsets(block, &slice);
        if (!weights_in_place)
            stage_weights(block, &slice);
        else if (grid->is_packed)
            plan_prefetch(block, start, &slice);
        multiply_slice(block, &slice);
    }
}

#endif
