#include <dlprim/resize.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/movement.h"
#include "ops/resample.h"
#include "runtime/launch_cache.h"

#include <math.h>

/* TensorFlow works in float32, and the rounding shows: from 26 to 22, output 11 reads 12 and not 13. */
static void tensorflow_indices(const dlp_resize_params *params, int64_t size, int64_t count,
                               int64_t *indices) {
    const bool corners = params->align_corners;
    const float scale =
        corners && count > 1 ? (float)(size - 1) / (float)(count - 1) : (float)size / (float)count;
    const float shift = params->half_pixel_centers ? 0.5F : 0.0F;
    for (int64_t x = 0; x < count; x++) {
        const float centre = (float)x + shift;
        const float position = centre * scale;
        /* The sum is exact in a double. MinGW's roundf takes the float just under a half to 1. */
        indices[x] = (int64_t)((double)position + (corners ? 0.5 : 0));
    }
}

static void opencv_indices(int64_t size, int64_t count, int64_t *indices) {
    const double scale = 1.0 / ((double)count / (double)size);
    for (int64_t x = 0; x < count; x++)
        indices[x] = (int64_t)((double)x * scale);
}

static void pillow_indices(int64_t size, int64_t count, int64_t *indices) {
    const double step = (double)size / (double)count;
    double position = step / 2;
    for (int64_t x = 0; x < count; x++) {
        indices[x] = (int64_t)position;
        position += step;
    }
}

static void nearest_indices(const void *user, int64_t size, int64_t count, int64_t *indices) {
    const dlp_resize_params *params = user;
    if (params->match == DLP_MATCH_OPENCV)
        opencv_indices(size, count, indices);
    else if (params->match == DLP_MATCH_PILLOW)
        pillow_indices(size, count, indices);
    else
        tensorflow_indices(params, size, count, indices);
    for (int64_t x = 0; x < count; x++)
        indices[x] = min_i64(indices[x], size - 1);
}

static dlp_status check_flags(const dlp_resize_params *params) {
    const bool nearest = params->mode == DLP_RESIZE_NEAREST;
    if (params->align_corners && params->half_pixel_centers)
        return INVALID("align_corners and half_pixel_centers exclude each other");
    if ((params->align_corners || params->half_pixel_centers) &&
        (params->match == DLP_MATCH_OPENCV || params->match == DLP_MATCH_PILLOW))
        return INVALID("%s does not go with OpenCV's or Pillow's rule",
                       params->align_corners ? "align_corners" : "half_pixel_centers");
    if (params->align_corners && nearest && params->match == DLP_MATCH_PYTORCH)
        return INVALID("align_corners does not go with PyTorch's nearest");
    if (params->antialias && nearest)
        return INVALID("antialias needs mode linear or cubic, not nearest");
    if (params->antialias && params->match == DLP_MATCH_OPENCV)
        return INVALID("antialias does not go with OpenCV's rule; Pillow, PyTorch and TensorFlow have it");
    if (params->antialias && params->align_corners && params->match == DLP_MATCH_TENSORFLOW)
        return INVALID("antialias and align_corners exclude each other in TensorFlow's rule");
    return DLP_OK;
}

static int32_t row_axis(const dlp_resize_params *params) {
    return params->layout == DLP_NCHW ? 2 : 1;
}

static dlp_status check(const dlp_shape *input, const dlp_resize_params *params) {
    TRY(CHECK_RESERVED(params));
    if ((uint32_t)params->match > DLP_MATCH_PYTORCH)
        return INVALID("match %" PRId32 " is not a dlp_resize_match", (int32_t)params->match);
    if ((uint32_t)params->mode > DLP_RESIZE_CUBIC)
        return INVALID("mode %" PRId32 " is not a dlp_resize_mode", (int32_t)params->mode);
    TRY(check_flags(params));
    TRY(dlpi_check_side("height", params->height));
    TRY(dlpi_check_side("width", params->width));
    TRY(dlpi_check_picture(input, params->layout));
    if (input->dims[row_axis(params)] == 0 || input->dims[row_axis(params) + 1] == 0)
        return INVALID("the input %s has a height or width of 0", SHAPE_TEXT(*input));
    return DLP_OK;
}

dlp_status dlpi_resize_nearest(mapped_view *view, const void *untyped) {
    const dlp_resize_params *params = untyped;
    TRY(check(&view->shape, params));
    if (params->mode != DLP_RESIZE_NEAREST)
        return INVALID("mode %s computes new values, so it cannot be chained; only nearest can",
                       params->mode == DLP_RESIZE_LINEAR ? "linear" : "cubic");
    TRY(dlpi_view_gather(view, row_axis(params), params->height, nearest_indices, params));
    return dlpi_view_gather(view, row_axis(params) + 1, params->width, nearest_indices, params);
}

static dlp_status prepare_nearest(dlp_context *context, const dlp_tensor *tensors, const void *params,
                                  dlpi_launch **launch) {
    (void)context;
    return dlpi_move_prepare(dlpi_resize_nearest, &tensors[0], params, &tensors[1], launch);
}

static dlp_status run_nearest(dlp_context *context, const dlp_tensor *input, const dlp_resize_params *params,
                              dlp_tensor *output) {
    operand from;
    operand to;
    TRY(dlpi_move_accept(dlpi_resize_nearest, context, input, params, output, &from, &to));
    const key_word key[] = {
        {params->layout}, {params->match}, {params->align_corners}, {params->half_pixel_centers}};
    const launch_recipe recipe = {
        prepare_nearest, params, key, COUNT_OF(key), (dlp_tensor[]){from.tensor, to.tensor}, 2};
    const dlp_status status =
        dlpi_shape_elements(&to.tensor.shape) > 0 ? dlpi_submit_recipe(context, &recipe) : DLP_OK;
    dlpi_settle_output(&to, status, output);
    return status;
}

static dlp_status resize_filtered(const dlp_shape *input, const void *untyped, filtered_axes *filtered) {
    const dlp_resize_params *params = untyped;
    TRY(check(input, params));
    const int64_t *sides = &input->dims[row_axis(params)];
    const dlp_shape picture = DLP_SHAPE(sides[0], sides[1], params->layout == DLP_NCHW ? 1 : sides[2]);
    filtered->count = 2;
    for (int32_t i = 0; i < 2; i++) {
        const int32_t axis = row_axis(params) + i;
        filtered->axes[i] = axis;
        filtered->shape.dims[axis] = i == 0 ? params->height : params->width;
        filtered->filters[i] = dlpi_preset_filter(params, &picture, i, filtered->shape.dims[axis]);
    }
    /* These two keep bytes between their passes, which cuts off a cubic's overshoot. */
    filtered->clamp_rows = params->mode == DLP_RESIZE_CUBIC &&
                           (params->match == DLP_MATCH_PILLOW || params->match == DLP_MATCH_PYTORCH);
    return DLP_OK;
}

static bool is_filtered(const dlp_resize_params *params) {
    return params && params->mode != DLP_RESIZE_NEAREST;
}

dlp_status dlp_resize_shape(dlp_shape input, const dlp_resize_params *params, dlp_shape *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("resize", is_filtered(params)
                                     ? dlpi_filter_shape(resize_filtered, &input, params, output)
                                     : dlpi_move_shape(dlpi_resize_nearest, &input, params, output));
}

dlp_status dlp_resize(dlp_context *context, const dlp_tensor *input, const dlp_resize_params *params,
                      dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("resize", is_filtered(params)
                                     ? dlpi_filter(resize_filtered, context, input, params, output)
                                     : run_nearest(context, input, params, output));
}
