#include <dlprim/slice.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/movement.h"

typedef enum entry_kind {
    ELLIPSIS,
    NEW_AXIS,
    INDEX,
    RANGE
} entry_kind;

static bool has_bit(uint32_t mask, int32_t entry) {
    return (mask >> entry) & 1U;
}

static entry_kind kind_of(const dlp_slice_params *params, int32_t entry) {
    if (has_bit(params->ellipsis_mask, entry))
        return ELLIPSIS;
    if (has_bit(params->new_axis_mask, entry))
        return NEW_AXIS;
    return has_bit(params->shrink_mask, entry) ? INDEX : RANGE;
}

/* Checks the lists, and counts the input axes that no entry names. */
static dlp_status check_entries(const dlp_slice_params *params, const dlp_shape *input, int32_t *unnamed) {
    const int32_t count = params->begin.count;
    TRY(dlpi_ints_check("begin", &params->begin));
    if (params->end.count != count)
        return INVALID("begin has %" PRId32 " entries, but end has %" PRId32, count, params->end.count);
    if (params->stride.count != count && params->stride.count != 0)
        return INVALID("begin has %" PRId32 " entries, but stride has %" PRId32, count, params->stride.count);
    if (params->ellipsis_mask & (params->ellipsis_mask - 1))
        return INVALID("ellipsis_mask %" PRIu32 " has more than one bit set", params->ellipsis_mask);

    int32_t kinds[RANGE + 1] = {0};
    for (int32_t entry = 0; entry < count; entry++)
        kinds[kind_of(params, entry)]++;
    *unnamed = input->rank - kinds[INDEX] - kinds[RANGE];
    if (*unnamed < 0)
        return INVALID("%" PRId32 " indices are too many for the input %s", kinds[INDEX] + kinds[RANGE],
                       SHAPE_TEXT(*input));
    const int32_t rank = input->rank - kinds[INDEX] + kinds[NEW_AXIS];
    if (rank > DLP_MAX_RANK)
        return INVALID("the result would have rank %" PRId32 "; the most is %d", rank, DLP_MAX_RANK);
    return DLP_OK;
}

static dlp_status take_index(mapped_view *view, int32_t axis, int64_t index, int64_t stride) {
    const int64_t size = view->shape.dims[axis];
    if (stride < 0)
        return INVALID("stride %" PRId64 " is negative on axis %" PRId32 ", which takes a single index",
                       stride, axis);
    if (index < -size || index >= size)
        return INVALID("index %" PRId64 " is out of range for axis %" PRId32 " of size %" PRId64, index, axis,
                       size);
    return dlpi_view_take(view, axis, index < 0 ? index + size : index, 1, 1);
}

static int64_t wrap_bound(int64_t bound, int64_t size, int64_t low, int64_t high) {
    return clamp_i64(bound < 0 ? bound + size : bound, low, high);
}

static dlp_status take_range(mapped_view *view, int32_t axis, const dlp_slice_params *params, int32_t entry,
                             int64_t stride) {
    const int64_t size = view->shape.dims[axis];
    const bool forward = stride > 0;
    const int64_t low = forward ? 0 : -1;
    const int64_t high = forward ? size : size - 1;
    int64_t begin = forward ? low : high;
    int64_t end = forward ? high : low;
    if (!has_bit(params->begin_mask, entry))
        begin = wrap_bound(params->begin.values[entry], size, low, high);
    if (!has_bit(params->end_mask, entry))
        end = wrap_bound(params->end.values[entry], size, low, high);
    const int64_t distance = max_i64(forward ? end - begin : begin - end, 0);
    return dlpi_view_take(view, axis, begin, stride,
                          ceil_div(distance, abs_i64(max_i64(stride, -INT64_MAX))));
}

dlp_status dlpi_slice(mapped_view *view, const void *untyped) {
    const dlp_slice_params *params = untyped;
    int32_t unnamed = 0;
    TRY(check_entries(params, &view->shape, &unnamed));

    int32_t order[DLP_MAX_RANK];
    int32_t rank = 0;
    int32_t axis = 0;
    for (int32_t entry = 0; entry < params->begin.count; entry++) {
        const entry_kind kind = kind_of(params, entry);
        const int64_t stride = dlpi_ints_at(&params->stride, entry, 1);
        if (kind == ELLIPSIS) {
            for (int32_t i = 0; i < unnamed; i++)
                order[rank++] = axis++;
        } else if (kind == NEW_AXIS) {
            order[rank++] = -1;
        } else if (stride == 0) {
            return INVALID("stride[%" PRId32 "] is 0", entry);
        } else if (kind == INDEX) {
            TRY(take_index(view, axis++, params->begin.values[entry], stride));
        } else {
            TRY(take_range(view, axis, params, entry, stride));
            order[rank++] = axis++;
        }
    }
    while (axis < view->shape.rank)
        order[rank++] = axis++;
    dlpi_view_rearrange(view, order, rank);
    return DLP_OK;
}

dlp_status dlp_slice_shape(dlp_shape input, const dlp_slice_params *params, dlp_shape *output) {
    return dlpi_within("slice", dlpi_move_shape(dlpi_slice, &input, params, output));
}

dlp_status dlp_slice(dlp_context *context, const dlp_tensor *input, const dlp_slice_params *params,
                     dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("slice", dlpi_move(dlpi_slice, context, input, params, output));
}

dlp_status dlp_slice_view(const dlp_tensor *input, const dlp_slice_params *params, dlp_tensor *view) {
    return dlpi_within("slice", dlpi_move_view(dlpi_slice, input, params, view));
}
