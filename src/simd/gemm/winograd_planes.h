/* Where the steps of simd/gemm/winograd.h keep their patches, filters and sums, and the helpers that they
 * share. */
#ifndef DLPRIM_SIMD_GEMM_WINOGRAD_PLANES_H
#define DLPRIM_SIMD_GEMM_WINOGRAD_PLANES_H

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

/* A tile of two strips finds its second one `strip` floats on. */
#define PATCH_IN_TILE(r, strip) ((r) / TILE_ROWS * (strip) + (r) % TILE_ROWS * FLOAT_LANES)

#endif
