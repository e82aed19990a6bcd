/* Winograd's middle step on a processor: it multiplies patches by filters at each point. */
#ifndef DLPRIM_SIMD_GEMM_WINOGRAD_PRODUCTS_H
#define DLPRIM_SIMD_GEMM_WINOGRAD_PRODUCTS_H

#include "simd/gemm/winograd_filters.h"

ALWAYS_INLINE void multiply_patches(const float *inputs, ptrdiff_t strip, const float *filters,
                                    ptrdiff_t channels, bool adds, float *kept, ptrdiff_t sum_strip,
                                    ptrdiff_t height, ptrdiff_t width) {
    const ptrdiff_t step = width * FLOAT_LANES;
    floats sums[TILE_SUMS];
    EACH_SUM {
        sums[r * width + v] = floats_splat(0.0F);
        keep_apart(sums[r * width + v]);
    }
#ifdef ORDERS_LOOPS
    /* The step of simd/gemm/tiles.h, two at a time: with four, the sums spill. */
    for (ptrdiff_t c = 0; c < channels; c += 2, filters += 2 * step) {
        const float *first = inputs + (c & -FLOAT_LANES) * (TILE_ROWS - 1) + c;
        const float *rows[TILE_ROWS];
        EACH_OF(r, height) {
            rows[r] = first + PATCH_IN_TILE(r, strip);
        }
        multiply_step(rows, 0, filters, PANEL_COLUMNS, sums, height, width);
        multiply_step(rows, 1, filters + step, PANEL_COLUMNS, sums, height, width);
    }
#else
    for (ptrdiff_t c = 0; c < channels; c += FLOAT_LANES, inputs += (ptrdiff_t)(TILE_ROWS - 1) * FLOAT_LANES)
        for (const float *end = inputs + FLOAT_LANES; inputs != end; inputs += 4, filters += 4 * step) {
            const float *second = inputs + strip;
            if (height > TILE_ROWS) {
                keep_whole(second);
            }
            EACH_OF(k, 4) EACH_SUM {
                sums[r * width + v] = floats_fma(
                    floats_splat((r < TILE_ROWS ? inputs : second)[r % TILE_ROWS * FLOAT_LANES + k]),
                    scratch_load(filters + k * step + v * FLOAT_LANES), sums[r * width + v]);
            }
        }
#endif
    if (adds)
        EACH_SUM {
            sums[r * width + v] =
                floats_add(sums[r * width + v],
                           scratch_load(kept + PATCH_IN_TILE(r, sum_strip) + v * TILE_ROWS * FLOAT_LANES));
        }
    EACH_SUM {
        scratch_store(kept + PATCH_IN_TILE(r, sum_strip) + v * TILE_ROWS * FLOAT_LANES, sums[r * width + v]);
    }
}

/* Each point fetches a quarter of one tap of the weights that come `next`. */
ALWAYS_INLINE void prefetch_filters(const gemm_block *block, const winograd_part *next, ptrdiff_t phase,
                                    ptrdiff_t point) {
    const gemm_grid *grid = block->grid;
    const ptrdiff_t y = point / 12;
    const ptrdiff_t x = point / 4 % 3;
    const ptrdiff_t share = next->channels * PANEL_COLUMNS / 4 * WEIGHT_BYTES(grid);
    if (IS_STRIDED(grid) && (y % 2 != takes_odd_rows(phase) || x % 2 != takes_odd_columns(phase)))
        return;
    const size_t ahead =
        (size_t)block->weights +
        (size_t)(WEIGHT_COLUMN(grid->shape, next->column) +
                 (next->channel - phase * grid->shape.channels) * grid->shape.weight_channel_stride +
                 (index_t)(point % 4) * share + y * grid->shape.rows[2].tap_stride +
                 x * grid->shape.rows[3].tap_stride);
    for (ptrdiff_t at = 0; at < share; at += 64)
        for (ptrdiff_t panel = 0; panel * PANEL_COLUMNS < BAND_COLUMNS; panel++)
            prefetch_line(ahead + (size_t)(at + panel * grid->shape.panel_stride));
}

ALWAYS_INLINE void multiply_points(const gemm_block *block, winograd_scratch *scratch,
                                   const winograd_part *part, const winograd_part *next, ptrdiff_t width) {
    const gemm_grid *grid = block->grid;
    const ptrdiff_t strip = strip_floats(block);
    const ptrdiff_t sum_strip = part->sum_strip;
    const ptrdiff_t each = (ptrdiff_t)grid->shape.channels;
    const ptrdiff_t next_phase = IS_STRIDED(grid) ? next->channel / each : 0;
    for (ptrdiff_t point = 0; point < PATCH_POINTS; point++) {
        if (grid->is_packed && !block->finds_filters)
            prefetch_filters(block, next, next_phase, point);
        /* The channels that have this point, and those of them that are in the slice. */
        const ptrdiff_t y = point / PATCH_SIDE;
        const ptrdiff_t x = point % PATCH_SIDE;
        const ptrdiff_t begin = IS_STRIDED(grid) && x == 0 ? each : 0;
        const ptrdiff_t end = !IS_STRIDED(grid)                    ? each
                              : y == PHASE_SIDE || x == PHASE_SIDE ? 0
                                                                   : each * (y == 0   ? 2
                                                                             : x == 0 ? 3
                                                                                      : 4);
        const ptrdiff_t first = part->channel > begin ? part->channel : begin;
        const ptrdiff_t channels = LEAST(part->channel + part->channels, end) - first;
        const bool adds = first > begin;
        const float *inputs = scratch->patches + point * PATCH_PLANE + first * TILE_ROWS;
        const float *filters = scratch->filters + point * FILTER_PLANE + part->filters +
                               (first - part->channel) * width * FLOAT_LANES;
        float *kept = scratch->patches + point * PATCH_PLANE + part->sums;
        ptrdiff_t left = channels > 0 ? block->rows : 0;
        /* Six sums are too few to keep the multipliers busy. */
        for (; width == 1 && left >= TWO_STRIPS;
             left -= TWO_STRIPS, inputs += 2 * strip, kept += 2 * sum_strip)
            multiply_patches(inputs, strip, filters, channels, adds, kept, sum_strip, TWO_STRIPS, 1);
        for (; left > 4; left -= TILE_ROWS, inputs += strip, kept += sum_strip)
            multiply_patches(inputs, strip, filters, channels, adds, kept, sum_strip, TILE_ROWS, width);
        if (left > 2)
            multiply_patches(inputs, strip, filters, channels, adds, kept, sum_strip, 4, width);
        else if (left > 0)
            multiply_patches(inputs, strip, filters, channels, adds, kept, sum_strip, 2, width);
    }
}

NEVER_INLINE AS_WRITTEN void multiply_band(const gemm_block *block, winograd_scratch *scratch,
                                           const winograd_part *part, const winograd_part *next) {
    multiply_points(block, scratch, part, next, BAND_VECTORS);
}

NEVER_INLINE AS_WRITTEN void multiply_half_band(const gemm_block *block, winograd_scratch *scratch,
                                                const winograd_part *part, const winograd_part *next) {
    multiply_points(block, scratch, part, next, BAND_VECTORS / 2);
}

/* A map of up to 8x8 has so few patches that storing its transformed filters would take longer than
 * multiplying by them. Where a row of their points fits the registers, and inputs are broadcast as they load,
 * the filters are never stored. */
#define FEW_PATCHES 4

/* For one vector of columns. The first and the last row of points need only one row of `taps`. */
ALWAYS_INLINE void multiply_row_of_points(const gemm_block *block, GLOBAL const uint8_t *taps, size_t ahead,
                                          const float *inputs, ptrdiff_t channels, float point, floats *sums,
                                          bool is_edge) {
    const ptrdiff_t down = (ptrdiff_t)block->grid->shape.rows[2].tap_stride;
    const ptrdiff_t across = (ptrdiff_t)block->grid->shape.rows[3].tap_stride;
    for (ptrdiff_t first = 0; first < channels * TILE_ROWS; first += (ptrdiff_t)TILE_ROWS * FLOAT_LANES)
        for (ptrdiff_t c = first; c < first + FLOAT_LANES;
             c++, taps += sizeof(floats), ahead += sizeof(floats)) {
            floats halfway[3];
            floats filters[PATCH_SIDE];
            prefetch_line(ahead);
            prefetch_line(ahead + (size_t)down);
            EACH_OF(x, 3) {
                GLOBAL const uint8_t *at = taps + x * across;
                halfway[x] = load_run(at, false);
                if (!is_edge)
                    halfway[x] =
                        add_times(add_times(halfway[x], point * point, load_run(at + 2 * down, false)), point,
                                  load_run(at + down, false));
            }
            spread_taps(halfway, 1, filters);
            EACH_OF(x, PATCH_SIDE) EACH_OF(r, FEW_PATCHES) {
                sums[r * PATCH_SIDE + x] =
                    floats_fma(floats_splat(inputs[x * PATCH_PLANE + r * FLOAT_LANES + c]), filters[x],
                               sums[r * PATCH_SIDE + x]);
            }
        }
}

/* It has the bits of transform_filters and multiply_band. Meanwhile it fetches the weights that come `next`.
 */
NEVER_INLINE void multiply_few_patches(const gemm_block *block, winograd_scratch *scratch,
                                       const winograd_part *part, const winograd_part *next) {
    const gemm_shape *shape = &block->grid->shape;
    const ptrdiff_t height = FEW_PATCHES;
    const ptrdiff_t width = PATCH_SIDE;
    for (ptrdiff_t i = 0; i < part->columns; i += FLOAT_LANES)
        for (ptrdiff_t y = 0; y < PATCH_SIDE; y++) {
            GLOBAL const uint8_t *taps = filter_at(block, part->column + i, part->channel);
            const size_t ahead =
                (size_t)block->weights + (size_t)(WEIGHT_COLUMN(*shape, next->column + i) +
                                                  next->channel * shape->weight_channel_stride +
                                                  block->taps[y / 3 * PATCH_SIDE + y % 3].weights);
            const float *inputs = scratch->patches + y * PATCH_SIDE * PATCH_PLANE + part->channel * TILE_ROWS;
            const float point = (y < 3 ? NEAR_POINT : FAR_POINT) * (y % 2 ? 1.0F : -1.0F);
            floats sums[FEW_PATCHES * PATCH_SIDE];
            EACH_SUM {
                sums[r * width + v] = floats_splat(0.0F);
            }
            if (y == 0 || y == PATCH_SIDE - 1)
                multiply_row_of_points(block, taps + (y > 0 ? 2 * shape->rows[2].tap_stride : 0), ahead,
                                       inputs, part->channels, point, sums, true);
            else
                multiply_row_of_points(block, taps, ahead, inputs, part->channels, point, sums, false);
            float *kept = scratch->patches + y * PATCH_SIDE * PATCH_PLANE + part->sums + i * TILE_ROWS;
            EACH_SUM {
                float *to = kept + r * FLOAT_LANES + v * PATCH_PLANE;
                scratch_store(to, part->channel > 0 ? floats_add(sums[r * width + v], scratch_load(to))
                                                    : sums[r * width + v]);
            }
        }
}

ALWAYS_INLINE bool has_few_patches(const gemm_block *block) {
    return FLOAT_LANES == 16 && !IS_STRIDED(block->grid) && !HAS_FP16_WEIGHTS(block->grid) &&
           block->grid->is_packed && block->rows + block->rows % 2 == FEW_PATCHES;
}

/* Whether all the block's transformed filters fit the scratch, where they may serve the next block too. */
ALWAYS_INLINE bool keeps_filters(const gemm_block *block) {
    const ptrdiff_t rest = (block->columns - 1) % BAND_COLUMNS + 1;
    return !has_few_patches(block) &&
           (block->columns - rest + band_width(rest)) * whole_vectors(all_channels(block)) <=
               WINOGRAD_KEPT_FLOATS;
}

ALWAYS_INLINE void multiply_any_band(const gemm_block *block, winograd_scratch *scratch,
                                     const winograd_part *part, const winograd_part *next) {
    if (band_width(part->columns) == BAND_COLUMNS)
        multiply_band(block, scratch, part, next);
    else
        multiply_half_band(block, scratch, part, next);
}

ALWAYS_INLINE void multiply_part(const gemm_block *block, winograd_scratch *scratch,
                                 const winograd_part *part, const winograd_part *next) {
    if (has_few_patches(block) && part->channels % FLOAT_LANES == 0) {
        multiply_few_patches(block, scratch, part, next);
        return;
    }
    if (!block->finds_filters)
        transform_filters(block, part, scratch->filters + part->filters);
    multiply_any_band(block, scratch, part, next);
}

#endif
