#include "selftest/cases.h"

#include "base/error.h"
#include "base/integer.h"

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

/* An NHWC input, and a new NHWC output of that height and width, as NCHW views. */
static dlp_status view_channels_first(dlp_context *context, const dlp_tensor *input, int64_t height,
                                      int64_t width, dlp_tensor *output, dlp_tensor views[2]) {
    const dlp_permute_params order = {DLP_INTS(0, 3, 1, 2)};
    const dlp_shape shape = DLP_SHAPE(input->shape.dims[0], height, width, input->shape.dims[3]);
    TRY(dlp_tensor_create(context, input->dtype, shape, NULL, output));
    TRY(dlp_permute_view(input, &order, &views[0]));
    return dlp_permute_view(output, &order, &views[1]);
}

static dlp_status group_norm_nhwc(dlp_context *context, const dlp_tensor *input, const void *params,
                                  dlp_tensor *output) {
    dlp_tensor views[2];
    TRY(view_channels_first(context, input, input->shape.dims[1], input->shape.dims[2], output, views));
    return dlp_group_norm(context, &views[0], params, &views[1]);
}

/* The parameters must halve the picture. */
static dlp_status pool_nhwc(dlp_context *context, const dlp_tensor *input, const void *params,
                            dlp_tensor *output) {
    const int64_t *dims = input->shape.dims;
    dlp_tensor views[2];
    TRY(view_channels_first(context, input, ceil_div(dims[1], 2), ceil_div(dims[2], 2), output, views));
    return dlp_pool(context, &views[0], params, &views[1]);
}

static dlp_status pool(dlp_context *context, const dlp_tensor *input, const void *params,
                       dlp_tensor *output) {
    return dlp_pool(context, input, params, output);
}

static const dlp_reduce_params mean_down = {.op = DLP_REDUCE_MEAN, .axes = {1, {0}}};
static const dlp_reduce_params sum_of_rows = {.op = DLP_REDUCE_SUM, .axes = {1, {1}}};
static const dlp_arg_max_params last_of_rows = {.axis = 1, .last_wins = true};
static const dlp_cumsum_params sums_of_rows = {.axis = 1, .exclusive = true};
static const dlp_top_k_params top_of_rows = {.axis = 1, .k = 11};
static const dlp_softmax_params softmax_of_rows = {.log = false};
static const dlp_group_norm_params six_groups = {.groups = 6};
static const dlp_pool_params stem_pool = {
    .kernel = {2, {3, 3}}, .strides = {2, {2, 2}}, .pad_before = {2, {1, 1}}, .pad_after = {2, {1, 1}}};
static const dlp_pool_params blur = {
    .op = DLP_POOL_AVERAGE, .kernel = {2, {2, 3}}, .padding = DLP_PADDING_SAME_UPPER};

static const selftest_case cases[] = {
    {"mean across rows", DLP_FLOAT32, {2, {49, 70}}, reduce, &mean_down, 1e-6},
    {"integer sum", DLP_INT32, {2, {9, 531}}, reduce, &sum_of_rows, 0},
    {"arg-max", DLP_FLOAT16, {2, {5, 1001}}, arg_max, &last_of_rows, 0},
    {"cumulative sum", DLP_FLOAT32, {2, {3, 301}}, cumsum, &sums_of_rows, 1e-4},
    {"top-k of short rows", DLP_FLOAT32, {2, {7, 29}}, top_indices, &top_of_rows, 0},
    {"top-k of long rows", DLP_FLOAT32, {2, {2, 531}}, top_indices, &top_of_rows, 0},
    {"softmax", DLP_FLOAT32, {2, {9, 197}}, softmax, &softmax_of_rows, 1e-7},
    {"layer normalisation", DLP_FLOAT32, {2, {7, 196}}, layer_norm, NULL, 1e-5},
    {"group normalisation, merged", DLP_FLOAT32, {4, {1, 5, 7, 18}}, group_norm_nhwc, &six_groups, 1e-5},
    {"max pool, channels last", DLP_FLOAT32, {4, {1, 9, 11, 44}}, pool_nhwc, &stem_pool, 0},
    {"average pool", DLP_FLOAT32, {4, {1, 5, 6, 43}}, pool, &blur, 1e-6},
};

const selftest_group dlpi_reduction_checks = {cases, COUNT_OF(cases)};
