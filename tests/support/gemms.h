/* Checks that matrix products and convolutions share.
 *
 * Operands hold eighths from -1 to 1, so float32 sums are exact in any order, and so are runs of 16 in
 * float16. A result must equal the reference's unless an activation or Winograd's method rounds it. */
#ifndef SUPPORT_GEMMS_H
#define SUPPORT_GEMMS_H

#include "support/layout.h"

enum {
    TEST_INPUT,
    TEST_WEIGHTS,
    TEST_OUTPUT,
    TEST_BIAS,
    TEST_RESIDUAL,
    TEST_SLOPES,
    TEST_OPERANDS
};

/* One of the two sets of parameters is given. Its epilogue's tensors are filled in from `has`. */
typedef struct gemm_test {
    const dlp_matmul_params *matmul;
    const dlp_conv_params *conv;
    bool packed, has_fp16_weights;
    bool prefers_planes; /* the usual views of a convolution are row-major */
    dlp_dtype dtype;
    double sum_error; /* how far a sum may be from the exact one */
    dlp_shape shapes[TEST_OPERANDS];
    bool has[TEST_OPERANDS]; /* for the bias, the residual and the slopes */
} gemm_test;

/* Each variant of a kernel takes seconds to compile, so a usual run on OpenCL keeps to the common ones. */
bool keeps_to_few_programs(int32_t target);

/* Draws the type, the packing and the epilogue, runs the test through random views, and compares it with the
 * reference on dense tensors. `epilogue` is that of the test's parameters, and `column_axis` is that of the
 * output's columns or channels, or -1. */
void compare_random_gemm(random_case *drawn, gemm_test *test, dlp_epilogue *epilogue, int32_t column_axis);

/* Runs a test on dense operands from the generator in tools/compare/record_gemms.py, and gives the
 * checksum that is defined there. It also sets the test's output shape. */
int64_t gemm_checksum(int32_t target, gemm_test *test);

/* A float32 tensor, which the caller releases. */
#define FLOAT_TENSOR(context, shape, ...) float_tensor(context, shape, (const float[]){__VA_ARGS__})
dlp_tensor float_tensor(dlp_context *context, dlp_shape shape, const float *values);

/* The tensor holds exactly these values. It is then released. */
#define EXPECT_RESULT(tensor, ...)                                                                           \
    expect_result(HERE, tensor, (const float[]){__VA_ARGS__}, COUNT_OF(((const float[]){__VA_ARGS__})))
void expect_result(source_line where, dlp_tensor *tensor, const float *wanted, int32_t count);

/* Calls `check` with each line of a file in tests/cases, or with a sample of them on OpenCL. */
void for_each_recorded_gemm(int32_t target, const char *file, void (*check)(int32_t, const char *));

/* The numbers after "key=" in such a line; none if the key is absent. */
dlp_ints recorded_ints(const char *line, const char *key);
dlp_shape recorded_dims(const char *line, const char *key);

#endif
