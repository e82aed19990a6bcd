/* A model's float output as a picture: what made the input's values from levels, undone. */
#include "model/picture.h"

#include "message.h"

static bool is_channel_count(int64_t size) {
    return size >= 1 && size <= 4;
}

/* level = value * factor + offset, rounded and clamped. */
static bool to_levels(dlp_context *context, const dlp_tensor *pixels, const dlp_preprocess_params *made,
                      dlp_tensor *levels) {
    const int64_t channels = pixels->shape.dims[3];
    const float scale = made->scale != 0 ? made->scale : 1.0F / UINT8_MAX;
    float factors[4];
    float offsets[4];
    for (int64_t c = 0; c < channels; c++) {
        const bool is_colour = channels >= 3 && c < 3;
        factors[c] = (is_colour && made->std[c] != 0 ? made->std[c] : 1) / scale;
        offsets[c] = (is_colour ? made->mean[c] : 0) / scale;
    }
    dlp_expression e = {0};
    const dlp_term scaled = dlp_term_binary(
        &e, DLP_OP_MUL, dlp_term_cast(&e, dlp_term_input(&e, 0), DLP_FLOAT32), dlp_term_input(&e, 1));
    dlp_term_cast(
        &e, dlp_term_unary(&e, DLP_OP_ROUND, dlp_term_binary(&e, DLP_OP_ADD, scaled, dlp_term_input(&e, 2))),
        DLP_UINT8);
    dlp_tensor inputs[3] = {*pixels};
    const bool good = ok(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(channels), factors, &inputs[1])) &&
                      ok(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(channels), offsets, &inputs[2])) &&
                      ok(dlp_evaluate(context, inputs, 3, &e, levels));
    dlp_tensor_release(&inputs[1]);
    dlp_tensor_release(&inputs[2]);
    return good;
}

bool output_to_picture(model_session *session, dlp_tensor *output) {
    const dlp_preprocess_params *made =
        session->info->input_count > 0 ? &session->pictures[0].params : &(dlp_preprocess_params){0};
    const bool is_float = output->dtype == DLP_FLOAT32 || output->dtype == DLP_FLOAT16;
    if (output->shape.rank != 4 || output->shape.dims[0] != 1)
        return true;
    const int64_t *dims = output->shape.dims;
    const bool planar =
        is_channel_count(dims[1]) && !(is_channel_count(dims[3]) && (made->layout == DLP_NHWC || !is_float));
    if (!planar && !(is_float && is_channel_count(dims[3])))
        return true;
    dlp_tensor pixels;
    dlp_tensor levels = {0};
    bool good = ok(dlp_permute_view(
        output, &(dlp_permute_params){planar ? DLP_INTS(0, 2, 3, 1) : DLP_INTS(0, 1, 2, 3)}, &pixels));
    if (good && made->bgr && pixels.shape.dims[3] == 3)
        good = ok(dlp_flip_view(&pixels, &(dlp_flip_params){DLP_INTS(3)}, &pixels));
    good = good && (is_float ? to_levels(session->context, &pixels, made, &levels)
                             : ok(dlp_copy(session->context, &pixels, &levels)));
    dlp_tensor_release(output);
    *output = levels;
    return good;
}
