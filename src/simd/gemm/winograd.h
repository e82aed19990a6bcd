/* A 3x3 convolution by Winograd's method on a processor.
 *
 * The grid's rows are patches of 6x6 inputs, which give 4x4 outputs. A block transforms its patches once.
 * Then for each band of columns it transforms the filters, a slice of channels at a time, multiplies the two
 * at each of the 36 points, and transforms the sums back. Nothing leaves the caches in between, and the
 * weights come from memory as 9 values rather than 36. */
#ifndef DLPRIM_SIMD_GEMM_WINOGRAD_H
#define DLPRIM_SIMD_GEMM_WINOGRAD_H

#include "simd/gemm/block.h"
#include "simd/gemm/winograd_transforms.h"

#define BAND_VECTORS (FLOAT_LANES == 16 ? 2 : TILE_VECTORS)
#define BAND_COLUMNS ((ptrdiff_t)BAND_VECTORS * FLOAT_LANES)
/* A line more than a plane needs keeps the planes out of each other's cache sets. */
#define PLANE(floats) ((floats) + PANEL_COLUMNS)
#define PATCH_PLANE PLANE(WINOGRAD_INPUT_FLOATS + WINOGRAD_MAX_PATCHES * BAND_COLUMNS)
#define FILTER_PLANE PLANE(WINOGRAD_KEPT_FLOATS)
/* Where vectors are short and loads run in order, a prefetch beside each one costs more than the load. */
#ifdef ORDERS_LOOPS
#define PREFETCHES_APART true
#else
#define PREFETCHES_APART false
#endif
/* Only C takes a stride of 2, in backend/cpu/gemm_polyphase.h. */
#ifdef __OPENCL_VERSION__
#define IS_STRIDED(grid) false
#else
#define IS_STRIDED(grid) ((grid)->shape.rows[WINDOW_AXES].step > PATCH_STEP)
#endif
#define PIXELS_AHEAD 12
#define EACH_OF(i, count) UNROLLED for (ptrdiff_t i = 0; (i) < (count); (i)++)

/* Each holds a plane for every point. A plane of `patches` has the inputs and then the sums, and both run
 * through strips of TILE_ROWS patches, vectors of channels or columns, and a strip's patches. Filters run
 * through channels and columns. */
typedef struct winograd_scratch {
    gemm_scratch common;
    float patches[PATCH_POINTS * PATCH_PLANE] __attribute__((aligned(64)));
    float filters[PATCH_POINTS * FILTER_PLANE];
} winograd_scratch;

/* A band's columns and a slice of the channels. The rest says where in a plane they lie, in floats. */
typedef struct winograd_part {
    ptrdiff_t column, columns, channel, channels;
    ptrdiff_t filters, sums, sum_strip;
} winograd_part;

/* The last columns take a band that is half as wide. */
ALWAYS_INLINE ptrdiff_t band_width(ptrdiff_t columns) {
    return 2 * columns > BAND_COLUMNS ? BAND_COLUMNS : BAND_COLUMNS / 2;
}

ALWAYS_INLINE ptrdiff_t whole_vectors(ptrdiff_t count) {
    return (count + FLOAT_LANES - 1) / FLOAT_LANES * FLOAT_LANES;
}

/* The order of the phases makes those that have any one point neighbours. */
ALWAYS_INLINE ptrdiff_t takes_odd_rows(ptrdiff_t phase) {
    return phase >= 2;
}

ALWAYS_INLINE ptrdiff_t takes_odd_columns(ptrdiff_t phase) {
    return phase == 0 || phase == 3;
}

/* Those of all phases. */
ALWAYS_INLINE ptrdiff_t all_channels(const gemm_block *block) {
    return (ptrdiff_t)block->grid->shape.channels * (IS_STRIDED(block->grid) ? PATCH_PHASES : 1);
}

ALWAYS_INLINE ptrdiff_t strip_floats(const gemm_block *block) {
    return TILE_ROWS * whole_vectors(all_channels(block));
}

NEVER_INLINE floats load_some(GLOBAL const uint8_t *from, ptrdiff_t stride, ptrdiff_t count,
                              bool is_float16) {
    return load_lanes(from, stride, count, is_float16);
}

/* Where each of a patch's inputs lies: in the tensor, or in the row of zeros. */
NEVER_INLINE void list_patch(const gemm_block *block, const gemm_row *patch, ptrdiff_t side) {
    GLOBAL const uint8_t **sources = block->scratch->path.sources;
    const gemm_row_axis *axes = block->grid->shape.rows;
    const ptrdiff_t across = (ptrdiff_t)axes[3].input_stride;
    const index_t left = patch->corner[2];
    GLOBAL const uint8_t *input = block->input;
    GLOBAL const uint8_t *zeros = row_of_zeros(block);
    for (ptrdiff_t y = 0; y < side; y++, sources += side) {
        const bool inside =
            is_within(patch->corner[0], axes[1].extent) && is_within(patch->corner[1] + y, axes[2].extent);
        const index_t width = inside ? axes[3].extent : 0;
        const ptrdiff_t line = patch->input + y * (ptrdiff_t)axes[2].input_stride;
        EACH_OF(x, STRIDED_PATCH_SIDE) {
            if (x < side)
                sources[x] = is_within(left + x, width) ? input + (line + x * across) : zeros;
        }
    }
}

/* `halfway` has been transformed along its rows. */
ALWAYS_INLINE void store_inputs(const floats *halfway, float *to) {
    for (ptrdiff_t x = 0; x < PATCH_SIDE; x++) {
        floats line[PATCH_SIDE];
        floats points[PATCH_SIDE];
        EACH_OF(y, PATCH_SIDE) {
            line[y] = halfway[y * PATCH_SIDE + x];
            keep_in_register(line[y]);
        }
        spread_inputs(line, 1, points);
        EACH_OF(y, PATCH_SIDE) {
            scratch_store(to + (y * PATCH_SIDE + x) * PATCH_PLANE, points[y]);
        }
    }
}

/* The rows go first, because the inputs of a column often share a cache set. A patch that is not listed has
 * no padding and no short vector. */
ALWAYS_INLINE void transform_patch(const gemm_block *block, const gemm_row *patch, float *to, bool is_listed,
                                   bool is_float16) {
    GLOBAL const uint8_t *const *sources = block->scratch->path.sources;
    const ptrdiff_t channels = (ptrdiff_t)block->grid->shape.channels;
    const ptrdiff_t down = (ptrdiff_t)block->grid->shape.rows[2].input_stride;
    const ptrdiff_t across = (ptrdiff_t)block->grid->shape.rows[3].input_stride;
    const ptrdiff_t bytes = is_float16 ? 2 : 4;
    GLOBAL const uint8_t *corner = block->input + (is_listed ? 0 : patch->input);
    for (ptrdiff_t c = 0; c < channels; c += FLOAT_LANES) {
        floats halfway[PATCH_POINTS];
        floats line[PATCH_SIDE];
        const bool is_whole = !is_listed || c + FLOAT_LANES <= channels;
        for (ptrdiff_t y = 0; is_whole && y < PATCH_SIDE; y++) {
            EACH_OF(x, PATCH_SIDE) {
                GLOBAL const uint8_t *from =
                    (is_listed ? sources[y * PATCH_SIDE + x] : corner + (y * down + x * across)) + c * bytes;
                line[x] = load_run(from, is_float16);
                keep_in_register(line[x]);
                /* Six rows at once are more streams than the hardware follows well. */
                if (x < PATCH_STEP && !PREFETCHES_APART)
                    prefetch_line((size_t)from + (size_t)(PIXELS_AHEAD * across));
            }
            spread_inputs(line, 1, halfway + y * PATCH_SIDE);
        }
        for (ptrdiff_t y = 0; !is_whole && y < PATCH_SIDE; y++) {
            floats rest[PATCH_SIDE];
            for (ptrdiff_t x = 0; x < PATCH_SIDE; x++)
                rest[x] = load_some(sources[y * PATCH_SIDE + x] + c * bytes, bytes, channels - c, is_float16);
            spread_inputs(rest, 1, halfway + y * PATCH_SIDE);
        }
        store_inputs(halfway, to + c * TILE_ROWS);
    }
}

ALWAYS_INLINE void prefetch_patch(const gemm_block *block, const gemm_row *patch) {
    const gemm_shape *shape = &block->grid->shape;
    for (index_t y = 0; y < PATCH_SIDE; y++)
        for (index_t x = 0; x < PATCH_STEP; x++)
            for (index_t at = 0; at < shape->channels * ELEMENT_BYTES(block->grid); at += 64)
                prefetch_line((size_t)block->input +
                              (size_t)(patch->input + y * shape->rows[2].input_stride +
                                       (PIXELS_AHEAD + x) * shape->rows[3].input_stride + at));
}

/* An odd count of patches is made even by the repeated last row. */
NEVER_INLINE void transform_patches(const gemm_block *block, winograd_scratch *scratch) {
    for (ptrdiff_t r = 0; r < block->rows + block->rows % 2; r++) {
        const gemm_row *patch = &block->scratch->rows[r];
        float *to = scratch->patches + r / TILE_ROWS * strip_floats(block) + r % TILE_ROWS * FLOAT_LANES;
        const bool is_listed = patch->reads_padding || block->grid->shape.channels % FLOAT_LANES != 0;
        if (PREFETCHES_APART)
            prefetch_patch(block, patch);
        if (is_listed)
            list_patch(block, patch, PATCH_SIDE);
        if (IS_FLOAT16(block->grid) && is_listed)
            transform_patch(block, patch, to, true, true);
        else if (IS_FLOAT16(block->grid))
            transform_patch(block, patch, to, false, true);
        else if (is_listed)
            transform_patch(block, patch, to, true, false);
        else
            transform_patch(block, patch, to, false, false);
    }
}

ALWAYS_INLINE void store_filter(const floats *taps, float *to) {
    floats halfway[3 * PATCH_SIDE];
    EACH_OF(x, 3) {
        spread_taps(taps + x, 3, halfway + x * PATCH_SIDE);
    }
    EACH_OF(y, PATCH_SIDE) {
        floats points[PATCH_SIDE];
        /* GCC would start all six rows at once, and spill. */
        if (y == PATCH_SIDE / 2) {
            keep_apart(halfway[y]);
        }
        spread_taps(halfway + y, PATCH_SIDE, points);
        EACH_OF(x, PATCH_SIDE) {
            scratch_store(to, points[x]);
            to += y * PATCH_SIDE + x + 1 < PATCH_POINTS ? FILTER_PLANE : 0;
            keep_stepping_in_order(to);
        }
    }
}

ALWAYS_INLINE GLOBAL const uint8_t *filter_at(const gemm_block *block, ptrdiff_t column, ptrdiff_t channel) {
    return block->weights +
           (WEIGHT_COLUMN(block->grid->shape, column) + channel * block->grid->shape.weight_channel_stride);
}

/* `runs` says that every vector of weights is whole and adjacent. Channels past the last are 0. */
ALWAYS_INLINE void transform_slice(const gemm_block *block, const winograd_part *part, float *to, bool runs,
                                   bool is_float16) {
    const gemm_shape *shape = &block->grid->shape;
    const ptrdiff_t down = (ptrdiff_t)shape->rows[2].tap_stride;
    const ptrdiff_t across = (ptrdiff_t)shape->rows[3].tap_stride;
    const ptrdiff_t panel_stride = (ptrdiff_t)shape->panel_stride;
    const ptrdiff_t column_stride =
        runs ? (is_float16 ? 2 : 4) : (ptrdiff_t)shape->column_strides[GEMM_WEIGHTS];
    const ptrdiff_t channel_stride = (ptrdiff_t)shape->weight_channel_stride;
    const ptrdiff_t columns = part->columns;
    const ptrdiff_t present = part->channels;
    const ptrdiff_t channels = runs ? present : whole_vectors(present);
    GLOBAL const uint8_t *first = filter_at(block, part->column, part->channel);
    for (ptrdiff_t c = 0; c < channels; c++, to += band_width(columns))
        for (ptrdiff_t i = 0; i < columns; i += FLOAT_LANES) {
            /* A band starts at a panel, or lies in one. */
            GLOBAL const uint8_t *from =
                first + ((i >> PANEL_BITS) * panel_stride + (i & (PANEL_COLUMNS - 1)) * column_stride +
                         (runs ? c : LEAST(c, present - 1)) * channel_stride);
            floats taps[9];
            EACH_OF(t, 9) {
                GLOBAL const uint8_t *at = from + (t / 3 * down + t % 3 * across);
                taps[t] = runs ? load_run(at, is_float16)
                               : load_some(at, column_stride, c < present ? columns - i : 0,
                                           HAS_FP16_WEIGHTS(block->grid));
            }
            store_filter(taps, to + i);
        }
}

NEVER_INLINE void transform_filters(const gemm_block *block, const winograd_part *part, float *to) {
    const gemm_grid *grid = block->grid;
    if (!grid->is_packed || part->channels % FLOAT_LANES != 0)
        transform_slice(block, part, to, false, false);
    else if (HAS_FP16_WEIGHTS(grid))
        transform_slice(block, part, to, true, true);
    else
        transform_slice(block, part, to, true, false);
}

/* A tile of two strips finds its second one `strip` floats on. */
#define PATCH_IN_TILE(r, strip) ((r) / TILE_ROWS * (strip) + (r) % TILE_ROWS * FLOAT_LANES)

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

/* The least and the largest magnitudes among a patch's outputs, for each column of a vector. */
typedef struct output_range {
    floats least, most;
} output_range;

ALWAYS_INLINE output_range widen_range(output_range range, floats output) {
    const output_range wider = {m_min(range.least, m_abs(output)), m_max(range.most, m_abs(output))};
    return wider;
}

/* 1 for a column with an output that drowns, 0 for a column of zeros, and -1 for any other. */
ALWAYS_INLINE floats vote_on_range(output_range range) {
    const floats against =
        m_select(m_less(floats_splat(0.0F), range.most), floats_splat(-1.0F), floats_splat(0.0F));
    return m_select(m_less(range.least, floats_mul(range.most, floats_splat(DROWNED_SHARE))),
                    floats_splat(1.0F), against);
}

/* `halfway` gets a patch's sums for one vector of columns, transformed along its columns. */
ALWAYS_INLINE void gather_columns(const gemm_block *block, const float *from, floats *halfway) {
    /* A strided patch has no last point. */
    const bool is_strided = IS_STRIDED(block->grid);
    const float *last =
        is_strided ? IN_PLACE(row_of_zeros(block)) : from + (ptrdiff_t)PHASE_SIDE * PATCH_SIDE * PATCH_PLANE;
    for (ptrdiff_t x = 0; x < PATCH_SIDE - is_strided; x++) {
        floats line[PATCH_SIDE];
        EACH_OF(y, PATCH_SIDE) {
            line[y] = scratch_load(y < PHASE_SIDE ? from + (y * PATCH_SIDE + x) * PATCH_PLANE
                                                  : last + x * (is_strided ? 0 : PATCH_PLANE));
            keep_in_register(line[y]);
        }
        gather_outputs(line, 1, halfway + x * PATCH_STEP);
    }
    if (is_strided)
        EACH_OF(y, PATCH_STEP) {
            halfway[(ptrdiff_t)PHASE_SIDE * PATCH_STEP + y] = floats_splat(0.0F);
        }
}

ALWAYS_INLINE floats sum_of_line(const floats *line) {
    return floats_add(floats_add(line[0], line[1]), floats_add(line[2], line[3]));
}

ALWAYS_INLINE ptrdiff_t patch_height(const gemm_grid *grid, const gemm_row *patch) {
    return (ptrdiff_t)LEAST(grid->output_height -
                                ((patch->corner[1] - grid->shape.rows[2].first) >> IS_STRIDED(grid)),
                            PATCH_STEP);
}

ALWAYS_INLINE ptrdiff_t patch_width(const gemm_grid *grid, const gemm_row *patch) {
    return (ptrdiff_t)LEAST(grid->output_width -
                                ((patch->corner[2] - grid->shape.rows[3].first) >> IS_STRIDED(grid)),
                            PATCH_STEP);
}

/* Whether most columns have an output that drowns. Columns of zeros have no vote, and the first vector with a
 * majority decides. */
ALWAYS_INLINE bool has_extreme_range(const gemm_grid *grid, const gemm_row *patch, const float *outputs,
                                     ptrdiff_t columns) {
    const ptrdiff_t height = patch_height(grid, patch);
    const ptrdiff_t width = patch_width(grid, patch);
    float votes = 0;
    for (ptrdiff_t i = 0; i < columns && votes == 0; i += FLOAT_LANES) {
        output_range range = {floats_splat(INFINITY), floats_splat(0.0F)};
        for (ptrdiff_t y = 0; y < height; y++)
            for (ptrdiff_t x = 0; x < width; x++)
                range = widen_range(range,
                                    scratch_load(outputs + (y * PATCH_STEP + x) * grid->block_columns + i));
        votes = floats_sum(vote_on_range(range));
    }
    return votes > 0;
}

/* For a patch over which the transforms would spread an infinity, a NaN, or the rounding of a huge value. */
NEVER_INLINE void sum_patch_directly(const gemm_block *block, const gemm_row *patch, ptrdiff_t column,
                                     float *to) {
    const gemm_grid *grid = block->grid;
    const ptrdiff_t stride = (ptrdiff_t)grid->shape.column_strides[GEMM_WEIGHTS];
    const ptrdiff_t side = IS_STRIDED(grid) ? STRIDED_PATCH_SIDE : PATCH_SIDE;
    list_patch(block, patch, side);
    for (ptrdiff_t pixel = 0; pixel < PATCH_OUTPUTS; pixel++) {
        floats sum = floats_splat(0.0F);
        for (ptrdiff_t t = 0; t < 9; t++) {
            const ptrdiff_t tap = t / 3 * side + t % 3;
            GLOBAL const uint8_t *from =
                block->scratch->path
                    .sources[((pixel / PATCH_STEP * side + pixel % PATCH_STEP) << IS_STRIDED(grid)) + tap];
            for (ptrdiff_t c = 0; c < grid->shape.channels; c++, from += ELEMENT_BYTES(grid))
                sum = floats_fma(floats_splat(load_element(from, IS_FLOAT16(grid))),
                                 load_some(filter_at(block, column, c) + block->taps[tap].weights, stride,
                                           block->columns - column, HAS_FP16_WEIGHTS(grid)),
                                 sum);
        }
        scratch_store(to + pixel * grid->block_columns, sum);
    }
}

/* Where a patch's outputs lie from its first. */
ALWAYS_INLINE void locate_pixels(const gemm_grid *grid, gemm_row *pixels) {
    const gemm_row_axis *down = &grid->shape.rows[2];
    const gemm_row_axis *across = &grid->shape.rows[3];
    for (ptrdiff_t i = 0; i < PATCH_OUTPUTS; i++) {
        const ptrdiff_t y = i / PATCH_STEP;
        const ptrdiff_t x = i % PATCH_STEP;
        pixels[i].output = (ptrdiff_t)(y * down->output_stride + x * across->output_stride) / PATCH_STEP;
        pixels[i].residual =
            (ptrdiff_t)(y * down->residual_stride + x * across->residual_stride) / PATCH_STEP;
    }
}

/* Finishes the outputs that lie inside the picture. `band` starts at the first. */
ALWAYS_INLINE void epilogue_patch(const gemm_block *band, const gemm_row *patch, const gemm_row *pixels,
                                  ptrdiff_t column) {
    const gemm_grid *grid = band->grid;
    const ptrdiff_t height = patch_height(grid, patch);
    const ptrdiff_t width = patch_width(grid, patch);
    const ptrdiff_t lines = width == PATCH_STEP ? height : 1;
    for (ptrdiff_t y = 0; y < height; y += lines)
        epilogue_rows(band, pixels + y * PATCH_STEP, lines * width,
                      band->scratch->sums + y * grid->block_columns * PATCH_STEP, column);
}

/* Takes any patch and any epilogue, through the scratch. */
NEVER_INLINE void finish_any_patch(const gemm_block *block, const winograd_part *part, const gemm_row *patch,
                                   const float *sums, const gemm_row *pixels) {
    const ptrdiff_t row_stride = (ptrdiff_t)block->grid->block_columns;
    float *outputs = block->scratch->sums + part->column;
    floats total = floats_splat(0.0F);
    for (ptrdiff_t i = 0; i < part->columns; i += FLOAT_LANES) {
        floats halfway[PATCH_SIDE * PATCH_STEP];
        gather_columns(block, sums + i * TILE_ROWS, halfway);
        for (ptrdiff_t y = 0; y < PATCH_STEP; y++) {
            floats line[PATCH_STEP];
            gather_outputs(halfway + y, PATCH_STEP, line);
            spill_tile(outputs + i + y * PATCH_STEP * row_stride, row_stride, line, PATCH_STEP, 1);
            total = floats_add(total, sum_of_line(line));
        }
    }
    if (isnan(floats_sum(floats_mul(total, floats_splat(0.0F)))) ||
        has_extreme_range(block->grid, patch, outputs, part->columns))
        for (ptrdiff_t i = 0; i < part->columns; i += FLOAT_LANES)
            sum_patch_directly(block, patch, part->column + i, outputs + i);
    gemm_block band = *block;
    band.columns = part->column + part->columns;
    band.output += patch->output;
    band.residual += patch->residual;
    epilogue_patch(&band, patch, pixels, part->column);
}

ALWAYS_INLINE bool has_usual_epilogue(const gemm_grid *grid, const winograd_part *part) {
    const dlp_activation_kind activation = ACTIVATION(grid);
    return !IS_FLOAT16(grid) && grid->output_runs && grid->epilogue.residual_scale == 1 &&
           grid->epilogue.sum_scale == 1 &&
           (activation == DLP_CLIP || activation == DLP_LEAKY_RELU || activation == DLP_SILU) &&
           (TAKES_SHORT_VECTORS || part->columns % FLOAT_LANES == 0);
}

#define ACTIVATE_LINE(kind) EACH_OF(x, PATCH_STEP) line[x] = floats_activate(kind, line[x], alpha, beta)

/* Takes a whole patch with such an epilogue straight from the registers. Returns false if its outputs may be
 * spoilt, and need a closer look. */
ALWAYS_INLINE bool finish_usual_patch(const gemm_block *block, const winograd_part *part,
                                      const gemm_row *patch, const float *sums, const gemm_row *pixels) {
    const dlp_activation_kind activation = ACTIVATION(block->grid);
    const bool residual_first = block->grid->epilogue.residual_first;
    const bool residual_last = block->grid->epilogue.residual_last;
    const floats beta = floats_splat(block->grid->epilogue.beta);
    const ptrdiff_t across = pixels[1].output;
    const ptrdiff_t residual_across = pixels[1].residual;
    output_range range = {floats_splat(INFINITY), floats_splat(0.0F)};
    floats total = floats_splat(0.0F);
    for (ptrdiff_t i = 0; i < part->columns; i += FLOAT_LANES) {
        const ptrdiff_t column = part->column + i;
        const ptrdiff_t count = part->columns - i;
        const floats bias = scratch_load(block->scratch->bias + column);
        const floats alpha = scratch_load(block->scratch->slopes + column);
        GLOBAL uint8_t *output = block->output + (patch->output + 4 * column);
        GLOBAL const uint8_t *residual = block->residual + (patch->residual + 4 * column);
        floats halfway[PATCH_SIDE * PATCH_STEP];
        gather_columns(block, sums + i * TILE_ROWS, halfway);
        for (ptrdiff_t y = 0; y < PATCH_STEP; y++) {
            const gemm_row *first = pixels + y * PATCH_STEP;
            floats line[PATCH_STEP];
            gather_outputs(halfway + y, PATCH_STEP, line);
            total = floats_add(total, sum_of_line(line));
            EACH_OF(x, PATCH_STEP) {
                if (i == 0)
                    range = widen_range(range, line[x]);
                line[x] = floats_add(line[x], bias);
            }
            if (residual_first)
                EACH_OF(x, PATCH_STEP) {
                    line[x] = floats_add(line[x],
                                         load_first(residual + first->residual + x * residual_across, count));
                }
            if (activation == DLP_CLIP)
                ACTIVATE_LINE(DLP_CLIP);
            else if (activation == DLP_SILU)
                ACTIVATE_LINE(DLP_SILU);
            else
                ACTIVATE_LINE(DLP_LEAKY_RELU);
            if (residual_last)
                EACH_OF(x, PATCH_STEP) {
                    line[x] = floats_add(line[x],
                                         load_first(residual + first->residual + x * residual_across, count));
                }
            GLOBAL uint8_t *to = output + first->output;
            EACH_OF(x, PATCH_STEP) {
                store_first(to + x * across, count, line[x]);
            }
        }
    }
    /* One sum clears most patches. It is NaN if an output is not finite. */
    return floats_sum(floats_fma(total, floats_splat(0.0F), vote_on_range(range))) < 0;
}

NEVER_INLINE void band_epilogue(const gemm_block *block, const winograd_scratch *scratch,
                                const winograd_part *part) {
    const gemm_grid *grid = block->grid;
    const bool is_usual = has_usual_epilogue(grid, part);
    gemm_row pixels[PATCH_OUTPUTS];
    locate_pixels(grid, pixels);
    for (ptrdiff_t r = 0; r < block->rows; r++) {
        const gemm_row *patch = &block->scratch->rows[r];
        const float *sums = scratch->patches + part->sums + PATCH_IN_TILE(r, part->sum_strip);
        if (!is_usual || patch_height(grid, patch) < PATCH_STEP || patch_width(grid, patch) < PATCH_STEP ||
            !finish_usual_patch(block, part, patch, sums, pixels))
            finish_any_patch(block, part, patch, sums, pixels);
    }
}

NEVER_INLINE winograd_part part_at(const gemm_block *block, ptrdiff_t column, ptrdiff_t channel) {
    const ptrdiff_t channels = all_channels(block);
    const ptrdiff_t depth = (ptrdiff_t)LEAST(block->grid->block_depth, WINOGRAD_FILTER_FLOATS / BAND_COLUMNS);
    const ptrdiff_t columns = LEAST(block->columns - column, BAND_COLUMNS);
    const ptrdiff_t width = band_width(columns);
    /* The last band's sums replace its first slice of inputs, whose lines are in the cache by then. */
    const bool replaces = column + columns == block->columns && !has_few_patches(block) &&
                          width <= LEAST(whole_vectors(channels), depth);
    const winograd_part part = {column,
                                columns,
                                channel,
                                LEAST(channels - channel, depth),
                                keeps_filters(block) ? column * whole_vectors(channels) + channel * width : 0,
                                replaces ? 0 : WINOGRAD_INPUT_FLOATS,
                                replaces ? strip_floats(block) : TILE_ROWS * width};
    return part;
}

ALWAYS_INLINE winograd_part part_after(const gemm_block *block, const winograd_part *part) {
    const bool is_last = part->channel + part->channels == all_channels(block);
    return part_at(block, part->column + (is_last ? BAND_COLUMNS : 0),
                   is_last ? 0 : part->channel + part->channels);
}

ALWAYS_INLINE void winograd_block(const gemm_block *block) {
    winograd_scratch *scratch = (winograd_scratch *)block->scratch;
    transform_patches(block, scratch);
    for (winograd_part part = part_at(block, 0, 0); part.columns > 0;) {
        const winograd_part next = part_after(block, &part);
        multiply_part(block, scratch, &part, &next);
        if (next.channel == 0)
            band_epilogue(block, scratch, &part);
        part = next;
    }
}

#endif
