/* A 3x3 convolution with stride 2 by Winograd's method, on packed float32 weights.
 *
 * Along each axis, the even inputs of a patch meet the outer taps, and the odd ones meet the middle tap.
 * Those are filters with stride 1 whose taps are (first, last, 0) and (0, middle, 0), and the zeros leave
 * them five and four of the six points. So 4x4 outputs take 81 multiplications for each channel, and not 144.
 * The four *phases* stand side by side as more channels, and simd/gemm/winograd.h does all but their
 * transforms. */
#ifndef DLPRIM_BACKEND_CPU_GEMM_POLYPHASE_H
#define DLPRIM_BACKEND_CPU_GEMM_POLYPHASE_H

#include "simd/gemm/winograd.h"

/* Five inputs to five points. An odd phase has no first input and no first point. */
ALWAYS_INLINE void spread_phase(const floats *from, floats *to) {
    const floats line[PATCH_SIDE] = {from[0], from[1], from[2], from[3], from[4], floats_splat(0.0F)};
    spread_inputs(line, 1, to);
}

/* Takes the phases of the even rows, or with `top` of 1 of the odd ones. The patch's inputs lie `shift` bytes
 * from the listed ones, and its phases go `apart` floats apart. */
ALWAYS_INLINE void transform_phases(const uint8_t *const *sources, ptrdiff_t shift, ptrdiff_t top, float *to,
                                    ptrdiff_t apart) {
    floats halfway[STRIDED_PATCH_SIDE]
                  [PHASE_SIDE]; /* the even columns' five points, then the odd ones' four */
    for (ptrdiff_t y = top; y < PHASE_SIDE; y++) {
        floats line[STRIDED_PATCH_SIDE];
        floats even[PATCH_SIDE];
        floats odd[PATCH_SIDE];
        EACH_OF(x, STRIDED_PATCH_SIDE) {
            line[x] = load_run(sources[(2 * y - top) * STRIDED_PATCH_SIDE + x] + shift, false);
            keep_in_register(line[x]);
        }
        spread_phase((floats[]){line[0], line[2], line[4], line[6], line[8]}, even);
        spread_phase((floats[]){line[1], line[1], line[3], line[5], line[7]}, odd);
        EACH_OF(x, STRIDED_PATCH_SIDE) {
            halfway[x][y] = x < PHASE_SIDE ? even[x] : odd[x - PHASE_SIDE + 1];
        }
    }
    for (ptrdiff_t x = 0; x < STRIDED_PATCH_SIDE; x++) {
        const bool is_odd = x >= PHASE_SIDE;
        const ptrdiff_t phase = is_odd ? 3 * top : 1 + top;
        float *column = to + phase * apart + (is_odd ? x - PHASE_SIDE + 1 : x) * PATCH_PLANE;
        floats line[PHASE_SIDE];
        floats points[PATCH_SIDE];
        EACH_OF(y, PHASE_SIDE) {
            line[y] = halfway[x][y < top ? top : y];
            keep_in_register(line[y]);
        }
        spread_phase(line, points);
        EACH_OF(y, PHASE_SIDE) {
            if (y >= top)
                scratch_store(column + y * PATCH_SIDE * PATCH_PLANE, points[y]);
        }
    }
}

/* An odd count of patches is made even by the repeated last row. */
NEVER_INLINE void transform_strided_patches(const gemm_block *block, winograd_scratch *scratch) {
    const ptrdiff_t channels = (ptrdiff_t)block->grid->shape.channels;
    const gemm_row *listed = NULL;
    for (ptrdiff_t r = 0; r < block->rows + block->rows % 2; r++) {
        const gemm_row *patch = &block->scratch->rows[r];
        float *to = scratch->patches + PATCH_IN_TILE(r, strip_floats(block));
        if (!listed || listed->reads_padding || patch->reads_padding) {
            list_patch(block, patch, STRIDED_PATCH_SIDE);
            listed = patch;
        }
        for (ptrdiff_t c = 0; c < channels; c += FLOAT_LANES)
            EACH_OF(top, 2)
        transform_phases(block->scratch->path.sources, patch->input - listed->input + 4 * c, top,
                         to + c * TILE_ROWS, channels * TILE_ROWS);
    }
}

ALWAYS_INLINE void spread_two_taps(floats first, floats second, floats *to) {
    to[0] = first;
    to[1] = add_times(first, NEAR_POINT, second);
    to[2] = add_times(first, -NEAR_POINT, second);
    to[3] = add_times(first, FAR_POINT, second);
    to[4] = add_times(first, -FAR_POINT, second);
}

/* `taps` is the first of the nine. */
ALWAYS_INLINE void store_phase_filter(const gemm_shape *shape, const uint8_t *taps, ptrdiff_t top,
                                      ptrdiff_t left, float *to) {
    const ptrdiff_t down = (2 - top) * (ptrdiff_t)shape->rows[2].tap_stride;
    const ptrdiff_t across = (2 - left) * (ptrdiff_t)shape->rows[3].tap_stride;
    const floats zeros = floats_splat(0.0F);
    floats firsts[PHASE_SIDE];
    floats seconds[PHASE_SIDE];
    spread_two_taps(top || left ? zeros : load_run(taps, false), left ? zeros : load_run(taps + down, false),
                    firsts);
    spread_two_taps(top ? zeros : load_run(taps + across, false), load_run(taps + down + across, false),
                    seconds);
    EACH_OF(y, PHASE_SIDE) {
        floats points[PHASE_SIDE];
        spread_two_taps(firsts[y], seconds[y], points);
        EACH_OF(x, PHASE_SIDE) {
            if (y >= top && x >= left)
                scratch_store(to + (y * PATCH_SIDE + x) * FILTER_PLANE, points[x]);
        }
    }
}

NEVER_INLINE void transform_strided_filters(const gemm_block *block, const winograd_part *part, float *to) {
    const gemm_shape *shape = &block->grid->shape;
    ptrdiff_t phase = part->channel / (ptrdiff_t)shape->channels;
    ptrdiff_t channel = part->channel % (ptrdiff_t)shape->channels;
    for (ptrdiff_t c = 0; c < part->channels; c++, to += band_width(part->columns)) {
        for (ptrdiff_t i = 0; i < part->columns; i += FLOAT_LANES)
            store_phase_filter(shape, filter_at(block, part->column + i, channel), takes_odd_rows(phase),
                               takes_odd_columns(phase), to + i);
        if (++channel == shape->channels) {
            channel = 0;
            phase++;
        }
    }
}

ALWAYS_INLINE void polyphase_block(const gemm_block *block) {
    winograd_scratch *scratch = (winograd_scratch *)block->scratch;
    transform_strided_patches(block, scratch);
    for (winograd_part part = part_at(block, 0, 0); part.columns > 0;) {
        const winograd_part next = part_after(block, &part);
        if (!block->finds_filters)
            transform_strided_filters(block, &part, scratch->filters + part.filters);
        multiply_any_band(block, scratch, &part, &next);
        if (next.channel == 0)
            band_epilogue(block, scratch, &part);
        part = next;
    }
}

#endif
