#include "model/picture.h"

#include "files/deep_frame.h"
#include "message.h"
#include "model/precision.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define OPEN (-1)
#define RED_LUMA 0.299
#define BLUE_LUMA 0.114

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

/* A letterbox pads up to the multiple. Otherwise the picture is stretched, so the nearest one is best. */
static int64_t fit_to_multiple(int64_t side, int64_t multiple, bool pads) {
    const int64_t steps = (side + (pads ? multiple - 1 : multiple / 2)) / multiple;
    return steps > 0 ? steps * multiple : multiple;
}

/* The picture keeps its aspect ratio within what the model and --size allow, and its own size if neither
 * limits it. */
static bool choose_size(const dlp_port *port, dlp_shape frame, const int64_t declared[2],
                        const frame_options *options, dlp_preprocess_params *params) {
    dlp_frame_transform transform;
    params->height = params->width = 1;
    if (!ok(dlp_preprocess_transform(frame, params, 0, &transform)))
        return false;
    const int64_t multiple = options->multiple ? options->multiple : 1;
    const double sides[] = {(double)transform.region.height, (double)transform.region.width};
    int64_t bounds[2];
    double scale = INFINITY;
    for (int32_t axis = 0; axis < 2; axis++) {
        if (declared[axis] != OPEN && declared[axis] % multiple != 0)
            return FAIL("input '%s' fixes a side at %" PRId64 ", which is not a multiple of %" PRId64,
                        port->name, declared[axis], multiple);
        const int64_t given = options->size[axis];
        bounds[axis] =
            declared[axis] != OPEN || given == SIZE_NOT_GIVEN ? declared[axis] : given - given % multiple;
        if (bounds[axis] != OPEN)
            scale = fmin(scale, (double)bounds[axis] / sides[axis]);
    }
    int64_t *chosen[] = {&params->height, &params->width};
    for (int32_t axis = 0; axis < 2; axis++)
        *chosen[axis] = declared[axis] != OPEN
                            ? declared[axis]
                            : fit_to_multiple(scaled_side(sides[axis], isinf(scale) ? 1 : scale), multiple,
                                              params->letterbox);
    return true;
}

/* The luma of BT.601, as in Pillow and OpenCV. It is green plus differences, so grey keeps its exact level.
 */
static bool to_grey(dlp_context *context, const dlp_tensor *frame, dlp_pixels pixels, dlp_tensor *grey) {
    const bool is_blue_first = pixels == DLP_PIXELS_BGR || pixels == DLP_PIXELS_BGRA;
    const double weights[] = {is_blue_first ? BLUE_LUMA : RED_LUMA, 0, is_blue_first ? RED_LUMA : BLUE_LUMA};
    const int32_t last = frame->shape.rank - 1;
    dlp_expression e = {0};
    dlp_tensor channels[3];
    dlp_term levels[3];
    for (int32_t c = 0; c < 3; c++) {
        channels[c] = *frame;
        channels[c].shape.dims[last] = 1;
        channels[c].offset += c * frame->strides[last] * dlp_dtype_size(frame->dtype);
        levels[c] = dlp_term_cast(&e, dlp_term_input(&e, c), DLP_FLOAT32);
    }
    dlp_term luma = levels[1];
    for (int32_t c = 0; c < 3; c += 2) {
        const dlp_term difference = dlp_term_binary(&e, DLP_OP_SUB, levels[c], levels[1]);
        const dlp_term weight = dlp_term_float(&e, DLP_FLOAT32, weights[c]);
        luma = dlp_term_binary(&e, DLP_OP_ADD, luma, dlp_term_binary(&e, DLP_OP_MUL, difference, weight));
    }
    dlp_term_cast(&e, dlp_term_unary(&e, DLP_OP_ROUND, luma), frame->dtype);
    return ok(dlp_evaluate(context, channels, 3, &e, grey));
}

static bool preprocess(dlp_context *context, const dlp_tensor *frame, dlp_preprocess_params params,
                       bool wants_grey, dlp_tensor *input) {
    if (!wants_grey || params.pixels == DLP_PIXELS_GREY)
        return ok(preprocess_any_depth(context, frame, &params, input));
    dlp_shape shape; /* asking for it checks that the frame has its channels */
    dlp_tensor grey = {0};
    bool good = ok(dlp_preprocess_shape(frame->shape, &params, &shape)) &&
                to_grey(context, frame, params.pixels, &grey);
    params.pixels = DLP_PIXELS_GREY;
    good = good && ok(preprocess_any_depth(context, &grey, &params, input));
    dlp_tensor_release(&grey);
    return good;
}

/* The whole frame as RGB, whatever its own format. */
static bool keep_original(dlp_context *context, const dlp_tensor *frame, picture_fit *fit) {
    const dlp_preprocess_params *fed = &fit->params;
    dlp_preprocess_params whole = {1,
                                   1,
                                   fed->pixels,
                                   fed->matrix,
                                   fed->full_range,
                                   {fed->chroma[0], fed->chroma[1]},
                                   .dtype = DLP_UINT8,
                                   .layout = DLP_NHWC};
    dlp_frame_transform transform;
    if (!ok(dlp_preprocess_transform(frame->shape, &whole, 0, &transform)))
        return false;
    whole.height = transform.region.height;
    whole.width = transform.region.width;
    return ok(preprocess_any_depth(context, frame, &whole, &fit->original));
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
    if (channels == 1 && params.pixels > DLP_PIXELS_GREY)
        return FAIL("input '%s' has one channel, so it needs a picture or the Y plane alone, not a YUV frame",
                    port->name);
    if (options->dtype == NOT_GIVEN)
        params.dtype = fed_dtype(session, index, &params);
    if (params.dtype != DLP_FLOAT32 && params.dtype != DLP_FLOAT16 && params.dtype != DLP_UINT8)
        return FAIL("input '%s' is %s, but a picture becomes float32, float16 or uint8", port->name,
                    dlp_dtype_name(port->dtype));
    if ((options->size[0] == SIZE_NOT_GIVEN || options->multiple) &&
        !choose_size(port, frame.shape, &sizes[params.layout == DLP_NHWC ? 1 : 2], options, &params))
        return false;

    dlp_tensor *input = &session->inputs[index];
    if (!preprocess(session->context, &frame, params, channels == 1, input))
        return false;
    session->pictures[index] = (picture_fit){frame.shape, .params = params};
    if (options->keeps_original && !keep_original(session->context, &frame, &session->pictures[index]))
        return false;
    if (channels == 1)
        input->shape.dims[channel_axis] = 1;
    if (port->shape.rank == 3 && input->shape.dims[0] == 1) {
        input->shape.rank = 3;
        memmove(input->shape.dims, input->shape.dims + 1, 3 * sizeof(int64_t));
        memmove(input->strides, input->strides + 1, 3 * sizeof(int64_t));
    }
    return true;
}
