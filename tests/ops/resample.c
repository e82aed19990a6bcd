/* Linear and cubic dlp_resize. */
#include "support/compare.h"
#include "support/samples.h"
#include "support/suite.h"

#include <math.h>
#include <string.h>

static const dlp_resize_params linear = {.match = DLP_MATCH_PYTORCH, .mode = DLP_RESIZE_LINEAR};

/* The caller releases the result. */
static dlp_tensor resized(int32_t target, dlp_dtype dtype, dlp_shape shape, const void *data,
                          dlp_resize_params params, int64_t height, int64_t width) {
    dlp_tensor input = {0};
    dlp_tensor output = {0};
    params.height = height;
    params.width = width;
    EXPECT_OK(dlp_tensor_create(target_context(target), dtype, shape, data, &input));
    EXPECT_OK(dlp_resize(target_context(target), &input, &params, &output));
    dlp_tensor_release(&input);
    return output;
}

static dlp_status validate(dlp_resize_params params) {
    params.height = params.width = 2;
    return dlp_resize_shape(DLP_SHAPE(1, 4, 4, 3), &params, &(dlp_shape){0});
}

START_TEST(linear_samples_between_centres) {
    dlp_tensor row = resized(_i, DLP_FLOAT32, DLP_SHAPE(1, 1, 2, 1), (float[]){0, 8}, linear, 1, 4);
    EXPECT_SAMPLES(&row, 0, 0, 2, 6, 8);
    dlp_tensor_release(&row);
}
END_TEST

START_TEST(a_slot_in_wider_pixels_gets_the_same_values) {
    static float pixels[3 * 50 * 48];
    static float results[2][6 * 150 * 48];
    for (int32_t i = 0; i < COUNT_OF(pixels); i++)
        pixels[i] = (float)(i * 7 % 23);
    dlp_resize_params params = {.height = 6, .width = 150, .match = DLP_MATCH_PYTORCH};
    for (params.mode = DLP_RESIZE_LINEAR; params.mode <= DLP_RESIZE_CUBIC; params.mode++) {
        dlp_tensor dense = resized(_i, DLP_FLOAT32, DLP_SHAPE(1, 3, 50, 48), pixels, params, 6, 150);
        dlp_tensor input = {0};
        dlp_tensor wide = {0};
        dlp_tensor slot;
        EXPECT_OK(
            dlp_tensor_create(target_context(_i), DLP_FLOAT32, DLP_SHAPE(1, 3, 50, 48), pixels, &input));
        EXPECT_OK(dlp_tensor_create(target_context(_i), DLP_FLOAT32, DLP_SHAPE(1, 6, 150, 53), NULL, &wide));
        EXPECT_OK(dlp_tensor_view(wide.buffer, 12, DLP_FLOAT32, dense.shape, wide.strides, &slot));
        EXPECT_OK(dlp_resize(target_context(_i), &input, &params, &slot));
        EXPECT_OK(dlp_tensor_download(&dense, results[0], sizeof results[0]));
        EXPECT_OK(dlp_tensor_download(&slot, results[1], sizeof results[1]));
        ck_assert_mem_eq(results[0], results[1], sizeof results[0]);
        dlp_tensor_release(&dense);
        dlp_tensor_release(&input);
        dlp_tensor_release(&wide);
    }
}
END_TEST

START_TEST(bytes_saturate_where_a_cubic_overshoots) {
    const dlp_resize_params cubic = {.match = DLP_MATCH_OPENCV, .mode = DLP_RESIZE_CUBIC};
    dlp_tensor row = resized(_i, DLP_UINT8, DLP_SHAPE(1, 1, 4, 1), (uint8_t[]){0, 0, 255, 255}, cubic, 1, 8);
    EXPECT_SAMPLES(&row, 0, 0, 0, 0, 58, 197, 255, 255, 255);
    dlp_tensor_release(&row);
}
END_TEST

START_TEST(an_element_with_no_weight_spreads_no_nan) {
    const float data[] = {NAN, 1, INFINITY, NAN, -INFINITY, NAN, 7, NAN, 9};
    dlp_tensor row = resized(_i, DLP_FLOAT32, DLP_SHAPE(1, 1, 9, 1), data, linear, 1, 3);
    EXPECT_SAMPLES(&row, 0, 1, -INFINITY, NAN);
    dlp_tensor_release(&row);
}
END_TEST

START_TEST(every_float16_survives_a_resize_to_its_own_size) {
    enum {
        COUNT = 1 << 16
    };
    static uint16_t halves[COUNT];
    static float wanted[COUNT];
    for (int32_t i = 0; i < COUNT; i++) {
        halves[i] = (uint16_t)i;
        wanted[i] = (float)sample_at(DLP_FLOAT16, (const uint8_t *)halves, i);
    }
    dlp_tensor same = resized(_i, DLP_FLOAT16, DLP_SHAPE(1, 256, 256, 1), halves, linear, 256, 256);
    expect_samples(HERE, &same, wanted, COUNT, 0);
    dlp_tensor_release(&same);
}
END_TEST

START_TEST(a_very_large_ratio_keeps_a_constant) {
    enum {
        LENGTH = 20000
    };
    static float data[LENGTH];
    for (int32_t i = 0; i < LENGTH; i++)
        data[i] = 0.7F;
    const dlp_resize_params pillow = {.match = DLP_MATCH_PILLOW, .mode = DLP_RESIZE_CUBIC};
    const dlp_shape shapes[] = {DLP_SHAPE(1, 1, LENGTH, 1), DLP_SHAPE(1, LENGTH, 1, 1),
                                DLP_SHAPE(1, 1, 1, 1)};
    for (int32_t i = 0; i < COUNT_OF(shapes); i++) {
        dlp_tensor result = resized(_i, DLP_FLOAT32, shapes[i], data, pillow, i == 2 ? LENGTH : 1, 2);
        EXPECT_SAMPLES(&result, 2e-6, 0.7F, 0.7F);
        dlp_tensor_release(&result);
    }
}
END_TEST

START_TEST(an_empty_batch_stays_empty) {
    dlp_tensor result = resized(_i, DLP_UINT8, DLP_SHAPE(0, 2, 2, 3), NULL, linear, 5, 7);
    EXPECT_SHAPE(result.shape, DLP_SHAPE(0, 5, 7, 3));
    dlp_tensor_release(&result);
}
END_TEST

START_TEST(takes_the_targets_own_loops) {
    dlp_tensor result = resized(_i, DLP_FLOAT32, DLP_SHAPE(1, 1, 2, 1), (float[]){0, 8}, linear, 1, 4);
    const test_target *target = target_at(_i);
    const char *wanted = target->backend == DLP_BACKEND_REFERENCE ? "reference" : target->variant;
    if (target->backend == DLP_BACKEND_OPENCL)
        wanted = strcmp(wanted, "cpu") == 0 ? "resample_strips" : "resample_quads";
    ck_assert_ptr_nonnull(strstr(dlp_context_stats(target_context(_i)).last_kernel, wanted));
    dlp_tensor_release(&result);
}
END_TEST

START_TEST(refusals_name_the_argument_and_its_value) {
    EXPECT_INVALID(validate((dlp_resize_params){.mode = (dlp_resize_mode)5}), "resize", "mode", "5");
    EXPECT_INVALID(validate((dlp_resize_params){.antialias = true}), "antialias", "nearest");
    EXPECT_INVALID(validate((dlp_resize_params){.match = DLP_MATCH_PYTORCH, .align_corners = true}),
                   "align_corners", "nearest");
    dlp_resize_params params = {.mode = DLP_RESIZE_LINEAR, .antialias = true, .align_corners = true};
    EXPECT_INVALID(validate(params), "antialias", "align_corners");
    params.align_corners = false;
    params.match = DLP_MATCH_OPENCV;
    EXPECT_INVALID(validate(params), "antialias", "OpenCV");
}
END_TEST

START_TEST(refuses_other_types_overlap_and_chains) {
    dlp_context *context = reference_context();
    const dlp_resize_params params = {2, 2, .mode = DLP_RESIZE_LINEAR};
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(1, 2, 2, 1));
    dlp_tensor output = {0};
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_resize(context, &input, &params, &output), "resize", "int32");
    input.dtype = DLP_FLOAT32;
    EXPECT_INVALID(dlp_resize(context, &input, &params, &input), "overlaps");
    EXPECT_INVALID(
        dlp_chain(context, &input, &(dlp_chain_params){&(dlp_chain_step){.resize = &params}, 1}, &output),
        "linear", "nearest");
    ck_assert_ptr_null(output.buffer);
    dlp_tensor_release(&input);
}
END_TEST

static void check_recorded(const recorded_case *recorded) {
    const dlp_ints size = case_ints(recorded, "size");
    const dlp_resize_params params = {
        .height = size.values[0],
        .width = size.values[1],
        .match = case_has(recorded, "opencv")    ? DLP_MATCH_OPENCV
                 : case_has(recorded, "pillow")  ? DLP_MATCH_PILLOW
                 : case_has(recorded, "pytorch") ? DLP_MATCH_PYTORCH
                                                 : DLP_MATCH_TENSORFLOW,
        .align_corners = case_has(recorded, "align_corners"),
        .half_pixel_centers = case_has(recorded, "half_pixel_centers"),
        .mode = case_has(recorded, "cubic") ? DLP_RESIZE_CUBIC : DLP_RESIZE_LINEAR,
        .antialias = case_has(recorded, "antialias"),
    };
    const dlp_dtype dtype = case_has(recorded, "uint8") ? DLP_UINT8 : DLP_FLOAT32;
    dlp_context *context = target_context(recorded->target);
    dlp_tensor input = noise_tensor(context, dtype, recorded_input_shape(recorded));
    dlp_tensor output = {0};
    EXPECT_OK(dlp_resize(context, &input, &params, &output));
    expect_recorded_samples(recorded, &output, dtype == DLP_UINT8 ? 1 : 1e-5);
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
}

START_TEST(recorded_cases) {
    for_each_recorded_case(_i, "resample_tensorflow", check_recorded);
    for_each_recorded_case(_i, "resample_pytorch", check_recorded);
    for_each_recorded_case(_i, "resample_opencv", check_recorded);
    for_each_recorded_case(_i, "resample_pillow", check_recorded);
}
END_TEST

static void check_random(random_case *drawn) {
    static const dlp_resize_params rules[] = {
        {.match = DLP_MATCH_TENSORFLOW},
        {.align_corners = true},
        {.half_pixel_centers = true},
        {.match = DLP_MATCH_OPENCV},
        {.match = DLP_MATCH_PILLOW},
        {.match = DLP_MATCH_PYTORCH},
        {.antialias = true},
    };
    random_source *random = &drawn->random;
    dlp_resize_params params = RANDOM_PICK(random, rules);
    params.mode = random_chance(random, 65) ? DLP_RESIZE_LINEAR : DLP_RESIZE_CUBIC;
    params.layout = random_chance(random, 65) ? DLP_NHWC : DLP_NCHW;
    const double tolerance = draw_filtered_type(drawn);
    dlp_shape input = random_shape(random, 4, drawn->elements);
    int64_t *sides = &input.dims[params.layout == DLP_NHWC ? 1 : 2];
    int64_t *sizes[] = {&params.height, &params.width};
    for (int32_t i = 0; i < 2; i++) {
        *sizes[i] = sides[i];
        *(random_chance(random, 50) ? sizes[i] : &sides[i]) = random_between(random, 1, sides[i]);
    }
    describe_case("size=%" PRId64 "x%" PRId64 " layout=%d match=%d mode=%d antialias=%d", params.height,
                  params.width, params.layout, params.match, params.mode, params.antialias);
    compare_random_views_within(drawn, &(test_job){&resize_operator, &params, 1, 1}, &input, tolerance);
}

START_TEST(random_cases) {
    for_each_random_case(_i, "resample", check_random);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, linear_samples_between_centres);
    add_target_test(tests, a_slot_in_wider_pixels_gets_the_same_values);
    add_target_test(tests, bytes_saturate_where_a_cubic_overshoots);
    add_target_test(tests, an_element_with_no_weight_spreads_no_nan);
    add_target_test(tests, every_float16_survives_a_resize_to_its_own_size);
    add_target_test(tests, a_very_large_ratio_keeps_a_constant);
    add_target_test(tests, an_empty_batch_stays_empty);
    add_target_test(tests, takes_the_targets_own_loops);
    tcase_add_test(tests, refusals_name_the_argument_and_its_value);
    tcase_add_test(tests, refuses_other_types_overlap_and_chains);
    add_target_test(tests, recorded_cases);
    add_target_test(tests, random_cases);
}
