/* Thin, long or crowded jobs, which the GPU schedules share out in ways that random cases seldom reach. */
#include "support/host_array.h"
#include "support/reductions.h"
#include "support/suite.h"

#include <string.h>

static int64_t launches_on(int32_t target) {
    return dlp_context_stats(target_context(target)).launches;
}

/* Their sums are exact in any order. */
static host_array random_eighths(random_source *random, dlp_shape shape) {
    const host_array array = new_array(DLP_FLOAT32, shape);
    for (int64_t i = 0; i < dlp_shape_total_size(shape); i++) {
        const float value = (float)random_between(random, -8, 8) / 8;
        memcpy(array.data + i * 4, &value, sizeof value);
    }
    return array;
}

static dlp_status conv(dlp_context *context, const dlp_tensor *inputs, const void *params,
                       dlp_tensor *output) {
    dlp_conv_params biased = *(const dlp_conv_params *)params;
    biased.epilogue.bias = &inputs[2];
    dlp_weights *weights = NULL;
    EXPECT_OK(dlp_conv_pack(context, &inputs[1], &biased, &weights));
    const dlp_status status = dlp_conv_packed(context, &inputs[0], weights, &biased, output);
    dlp_weights_release(weights);
    return status;
}

START_TEST(few_columns_and_wide_windows_match_the_reference) {
    static const struct {
        int64_t groups, inputs, outputs, height, width, stride;
        const char *kernel;
    } layers[] = {
        {1, 1, 1, 3, 5, 1, "gemm_depthwise"},      {1, 1, 1, 2, 11, 2, "gemm_depthwise"},
        {3, 1, 1, 1, 9, 1, "gemm_depthwise"},      {8, 1, 1, 2, 14, 1, "gemm_depthwise"},
        {1, 72, 1, 3, 3, 1, "gemm_register_tile"}, {3, 2, 2, 3, 3, 1, "gemm_register_tile"},
        {1, 10, 3, 2, 2, 2, "gemm_register_tile"},
    };
    random_source random = {1};
    for (int32_t i = 0; i < COUNT_OF(layers); i++) {
        const int64_t columns = layers[i].groups * layers[i].outputs;
        const dlp_conv_params params = {.strides = DLP_INTS(1, layers[i].stride),
                                        .padding = DLP_PADDING_SAME_UPPER,
                                        .groups = layers[i].groups,
                                        .layout = DLP_NHWC,
                                        .algorithm = DLP_CONV_DIRECT};
        host_array inputs[] = {
            random_eighths(&random, DLP_SHAPE(2, 4, 21, layers[i].groups * layers[i].inputs)),
            random_eighths(&random, DLP_SHAPE(columns, layers[i].inputs, layers[i].height, layers[i].width)),
            random_eighths(&random, DLP_SHAPE(columns))};
        forget_case();
        describe_case("layer %" PRId32, i);
        compare_arrays(_i, NULL, &(array_job){conv, &params, inputs, 3}, (float_margin){0});
        if (has_gpu_schedule(_i))
            ck_assert_str_eq(dlp_context_stats(target_context(_i)).last_kernel, layers[i].kernel);
        free_arrays(inputs, 3);
    }
}
END_TEST

static dlp_status matmul(dlp_context *context, const dlp_tensor *inputs, const void *params,
                         dlp_tensor *output) {
    return dlp_matmul(context, &inputs[0], &inputs[1], params, output);
}

START_TEST(one_row_against_many_weights_shares_no_tile) {
    random_source random = {1};
    host_array inputs[] = {random_eighths(&random, DLP_SHAPE(8, 1, 64)),
                           random_eighths(&random, DLP_SHAPE(8, 64, 517))};
    compare_arrays(_i, NULL, &(array_job){matmul, &(dlp_matmul_params){0}, inputs, 2}, (float_margin){0});
    if (has_gpu_schedule(_i))
        ck_assert_str_eq(dlp_context_stats(target_context(_i)).last_kernel, "gemm_register_tile");
    free_arrays(inputs, 2);
}
END_TEST

START_TEST(a_batch_of_deep_products_goes_in_parts) {
    random_source random = {1};
    host_array inputs[] = {random_eighths(&random, DLP_SHAPE(2, 3, 9001)),
                           random_eighths(&random, DLP_SHAPE(2, 9001, 3))};
    const int64_t before = launches_on(_i);
    compare_arrays(_i, NULL, &(array_job){matmul, &(dlp_matmul_params){0}, inputs, 2}, (float_margin){0});
    if (has_gpu_schedule(_i))
        ck_assert_int_eq(launches_on(_i) - before, 3);
    free_arrays(inputs, 2);
}
END_TEST

static dlp_status scatter(dlp_context *context, const dlp_tensor *inputs, const void *params,
                          dlp_tensor *output) {
    return dlp_scatter_nd(context, &inputs[0], &inputs[1], &inputs[2], params, output);
}

/* The rows are nearly all the same, then crowded, then nearly all different. */
START_TEST(long_scatters_keep_their_order_in_few_launches) {
    enum {
        UPDATES = 1501,
    };
    static const int64_t rows[] = {2, 700, 30011};
    random_source random = {1};
    for (int32_t i = 0; i < 2 * COUNT_OF(rows); i++) {
        const dlp_scatter_nd_params params = {i % 2 ? DLP_SCATTER_ADD : 0};
        host_array inputs[] = {random_array(&random, DLP_FLOAT32, DLP_SHAPE(rows[i / 2], 3)),
                               new_array(DLP_INT64, DLP_SHAPE(UPDATES, 1)),
                               random_array(&random, DLP_FLOAT32, DLP_SHAPE(UPDATES, 3))};
        for (int64_t k = 0; k < UPDATES; k++) {
            const int64_t index = random_between(&random, -rows[i / 2], rows[i / 2] - 1);
            memcpy(inputs[1].data + k * 8, &index, sizeof index);
        }
        forget_case();
        describe_case("list %" PRId32, i);
        const int64_t before = launches_on(_i);
        compare_arrays(_i, NULL, &(array_job){scatter, &params, inputs, 3}, (float_margin){0});
        if (has_gpu_schedule(_i))
            ck_assert_int_eq(launches_on(_i) - before, i % 2 ? 9 : 4);
        free_arrays(inputs, 3);
    }
}
END_TEST

/* Whole rows, rows in pieces, rows of several lines, and a picture's channels. */
START_TEST(teams_of_integers_match_the_reference) {
    static const dlp_reduce_op ops[] = {DLP_REDUCE_SUM, DLP_REDUCE_MIN, DLP_REDUCE_MEAN, DLP_REDUCE_MAX};
    static const dlp_dtype types[] = {DLP_INT64, DLP_UINT8, DLP_INT16};
    const dlp_shape shapes[] = {DLP_SHAPE(1, 5, 301), DLP_SHAPE(1, 2, 20011), DLP_SHAPE(37, 3, 530),
                                DLP_SHAPE(18001, 3, 1)};
    random_case drawn = {.target = _i, .random = {1}};
    for (int32_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(types); i++) {
        const drawn_input input = {types[i % 3], shapes[i / 3], .ties = i % 2};
        const dlp_reduce_params fold = {.op = ops[i % 4], .axes = DLP_INTS(0, 2)};
        const dlp_arg_max_params best = {.axis = i / 3 == 3 ? 0 : 2, .smallest = i & 4, .last_wins = i & 2};
        forget_case();
        describe_case("job %" PRId32, i);
        compare_nearly(&drawn, &(test_job){&reduce_operator, &fold, 1, 1}, &input, VIEWS_DENSE,
                       (tolerance){0});
        compare_nearly(&drawn, &(test_job){&arg_max_operator, &best, 1, 1}, &input, VIEWS_DENSE,
                       (tolerance){0});
    }
}
END_TEST

START_TEST(a_few_rows_that_are_read_again_go_in_pieces) {
    random_case drawn = {.target = _i, .random = {1}};
    const drawn_input rows = {.dtype = DLP_FLOAT32, .shape = DLP_SHAPE(3, 25013), .spread = 4};
    const int64_t before = launches_on(_i);
    compare_nearly(&drawn, &(test_job){&softmax_operator, &(dlp_softmax_params){.log = false}, 1, 1}, &rows,
                   VIEWS_DENSE, (tolerance){1e-30, 2e-6});
    const drawn_input counts = {.dtype = DLP_FLOAT32, .shape = rows.shape, .spread = 1, .ties = true};
    compare_nearly(&drawn, &(test_job){&cumsum_operator, &(dlp_cumsum_params){.axis = 1}, 1, 1}, &counts,
                   VIEWS_DENSE, (tolerance){0});
    if (has_gpu_schedule(_i))
        ck_assert_int_eq(launches_on(_i) - before, 3 + 2);
}
END_TEST

void add_tests(TCase *tests) {
    add_sampled_test(tests, few_columns_and_wide_windows_match_the_reference, "mobile");
    add_sampled_test(tests, one_row_against_many_weights_shares_no_tile, "desktop");
    add_sampled_test(tests, a_batch_of_deep_products_goes_in_parts, "mobile");
    add_sampled_test(tests, long_scatters_keep_their_order_in_few_launches, "mobile");
    add_sampled_test(tests, teams_of_integers_match_the_reference, "desktop");
    add_sampled_test(tests, a_few_rows_that_are_read_again_go_in_pieces, "desktop");
}
