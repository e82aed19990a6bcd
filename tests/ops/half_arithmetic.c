/* Products that may be summed in float16. Only a device with has_float16 does so; the results hold on all. */
#include "support/gemms.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

enum {
    RUN = 4,
    SIDE = 20,
    DEPTH = 4096
};

static dlp_tensor half_tensor(dlp_context *context, dlp_shape shape, const float *values) {
    dlp_tensor wide = float_tensor(context, shape, values);
    dlp_tensor halves = {0};
    EXPECT_OK(dlp_cast(context, &wide, DLP_FLOAT16, &halves));
    dlp_tensor_release(&wide);
    return halves;
}

/* The result is widened to float32, and the factors are released. */
static dlp_tensor half_product(dlp_context *context, dlp_tensor *a, dlp_tensor *b) {
    dlp_tensor product = {0};
    dlp_tensor result = {0};
    EXPECT_OK(dlp_matmul(context, a, b, &(dlp_matmul_params){.half_arithmetic = true}, &product));
    EXPECT_OK(dlp_cast(context, &product, DLP_FLOAT32, &result));
    dlp_tensor_release(&product);
    dlp_tensor_release(a);
    dlp_tensor_release(b);
    return result;
}

/* The product of a matrix whose rows repeat `run` with a matrix of `factor`. All its elements must agree. */
static float sum_of(dlp_context *context, const float run[RUN], float factor, int32_t rows, int32_t depth) {
    static float values[2][SIDE * DEPTH];
    for (int32_t i = 0; i < SIDE * DEPTH; i++) {
        values[0][i] = run[i % RUN];
        values[1][i] = factor;
    }
    dlp_tensor a = half_tensor(context, DLP_SHAPE(rows, depth), values[0]);
    dlp_tensor b = half_tensor(context, DLP_SHAPE(depth, SIDE), values[1]);
    dlp_tensor result = half_product(context, &a, &b);
    EXPECT_OK(dlp_tensor_download(&result, values[0], dlp_tensor_bytes(&result)));
    for (int32_t i = 0; i < rows * SIDE; i++)
        EXPECT(values[0][i] == values[0][0], "element %" PRId32 " is %g, not %g", i, values[0][i],
               values[0][0]);
    dlp_tensor_release(&result);
    return values[0][0];
}

/* A deep job is split between items, and a tall one is not. */
static void expect_sums(dlp_context *context, const float run[RUN], float factor, float each_run) {
    ck_assert_float_eq(sum_of(context, run, factor, SIDE, DEPTH), each_run * DEPTH / RUN);
    ck_assert_float_eq(sum_of(context, run, factor, DEPTH, 2 * RUN), 2 * each_run);
}

/* A float16 sum of ones would stop at 2048. */
START_TEST(long_sums_keep_growing) {
    expect_sums(target_context(_i), (float[]){1, 1, 1, 1}, 1, RUN);
}
END_TEST

START_TEST(products_may_pass_the_largest_float16) {
    expect_sums(target_context(_i), (float[]){1024, -1024, 1024, -1024}, 512, 0);
}
END_TEST

/* In float16, 2048 + 1 is 2048. So this shows that the tests above have met the arithmetic that they are for.
 */
START_TEST(half_arithmetic_is_used_where_the_device_has_it) {
    dlp_context *context = target_context(_i);
    const dlp_device_info *info = dlp_context_device(context);
    const bool has_it = info->has_float16 && strcmp(info->schedule, "cpu") != 0;
    EXPECT(has_it || !getenv("DLPRIM_TEST_NEEDS_FLOAT16"), "%s has no float16 arithmetic", info->name);
    expect_sums(context, (float[]){2048, 1, -2048, 0}, 1, has_it ? 0 : 1);
}
END_TEST

/* In float16, 2048 + 15 ones is 2048, and the ones of the next run are not lost. A run that overflows in one
 * row leaves the other as it is. */
START_TEST(a_processor_sums_runs_of_16_and_retakes_each_sum_alone) {
    enum {
        LENGTH = 24
    };
    dlp_context *context = target_context(_i);
    float rows[2][LENGTH] = {{2048}, {60000, 60000, -60000, -60000, 3}};
    float ones[LENGTH * 2];
    for (int32_t i = 0; i < COUNT_OF(ones); i++)
        ones[i] = 1;
    memcpy(&rows[0][1], ones, (LENGTH - 1) * sizeof(float));
    dlp_tensor a = half_tensor(context, DLP_SHAPE(2, LENGTH), (const float *)rows);
    dlp_tensor b = half_tensor(context, DLP_SHAPE(LENGTH, 2), ones);
    dlp_tensor result = half_product(context, &a, &b);
    const float sum = dlp_context_device(context)->has_float16 ? 2056 : 2072;
    EXPECT_RESULT(&result, sum, sum, 3, 3);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, long_sums_keep_growing);
    add_target_test(tests, products_may_pass_the_largest_float16);
    add_target_test(tests, half_arithmetic_is_used_where_the_device_has_it);
    add_backend_test(tests, a_processor_sums_runs_of_16_and_retakes_each_sum_alone, DLP_BACKEND_CPU);
}
