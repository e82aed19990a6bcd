#include "files/deep_frame.h"

#include <math.h>

#define STEPS_IN_A_LEVEL 257 /* 65535 / 255 */

/* The inputs of the last step: value = level * factor + offset, for each channel. */
enum {
    LEVELS,
    FACTORS,
    OFFSETS,
    INPUT_COUNT
};

/* A view of part of one item of an (N,H,W,C) tensor. */
static dlp_tensor window(dlp_tensor whole, int64_t item, dlp_region region) {
    whole.offset += (item * whole.strides[0] + region.y * whole.strides[1] + region.x * whole.strides[2]) *
                    dlp_dtype_size(whole.dtype);
    whole.shape = DLP_SHAPE(1, region.height, region.width, whole.shape.dims[3]);
    whole.owns_buffer = false;
    return whole;
}

static dlp_status reverse_channels(dlp_tensor *pixels) {
    return dlp_flip_view(pixels, &(dlp_flip_params){DLP_INTS(3)}, pixels);
}

/* The frame as (1,H,W,1), or as (1,H,W,3) with red first. */
static dlp_status view_colours(const dlp_tensor *frame, dlp_pixels pixels, dlp_tensor *view) {
    const int32_t rank = frame->shape.rank;
    const bool is_grey = pixels == DLP_PIXELS_GREY;
    const bool has_channels = !is_grey || rank == 4 || (rank == 3 && frame->shape.dims[2] == 1);
    const int32_t rows = rank - (has_channels ? 3 : 2);
    *view = (dlp_tensor){
        .buffer = frame->buffer,
        .offset = frame->offset,
        .dtype = frame->dtype,
        .shape = DLP_SHAPE(1, frame->shape.dims[rows], frame->shape.dims[rows + 1], is_grey ? 1 : 3),
        .strides = {0, frame->strides[rows], frame->strides[rows + 1],
                    is_grey ? 1 : frame->strides[rows + 2]}};
    return pixels == DLP_PIXELS_BGR || pixels == DLP_PIXELS_BGRA ? reverse_channels(view) : DLP_OK;
}

static dlp_term clamp(dlp_expression *e, dlp_term steps) {
    return dlp_term_ternary(e, DLP_OP_CLIP, steps, dlp_term_float(e, DLP_FLOAT32, 0),
                            dlp_term_float(e, DLP_FLOAT32, UINT16_MAX));
}

/* Replaces `steps` with float32 of this size. They are clamped first, since a cubic filter overshoots. */
static dlp_status resize(dlp_context *context, dlp_filter filter, int64_t height, int64_t width,
                         dlp_tensor *steps) {
    const bool is_cubic = filter == DLP_FILTER_CUBIC || filter == DLP_FILTER_CUBIC_ANTIALIAS;
    const dlp_resize_params params = {height, width, .mode = is_cubic ? DLP_RESIZE_CUBIC : DLP_RESIZE_LINEAR,
                                      .match = filter >= DLP_FILTER_LINEAR_ANTIALIAS ? DLP_MATCH_PILLOW
                                                                                     : DLP_MATCH_OPENCV};
    dlp_expression e = {0};
    clamp(&e, dlp_term_cast(&e, dlp_term_input(&e, 0), DLP_FLOAT32));
    dlp_tensor floats = {0};
    dlp_status status = dlp_evaluate(context, steps, 1, &e, &floats);
    dlp_tensor_release(steps);
    if (status == DLP_OK)
        status = dlp_resize(context, &floats, &params, steps);
    dlp_tensor_release(&floats);
    return status;
}

static dlp_status normalise(dlp_context *context, const dlp_tensor *steps, const dlp_tensor *constants,
                            dlp_tensor target) {
    dlp_expression e = {.shape = target.shape};
    const dlp_term level = dlp_term_binary(&e, DLP_OP_DIV, clamp(&e, dlp_term_input(&e, LEVELS)),
                                           dlp_term_float(&e, DLP_FLOAT32, STEPS_IN_A_LEVEL));
    const dlp_term scaled = dlp_term_binary(&e, DLP_OP_MUL, level, dlp_term_input(&e, FACTORS));
    const dlp_term value = dlp_term_binary(&e, DLP_OP_ADD, scaled, dlp_term_input(&e, OFFSETS));
    dlp_term_cast(&e, target.dtype == DLP_UINT8 ? dlp_term_unary(&e, DLP_OP_ROUND, value) : value,
                  target.dtype);
    const dlp_tensor inputs[] = {*steps, constants[FACTORS], constants[OFFSETS]};
    return dlp_evaluate(context, inputs, INPUT_COUNT, &e, &target);
}

/* constants[LEVELS] is the letterbox's border. */
static dlp_status make_constants(dlp_context *context, const dlp_preprocess_params *params,
                                 dlp_tensor *constants) {
    const double usual_scale = params->dtype == DLP_UINT8 ? 1 : 1.0 / UINT8_MAX;
    float values[INPUT_COUNT][3];
    for (int32_t c = 0; c < 3; c++) {
        const double std = params->std[c] != 0 ? params->std[c] : 1;
        values[LEVELS][c] = (float)(params->border[c] * STEPS_IN_A_LEVEL);
        values[FACTORS][c] = (float)((params->scale != 0 ? params->scale : usual_scale) / std);
        values[OFFSETS][c] = (float)((0 - params->mean[c]) / std);
    }
    dlp_status status = DLP_OK;
    for (int32_t i = 0; i < INPUT_COUNT && status == DLP_OK; i++)
        status = dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(3), values[i], &constants[i]);
    return status;
}

/* The part of the output that shows the region. */
static dlp_region shown_part(const dlp_frame_transform *back) {
    const dlp_region *region = &back->region;
    return (dlp_region){llround(((double)region->y - back->offset_y) / back->scale_y),
                        llround(((double)region->x - back->offset_x) / back->scale_x),
                        llround((double)region->height / back->scale_y),
                        llround((double)region->width / back->scale_x)};
}

static dlp_status fill_item(dlp_context *context, const dlp_tensor *frame,
                            const dlp_preprocess_params *params, int32_t item, const dlp_tensor *constants,
                            const dlp_tensor *target) {
    dlp_frame_transform back;
    dlp_tensor colours;
    dlp_status status = dlp_preprocess_transform(frame->shape, params, item, &back);
    if (status == DLP_OK)
        status = view_colours(frame, params->pixels, &colours);
    if (status != DLP_OK)
        return status;
    const dlp_region shown = shown_part(&back);
    dlp_tensor steps = window(colours, 0, back.region);
    if (params->filter == DLP_FILTER_CUBIC_ANTIALIAS) /* Pillow clamps between its two passes */
        status = resize(context, params->filter, back.region.height, shown.width, &steps);
    if (status == DLP_OK)
        status = resize(context, params->filter, shown.height, shown.width, &steps);
    if (status == DLP_OK)
        status = normalise(context, &steps, constants, window(*target, item, shown));
    dlp_tensor_release(&steps);
    return status;
}

dlp_status preprocess_any_depth(dlp_context *context, const dlp_tensor *frame,
                                const dlp_preprocess_params *params, dlp_tensor *output) {
    if (frame->dtype != DLP_UINT16 || params->pixels > DLP_PIXELS_GREY)
        return dlp_preprocess(context, frame, params, output);
    const dlp_permute_params channels_last = {params->layout == DLP_NHWC ? DLP_INTS(0, 1, 2, 3)
                                                                         : DLP_INTS(0, 2, 3, 1)};
    dlp_shape shape = {0};
    dlp_tensor target = {0};
    dlp_tensor constants[INPUT_COUNT] = {0};
    dlp_status status = dlp_preprocess_shape(frame->shape, params, &shape);
    if (status == DLP_OK && !output->buffer)
        status = dlp_tensor_create(context, params->dtype, shape, NULL, output);
    if (status == DLP_OK)
        status = dlp_permute_view(output, &channels_last, &target);
    if (status == DLP_OK && params->bgr)
        status = reverse_channels(&target);
    if (status == DLP_OK)
        status = make_constants(context, params, constants);
    if (status == DLP_OK && params->letterbox)
        status = normalise(context, &constants[LEVELS], constants, target);
    for (int32_t item = 0; status == DLP_OK && item < shape.dims[0]; item++)
        status = fill_item(context, frame, params, item, constants, &target);
    for (int32_t i = 0; i < INPUT_COUNT; i++)
        dlp_tensor_release(&constants[i]);
    return status;
}
