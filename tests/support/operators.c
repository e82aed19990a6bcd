#include "support/operators.h"

static dlp_status copy_run(dlp_context *context, const dlp_tensor *input, const void *params,
                           dlp_tensor *output) {
    (void)params;
    return dlp_copy(context, input, output);
}

static dlp_status copy_shape(const dlp_shape *input, const void *params, dlp_shape *output) {
    (void)params;
    *output = *input;
    return DLP_OK;
}

const test_operator copy_operator = {copy_run, copy_shape, NULL};

static dlp_status crop_run(dlp_context *context, const dlp_tensor *input, const void *params,
                           dlp_tensor *output) {
    return dlp_crop(context, input, params, output);
}

static dlp_status crop_shape(const dlp_shape *input, const void *params, dlp_shape *output) {
    return dlp_crop_shape(*input, params, output);
}

static dlp_status crop_view(const dlp_tensor *input, const void *params, dlp_tensor *output) {
    return dlp_crop_view(input, params, output);
}

const test_operator crop_operator = {crop_run, crop_shape, crop_view};

static dlp_status resize_run(dlp_context *context, const dlp_tensor *input, const void *params,
                             dlp_tensor *output) {
    return dlp_resize(context, input, params, output);
}

static dlp_status resize_shape(const dlp_shape *input, const void *params, dlp_shape *output) {
    return dlp_resize_shape(*input, params, output);
}

const test_operator resize_operator = {resize_run, resize_shape, NULL};

static dlp_status slice_run(dlp_context *context, const dlp_tensor *input, const void *params,
                            dlp_tensor *output) {
    return dlp_slice(context, input, params, output);
}

static dlp_status slice_shape(const dlp_shape *input, const void *params, dlp_shape *output) {
    return dlp_slice_shape(*input, params, output);
}

static dlp_status slice_view(const dlp_tensor *input, const void *params, dlp_tensor *output) {
    return dlp_slice_view(input, params, output);
}

const test_operator slice_operator = {slice_run, slice_shape, slice_view};

static dlp_status split_run(dlp_context *context, const dlp_tensor *input, const void *params,
                            dlp_tensor *outputs) {
    return dlp_split(context, input, params, outputs);
}

static dlp_status split_shape(const dlp_shape *input, const void *params, dlp_shape *outputs) {
    return dlp_split_shape(*input, params, outputs);
}

static dlp_status split_view(const dlp_tensor *input, const void *params, dlp_tensor *outputs) {
    return dlp_split_view(input, params, outputs);
}

const test_operator split_operator = {split_run, split_shape, split_view};
