/* Products that may be summed in float16. Only a device with cl_khr_fp16 does so; the results hold on all. */
#include "support/products.h"
#include "support/suite.h"

enum {
    SIDE = 20,
    DEPTH = 4096
};

/* Every element of the product of a matrix of `first` and `second` in turns, with a matrix of `factor`. */
static void expect_sums(dlp_context *context, float first, float second, float factor, float wanted) {
    static float values[2][SIDE * DEPTH];
    dlp_tensor halves[2] = {{0}};
    for (int32_t i = 0; i < SIDE * DEPTH; i++) {
        values[0][i] = i % 2 ? second : first;
        values[1][i] = factor;
    }
    for (int32_t i = 0; i < 2; i++) {
        dlp_tensor wide =
            float_tensor(context, i ? DLP_SHAPE(DEPTH, SIDE) : DLP_SHAPE(SIDE, DEPTH), values[i]);
        EXPECT_OK(dlp_cast(context, &wide, DLP_FLOAT16, &halves[i]));
        dlp_tensor_release(&wide);
    }
    dlp_tensor product = {0};
    dlp_tensor result = {0};
    EXPECT_OK(
        dlp_matmul(context, &halves[0], &halves[1], &(dlp_matmul_params){.half_arithmetic = true}, &product));
    EXPECT_OK(dlp_cast(context, &product, DLP_FLOAT32, &result));
    for (int32_t i = 0; i < SIDE * SIDE; i++)
        values[0][i] = wanted;
    expect_result(HERE, &result, values[0], SIDE * SIDE);
    dlp_tensor_release(&product);
    dlp_tensor_release(&halves[0]);
    dlp_tensor_release(&halves[1]);
}

/* A float16 sum of ones would stop at 2048. */
START_TEST(long_sums_keep_growing) {
    expect_sums(target_context(_i), 1, 1, 1, DEPTH);
}
END_TEST

START_TEST(products_may_pass_the_largest_float16) {
    expect_sums(target_context(_i), 1024, -1024, 512, 0);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, long_sums_keep_growing);
    add_target_test(tests, products_may_pass_the_largest_float16);
}
