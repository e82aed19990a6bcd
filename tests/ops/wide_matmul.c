#include "support/host_array.h"
#include "support/nearly.h"
#include "support/suite.h"

static dlp_status run(dlp_context *context, const dlp_tensor *inputs, const void *unused,
                      dlp_tensor *output) {
    (void)unused;
    return dlp_wide_matmul(context, &inputs[0], &inputs[1], output);
}

START_TEST(a_batch_of_one_is_shared_and_integers_wrap) {
    dlp_context *context = target_context(_i);
    dlp_tensor a = tensor_of(context, DLP_INT32, DLP_SHAPE(2, 1, 2), NUMBERS(1, -2, 1 << 30, 0));
    dlp_tensor b = tensor_of(context, DLP_INT32, DLP_SHAPE(1, 2, 2), NUMBERS(3, 4, 5, 6));
    dlp_tensor output = {0};
    EXPECT_OK(dlp_wide_matmul(context, &a, &b, &output));
    EXPECT_NUMBERS(&output, -7, -8, -(1 << 30), 0);
    dlp_tensor_release(&a);
    dlp_tensor_release(&b);
}
END_TEST

START_TEST(mistakes_are_named) {
    dlp_shape shape;
    const int64_t many = INT64_C(1) << 40;
    EXPECT_INVALID(dlp_wide_matmul_shape(DLP_SHAPE(2, 3), DLP_SHAPE(3, 2), &shape), "(B, M, K)");
    EXPECT_INVALID(dlp_wide_matmul_shape(DLP_SHAPE(1, 2, 3), DLP_SHAPE(1, 2, 3), &shape), "(B, M, K)");
    EXPECT_INVALID(dlp_wide_matmul_shape(DLP_SHAPE(2, 1, 1), DLP_SHAPE(3, 1, 1), &shape), "(B, M, K)");
    EXPECT_INVALID(dlp_wide_matmul_shape(DLP_SHAPE(1, many, 1), DLP_SHAPE(1, 1, many), &shape), "output");
    dlp_context *context = reference_context();
    dlp_tensor floats = tensor_of(context, DLP_FLOAT32, DLP_SHAPE(1, 1, 1), NUMBERS(1));
    dlp_tensor doubles = tensor_of(context, DLP_FLOAT64, DLP_SHAPE(1, 1, 1), NUMBERS(1));
    dlp_tensor output = {0};
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_wide_matmul(context, &floats, &floats, &output), "float64");
    EXPECT_INVALID(dlp_wide_matmul(context, &doubles, &floats, &output), "b", "must be float64");
    dlp_tensor_release(&floats);
    dlp_tensor_release(&doubles);
}
END_TEST

/* Finite, since one NaN would hide a whole row. */
static host_array random_operand(random_source *random, dlp_dtype dtype, dlp_shape shape) {
    const host_array array = random_array(random, dtype, shape);
    for (int64_t i = 0; dtype == DLP_FLOAT64 && i < dlp_shape_total_size(shape); i++)
        ((double *)array.data)[i] = (double)random_between(random, -999, 999) / 999;
    return array;
}

/* One of the three sizes is sometimes longer than a block. */
static void check_random(random_case *drawn) {
    static const dlp_dtype dtypes[] = {DLP_FLOAT64, DLP_FLOAT64, DLP_INT32,
                                       DLP_UINT32,  DLP_INT64,   DLP_UINT64};
    random_source *random = &drawn->random;
    const dlp_device_info *device = dlp_context_device(target_context(drawn->target));
    const dlp_dtype wanted = RANDOM_PICK(random, dtypes);
    const dlp_dtype dtype = wanted == DLP_FLOAT64 && !device->has_float64 ? DLP_INT32 : wanted;
    int64_t sizes[3];
    for (int32_t i = 0; i < 3; i++)
        sizes[i] = random_between(random, 0, random_chance(random, 40) ? 5 : 30);
    const int64_t longest = random_between(random, 0, 7);
    if (longest < 3)
        sizes[longest] = random_between(random, 250, 530);
    describe_ints("M, K, N", sizes, 3);
    const int64_t batch = random_between(random, 1, 3);
    host_array inputs[2];
    for (int32_t i = 0; i < 2; i++) {
        const int64_t own_batch = random_chance(random, 30) ? 1 : batch;
        inputs[i] = random_operand(random, dtype, DLP_SHAPE(own_batch, sizes[i], sizes[i + 1]));
    }
    compare_arrays(drawn->target, draws_everything(drawn) ? random : NULL, &(array_job){run, NULL, inputs, 2},
                   (float_margin){0});
    free_arrays(inputs, 2);
}

START_TEST(random_views_match_the_reference_exactly) {
    for_sampled_cases(_i, "wide_matmul", check_random);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, a_batch_of_one_is_shared_and_integers_wrap);
    tcase_add_test(tests, mistakes_are_named);
    add_target_test(tests, random_views_match_the_reference_exactly);
}
