#include "selftest/cases.h"

#include "base/error.h"
#include "base/integer.h"

/* Every operand is a dense view of the input's bytes, and the weights are packed on the device. */
typedef struct quantized_check {
    dlp_shape input, weights;
    int64_t groups;
    bool has_residual;
} quantized_check;

static dlp_status make_views(const dlp_tensor *data, const quantized_check *check, dlp_tensor views[2]) {
    TRY(dlp_tensor_view(data->buffer, 0, data->dtype, check->input, NULL, &views[0]));
    return dlp_tensor_view(data->buffer, 64, DLP_INT8, check->weights, NULL, &views[1]);
}

static dlp_status conv(dlp_context *context, const dlp_tensor *data, const void *user, dlp_tensor *output) {
    const quantized_check *check = user;
    dlp_tensor views[2];
    dlp_tensor residual;
    TRY(make_views(data, check, views));
    TRY(dlp_tensor_view(data->buffer, 128, DLP_INT8, DLP_SHAPE(check->weights.dims[0]), NULL, &residual));
    const dlp_quantized_layer layer = {.input = {.scale = 0.02F, .zero_point = 119},
                                       .weights = {.scale = 0.003F, .zero_point = -2},
                                       .residual = {.scale = 0.01F, .zero_point = 5},
                                       .output = {DLP_UINT8, 0.07F, .zero_point = 131}};
    const dlp_conv_params params = {.padding = DLP_PADDING_SAME_UPPER,
                                    .groups = check->groups,
                                    .layout = DLP_NHWC,
                                    .epilogue.residual = check->has_residual ? &residual : NULL,
                                    .quantized = &layer};
    return dlp_conv(context, &views[0], &views[1], &params, output);
}

static dlp_status matmul(dlp_context *context, const dlp_tensor *data, const void *user, dlp_tensor *output) {
    const quantized_check *check = user;
    dlp_tensor views[2];
    dlp_tensor scales;
    TRY(make_views(data, check, views));
    const dlp_shape blocks = DLP_SHAPE(check->weights.dims[0], check->weights.dims[1] / 16);
    TRY(dlp_tensor_view(data->buffer, 128, DLP_FLOAT32, blocks, NULL, &scales));
    const dlp_quantized_layer layer = {
        .weights = {.scales = &scales, .axis = 1, .block_size = 32, .is_4_bit = true}};
    const dlp_matmul_params params = {.transpose_b = true, .quantized = &layer};
    return dlp_matmul(context, &views[0], &views[1], &params, output);
}

/* clang-format off */
#define LIST(...) {sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}}
#define CHECK(run, ...) LIST(4096), run, &(const quantized_check){__VA_ARGS__}

static const selftest_case cases[] = {
    {"conv, integers", DLP_UINT8, CHECK(conv, LIST(1, 3, 6, 32), LIST(10, 32, 3, 3), .groups = 1), 0},
    {"conv, integers, 3 channels", DLP_UINT8,
     CHECK(conv, LIST(1, 3, 6, 3), LIST(18, 3, 3, 3), 1, .has_residual = true), 0},
    {"conv, integers, depthwise", DLP_UINT8, CHECK(conv, LIST(1, 3, 6, 20), LIST(20, 1, 3, 3), .groups = 20), 0},
    {"matmul, 4 bits, vector", DLP_FLOAT32, CHECK(matmul, LIST(1, 160), .weights = LIST(18, 80)), 1e-4},
    {"matmul, 4 bits", DLP_FLOAT32, CHECK(matmul, LIST(7, 64), .weights = LIST(18, 32)), 1e-4},
};
/* clang-format on */

const selftest_group dlpi_quantized_checks = {cases, COUNT_OF(cases)};
