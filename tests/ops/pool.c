#include "support/reductions.h"
#include "support/suite.h"

#include <math.h>

static void expect_pooled(int32_t target, const char *name, dlp_shape shape, dlp_pool_params params) {
    expect_as_recorded(target, name, &(test_job){&pool_operator, &params, 1, 1}, &shape);
}

START_TEST(gives_what_pytorch_and_onnx_runtime_give) {
    const dlp_shape maps = DLP_SHAPE(1, 2, 7, 8);
    dlp_pool_params params = {.kernel = DLP_INTS(3, 3), .strides = DLP_INTS(2, 2)};
    params.pad_before = params.pad_after = DLP_INTS(1, 1);
    expect_pooled(_i, "max pool", maps, params);
    params.op = DLP_POOL_AVERAGE;
    params.ceil_mode = true;
    expect_pooled(_i, "average pool", maps, params);
    params.count_padding = true;
    expect_pooled(_i, "average pool, counting padding", maps, params);
    params.kernel = DLP_INTS(2);
    params.strides = DLP_INTS(3);
    params.pad_before = params.pad_after = DLP_INTS(1);
    expect_pooled(_i, "average pool, 1-D", DLP_SHAPE(1, 2, 5), params);
    expect_pooled(_i, "max pool, dilated", maps,
                  (dlp_pool_params){.kernel = DLP_INTS(2, 3),
                                    .strides = DLP_INTS(2, 3),
                                    .dilations = DLP_INTS(2, 2),
                                    .ceil_mode = true});
    expect_pooled(
        _i, "average pool, 3-D", DLP_SHAPE(1, 2, 4, 5, 6),
        (dlp_pool_params){.op = DLP_POOL_AVERAGE, .kernel = DLP_INTS(2, 3, 2), .strides = DLP_INTS(2, 2, 2)});
    expect_pooled(_i, "global average pool", maps, (dlp_pool_params){.op = DLP_POOL_AVERAGE});
    expect_pooled(_i, "same lower", maps,
                  (dlp_pool_params){.op = DLP_POOL_AVERAGE,
                                    .kernel = DLP_INTS(2, 3),
                                    .strides = DLP_INTS(2, 2),
                                    .padding = DLP_PADDING_SAME_LOWER});
    params = (dlp_pool_params){.kernel = DLP_INTS(3, 3),
                               .strides = DLP_INTS(3, 3),
                               .pad_before = DLP_INTS(0, 1),
                               .pad_after = DLP_INTS(2, 0)};
    expect_as_recorded(_i, "indices", &(test_job){&pool_indices_operator, &params, 1, 2}, &maps);
    params.column_major = true;
    expect_as_recorded(_i, "indices, column-major", &(test_job){&pool_indices_operator, &params, 1, 2},
                       &maps);
}
END_TEST

START_TEST(padding_never_wins_and_a_nan_always_does) {
    dlp_context *context = target_context(_i);
    dlp_tensor input =
        tensor_of(context, DLP_FLOAT32, DLP_SHAPE(1, 1, 5), NUMBERS(-INFINITY, -3, -3, NAN, 9));
    dlp_tensor output = {0};
    dlp_tensor indices = {0};
    dlp_pool_params params = {.kernel = DLP_INTS(2), .pad_before = DLP_INTS(2)};
    EXPECT_OK(dlp_pool(context, &input, &params, &output));
    EXPECT_NUMBERS(&output, -INFINITY, -INFINITY, -3, -3, NAN, NAN);
    params.indices = &indices;
    EXPECT_OK(dlp_pool(context, &input, &params, &output));
    EXPECT_NUMBERS(&output, -INFINITY, -INFINITY, -3, -3, NAN, NAN);
    EXPECT_NUMBERS(&indices, -1, 0, 1, 1, 3, 3);
    dlp_tensor_release(&input);
}
END_TEST

static dlp_status validate(dlp_pool_params params) {
    return dlp_pool_shape(DLP_SHAPE(1, 3, 8), &params, &(dlp_shape){0});
}

START_TEST(refusals_name_the_argument_and_its_value) {
    EXPECT_INVALID(validate((dlp_pool_params){.kernel = DLP_INTS(2, 2)}), "pool", "kernel has 2", "(1,3,8)");
    EXPECT_INVALID(validate((dlp_pool_params){.kernel = DLP_INTS(5), .dilations = DLP_INTS(2)}),
                   "window of 9", "size 8");
    EXPECT_INVALID(validate((dlp_pool_params){.strides = DLP_INTS(0)}), "strides 0");
    EXPECT_INVALID(validate((dlp_pool_params){.pad_after = DLP_INTS(-1)}), "pad_after -1");
    EXPECT_INVALID(validate((dlp_pool_params){.kernel = DLP_INTS(INT64_MAX)}), "kernel");
    EXPECT_INVALID(validate((dlp_pool_params){.pad_before = DLP_INTS(1), .padding = DLP_PADDING_SAME_UPPER}),
                   "automatic");
    EXPECT_INVALID(validate((dlp_pool_params){.op = DLP_POOL_AVERAGE, .indices = &(dlp_tensor){0}}),
                   "indices");
    EXPECT_INVALID(validate((dlp_pool_params){.layout = (dlp_layout)3}), "layout 3");
    EXPECT_INVALID(validate((dlp_pool_params){.op = (dlp_pool_op)2}), "op 2");
    EXPECT_INVALID(dlp_pool_shape(DLP_SHAPE(8), &(dlp_pool_params){0}, &(dlp_shape){0}), "(8)", "spatial");
    dlp_tensor counts = counting_tensor(reference_context(), DLP_SHAPE(1, 1, 2));
    EXPECT_FAILURE(DLP_UNSUPPORTED,
                   dlp_pool(reference_context(), &counts, &(dlp_pool_params){0}, &(dlp_tensor){0}), "int32");
    dlp_tensor_release(&counts);
}
END_TEST

START_TEST(channels_last_is_the_same_on_permuted_axes) {
    dlp_context *context = target_context(_i);
    const float pixels[] = {1, 12, 5, 8, 3, 10, 4, 9, 2, 11, 6, 7};
    dlp_tensor input;
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(1, 2, 3, 2), pixels, &input));
    dlp_tensor windows = {0};
    dlp_tensor indices = {0};
    dlp_tensor whole = {0};
    const dlp_pool_params params = {.kernel = DLP_INTS(2, 2), .layout = DLP_NHWC, .indices = &indices};
    EXPECT_OK(dlp_pool(context, &input, &params, &windows));
    EXPECT_OK(dlp_pool(context, &input, &(dlp_pool_params){.layout = DLP_NHWC}, &whole));
    ck_assert(dlp_shape_equal(windows.shape, DLP_SHAPE(1, 1, 2, 2)));
    ck_assert(dlp_shape_equal(whole.shape, DLP_SHAPE(1, 1, 1, 2)));
    float got[6];
    int64_t places[4];
    EXPECT_OK(dlp_tensor_download(&windows, got, 4 * sizeof *got));
    EXPECT_OK(dlp_tensor_download(&whole, got + 4, 2 * sizeof *got));
    EXPECT_OK(dlp_tensor_download(&indices, places, sizeof places));
    const float maxima[] = {5, 12, 6, 11, 6, 12};
    const int64_t wanted[] = {1, 6, 5, 10};
    ck_assert_mem_eq(got, maxima, sizeof got);
    ck_assert_mem_eq(places, wanted, sizeof places);
    dlp_tensor_release(&input);
    dlp_tensor_release(&windows);
    dlp_tensor_release(&indices);
    dlp_tensor_release(&whole);
}
END_TEST

static void append(dlp_ints *list, int64_t value) {
    list->values[list->count++] = value;
}

static void add_axis(random_source *random, int64_t size, bool is_wide, dlp_pool_params *params) {
    const int64_t kernel = random_between(random, 1, is_wide ? 300 : random_chance(random, 80) ? 3 : 7);
    const int64_t dilation = random_chance(random, 75) ? 1 : random_between(random, 2, is_wide ? 20 : 3);
    const int64_t extent = (kernel - 1) * dilation + 1;
    append(&params->kernel, kernel);
    append(&params->dilations, dilation);
    append(&params->strides,
           is_wide ? kernel : random_between(random, 1, random_chance(random, 80) ? 2 : 19));
    if (params->padding != DLP_PADDING_AS_GIVEN)
        return;
    const int64_t before = random_chance(random, 40) ? 0 : random_between(random, 0, extent);
    const int64_t after = random_chance(random, 40) ? 0 : random_between(random, 0, extent);
    append(&params->pad_before, before);
    append(&params->pad_after, before + size + after < extent ? extent - size - before : after);
}

static void check_pool(random_case *drawn) {
    random_source *random = &drawn->random;
    const int64_t flags = random_between(random, 0, 15);
    dlp_pool_params params = {.op = (dlp_pool_op)(flags & 1),
                              .ceil_mode = flags & 2,
                              .count_padding = flags & 4,
                              .column_major = flags & 8};
    params.padding =
        random_chance(random, 80) ? DLP_PADDING_AS_GIVEN : (dlp_padding)random_between(random, 1, 2);
    drawn_input input = {.dtype = random_float_type(drawn), .shape.rank = 2, .centre = -0.5, .spread = 1};
    if (params.op == DLP_POOL_MAX && random_chance(random, 20) && draws_everything(drawn))
        input.dtype = random_chance(random, 50) ? DLP_INT8 : DLP_UINT8;
    input.ties = random_chance(random, 30);
    input.specials = random_chance(random, 25);
    input.shape.dims[0] = random_between(random, 1, 2);
    input.shape.dims[1] =
        random_length(random, drawn->elements > 1000 && random_chance(random, 60) ? 150 : 5);
    const bool global = random_chance(random, 8);
    const int64_t axes = random_between(random, 1, 3);
    const double per_channel = (double)drawn->elements / 2 / (double)input.shape.dims[1];
    const int64_t side = (int64_t)fmin(pow(per_channel, 1 / (double)axes), 9000) + 2;
    for (int64_t i = 0; i < axes; i++) {
        const int64_t size = input.shape.dims[input.shape.rank++] = random_between(random, side / 2, side);
        if (!global)
            add_axis(random, size, axes == 1 && random_chance(random, 15), &params);
    }
    const bool indices = params.op == DLP_POOL_MAX && random_chance(random, 25);
    describe_case("op %d, padding %d, ceil_mode %d, count_padding %d, indices %d, column_major %d", params.op,
                  params.padding, params.ceil_mode, params.count_padding, indices, params.column_major);
    describe_ints("kernel", params.kernel.values, params.kernel.count);
    describe_ints("strides", params.strides.values, params.strides.count);
    describe_ints("dilations", params.dilations.values, params.dilations.count);
    describe_ints("pad_before", params.pad_before.values, params.pad_before.count);
    describe_ints("pad_after", params.pad_after.values, params.pad_after.count);
    compare_nearly(drawn,
                   &(test_job){indices ? &pool_indices_operator : &pool_operator, &params, 1, 1 + indices},
                   &input, random_style(drawn), (tolerance){params.op == DLP_POOL_MAX ? 0 : 2e-6, 0});
}

START_TEST(matches_the_reference) {
    for_sampled_cases(_i, "pool", check_pool);
}
END_TEST

/* Planes of several strips and bands, and of less than a vector, whose windows share rows and parts, or are
 * pairs. */
START_TEST(planes_match_the_reference) {
    static const struct {
        int64_t height, width, kernel, stride, pad;
    } cases[] = {{17, 22, 13, 1, 6},  {11, 530, 9, 1, 4}, {31, 70, 11, 2, 7}, {20, 3, 8, 3, 9},
                 {1, 1100, 25, 1, 3}, {7, 107, 2, 2, 0},  {5, 40, 2, 2, 1},   {9, 75, 3, 2, 1}};
    random_case drawn = {.target = _i, .random = {1}};
    for (int32_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        const int64_t kernel = cases[i / 2].kernel;
        const int64_t pad = cases[i / 2].pad;
        const bool is_signal = cases[i / 2].height == 1;
        const dlp_pool_params params = {.op = (dlp_pool_op)(i % 2),
                                        .kernel = DLP_INTS(is_signal ? 1 : kernel, kernel),
                                        .strides = DLP_INTS(cases[i / 2].stride, cases[i / 2].stride),
                                        .pad_before = DLP_INTS(is_signal ? 0 : pad, pad),
                                        .pad_after = DLP_INTS(is_signal ? 0 : pad, pad)};
        const drawn_input input = {DLP_FLOAT32,
                                   DLP_SHAPE(1, is_signal ? 5 : 1, cases[i / 2].height, cases[i / 2].width),
                                   .centre = -0.5, .spread = 1, .specials = i >= 2};
        compare_nearly(&drawn, &(test_job){&pool_operator, &params, 1, 1}, &input, VIEWS_DENSE,
                       (tolerance){params.op == DLP_POOL_MAX ? 0 : 2e-6, 0});
    }
}
END_TEST

/* A GPU takes these along the width first. Some windows lie wholly in the padding. */
START_TEST(large_windows_take_two_passes) {
    const dlp_shape shapes[] = {DLP_SHAPE(2, 5, 19, 23), DLP_SHAPE(2, 19, 23, 5)};
    random_case drawn = {.target = _i, .random = {1}};
    for (int32_t i = 0; i < 8; i++) {
        const dlp_pool_params params = {.op = (dlp_pool_op)(i % 2),
                                        .kernel = DLP_INTS(13, 9),
                                        .strides = DLP_INTS(1, 2),
                                        .dilations = DLP_INTS(1, 2),
                                        .pad_before = DLP_INTS(14, 3),
                                        .pad_after = DLP_INTS(6, 19),
                                        .layout = i & 2 ? DLP_NHWC : DLP_NCHW,
                                        .ceil_mode = i & 4,
                                        .count_padding = i & 4};
        const drawn_input input = {DLP_FLOAT32, shapes[i / 2 % 2], .centre = -0.5, .spread = 1,
                                   .specials = i >= 6};
        const int64_t before = dlp_context_stats(target_context(_i)).launches;
        compare_nearly(&drawn, &(test_job){&pool_operator, &params, 1, 1}, &input, random_style(&drawn),
                       (tolerance){params.op == DLP_POOL_MAX ? 0 : 2e-6, 0});
        if (has_gpu_schedule(_i))
            ck_assert_int_eq(dlp_context_stats(target_context(_i)).launches - before, 2);
    }
}
END_TEST

void add_tests(TCase *tests) {
    add_sampled_test(tests, gives_what_pytorch_and_onnx_runtime_give, "mobile, cpu");
    add_sampled_test(tests, padding_never_wins_and_a_nan_always_does, "mobile, cpu");
    add_sampled_test(tests, channels_last_is_the_same_on_permuted_axes, "mobile");
    add_sampled_test(tests, matches_the_reference, "mobile, cpu");
    add_sampled_test(tests, planes_match_the_reference, "cpu");
    add_sampled_test(tests, large_windows_take_two_passes, "mobile");
    tcase_add_test(tests, refusals_name_the_argument_and_its_value);
}
