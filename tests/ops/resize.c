#include "support/compare.h"
#include "support/recorded.h"
#include "support/suite.h"

static dlp_status run(dlp_context *context, const dlp_tensor *input, const void *params, dlp_tensor *output) {
    return dlp_resize(context, input, params, output);
}

static dlp_status shape(const dlp_shape *input, const void *params, dlp_shape *output) {
    return dlp_resize_shape(*input, params, output);
}

static const test_operator resize = {.run = run, .shape = shape};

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
    expect_recorded_result(recorded, &resize, &params);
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
    compare_random_views(drawn, &(test_job){&resize, &params, 1, 1}, &input);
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
    add_target_test(tests, recorded_cases);
    add_target_test(tests, random_cases);
}
