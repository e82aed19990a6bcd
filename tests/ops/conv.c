#include "support/gemms.h"
#include "support/suite.h"

#include <string.h>

START_TEST(convolves_forwards_and_backwards) {
    dlp_context *context = target_context(_i);
    dlp_tensor x = FLOAT_TENSOR(context, DLP_SHAPE(1, 1, 4), 1, 2, 3, 4);
    dlp_tensor w = FLOAT_TENSOR(context, DLP_SHAPE(1, 1, 2), 10, 1);
    dlp_tensor y = {0};
    EXPECT_OK(dlp_conv(context, &x, &w, &(dlp_conv_params){0}, &y));
    EXPECT_RESULT(&y, 12, 23, 34);
    EXPECT_OK(dlp_conv(context, &x, &w, &(dlp_conv_params){.padding = DLP_PADDING_SAME_LOWER}, &y));
    EXPECT_RESULT(&y, 1, 12, 23, 34);
    EXPECT_OK(dlp_conv(context, &x, &w,
                       &(dlp_conv_params){.dilations = DLP_INTS(2), .pad_after = DLP_INTS(3)}, &y));
    EXPECT_RESULT(&y, 13, 24, 30, 40, 0);
    dlp_conv_params up = {.transposed = true, .strides = DLP_INTS(3)};
    EXPECT_OK(dlp_conv(context, &x, &w, &up, &y));
    EXPECT_RESULT(&y, 10, 1, 0, 20, 2, 0, 30, 3, 0, 40, 4);
    up.strides = DLP_INTS(2);
    up.output_size = DLP_INTS(9);
    EXPECT_OK(dlp_conv(context, &x, &w, &up, &y));
    EXPECT_RESULT(&y, 10, 1, 20, 2, 30, 3, 40, 4, 0);
    dlp_tensor_release(&x);
    dlp_tensor_release(&w);
}
END_TEST

START_TEST(packed_weights_serve_any_size) {
    dlp_context *context = target_context(_i);
    const dlp_conv_params params = {.layout = DLP_NHWC};
    dlp_tensor w = FLOAT_TENSOR(reference_context(), DLP_SHAPE(2, 2, 1), 1, 1, 1, -1);
    dlp_weights *packed = NULL;
    EXPECT_OK(dlp_conv_pack(context, &w, &params, &packed));
    dlp_tensor_release(&w);
    dlp_tensor x = FLOAT_TENSOR(context, DLP_SHAPE(1, 2, 2), 5, 3, 1, 2);
    dlp_tensor y = {0};
    EXPECT_OK(dlp_conv_packed(context, &x, packed, &params, &y));
    EXPECT_RESULT(&y, 8, 2, 3, -1);
    x.shape.dims[1] = 1;
    EXPECT_OK(dlp_conv_packed(context, &x, packed, &params, &y));
    EXPECT_RESULT(&y, 8, 2);
    EXPECT_INVALID(dlp_conv_packed(context, &x, packed, &(dlp_conv_params){.groups = 2}, &y),
                   "1 groups, not 2");
    dlp_weights_release(packed);
    dlp_tensor_release(&x);
}
END_TEST

static int64_t planned_bytes(dlp_context *context, dlp_shape input, dlp_shape weights,
                             const dlp_conv_params *params) {
    dlp_tensor x;
    dlp_tensor w;
    dlp_tensor y = {0};
    dlp_plan *plan = NULL;
    int64_t reported = -1;
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, input, NULL, &x));
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, weights, NULL, &w));
    EXPECT_OK(dlp_conv_workspace(&x, weights, params, &y, &reported));
    const int64_t before = dlp_context_stats(context).device_bytes;
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(dlp_conv(context, &x, &w, params, &y));
    EXPECT_OK(dlp_plan_end(context, &plan));
    ck_assert_int_eq(dlp_context_stats(context).device_bytes - before, dlp_tensor_bytes(&y) + reported);
    dlp_plan_release(plan);
    dlp_tensor_release(&x);
    dlp_tensor_release(&w);
    dlp_tensor_release(&y);
    return reported;
}

START_TEST(the_workspace_is_as_reported) {
    dlp_context *context = target_context(_i);
    const dlp_conv_params planar = {0};
    const dlp_conv_params interleaved = {.layout = DLP_NHWC};
    ck_assert_int_eq(planned_bytes(context, DLP_SHAPE(1, 5, 5, 8), DLP_SHAPE(16, 8, 3, 3), &interleaved), 0);
    ck_assert_int_eq(planned_bytes(context, DLP_SHAPE(1, 8, 5, 5), DLP_SHAPE(16, 8, 3, 3), &planar),
                     800 + 576);
    ck_assert_int_eq(planned_bytes(context, DLP_SHAPE(1, 3, 5, 5), DLP_SHAPE(16, 3, 3, 3), &planar), 576);
}
END_TEST

static void expect_loop(dlp_context *context, int64_t groups, int64_t outputs, int64_t kernel,
                        const char *loop) {
    const float zeros[32 * 32 * 3] = {0};
    dlp_tensor x = float_tensor(context, DLP_SHAPE(1, 9, 32), zeros);
    dlp_tensor w = float_tensor(context, DLP_SHAPE(outputs, 32 / groups, kernel), zeros);
    dlp_tensor y = {0};
    EXPECT_OK(dlp_conv(context, &x, &w, &(dlp_conv_params){.groups = groups, .layout = DLP_NHWC}, &y));
    const char *name = dlp_context_stats(context).last_kernel;
    EXPECT(strstr(name, dlp_context_device(context)->schedule) && strstr(name, loop), "%s ran, not %s", name,
           loop);
    dlp_tensor_release(&x);
    dlp_tensor_release(&w);
    dlp_tensor_release(&y);
}

START_TEST(each_kind_of_layer_takes_its_own_loop) {
    expect_loop(target_context(_i), 1, 32, 3, "tiles");
    expect_loop(target_context(_i), 32, 32, 3, "depthwise");
    expect_loop(target_context(_i), 4, 32, 3, "groups");
    expect_loop(target_context(_i), 1, 1, 1, "gemv");
}
END_TEST

START_TEST(a_filter_on_planes_runs_as_a_stencil) {
    static const float zeros[2 * 8 * 16];
    dlp_context *context = target_context(_i);
    dlp_tensor x = float_tensor(context, DLP_SHAPE(1, 2, 8, 16), zeros);
    dlp_tensor w = float_tensor(context, DLP_SHAPE(2, 1, 3, 3), zeros);
    dlp_tensor y = {0};
    EXPECT_OK(dlp_conv(context, &x, &w, &(dlp_conv_params){.groups = 2}, &y));
    const char *name = dlp_context_stats(context).last_kernel;
    EXPECT(strstr(name, "stencil"), "%s ran", name);
    dlp_tensor_release(&x);
    dlp_tensor_release(&w);
    dlp_tensor_release(&y);
}
END_TEST

static dlp_status validate(dlp_shape input, dlp_shape weights, dlp_conv_params params) {
    return dlp_conv_shape(input, weights, &params, &(dlp_shape){0});
}

START_TEST(refusals_name_the_argument_and_its_value) {
    const dlp_shape x = DLP_SHAPE(1, 4, 5, 5);
    const dlp_shape w = DLP_SHAPE(6, 4, 3, 3);
    const dlp_conv_params plain = {0};
    EXPECT_INVALID(validate(x, DLP_SHAPE(6, 3, 3, 3), plain), "conv", "(1,4,5,5)", "(6,3,3,3)", "channels");
    EXPECT_INVALID(validate(x, DLP_SHAPE(6, 4, 3), plain), "ranks", "(1,4,5,5)", "(6,4,3)");
    EXPECT_INVALID(validate(DLP_SHAPE(1, 4), DLP_SHAPE(6, 4), plain), "(6,4)", "rank 3");
    EXPECT_INVALID(validate(x, DLP_SHAPE(6, 4, 0, 3), plain), "empty");
    EXPECT_INVALID(validate(x, DLP_SHAPE(6, 4, 3, 6), plain), "spatial axis 1", "spans 6", "only 5");
    EXPECT_INVALID(validate(x, w, (dlp_conv_params){.groups = 4}), "groups 4");
    EXPECT_INVALID(validate(x, w, (dlp_conv_params){.groups = -1}), "groups -1");
    EXPECT_INVALID(validate(x, w, (dlp_conv_params){.strides = DLP_INTS(1)}), "strides", "1 entries");
    EXPECT_INVALID(validate(x, w, (dlp_conv_params){.dilations = DLP_INTS(1, 0)}), "dilations[1] is 0");
    EXPECT_INVALID(validate(x, w, (dlp_conv_params){.pad_after = DLP_INTS(-1, 0)}), "pad_after[0] is -1");
    EXPECT_INVALID(validate(x, w, (dlp_conv_params){.padding = 3}), "padding 3");
    EXPECT_INVALID(validate(x, w, (dlp_conv_params){.padding = 1, .pad_before = DLP_INTS(1, 1)}),
                   "pad_before");
    EXPECT_INVALID(validate(x, w, (dlp_conv_params){.output_padding = DLP_INTS(1, 1)}), "transposed");
    const dlp_conv_params cut = {.transposed = true, .pad_before = DLP_INTS(8), .strides = DLP_INTS(2)};
    EXPECT_INVALID(validate(DLP_SHAPE(1, 1, 2), DLP_SHAPE(1, 1, 2), cut), "cuts 8", "of 4");
    EXPECT_INVALID(validate(DLP_SHAPE(1, 1, INT64_MAX / 2), DLP_SHAPE(1, 1, 2), cut), "overflows");
}
END_TEST

static void check_recorded(int32_t target, const char *line) {
    const dlp_conv_params params = {.strides = recorded_ints(line, "strides"),
                                    .dilations = recorded_ints(line, "dilations"),
                                    .pad_before = recorded_ints(line, "pad_before"),
                                    .pad_after = recorded_ints(line, "pad_after"),
                                    .padding = (dlp_padding)recorded_ints(line, "padding").values[0],
                                    .groups = recorded_ints(line, "groups").values[0],
                                    .transposed = recorded_ints(line, "transposed").values[0],
                                    .output_padding = recorded_ints(line, "output_padding"),
                                    .output_size = recorded_ints(line, "output_size"),
                                    .algorithm = DLP_CONV_DIRECT};
    gemm_test test = {.conv = &params,
                      .packed = keeps_to_few_programs(target) || strlen(line) % 2,
                      .shapes = {recorded_dims(line, "input"),
                                 recorded_dims(line, "weights"), [TEST_BIAS] = recorded_dims(line, "bias")},
                      .has[TEST_BIAS] = true};
    const int64_t checksum = gemm_checksum(target, &test);
    EXPECT_SHAPE(test.shapes[TEST_OUTPUT], recorded_dims(line, "shape"));
    EXPECT(checksum == recorded_ints(line, "checksum").values[0], "the checksum is %" PRId64, checksum);
}

START_TEST(recorded_cases) {
    for_each_recorded_gemm(_i, "conv.txt", check_recorded);
}
END_TEST

static void append(dlp_ints *list, int64_t value) {
    list->values[list->count++] = value;
}

/* Adds a spatial axis to the parameters, and gives the kernel's size along it. */
static int64_t draw_window(random_source *random, bool pointwise, dlp_conv_params *params) {
    static const int64_t kernels[] = {1, 2, 2, 3, 3, 3, 3, 4, 5, 7};
    const int64_t kernel = pointwise ? 1 : RANDOM_PICK(random, kernels);
    const bool padded = !pointwise && random_chance(random, 70);
    append(&params->strides, random_chance(random, 55) ? 1 : random_chance(random, 75) ? 2 : 3);
    append(&params->dilations, random_chance(random, 80) ? 1 : random_between(random, 2, 4));
    append(&params->pad_before, padded ? random_between(random, 0, kernel) : 0);
    append(&params->pad_after, padded ? random_between(random, 0, kernel) : 0);
    if (params->transposed)
        append(&params->output_padding, random_chance(random, 70) ? 0 : random_between(random, 1, 2));
    return kernel;
}

/* The shortest input that leaves an output. */
static int64_t least_size(const dlp_conv_params *params, int32_t axis, int64_t kernel) {
    const int64_t reach = (kernel - 1) * params->dilations.values[axis] + 1;
    const int64_t padding = params->pad_before.values[axis] + params->pad_after.values[axis];
    const int64_t least = params->transposed ? padding - reach + 2 : reach - padding;
    return least > 1 ? least : 1;
}

static int64_t draw_size(random_source *random, int64_t limit, int64_t *work) {
    const int64_t size = random_length(random, *work < limit ? *work + 1 : limit);
    *work /= size;
    return size;
}

static void describe_params(const dlp_conv_params *params) {
    const int32_t rank = params->strides.count;
    describe_case("groups %" PRId64 ", transposed %d, channels_last %d", params->groups, params->transposed,
                  params->layout == DLP_NHWC);
    describe_ints("strides", params->strides.values, rank);
    describe_ints("dilations", params->dilations.values, rank);
    describe_ints("pad_before", params->pad_before.values, rank);
    describe_ints("pad_after", params->pad_after.values, rank);
    describe_ints("output_padding", params->output_padding.values, params->output_padding.count);
}

static void check_random(random_case *drawn) {
    random_source *random = &drawn->random;
    int64_t work = 4 * drawn->elements * dlp_dtype_size(drawn->dtype);
    const int32_t rank = random_chance(random, 65) ? 2 : random_chance(random, 60) ? 1 : 3;
    const bool pointwise = random_chance(random, 15);
    const bool depthwise = random_chance(random, 30);
    dlp_conv_params params = {.transposed = random_chance(random, 25), .algorithm = DLP_CONV_DIRECT};
    params.half_arithmetic = target_at(drawn->target)->backend == DLP_BACKEND_CPU;
    const bool channels_last = random_chance(random, 30);
    params.layout = channels_last ? DLP_NHWC : DLP_NCHW;
    dlp_shape weights = {.rank = 2 + rank};
    for (int32_t i = 0; i < rank; i++)
        work /= weights.dims[2 + i] = draw_window(random, pointwise, &params);
    const int64_t many = random_chance(random, 10) ? 600 : 80;
    const bool narrow = !depthwise && random_chance(random, 15);
    params.groups = draw_size(random, depthwise || narrow ? many : random_chance(random, 20) ? 4 : 1, &work);
    const int64_t inputs = depthwise ? 1
                           : narrow  ? random_between(random, 4, 16)
                                     : draw_size(random, random_chance(random, 20) ? 4 : many, &work);
    const int64_t outputs = narrow ? 4 * random_between(random, 1, 2)
                                   : draw_size(random,
                                               !depthwise                  ? 140
                                               : random_chance(random, 20) ? 3
                                                                           : 1,
                                               &work);
    work /= narrow ? inputs * outputs / 8 : 1;
    weights.dims[0] = params.groups * (params.transposed ? inputs : outputs);
    weights.dims[1] = params.transposed ? outputs : inputs;

    const int32_t channel_axis = channels_last ? rank + 1 : 1;
    dlp_shape input = {.rank = 2 + rank, .dims = {random_chance(random, 2) ? 0 : 1}};
    input.dims[0] *= draw_size(random, random_chance(random, 30) ? 3 : 1, &work);
    input.dims[channel_axis] = params.groups * inputs;
    for (int32_t i = rank - 1; i >= 0; i--)
        input.dims[i + (channels_last ? 1 : 2)] =
            least_size(&params, i, weights.dims[2 + i]) - 1 + draw_size(random, rank == 1 ? 900 : 40, &work);
    describe_params(&params);
    gemm_test test = {.conv = &params, .shapes = {input, weights}};
    compare_random_gemm(drawn, &test, &params.epilogue, channel_axis);
}

START_TEST(random_cases) {
    for_each_random_case(_i, "conv", check_random);
}
END_TEST

/* Few outputs in a group, on lines long enough for vectors of pixels. Some strides are long enough for their
 * phases to be the columns. */
static void check_few_outputs(random_case *drawn) {
    random_source *random = &drawn->random;
    int64_t work = 4 * drawn->elements * dlp_dtype_size(drawn->dtype);
    const int32_t rank = (int32_t)random_between(random, 1, random_chance(random, 70) ? 2 : 3);
    dlp_conv_params params = {.transposed = random_chance(random, 40)};
    dlp_shape weights = {.rank = 2 + rank};
    const bool pointwise = random_chance(random, 10);
    for (int32_t i = 0; i < rank; i++)
        weights.dims[2 + i] = draw_window(random, pointwise, &params);
    if (random_chance(random, 30)) {
        weights.dims[1 + rank] = random_between(random, 8, 80);
        if (params.transposed)
            params.strides.values[rank - 1] = random_between(random, 4, 80);
    }
    for (int32_t i = 0; i < rank; i++)
        work /= weights.dims[2 + i];
    params.groups = draw_size(random, random_chance(random, 50) ? 40 : 1, &work);
    const int64_t inputs = draw_size(random, params.groups > 1 ? 2 : 40, &work);
    const int64_t outputs = draw_size(random, random_chance(random, 80) ? 3 : 20, &work);
    weights.dims[0] = params.groups * (params.transposed ? inputs : outputs);
    weights.dims[1] = params.transposed ? outputs : inputs;
    dlp_shape input = {.rank = 2 + rank, .dims = {random_between(random, 1, 2), params.groups * inputs}};
    work += 20;
    for (int32_t i = rank - 1; i >= 0; i--)
        input.dims[2 + i] = least_size(&params, i, weights.dims[2 + i]) - 1 + draw_size(random, 300, &work);
    describe_params(&params);
    gemm_test test = {
        .conv = &params, .shapes = {input, weights}, .prefers_planes = random_chance(random, 60)};
    params.algorithm = DLP_CONV_DIRECT;
    compare_random_gemm(drawn, &test, &params.epilogue, 1);
}

START_TEST(random_cases_with_few_outputs) {
    for_some_random_cases(_i, "conv with few outputs", 0.5, check_few_outputs);
}
END_TEST

/* Layers that are large enough to be cut into regions, each with the taps that it needs. */
static void check_wide_padding(random_case *drawn) {
    random_source *random = &drawn->random;
    const int64_t dilation = random_between(random, 6, 10);
    const int64_t padding = random_between(random, dilation, dilation + 2);
    dlp_conv_params params = {.transposed = random_chance(random, 30),
                              .strides = DLP_INTS(1, random_between(random, 1, 2)),
                              .dilations = DLP_INTS(dilation, dilation),
                              .pad_before = DLP_INTS(dilation, padding),
                              .pad_after = DLP_INTS(padding, dilation)};
    describe_params(&params);
    gemm_test test = {
        .conv = &params,
        .shapes = {DLP_SHAPE(1, 48, random_between(random, 9, 12), random_between(random, 12, 16)),
                   DLP_SHAPE(48, 48, 3, 3)}};
    compare_random_gemm(drawn, &test, &params.epilogue, 1);
}

START_TEST(random_cases_with_wide_padding) {
    for_some_random_cases(_i, "conv with wide padding", 0.02, check_wide_padding);
}
END_TEST

/* A shallow depth on long lines, as in a network's first layers. Tiles then take several strips at a time. */
static void check_shallow(random_case *drawn) {
    random_source *random = &drawn->random;
    const int64_t side = random_chance(random, 50) ? 1 : 3;
    const int64_t stride = random_between(random, 1, 2);
    const int64_t inputs = random_between(random, 2, side == 1 ? 40 : 5);
    dlp_conv_params params = {.strides = DLP_INTS(stride, stride), .padding = DLP_PADDING_SAME_LOWER};
    describe_params(&params);
    gemm_test test = {.conv = &params,
                      .shapes = {DLP_SHAPE(random_between(random, 1, 2), inputs, random_between(random, 1, 6),
                                           stride * random_between(random, 12, 50)),
                                 DLP_SHAPE(random_between(random, 9, 100), inputs, side, side)}};
    compare_random_gemm(drawn, &test, &params.epilogue, 1);
}

START_TEST(random_shallow_cases) {
    for_some_random_cases(_i, "shallow conv", 0.2, check_shallow);
}
END_TEST

START_TEST(gates_scale_the_channels_of_each_image) {
    dlp_context *context = target_context(_i);
    dlp_tensor x = FLOAT_TENSOR(context, DLP_SHAPE(2, 2, 2), 1, 2, 3, 4, 5, 6, 7, 8);
    dlp_tensor w = FLOAT_TENSOR(context, DLP_SHAPE(2, 2, 2), 1, 10, 100, 1000, 1, 0, 0, -1);
    dlp_tensor gates = FLOAT_TENSOR(context, DLP_SHAPE(2, 2), 1, 0.5F, 0, 2);
    dlp_tensor half = {0};
    dlp_tensor y = {0};
    dlp_conv_params params = {.gates = &gates};
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_conv(context, &x, &w, &params, &y), "gates", "packed");
    EXPECT_OK(dlp_cast(context, &w, DLP_FLOAT16, &half));
    for (int32_t is_half = 0; is_half < 2; is_half++) {
        dlp_weights *packed = NULL;
        EXPECT_OK(dlp_conv_pack(context, is_half ? &half : &w, &params, &packed));
        params.gates = &x;
        EXPECT_INVALID(dlp_conv_packed(context, &x, packed, &params, &y), "gates", "(2,2)");
        params.gates = &gates;
        EXPECT_OK(dlp_conv_packed(context, &x, packed, &params, &y));
        EXPECT_RESULT(&y, 2171, -1, 17400, -16);
        dlp_weights_release(packed);
    }
    dlp_tensor *const tensors[] = {&x, &w, &gates, &half};
    for (int32_t i = 0; i < COUNT_OF(tensors); i++)
        dlp_tensor_release(tensors[i]);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, gates_scale_the_channels_of_each_image);
    add_target_test(tests, convolves_forwards_and_backwards);
    add_target_test(tests, packed_weights_serve_any_size);
    add_backend_test(tests, the_workspace_is_as_reported, DLP_BACKEND_CPU);
    add_backend_test(tests, each_kind_of_layer_takes_its_own_loop, DLP_BACKEND_CPU);
    add_backend_test(tests, a_filter_on_planes_runs_as_a_stencil, DLP_BACKEND_CPU);
    tcase_add_test(tests, refusals_name_the_argument_and_its_value);
    add_target_test(tests, recorded_cases);
    add_target_test(tests, random_cases);
    add_target_test(tests, random_cases_with_few_outputs);
    add_backend_test(tests, random_cases_with_wide_padding, DLP_BACKEND_CPU);
    add_backend_test(tests, random_shallow_cases, DLP_BACKEND_CPU);
}
