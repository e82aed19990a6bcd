/* Permute, flip, broadcast and tile. */
#include <dlprim/rearrange.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/shape.h"
#include "ops/movement.h"

dlp_status dlpi_permute(mapped_view *view, const void *untyped) {
    const dlp_permute_params *params = untyped;
    const int32_t rank = view->shape.rank;
    int32_t order[DLP_MAX_RANK];
    for (int32_t axis = 0; axis < rank; axis++)
        order[axis] = rank - 1 - axis;
    TRY(dlpi_ints_check_per_axis("order", &params->order, &view->shape));
    TRY(dlpi_within("order", dlpi_resolve_axes(&params->order, rank, order)));
    dlpi_view_rearrange(view, order, rank);
    return DLP_OK;
}

dlp_status dlpi_flip(mapped_view *view, const void *untyped) {
    const dlp_flip_params *params = untyped;
    int32_t axes[DLP_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    TRY(dlpi_within("axes", dlpi_resolve_axes(&params->axes, view->shape.rank, axes)));
    for (int32_t i = 0; i < (params->axes.count ? params->axes.count : view->shape.rank); i++) {
        const int64_t size = view->shape.dims[axes[i]];
        TRY(dlpi_view_take(view, axes[i], size - 1, -1, size));
    }
    return DLP_OK;
}

dlp_status dlpi_broadcast(mapped_view *view, const void *untyped) {
    const dlp_shape *target = &((const dlp_broadcast_params *)untyped)->shape;
    TRY(dlpi_check_stretch(&view->shape, target));
    int32_t order[DLP_MAX_RANK];
    const int32_t added = target->rank - view->shape.rank;
    for (int32_t axis = 0; axis < target->rank; axis++)
        order[axis] = axis < added ? -1 : axis - added;
    dlpi_view_rearrange(view, order, target->rank);
    for (int32_t axis = 0; axis < target->rank; axis++)
        if (view->shape.dims[axis] != target->dims[axis])
            dlpi_view_stretch(view, axis, target->dims[axis]);
    return DLP_OK;
}

static void repeated_indices(const void *user, int64_t size, int64_t count, int64_t *indices) {
    (void)user;
    for (int64_t i = 0; i < count; i++)
        indices[i] = i < size ? i : indices[i - size];
}

dlp_status dlpi_tile(mapped_view *view, const void *untyped) {
    const dlp_tile_params *params = untyped;
    TRY(dlpi_ints_check_per_axis("repeats", &params->repeats, &view->shape));
    for (int32_t axis = 0; axis < params->repeats.count; axis++) {
        const int64_t repeats = params->repeats.values[axis];
        int64_t size = 0;
        if (repeats < 0 || __builtin_mul_overflow(repeats, view->shape.dims[axis], &size))
            return INVALID("repeats[%" PRId32 "] is %" PRId64 ", which %s", axis, repeats,
                           repeats < 0 ? "is negative" : "overflows 64 bits");
        if (size != view->shape.dims[axis])
            TRY(dlpi_view_gather(view, axis, size, repeated_indices, NULL));
    }
    return DLP_OK;
}

dlp_status dlp_permute_shape(dlp_shape input, const dlp_permute_params *params, dlp_shape *output) {
    return dlpi_within("permute", dlpi_move_shape(dlpi_permute, &input, params, output));
}

dlp_status dlp_permute(dlp_context *context, const dlp_tensor *input, const dlp_permute_params *params,
                       dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("permute", dlpi_move(dlpi_permute, context, input, params, output));
}

dlp_status dlp_permute_view(const dlp_tensor *input, const dlp_permute_params *params, dlp_tensor *view) {
    return dlpi_within("permute", dlpi_move_view(dlpi_permute, input, params, view));
}

dlp_status dlp_flip_shape(dlp_shape input, const dlp_flip_params *params, dlp_shape *output) {
    return dlpi_within("flip", dlpi_move_shape(dlpi_flip, &input, params, output));
}

dlp_status dlp_flip(dlp_context *context, const dlp_tensor *input, const dlp_flip_params *params,
                    dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("flip", dlpi_move(dlpi_flip, context, input, params, output));
}

dlp_status dlp_flip_view(const dlp_tensor *input, const dlp_flip_params *params, dlp_tensor *view) {
    return dlpi_within("flip", dlpi_move_view(dlpi_flip, input, params, view));
}

dlp_status dlp_broadcast_shape(dlp_shape input, const dlp_broadcast_params *params, dlp_shape *output) {
    return dlpi_within("broadcast", dlpi_move_shape(dlpi_broadcast, &input, params, output));
}

dlp_status dlp_broadcast(dlp_context *context, const dlp_tensor *input, const dlp_broadcast_params *params,
                         dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("broadcast", dlpi_move(dlpi_broadcast, context, input, params, output));
}

dlp_status dlp_broadcast_view(const dlp_tensor *input, const dlp_broadcast_params *params, dlp_tensor *view) {
    return dlpi_within("broadcast", dlpi_move_view(dlpi_broadcast, input, params, view));
}

dlp_status dlp_tile_shape(dlp_shape input, const dlp_tile_params *params, dlp_shape *output) {
    return dlpi_within("tile", dlpi_move_shape(dlpi_tile, &input, params, output));
}

dlp_status dlp_tile(dlp_context *context, const dlp_tensor *input, const dlp_tile_params *params,
                    dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("tile", dlpi_move(dlpi_tile, context, input, params, output));
}
