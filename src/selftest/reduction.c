#include "selftest/cases.h"

#include "core/error.h"
#include "core/integer.h"

static dlp_status reduce(dlp_context *context, const dlp_tensor *input, const void *params,
                         dlp_tensor *output) {
    return dlp_reduce(context, input, params, output);
}

static dlp_status arg_max(dlp_context *context, const dlp_tensor *input, const void *params,
                          dlp_tensor *output) {
    return dlp_arg_max(context, input, params, output);
}

static dlp_status cumsum(dlp_context *context, const dlp_tensor *input, const void *params,
                         dlp_tensor *output) {
    return dlp_cumsum(context, input, params, output);
}

static dlp_status top_indices(dlp_context *context, const dlp_tensor *input, const void *params,
                              dlp_tensor *output) {
    dlp_tensor values = {0};
    const dlp_status status = dlp_top_k(context, input, params, &values, output);
    dlp_tensor_release(&values);
    return status;
}

static dlp_status softmax(dlp_context *context, const dlp_tensor *input, const void *params,
                          dlp_tensor *output) {
    return dlp_softmax(context, input, params, output);
}

/* The input's first row is also the scale and the bias. */
static dlp_status layer_norm(dlp_context *context, const dlp_tensor *input, const void *params,
                             dlp_tensor *output) {
    (void)params;
    dlp_tensor row;
    TRY(dlp_tensor_view(input->buffer, 0, input->dtype, DLP_SHAPE(input->shape.dims[1]), NULL, &row));
    return dlp_layer_norm(context, input, &(dlp_layer_norm_params){.scale = &row, .bias = &row}, output);
}

/* Pools an NHWC input into an NHWC output of `params`' size. */
static dlp_status pool_channels_last(dlp_context *context, const dlp_tensor *input, const void *params,
                                     dlp_tensor *output) {
    const dlp_permute_params channels_first = {DLP_INTS(0, 3, 1, 2)};
    dlp_tensor from;
    dlp_tensor to;
    dlp_shape shape;
    TRY(dlp_permute_view(input, &channels_first, &from));
    TRY(dlp_pool_shape(from.shape, params, &shape));
    TRY(dlp_tensor_create(context, input->dtype,
                          DLP_SHAPE(shape.dims[0], shape.dims[2], shape.dims[3], shape.dims[1]), NULL,
                          output));
    TRY(dlp_permute_view(output, &channels_first, &to));
    return dlp_pool(context, &from, params, &to);
}

static dlp_status pool(dlp_context *context, const dlp_tensor *input, const void *params,
                       dlp_tensor *output) {
    return dlp_pool(context, input, params, output);
}

static const dlp_reduce_params mean_down = {.op = DLP_REDUCE_MEAN, .axes = {1, {0}}};
static const dlp_reduce_params sum_of_all = {.op = DLP_REDUCE_SUM};
static const dlp_arg_max_params last_of_rows = {.axis = 1, .last_wins = true};
static const dlp_cumsum_params sums_of_rows = {.axis = 1, .exclusive = true};
static const dlp_top_k_params top_of_rows = {.axis = 1, .k = 11};
static const dlp_softmax_params softmax_of_rows = {.log = false};
static const dlp_pool_params stem_pool = {
    .kernel = {2, {3, 3}}, .strides = {2, {2, 2}}, .pad_before = {2, {1, 1}}, .pad_after = {2, {1, 1}}};
static const dlp_pool_params blur = {
    .op = DLP_POOL_AVERAGE, .kernel = {2, {2, 3}}, .padding = DLP_POOL_PAD_SAME_UPPER};

static const selftest_case cases[] = {
    {"mean across rows", DLP_FLOAT32, {2, {49, 70}}, reduce, &mean_down, 1e-6},
    {"mean in pieces", DLP_FLOAT32, {2, {4801, 28}}, reduce, &mean_down, 1e-6},
    {"integer sum", DLP_INT32, {2, {3, 701}}, reduce, &sum_of_all, 0},
    {"arg-max", DLP_FLOAT16, {2, {5, 1001}}, arg_max, &last_of_rows, 0},
    {"cumulative sum", DLP_FLOAT32, {2, {3, 301}}, cumsum, &sums_of_rows, 1e-4},
    {"top-k of short rows", DLP_FLOAT32, {2, {7, 29}}, top_indices, &top_of_rows, 0},
    {"top-k of long rows", DLP_FLOAT32, {2, {2, 531}}, top_indices, &top_of_rows, 0},
    {"softmax", DLP_FLOAT32, {2, {9, 197}}, softmax, &softmax_of_rows, 1e-7},
    {"layer normalisation", DLP_FLOAT32, {2, {7, 196}}, layer_norm, NULL, 1e-5},
    {"max pool, channels last", DLP_FLOAT32, {4, {1, 9, 11, 44}}, pool_channels_last, &stem_pool, 0},
    {"average pool", DLP_FLOAT32, {4, {1, 5, 6, 43}}, pool, &blur, 1e-6},
};

const selftest_group dlpi_reduction_checks = {cases, COUNT_OF(cases)};
