#include "model/picture.h"

#include "message.h"
#include "model/precision.h"

#include <math.h>
#include <string.h>

#define OPEN (-1)

static bool is_channel_count(int64_t size) {
    return size == 1 || size == 3;
}

/* The declared sizes, as if there were a batch axis. */
static bool declared_sizes(const dlp_port *port, int64_t sizes[4]) {
    const int32_t rank = port->shape.rank;
    if (rank >= 0 && rank != 3 && rank != 4)
        return FAIL("input '%s' has the shape %s, which is not a picture's", port->name,
                    dlp_shape_print(port->shape).text);
    for (int32_t axis = 0; axis < 4; axis++)
        sizes[axis] = axis + rank >= 4 ? port->shape.dims[axis + rank - 4] : OPEN;
    return true;
}

/* One past the limit stands for anything larger, which dlp_preprocess then refuses. */
static int64_t scaled_side(double side, double scale) {
    return (int64_t)fmin(fmax(round(side * scale), 1), (double)DLP_MAX_RESIZE_SIDE + 1);
}

/* A size that neither --size nor the model gives is the picture's own, or keeps its aspect ratio. */
static bool choose_size(dlp_shape frame, const int64_t declared[2], dlp_preprocess_params *params) {
    dlp_frame_transform transform;
    params->height = params->width = 1;
    if (!ok(dlp_preprocess_transform(frame, params, 0, &transform)))
        return false;
    const double height = (double)transform.region.height;
    const double width = (double)transform.region.width;
    double scale = 1;
    if (declared[0] != OPEN)
        scale = (double)declared[0] / height;
    else if (declared[1] != OPEN)
        scale = (double)declared[1] / width;
    params->height = declared[0] != OPEN ? declared[0] : scaled_side(height, scale);
    params->width = declared[1] != OPEN ? declared[1] : scaled_side(width, scale);
    return true;
}

bool feed_picture(model_session *session, int32_t index, const dlp_tensor *picture,
                  const frame_options *options) {
    const dlp_port *port = &session->info->inputs[index];
    dlp_tensor frame;
    dlp_preprocess_params params = fit_frame(options, picture, &frame);
    int64_t sizes[4];
    if (!declared_sizes(port, sizes))
        return false;
    if (options->layout == NOT_GIVEN)
        params.layout = is_channel_count(sizes[3]) && !is_channel_count(sizes[1]) ? DLP_NHWC : DLP_NCHW;
    const int32_t channel_axis = params.layout == DLP_NHWC ? 3 : 1;
    const int64_t channels = sizes[channel_axis];
    if (channels != OPEN && !is_channel_count(channels))
        return FAIL("input '%s' has the shape %s, but a picture has 1 or 3 channels", port->name,
                    dlp_shape_print(port->shape).text);
    if (channels == 1 && params.pixels != DLP_PIXELS_GREY)
        return FAIL("input '%s' has one channel, so it needs a grey picture", port->name);
    if (options->dtype == NOT_GIVEN)
        params.dtype = fed_dtype(session, index);
    if (params.dtype != DLP_FLOAT32 && params.dtype != DLP_FLOAT16 && params.dtype != DLP_UINT8)
        return FAIL("input '%s' is %s, but a picture becomes float32, float16 or uint8", port->name,
                    dlp_dtype_name(port->dtype));
    if (options->size[0] == SIZE_NOT_GIVEN &&
        !choose_size(frame.shape, &sizes[params.layout == DLP_NHWC ? 1 : 2], &params))
        return false;

    dlp_tensor *input = &session->inputs[index];
    if (!ok(dlp_preprocess(session->context, &frame, &params, input)))
        return false;
    session->pictures[index] = (picture_fit){frame.shape, params};
    if (channels == 1)
        input->shape.dims[channel_axis] = 1;
    if (port->shape.rank == 3 && input->shape.dims[0] == 1) {
        input->shape.rank = 3;
        memmove(input->shape.dims, input->shape.dims + 1, 3 * sizeof(int64_t));
        memmove(input->strides, input->strides + 1, 3 * sizeof(int64_t));
    }
    return true;
}
