#include <dlprim/split.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/pieces.h"

#include <stdlib.h>

static int64_t entry_or(const int64_t *list, int32_t index, int64_t fallback) {
    return list ? list[index] : fallback;
}

static dlp_status sum_ratio(const dlp_split_params *params, int64_t length, int64_t *sum) {
    *sum = 0;
    for (int32_t i = 0; i < params->count; i++) {
        const int64_t share = entry_or(params->ratio, i, 1);
        if (share < 0)
            return INVALID("ratio[%" PRId32 "] is %" PRId64 ", which is negative", i, share);
        int64_t product = 0;
        if (__builtin_add_overflow(*sum, share, sum) || __builtin_mul_overflow(*sum, length, &product))
            return INVALID("ratio[%" PRId32 "] is %" PRId64
                           ", and the sum times the axis' length overflows 64 bits",
                           i, share);
    }
    return *sum > 0 ? DLP_OK : INVALID("every entry of ratio is 0");
}

/* Moves a border up to the next row where a convolution window starts. */
static int64_t align_border(int64_t border, int64_t length, const dlp_split_params *params) {
    if (params->stride == 0)
        return border;
    const uint64_t stride = (uint64_t)params->stride;
    const uint64_t past = ((uint64_t)border + (uint64_t)params->pad_top) % stride;
    return min_i64(length, saturating_add(border, past ? (int64_t)(stride - past) : 0));
}

/* `details` may be NULL. */
static dlp_status find_ranges(const dlp_shape *input, const dlp_split_params *params, piece_list *pieces,
                              dlp_split_range *details) {
    TRY(dlpi_resolve_axis(params->axis, input->rank, &pieces->axis));
    TRY(dlpi_pieces_start(params->count, pieces));
    if (params->stride < 0)
        return INVALID("stride %" PRId64 " is negative", params->stride);
    if (params->pad_top < 0)
        return INVALID("pad_top %" PRId64 " is negative", params->pad_top);
    if (params->trans_format && input->rank != 4)
        return INVALID("trans_format needs an NHWC input of rank 4, not %s", SHAPE_TEXT(*input));
    pieces->to_nchw = params->trans_format;

    const int64_t length = input->dims[pieces->axis];
    int64_t total = 0;
    TRY(sum_ratio(params, length, &total));
    int64_t running = 0;
    dlp_split_range range = {0};
    for (int32_t i = 0; i < pieces->count; i++) {
        running += entry_or(params->ratio, i, 1);
        const int64_t top = entry_or(params->extend_top, i, 0);
        const int64_t bottom = entry_or(params->extend_bottom, i, 0);
        range.own_begin = range.own_end;
        range.own_end = align_border(ceil_div(length * running, total), length, params);
        range.begin = max_i64(0, saturating_sub(range.own_begin, top));
        range.end = min_i64(length, saturating_add(range.own_end, bottom));
        if (range.end < range.begin)
            return INVALID("extend_top %" PRId64 " and extend_bottom %" PRId64 " give piece %" PRId32
                           " a negative length: it would run from %" PRId64 " to %" PRId64,
                           top, bottom, i, range.begin, range.end);
        pieces->ranges[2 * (size_t)i] = range.begin;
        pieces->ranges[2 * (size_t)i + 1] = range.end;
        if (details)
            details[i] = range;
    }
    return DLP_OK;
}

static dlp_status split(const dlp_shape *input, const void *params, piece_list *pieces) {
    return find_ranges(input, params, pieces, NULL);
}

static dlp_status report_ranges(const dlp_shape *input, const dlp_split_params *params,
                                dlp_split_range *ranges) {
    REQUIRE_POINTER(params);
    REQUIRE_POINTER(ranges);
    TRY(dlpi_within("input", dlpi_shape_check(input)));
    piece_list pieces = {0};
    const dlp_status status = find_ranges(input, params, &pieces, ranges);
    free(pieces.ranges);
    return status;
}

dlp_status dlp_split_ranges(dlp_shape input, const dlp_split_params *params, dlp_split_range *ranges) {
    return dlpi_within("split", report_ranges(&input, params, ranges));
}

dlp_status dlp_split_shape(dlp_shape input, const dlp_split_params *params, dlp_shape *outputs) {
    return dlpi_within("split", dlpi_pieces_shape(split, &input, params, outputs));
}

dlp_status dlp_split(dlp_context *context, const dlp_tensor *input, const dlp_split_params *params,
                     dlp_tensor *outputs) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("split", dlpi_pieces(split, context, input, params, outputs));
}

dlp_status dlp_split_view(const dlp_tensor *input, const dlp_split_params *params, dlp_tensor *views) {
    return dlpi_within("split", dlpi_pieces_view(split, input, params, views));
}
