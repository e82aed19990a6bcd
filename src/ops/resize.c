#include <dlprim/resize.h>

#include "core/error.h"
#include "core/integer.h"
#include "core/shape.h"
#include "ops/movement.h"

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
        indices[x] = (int64_t)(corners ? roundf(position) : position);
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

static dlp_status check_side(const char *name, int64_t side) {
    if (side < 1 || side > DLP_MAX_RESIZE_SIDE)
        return INVALID("%s %" PRId64 " is outside 1 to %" PRId64, name, side, DLP_MAX_RESIZE_SIDE);
    return DLP_OK;
}

static dlp_status check_params(const dlp_resize_params *params) {
    if ((uint32_t)params->match > DLP_MATCH_PILLOW)
        return INVALID("match %" PRId32 " is not a dlp_resize_match", (int32_t)params->match);
    if (params->align_corners && params->half_pixel_centers)
        return INVALID("align_corners and half_pixel_centers exclude each other");
    if ((params->align_corners || params->half_pixel_centers) && params->match != DLP_MATCH_TENSORFLOW)
        return INVALID("%s does not go with OpenCV's or Pillow's rule",
                       params->align_corners ? "align_corners" : "half_pixel_centers");
    TRY(check_side("height", params->height));
    return check_side("width", params->width);
}

dlp_status dlpi_resize_nearest(mapped_view *view, const void *untyped) {
    const dlp_resize_params *params = untyped;
    TRY(check_params(params));
    const int32_t rows = params->layout == DLP_NCHW ? 2 : 1;
    TRY(dlpi_check_picture(&view->shape, params->layout));
    if (view->shape.dims[rows] == 0 || view->shape.dims[rows + 1] == 0)
        return INVALID("the input %s has a height or width of 0", SHAPE_TEXT(view->shape));
    TRY(dlpi_view_gather(view, rows, params->height, nearest_indices, params));
    return dlpi_view_gather(view, rows + 1, params->width, nearest_indices, params);
}

dlp_status dlp_resize_shape(dlp_shape input, const dlp_resize_params *params, dlp_shape *output) {
    return dlpi_within("resize", dlpi_move_shape(dlpi_resize_nearest, &input, params, output));
}

dlp_status dlp_resize(dlp_context *context, const dlp_tensor *input, const dlp_resize_params *params,
                      dlp_tensor *output) {
    return dlpi_within("resize", dlpi_move(dlpi_resize_nearest, context, input, params, output));
}
