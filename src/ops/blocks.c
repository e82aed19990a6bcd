/* Depth-to-space and space-to-depth: split axes, permute them, and merge them again. */
#include <dlprim/rearrange.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/shape.h"
#include "ops/movement.h"

#include <string.h>

/* The six axes, as n, c, h and w with i and j for a block's row and column. Each pair of neighbours that is
 * one axis of the tensor has a mark between them. */
static const char *space_form(const dlp_blocks_params *params) {
    return params->layout == DLP_NCHW ? "n c h-i w-j" : "n h-i w-j c";
}

static const char *depth_form(const dlp_blocks_params *params) {
    if (params->layout == DLP_NCHW)
        return params->order == DLP_BLOCKS_DCR ? "n i-j-c h w" : "n c-i-j h w";
    return params->order == DLP_BLOCKS_DCR ? "n h w i-j-c" : "n h w c-i-j";
}

enum {
    PARTS = 6
};

static char part_name(const char *form, int32_t part) {
    return form[2 * (size_t)part];
}

static bool joins_next(const char *form, int32_t part) {
    return form[2 * (size_t)part + 1] == '-';
}

static dlp_status split_parts(mapped_view *view, const char *form, int64_t block) {
    for (int32_t part = 0; part < PARTS; part++) {
        if (!joins_next(form, part))
            continue;
        /* A block's row or column has the block's size; any other part has what those after it leave. */
        int64_t inner = joins_next(form, part + 1) ? block * block : block;
        if (strchr("ij", part_name(form, part)))
            inner = view->shape.dims[part] / block;
        const int64_t outer = strchr("ij", part_name(form, part)) ? block : view->shape.dims[part] / inner;
        TRY(dlpi_view_split(view, part, outer, inner));
    }
    return DLP_OK;
}

static dlp_status regroup(mapped_view *view, const char *from, const char *to, int64_t block) {
    TRY(split_parts(view, from, block));
    int32_t order[PARTS];
    for (int32_t part = 0; part < PARTS; part++)
        order[part] = (int32_t)(strchr(from, part_name(to, part)) - from) / 2;
    dlpi_view_rearrange(view, order, PARTS);
    for (int32_t part = PARTS - 2; part >= 0; part--)
        if (joins_next(to, part))
            TRY(dlpi_view_merge(view, part));
    return DLP_OK;
}

static dlp_status check_params(const dlp_shape *input, const dlp_blocks_params *params) {
    TRY(dlpi_check_picture(input, params->layout));
    if ((uint32_t)params->order > DLP_BLOCKS_CRD)
        return INVALID("order %" PRId32 " is not a dlp_block_order", (int32_t)params->order);
    if (params->block < 1 || params->block > INT32_MAX)
        return INVALID("block %" PRId64 " is outside 1 to %" PRId32, params->block, INT32_MAX);
    return DLP_OK;
}

dlp_status dlpi_depth_to_space(mapped_view *view, const void *untyped) {
    const dlp_blocks_params *params = untyped;
    TRY(check_params(&view->shape, params));
    const int64_t channels = view->shape.dims[params->layout == DLP_NCHW ? 1 : 3];
    if (channels % (params->block * params->block) != 0)
        return INVALID("the %" PRId64
                       " channels of the input %s are not a multiple of the square of block %" PRId64,
                       channels, SHAPE_TEXT(view->shape), params->block);
    return regroup(view, depth_form(params), space_form(params), params->block);
}

dlp_status dlpi_space_to_depth(mapped_view *view, const void *untyped) {
    const dlp_blocks_params *params = untyped;
    TRY(check_params(&view->shape, params));
    const int64_t *sides = view->shape.dims + (params->layout == DLP_NCHW ? 2 : 1);
    if (sides[0] % params->block != 0 || sides[1] % params->block != 0)
        return INVALID("the height and width of the input %s are not multiples of block %" PRId64,
                       SHAPE_TEXT(view->shape), params->block);
    return regroup(view, space_form(params), depth_form(params), params->block);
}

dlp_status dlp_depth_to_space_shape(dlp_shape input, const dlp_blocks_params *params, dlp_shape *output) {
    return dlpi_within("depth_to_space", dlpi_move_shape(dlpi_depth_to_space, &input, params, output));
}

dlp_status dlp_depth_to_space(dlp_context *context, const dlp_tensor *input, const dlp_blocks_params *params,
                              dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("depth_to_space", dlpi_move(dlpi_depth_to_space, context, input, params, output));
}

dlp_status dlp_space_to_depth_shape(dlp_shape input, const dlp_blocks_params *params, dlp_shape *output) {
    return dlpi_within("space_to_depth", dlpi_move_shape(dlpi_space_to_depth, &input, params, output));
}

dlp_status dlp_space_to_depth(dlp_context *context, const dlp_tensor *input, const dlp_blocks_params *params,
                              dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("space_to_depth", dlpi_move(dlpi_space_to_depth, context, input, params, output));
}
