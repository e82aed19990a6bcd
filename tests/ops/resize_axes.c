#include "support/compare.h"
#include "support/samples.h"
#include "support/suite.h"

#include <math.h>

#define MAX_DATA 64

static dlp_status validate(dlp_resize_axes_params params) {
    return dlp_resize_axes_shape(DLP_SHAPE(0, 4, 10), &params, &(dlp_shape){0});
}

static const dlp_tensor *nearest(int32_t target, dlp_shape input, dlp_resize_axes_params params) {
    return applied(target_context(target), &resize_axes_operator, input, &params);
}

START_TEST(nearest_takes_any_type_and_extrapolates) {
    const dlp_resize_axes_params params = {.sizes = DLP_INTS(5),
                                           .coordinates = DLP_TF_CROP_AND_RESIZE,
                                           .roi = (const float[]){1.5F, -0.5F},
                                           .roi_count = 2,
                                           .extrapolation_value = -7};
    EXPECT_VALUES(nearest(_i, DLP_SHAPE(5), params), -7, 4, 2, 0, -7);
}
END_TEST

START_TEST(one_output_of_pytorch_half_pixel_is_the_first_element) {
    dlp_context *context = target_context(_i);
    const dlp_resize_axes_params params = {
        .sizes = DLP_INTS(1), .mode = DLP_RESIZE_CUBIC, .coordinates = DLP_PYTORCH_HALF_PIXEL};
    dlp_tensor input = {0};
    dlp_tensor output = {0};
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(3), (float[]){5, 1, 9}, &input));
    EXPECT_OK(dlp_resize_axes(context, &input, &params, &output));
    EXPECT_SAMPLES(&output, 0, 5);
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
}
END_TEST

START_TEST(a_plan_keeps_the_buffer_between_two_passes) {
    dlp_context *context = target_context(_i);
    const dlp_resize_axes_params params = {.sizes = DLP_INTS(1, 1, 1), .mode = DLP_RESIZE_LINEAR};
    const float data[] = {1, 2, 3, 4, 5, 6, 7, 12};
    dlp_tensor input = {0};
    dlp_tensor output = {0};
    dlp_plan *plan = NULL;
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(2, 2, 2), NULL, &input));
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(dlp_resize_axes(context, &input, &params, &output));
    EXPECT_OK(dlp_plan_end(context, &plan));
    EXPECT_OK(dlp_tensor_upload(&input, data, sizeof data));
    const dlp_stats before = dlp_context_stats(context);
    EXPECT_OK(dlp_plan_run(plan));
    ck_assert_int_eq(dlp_context_stats(context).launches - before.launches, 2);
    ck_assert_int_eq(dlp_context_stats(context).device_bytes, before.device_bytes);
    EXPECT_SAMPLES(&output, 0, 5);
    dlp_plan_release(plan);
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
}
END_TEST

START_TEST(scales_multiply_in_float32_and_may_give_nothing) {
    const dlp_resize_axes_params params = {.axes = DLP_INTS(-1, 0),
                                           .scales = (const float[]){0.7F, 0.1F},
                                           .scale_count = 2,
                                           .mode = DLP_RESIZE_LINEAR};
    dlp_shape shape;
    EXPECT_OK(dlp_resize_axes_shape(DLP_SHAPE(3, 4, 10), &params, &shape));
    EXPECT_SHAPE(shape, DLP_SHAPE(0, 4, 7));
}
END_TEST

START_TEST(refusals_name_the_argument_and_its_value) {
    typedef dlp_resize_axes_params params;
    const dlp_ints last = DLP_INTS(2);
    const dlp_ints size = DLP_INTS(5);
    EXPECT_INVALID(validate((params){0}), "resize_axes", "sizes has 0", "3");
    EXPECT_INVALID(validate((params){last, DLP_INTS(-5), .mode = DLP_RESIZE_CUBIC}), "sizes", "-5");
    EXPECT_INVALID(validate((params){DLP_INTS(3), size, .scales = NULL}), "axis", "3");
    EXPECT_INVALID(validate((params){DLP_INTS(0), size, .scales = NULL}), "axis 0", "from 0 to 5");
    EXPECT_INVALID(validate((params){last, size, .scales = (float[]){2}, .scale_count = 1}), "sizes",
                   "scales");
    EXPECT_INVALID(validate((params){last, .scale_count = 1}), "scales", "NULL");
    EXPECT_INVALID(validate((params){last, .scales = (float[]){-2}, .scale_count = 1}), "scales", "-2");
    EXPECT_INVALID(validate((params){last, .scales = (float[]){NAN}, .scale_count = 1}), "scales", "nan");
    EXPECT_INVALID(validate((params){last, .scales = (float[]){1e30F}, .scale_count = 1}), "axis 2", "limit");
    EXPECT_INVALID(validate((params){last, size, .coordinates = (dlp_coordinates)9}), "coordinates", "9");
    EXPECT_INVALID(validate((params){last, size, .rounding = (dlp_rounding)4}), "rounding", "4");
    EXPECT_INVALID(validate((params){last, size, .aspect_policy = (dlp_aspect_policy)3}), "aspect_policy",
                   "3");
    EXPECT_INVALID(validate((params){last, size, .coordinates = DLP_TF_CROP_AND_RESIZE, .roi_count = 3}),
                   "roi has 3");
}
END_TEST

static void check_recorded(const recorded_case *recorded) {
    const char *call = recorded->call;
    float data[MAX_DATA];
    float scales[DLP_MAX_RANK];
    float roi[2 * DLP_MAX_RANK];
    float coefficient = 0;
    dlp_resize_axes_params params = {
        .axes = case_ints(recorded, "axes"),
        .sizes = case_ints(recorded, "sizes"),
        .scales = scales,
        .scale_count = read_floats(call, "scales", scales, COUNT_OF(scales)),
        .aspect_policy =
            (dlp_aspect_policy)read_choice(call, "aspect_policy", "stretch|not_larger|not_smaller"),
        .mode = (dlp_resize_mode)read_choice(call, "mode", "nearest|linear|cubic"),
        .coordinates = (dlp_coordinates)read_choice(
            call, "coordinates",
            "half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|asymmetric|tf_crop_and_resize"),
        .rounding =
            (dlp_rounding)read_choice(call, "rounding", "round_prefer_floor|round_prefer_ceil|floor|ceil"),
        .cubic_coefficient = read_floats(call, "cubic_coefficient", &coefficient, 1) ? &coefficient : NULL,
        .antialias = case_int(recorded, "antialias"),
        .exclude_outside = case_int(recorded, "exclude_outside"),
        .roi = roi,
        .roi_count = read_floats(call, "roi", roi, COUNT_OF(roi)),
    };
    read_floats(call, "extrapolation_value", &params.extrapolation_value, 1);
    dlp_context *context = target_context(recorded->target);
    dlp_tensor input = noise_tensor(context, DLP_FLOAT32, recorded_input_shape(recorded));
    dlp_tensor output = {0};
    const int32_t given = read_floats(call, "data", data, MAX_DATA);
    if (given > 0)
        EXPECT_OK(dlp_tensor_upload(&input, data, given * (int64_t)sizeof *data));
    EXPECT_OK(dlp_resize_axes(context, &input, &params, &output));
    expect_recorded_samples(recorded, &output, 1e-5);
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
}

START_TEST(recorded_cases) {
    for_each_recorded_case(_i, "resample_onnx", check_recorded);
}
END_TEST

/* Nearest is a remap, whose loops have their own suites. */
static void check_random(random_case *drawn) {
    random_source *random = &drawn->random;
    float roi[2 * DLP_MAX_RANK];
    const double tolerance = draw_filtered_type(drawn);
    dlp_shape input = random_shape(random, random_rank(random), drawn->elements);
    dlp_resize_axes_params params = {.sizes.count = input.rank, .roi = roi, .roi_count = 2 * input.rank};
    params.mode = random_chance(random, 65) ? DLP_RESIZE_LINEAR : DLP_RESIZE_CUBIC;
    params.coordinates = (dlp_coordinates)random_between(random, 0, DLP_TF_CROP_AND_RESIZE);
    params.antialias = random_chance(random, 30);
    params.exclude_outside = random_chance(random, 30);
    params.extrapolation_value = drawn->dtype == DLP_UINT8 ? 77 : 0.75F;
    for (int32_t axis = 0; axis < input.rank; axis++) {
        const bool changes = random_chance(random, 50);
        int64_t *size = &params.sizes.values[axis];
        *size = input.dims[axis];
        int64_t *shorter = random_chance(random, 50) ? size : &input.dims[axis];
        if (changes && *size > 0)
            *shorter = random_between(random, 1, *size);
        roi[axis] = changes ? (float)random_between(random, -3, 7) / 10 : 0;
        roi[input.rank + axis] = changes ? (float)random_between(random, 3, 13) / 10 : 1;
    }
    describe_ints("sizes", params.sizes.values, input.rank);
    describe_case("mode=%d coordinates=%d antialias=%d", params.mode, params.coordinates, params.antialias);
    compare_random_views_within(drawn, &(test_job){&resize_axes_operator, &params, 1, 1}, &input, tolerance);
}

START_TEST(random_cases) {
    for_each_random_case(_i, "resize_axes", check_random);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, nearest_takes_any_type_and_extrapolates);
    add_target_test(tests, one_output_of_pytorch_half_pixel_is_the_first_element);
    add_target_test(tests, a_plan_keeps_the_buffer_between_two_passes);
    tcase_add_test(tests, scales_multiply_in_float32_and_may_give_nothing);
    tcase_add_test(tests, refusals_name_the_argument_and_its_value);
    add_target_test(tests, recorded_cases);
    add_target_test(tests, random_cases);
}
