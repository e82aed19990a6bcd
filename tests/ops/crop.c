#include "support/compare.h"
#include "support/recorded.h"
#include "support/suite.h"

static dlp_status validate(dlp_ints size, dlp_ints offsets) {
    return dlp_crop_shape(DLP_SHAPE(30, 40), &(dlp_crop_params){.shape = size, .offsets = offsets},
                          &(dlp_shape){0});
}

/* A crop of 0, 1, ... 11 in three rows of four. */
static const dlp_tensor *cropped(int32_t target, dlp_crop_params params) {
    return applied(target_context(target), &crop_operator, DLP_SHAPE(3, 4), &params);
}

START_TEST(takes_lists_and_their_defaults) {
    EXPECT_VALUES(cropped(_i, (dlp_crop_params){.shape = DLP_INTS(2, 2), .offsets = DLP_INTS(1, 1)}), 5, 6, 9,
                  10);
    EXPECT_VALUES(cropped(_i, (dlp_crop_params){.shape = DLP_INTS(-1, 2)}), 0, 1, 4, 5, 8, 9);
    EXPECT_VALUES(cropped(_i, (dlp_crop_params){.offsets = DLP_INTS(1, 2)}), 6, 7, 10, 11);
    EXPECT_SHAPE(cropped(_i, (dlp_crop_params){.offsets = DLP_INTS(3, 0)})->shape, DLP_SHAPE(0, 4));
}
END_TEST

START_TEST(takes_only_the_shape_of_another_tensor) {
    const dlp_tensor like = {.dtype = DLP_FLOAT64, .shape = DLP_SHAPE(2, 2)};
    EXPECT_VALUES(cropped(_i, (dlp_crop_params){.like = &like, .offsets = DLP_INTS(0, 2)}), 2, 3, 6, 7);
}
END_TEST

START_TEST(takes_offsets_from_a_tensor_of_any_integer_type) {
    const struct {
        dlp_dtype dtype;
        const void *values;
    } lists[] = {
        {DLP_INT8, (int8_t[]){1, 2}},     {DLP_INT16, (int16_t[]){1, 2}},   {DLP_INT32, (int32_t[]){1, 2}},
        {DLP_INT64, (int64_t[]){1, 2}},   {DLP_UINT8, (uint8_t[]){1, 2}},   {DLP_UINT16, (uint16_t[]){1, 2}},
        {DLP_UINT32, (uint32_t[]){1, 2}}, {DLP_UINT64, (uint64_t[]){1, 2}},
    };
    dlp_context *context = target_context(_i);
    for (int32_t i = 0; i < COUNT_OF(lists); i++) {
        dlp_tensor offsets = {0};
        EXPECT_OK(dlp_tensor_create(context, lists[i].dtype, DLP_SHAPE(2), lists[i].values, &offsets));
        EXPECT_VALUES(cropped(_i, (dlp_crop_params){.offsets_tensor = &offsets}), 6, 7, 10, 11);
        dlp_tensor_release(&offsets);
    }
}
END_TEST

START_TEST(takes_offsets_from_a_view) {
    dlp_tensor numbers = counting_tensor(target_context(_i), DLP_SHAPE(3));
    dlp_tensor two_then_zero = {0};
    EXPECT_OK(dlp_tensor_view(numbers.buffer, 8, DLP_INT32, DLP_SHAPE(2), (int64_t[]){-2}, &two_then_zero));
    EXPECT_VALUES(cropped(_i, (dlp_crop_params){.offsets_tensor = &two_then_zero}), 8, 9, 10, 11);
    dlp_tensor_release(&numbers);
}
END_TEST

START_TEST(refusals_name_the_argument_and_its_value) {
    EXPECT_OK(validate(DLP_INTS(30, 0), DLP_INTS(0, 40)));
    EXPECT_INVALID(validate(DLP_INTS(2, 2), DLP_INTS(0, -7)), "crop", "offset", "-7");
    EXPECT_INVALID(validate(DLP_INTS(2, -2), DLP_INTS(0, 0)), "crop", "shape", "-2");
    EXPECT_INVALID(validate(DLP_INTS(2, 22), DLP_INTS(0, 19)), "crop", "22", "19", "40");
    EXPECT_INVALID(validate(DLP_INTS(2, -1), DLP_INTS(0, 41)), "crop", "offset", "41");
    EXPECT_INVALID(validate(DLP_INTS(2), DLP_INTS(0, 0)), "crop", "shape", "1");
    EXPECT_INVALID(validate(DLP_INTS(2, 2), DLP_INTS(0, 0, 0)), "crop", "offsets", "3");
    EXPECT_INVALID(validate(DLP_INTS(INT64_MAX, 1), DLP_INTS(1, 0)), "9223372036854775807");
    EXPECT_INVALID(validate(DLP_INTS(1, 1), DLP_INTS(INT64_MAX, 0)), "9223372036854775807");
    EXPECT_INVALID(validate(DLP_INTS(-1, 1), DLP_INTS(INT64_MIN, 0)), "-9223372036854775808");
}
END_TEST

static dlp_status validate_offsets(dlp_dtype dtype, dlp_shape size, const void *values, dlp_ints list) {
    dlp_tensor offsets = {0};
    EXPECT_OK(dlp_tensor_create(reference_context(), dtype, size, values, &offsets));
    const dlp_crop_params params = {.offsets = list, .offsets_tensor = &offsets};
    const dlp_status status = dlp_crop_shape(DLP_SHAPE(300, 400), &params, &(dlp_shape){0});
    dlp_tensor_release(&offsets);
    return status;
}

START_TEST(refuses_bad_tensor_parameters) {
    const dlp_ints none = {0};
    const int32_t zeros[3] = {0};
    EXPECT_OK(validate_offsets(DLP_UINT8, DLP_SHAPE(2), (uint8_t[]){0, 253}, none));
    EXPECT_INVALID(validate_offsets(DLP_INT8, DLP_SHAPE(2), (int8_t[]){0, -3}, none), "offset", "-3");
    EXPECT_INVALID(validate_offsets(DLP_UINT64, DLP_SHAPE(2), (uint64_t[]){0, UINT64_MAX}, none), "offset");
    EXPECT_INVALID(validate_offsets(DLP_FLOAT32, DLP_SHAPE(2), zeros, none), "offsets", "float32");
    EXPECT_INVALID(validate_offsets(DLP_INT32, DLP_SHAPE(3), zeros, none), "offsets", "3");
    EXPECT_INVALID(validate_offsets(DLP_INT32, DLP_SHAPE(1, 2), zeros, none), "offsets", "(1,2)");
    EXPECT_INVALID(validate_offsets(DLP_INT32, DLP_SHAPE(2), zeros, DLP_INTS(0, 0)), "offsets", "both");

    const dlp_tensor like = {.shape = DLP_SHAPE(2, 2)};
    dlp_shape output = {0};
    EXPECT_INVALID(dlp_crop_shape(DLP_SHAPE(5), &(dlp_crop_params){.like = &like}, &output), "like", "(2,2)");
    EXPECT_INVALID(
        dlp_crop_shape(like.shape, &(dlp_crop_params){.like = &like, .shape = DLP_INTS(2, 2)}, &output),
        "like", "both");
}
END_TEST

START_TEST(writing_through_a_view_changes_its_input) {
    dlp_tensor input = counting_tensor(target_context(_i), DLP_SHAPE(2, 3));
    dlp_tensor window = {0};
    EXPECT_OK(dlp_crop_view(&input, &(dlp_crop_params){.shape = DLP_INTS(2, 1), .offsets = DLP_INTS(0, 1)},
                            &window));
    ck_assert(window.buffer == input.buffer && !window.owns_buffer);
    EXPECT_OK(dlp_tensor_upload(&window, (int32_t[]){-1, -2}, 8));
    EXPECT_VALUES(&input, 0, -1, 2, 3, -2, 5);
    dlp_tensor_release(&input);
}
END_TEST

static void check_recorded(const recorded_case *recorded) {
    const dlp_crop_params params = {.shape = case_ints(recorded, "shape"),
                                    .offsets = case_ints(recorded, "offsets")};
    expect_recorded_result(recorded, &crop_operator, &params);
}

static void check_random(random_case *drawn) {
    random_source *random = &drawn->random;
    const dlp_shape window = random_shape(random, random_rank(random), drawn->elements);
    dlp_shape input = window;
    dlp_crop_params params = {.shape.count = window.rank, .offsets.count = window.rank};
    for (int32_t axis = 0; axis < window.rank; axis++) {
        const int64_t margin =
            random_chance(random, 50) ? random_between(random, 1, window.dims[axis] / 4 + 1) : 0;
        const int64_t offset = random_between(random, 0, margin);
        input.dims[axis] += margin;
        params.offsets.values[axis] = offset;
        params.shape.values[axis] = offset == margin && random_chance(random, 30) ? -1 : window.dims[axis];
    }
    describe_ints("shape", params.shape.values, window.rank);
    describe_ints("offsets", params.offsets.values, window.rank);
    compare_random_views(drawn, &(test_job){&crop_operator, &params, 1, 1}, &input);
}

START_TEST(recorded_cases) {
    for_each_recorded_case(_i, "crop", check_recorded);
}
END_TEST

START_TEST(random_cases) {
    for_each_random_case(_i, "crop", check_random);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, takes_lists_and_their_defaults);
    add_target_test(tests, takes_only_the_shape_of_another_tensor);
    add_target_test(tests, takes_offsets_from_a_tensor_of_any_integer_type);
    add_target_test(tests, takes_offsets_from_a_view);
    tcase_add_test(tests, refusals_name_the_argument_and_its_value);
    tcase_add_test(tests, refuses_bad_tensor_parameters);
    add_target_test(tests, writing_through_a_view_changes_its_input);
    add_target_test(tests, recorded_cases);
    add_target_test(tests, random_cases);
}
