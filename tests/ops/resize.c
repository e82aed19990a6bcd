#include "support/compare.h"
#include "support/recorded.h"
#include "support/suite.h"

/* The source index of each column when a row of `from` is resized. */
static const dlp_tensor *columns(int64_t from, int64_t to, dlp_resize_params params) {
    params.height = 1;
    params.width = to;
    return applied(reference_context(), &resize_operator, DLP_SHAPE(1, 1, from, 1), &params);
}

static int32_t element(const dlp_tensor *tensor, int64_t index) {
    int32_t value = 0;
    EXPECT_OK(dlp_buffer_download(tensor->buffer, index * 4, &value, 4));
    return value;
}

static dlp_status validate(dlp_shape input, dlp_resize_params params) {
    return dlp_resize_shape(input, &params, &(dlp_shape){0});
}

START_TEST(each_rule_picks_its_own_columns) {
    EXPECT_VALUES(columns(5, 3, (dlp_resize_params){0}), 0, 1, 3);
    EXPECT_VALUES(columns(5, 3, (dlp_resize_params){.half_pixel_centers = true}), 0, 2, 4);
    EXPECT_VALUES(columns(4, 3, (dlp_resize_params){.align_corners = true}), 0, 2, 3);
    EXPECT_VALUES(columns(4, 1, (dlp_resize_params){.align_corners = true}), 0);
    EXPECT_VALUES(columns(5, 3, (dlp_resize_params){.match = DLP_MATCH_OPENCV}), 0, 1, 3);
    EXPECT_VALUES(columns(5, 3, (dlp_resize_params){.match = DLP_MATCH_PILLOW}), 0, 2, 4);
}
END_TEST

START_TEST(rounds_as_float32_and_not_as_the_exact_ratio) {
    ck_assert_int_eq(element(columns(26, 22, (dlp_resize_params){0}), 11), 12);
}
END_TEST

START_TEST(resizes_the_axes_that_the_layout_names) {
    dlp_resize_params params = {.height = 2, .width = 3};
    const dlp_tensor *pixels = applied(target_context(_i), &resize_operator, DLP_SHAPE(1, 2, 1, 2), &params);
    EXPECT_SHAPE(pixels->shape, DLP_SHAPE(1, 2, 3, 2));
    EXPECT_VALUES(pixels, 0, 1, 0, 1, 0, 1, 2, 3, 2, 3, 2, 3);

    params.layout = DLP_NCHW;
    const dlp_tensor *planes = applied(target_context(_i), &resize_operator, DLP_SHAPE(1, 2, 1, 2), &params);
    EXPECT_SHAPE(planes->shape, DLP_SHAPE(1, 2, 2, 3));
    EXPECT_VALUES(planes, 0, 0, 1, 0, 0, 1, 2, 2, 3, 2, 2, 3);
}
END_TEST

START_TEST(an_empty_batch_stays_empty) {
    const dlp_resize_params params = {.height = 5, .width = 7};
    const dlp_tensor *output = applied(target_context(_i), &resize_operator, DLP_SHAPE(0, 2, 2, 3), &params);
    EXPECT_SHAPE(output->shape, DLP_SHAPE(0, 5, 7, 3));
}
END_TEST

START_TEST(refusals_name_the_argument_and_its_value) {
    const dlp_shape input = DLP_SHAPE(1, 4, 4, 3);
    const dlp_resize_params size = {.height = 2, .width = 2};
    EXPECT_INVALID(validate(DLP_SHAPE(4, 4, 3), size), "resize", "(4,4,3)");
    EXPECT_INVALID(validate(DLP_SHAPE(1, 4, 0, 3), size), "resize", "(1,4,0,3)");
    EXPECT_INVALID(validate(input, (dlp_resize_params){.width = 2}), "resize", "height", "0");
    EXPECT_INVALID(validate(input, (dlp_resize_params){.height = 2, .width = -9}), "resize", "width", "-9");
    EXPECT_INVALID(validate(input, (dlp_resize_params){2, 2, .layout = (dlp_layout)7}), "layout", "7");
    EXPECT_INVALID(validate(input, (dlp_resize_params){2, 2, .match = (dlp_resize_match)9}), "match", "9");
    EXPECT_INVALID(
        validate(input, (dlp_resize_params){2, 2, .align_corners = true, .half_pixel_centers = true}),
        "align_corners", "half_pixel_centers");
    EXPECT_INVALID(
        validate(input, (dlp_resize_params){2, 2, .match = DLP_MATCH_OPENCV, .align_corners = true}),
        "align_corners");
}
END_TEST

START_TEST(refuses_sizes_past_the_limit) {
    const int64_t most = DLP_MAX_RESIZE_SIDE;
    const dlp_shape input = DLP_SHAPE(1, 4, 4, 3);
    EXPECT_OK(validate(input, (dlp_resize_params){.height = most, .width = most}));
    EXPECT_INVALID(validate(input, (dlp_resize_params){.height = most + 1, .width = 1}), "height",
                   "67108865");
    EXPECT_INVALID(validate(input, (dlp_resize_params){.height = 1, .width = INT64_MAX}), "width",
                   "9223372036854775807");
    EXPECT_INVALID(validate(DLP_SHAPE(most, 1, 1, 1), (dlp_resize_params){.height = most, .width = most}),
                   "overflow");
}
END_TEST

static void check_recorded(const recorded_case *recorded) {
    const dlp_ints size = case_ints(recorded, "size");
    const dlp_resize_params params = {
        .height = size.values[0],
        .width = size.values[1],
        .layout = case_has(recorded, "nchw") ? DLP_NCHW : DLP_NHWC,
        .match = case_has(recorded, "opencv")   ? DLP_MATCH_OPENCV
                 : case_has(recorded, "pillow") ? DLP_MATCH_PILLOW
                                                : DLP_MATCH_TENSORFLOW,
        .align_corners = case_has(recorded, "align_corners"),
        .half_pixel_centers = case_has(recorded, "half_pixel_centers"),
    };
    expect_recorded_result(recorded, &resize_operator, &params);
}

/* Whole ratios have loops of their own, so they come up as often as odd ones. */
static void random_sides(random_source *random, int64_t length, int64_t *from, int64_t *to) {
    const int64_t factor = random_between(random, 1, 4);
    int64_t shorter = (length + factor - 1) / factor;
    int64_t longer = shorter * factor;
    if (random_chance(random, 50)) {
        shorter = random_between(random, random_chance(random, 80) ? (length + 1) / 2 : 1, length);
        longer = length;
    }
    const bool enlarge = random_chance(random, 60);
    *from = enlarge ? shorter : longer;
    *to = enlarge ? longer : shorter;
}

static void check_random(random_case *drawn) {
    static const dlp_resize_params rules[] = {
        {.match = DLP_MATCH_TENSORFLOW}, {.align_corners = true},     {.half_pixel_centers = true},
        {.match = DLP_MATCH_OPENCV},     {.match = DLP_MATCH_PILLOW},
    };
    random_source *random = &drawn->random;
    dlp_resize_params params = RANDOM_PICK(random, rules);
    params.layout = random_chance(random, 65) ? DLP_NHWC : DLP_NCHW;
    dlp_shape input = random_shape(random, 4, 2 * drawn->elements);
    int64_t *sides = &input.dims[params.layout == DLP_NHWC ? 1 : 2];
    random_sides(random, sides[0], &sides[0], &params.height);
    random_sides(random, sides[1], &sides[1], &params.width);
    describe_case("layout=%d match=%d align_corners=%d half_pixel_centers=%d", params.layout, params.match,
                  params.align_corners, params.half_pixel_centers);
    compare_random_views(drawn, &(test_job){&resize_operator, &params, 1, 1}, &input);
}

START_TEST(recorded_cases) {
    for_each_recorded_case(_i, "resize", check_recorded);
}
END_TEST

START_TEST(random_cases) {
    for_each_random_case(_i, "resize", check_random);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, each_rule_picks_its_own_columns);
    tcase_add_test(tests, rounds_as_float32_and_not_as_the_exact_ratio);
    add_target_test(tests, resizes_the_axes_that_the_layout_names);
    add_target_test(tests, an_empty_batch_stays_empty);
    tcase_add_test(tests, refusals_name_the_argument_and_its_value);
    tcase_add_test(tests, refuses_sizes_past_the_limit);
    add_target_test(tests, recorded_cases);
    add_target_test(tests, random_cases);
}
