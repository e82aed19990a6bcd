#include "selftest/cases.h"

#include "base/error.h"
#include "base/integer.h"

/* Every operand is a dense view of the input's first elements. A bias is always added. */
typedef struct gemm_check {
    dlp_shape input, weights;
    int64_t columns;
    bool transposed, half_arithmetic;
    int64_t stride, groups;
    dlp_conv_algorithm algorithm;
    dlp_activation activation;
} gemm_check;

typedef struct gemm_views {
    dlp_tensor input, weights, bias;
} gemm_views;

static dlp_status make_views(const dlp_tensor *data, const gemm_check *check, gemm_views *views) {
    TRY(dlp_tensor_view(data->buffer, 0, data->dtype, check->input, NULL, &views->input));
    TRY(dlp_tensor_view(data->buffer, 64, data->dtype, check->weights, NULL, &views->weights));
    return dlp_tensor_view(data->buffer, 128, data->dtype, DLP_SHAPE(check->columns), NULL, &views->bias);
}

static dlp_status matmul(dlp_context *context, const dlp_tensor *data, const void *user, dlp_tensor *output) {
    const gemm_check *check = user;
    gemm_views views;
    TRY(make_views(data, check, &views));
    dlp_matmul_params params = {.transpose_b = check->transposed, .half_arithmetic = check->half_arithmetic};
    params.epilogue.bias = params.epilogue.residual = &views.bias;
    return dlp_matmul(context, &views.input, &views.weights, &params, output);
}

static dlp_status conv(dlp_context *context, const dlp_tensor *data, const void *user, dlp_tensor *output) {
    const gemm_check *check = user;
    gemm_views views;
    TRY(make_views(data, check, &views));
    const int64_t stride = check->stride ? check->stride : 1;
    const dlp_conv_params params = {.strides = DLP_INTS(stride, stride),
                                    .padding = DLP_PADDING_SAME_UPPER,
                                    .groups = check->groups,
                                    .layout = DLP_NHWC,
                                    .transposed = check->transposed,
                                    .epilogue = {.bias = &views.bias, .activation = check->activation},
                                    .algorithm = check->algorithm};
    dlp_weights *packed = NULL;
    TRY(dlp_conv_pack(context, &views.weights, &params, &packed));
    const dlp_status status = dlp_conv_packed(context, &views.input, packed, &params, output);
    dlp_weights_release(packed);
    return status;
}

/* The queries, the keys and the values are `input`, `weights` and `weights` again. */
static dlp_status attention(dlp_context *context, const dlp_tensor *data, const void *user,
                            dlp_tensor *output) {
    gemm_views views;
    TRY(make_views(data, user, &views));
    const dlp_attention_params params = {
        .mask = &views.bias, .causal = true, .past = views.bias.shape.dims[0] - 9};
    return dlp_attention(context, &views.input, &views.weights, &views.weights, &params, output);
}

/* It has no result, so this shows only that it runs. */
static dlp_status multiply_adds(dlp_context *context, const dlp_tensor *data, const void *user,
                                dlp_tensor *output) {
    (void)user;
    double flops = 0;
    TRY(dlp_tensor_create(context, data->dtype, DLP_SHAPE(1), &(float){0}, output));
    return dlp_multiply_adds(context, 1, &flops);
}

/* clang-format off */
#define LIST(...) {sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}}
#define CHECK(run, ...) LIST(4096), run, &(const gemm_check){__VA_ARGS__}

static const selftest_case cases[] = {
    {"matmul, batched", DLP_FLOAT32, CHECK(matmul, LIST(2, 19, 24), LIST(2, 24, 68), .columns = 68), 1e-5},
    {"matmul, large tiles", DLP_FLOAT32, CHECK(matmul, LIST(125, 4), LIST(4, 196), .columns = 196), 1e-5},
    {"matmul, vectors", DLP_FLOAT32,
     CHECK(matmul, LIST(2, 1, 261), LIST(2, 7, 261), 7, .transposed = true), 1e-4},
    {"conv, 3 channels, SiLU", DLP_FLOAT32,
     CHECK(conv, LIST(1, 9, 19, 3), LIST(18, 3, 3, 3), 18,
           .stride = 2, .activation.kind = DLP_SILU), 1e-5},
    {"conv, transposed", DLP_FLOAT16,
     CHECK(conv, LIST(1, 4, 5, 8), LIST(8, 36, 2, 2), 36, .stride = 2, .transposed = true), 4e-3},
    {"conv, depthwise", DLP_FLOAT32,
     CHECK(conv, LIST(1, 5, 9, 20), LIST(20, 1, 3, 3), 20,
           .groups = 20, .activation = {DLP_CLIP, 0, 1}), 1e-5},
    {"conv, narrow groups", DLP_FLOAT32,
     CHECK(conv, LIST(1, 3, 9, 12), LIST(12, 4, 3, 3), 12, .groups = 3), 1e-5},
    {"conv, Winograd", DLP_FLOAT32,
     CHECK(conv, LIST(1, 5, 7, 9), LIST(10, 9, 3, 3), 10, .algorithm = DLP_CONV_WINOGRAD), 1e-4},
    {"matmul, half arithmetic", DLP_FLOAT16,
     CHECK(matmul, LIST(17, 20), LIST(20, 16), 16, .half_arithmetic = true), 2e-2},
    {"attention", DLP_FLOAT32, CHECK(attention, LIST(2, 9, 12), LIST(101, 12), .columns = 101), 1e-5},
    {"multiply-adds", DLP_FLOAT32, LIST(1), multiply_adds, NULL, 0},
};
/* clang-format on */

const selftest_group dlpi_gemm_checks = {cases, COUNT_OF(cases)};
