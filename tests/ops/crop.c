#include "support/compare.h"
#include "support/recorded.h"
#include "support/suite.h"

static dlp_status run(dlp_context *context, const dlp_tensor *input, const void *params, dlp_tensor *output) {
    return dlp_crop(context, input, params, output);
}

static dlp_status shape(const dlp_shape *input, const void *params, dlp_shape *output) {
    return dlp_crop_shape(*input, params, output);
}

static dlp_status view(const dlp_tensor *input, const void *params, dlp_tensor *output) {
    return dlp_crop_view(input, params, output);
}

static const test_operator crop = {run, shape, view};

static void check_recorded(const recorded_case *recorded) {
    const dlp_crop_params params = {.shape = case_ints(recorded, "shape"),
                                    .offsets = case_ints(recorded, "offsets")};
    expect_recorded_result(recorded, &crop, &params);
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
    compare_random_views(drawn, &(test_job){&crop, &params, 1, 1}, &input);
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
    add_target_test(tests, recorded_cases);
    add_target_test(tests, random_cases);
}
