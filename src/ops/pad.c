#include <dlprim/pad.h>

#include "base/element.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/movement.h"

#include <string.h>

typedef struct padding {
    dlp_pad_mode mode;
    int64_t before;
} padding;

static int64_t outside_index(dlp_pad_mode mode, int64_t index, int64_t size) {
    if (mode == DLP_PAD_CONSTANT)
        return -1;
    if (mode == DLP_PAD_EDGE || size == 1)
        return clamp_i64(index, 0, size - 1);
    const int64_t period = mode == DLP_PAD_WRAP ? size : 2 * (size - 1);
    const int64_t phase = (index % period + period) % period;
    return phase < size ? phase : period - phase;
}

static void padded_indices(const void *user, int64_t size, int64_t count, int64_t *indices) {
    const padding *pad = user;
    for (int64_t i = 0; i < count; i++) {
        const int64_t index = i - pad->before;
        indices[i] = index >= 0 && index < size ? index : outside_index(pad->mode, index, size);
    }
}

static dlp_status set_constant(mapped_view *view, const dlp_pad_params *params) {
    if (view->width == 0)
        return DLP_OK;
    uint8_t element[sizeof(uint64_t)];
    if (params->element)
        memcpy(element, params->element, (size_t)view->width);
    else if (!dlpi_element_write(view->dtype, params->value, element))
        return INVALID("%s cannot hold value %.17g", dlp_dtype_name(view->dtype), params->value);
    dlpi_view_set_fill(view, element);
    return DLP_OK;
}

static dlp_status pad_axis(mapped_view *view, int32_t axis, const dlp_pad_params *params) {
    const int64_t before = dlpi_ints_at(&params->before, axis, 0);
    const int64_t after = dlpi_ints_at(&params->after, axis, 0);
    const int64_t size = view->shape.dims[axis];
    const int64_t kept = saturating_add(size + min_i64(before, 0), min_i64(after, 0));
    if (kept < 0)
        return INVALID("pads %" PRId64 " and %" PRId64 " remove more than the %" PRId64
                       " elements of axis %" PRId32,
                       before, after, size, axis);
    if (kept != size)
        TRY(dlpi_view_take(view, axis, -min_i64(before, 0), 1, kept));
    if (before <= 0 && after <= 0)
        return DLP_OK;
    if (params->mode == DLP_PAD_CONSTANT)
        TRY(set_constant(view, params));
    else if (kept == 0)
        return INVALID("axis %" PRId32 " is empty, so only a constant can pad it", axis);
    const padding pad = {params->mode, max_i64(before, 0)};
    return dlpi_view_gather(view, axis, saturating_add(saturating_add(kept, pad.before), max_i64(after, 0)),
                            padded_indices, &pad);
}

dlp_status dlpi_pad(mapped_view *view, const void *untyped) {
    const dlp_pad_params *params = untyped;
    if ((uint32_t)params->mode > DLP_PAD_WRAP)
        return INVALID("mode %" PRId32 " is not a dlp_pad_mode", (int32_t)params->mode);
    TRY(dlpi_ints_check_per_axis("before", &params->before, &view->shape));
    TRY(dlpi_ints_check_per_axis("after", &params->after, &view->shape));
    for (int32_t axis = 0; axis < view->shape.rank; axis++)
        TRY(pad_axis(view, axis, params));
    return DLP_OK;
}

dlp_status dlp_pad_shape(dlp_shape input, const dlp_pad_params *params, dlp_shape *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("pad", dlpi_move_shape(dlpi_pad, &input, params, output));
}

dlp_status dlp_pad(dlp_context *context, const dlp_tensor *input, const dlp_pad_params *params,
                   dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("pad", dlpi_move(dlpi_pad, context, input, params, output));
}
