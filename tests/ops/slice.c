#include "support/compare.h"
#include "support/recorded.h"
#include "support/suite.h"

static dlp_status run(dlp_context *context, const dlp_tensor *input, const void *params, dlp_tensor *output) {
    return dlp_slice(context, input, params, output);
}

static dlp_status shape(const dlp_shape *input, const void *params, dlp_shape *output) {
    return dlp_slice_shape(*input, params, output);
}

static dlp_status view(const dlp_tensor *input, const void *params, dlp_tensor *output) {
    return dlp_slice_view(input, params, output);
}

static const test_operator slice = {run, shape, view};

static void check_recorded(const recorded_case *recorded) {
    const dlp_slice_params params = {
        .begin = case_ints(recorded, "begin"),
        .end = case_ints(recorded, "end"),
        .stride = case_ints(recorded, "stride"),
        .ellipsis_mask = (uint32_t)case_int(recorded, "ellipsis_mask"),
        .new_axis_mask = (uint32_t)case_int(recorded, "new_axis_mask"),
        .shrink_mask = (uint32_t)case_int(recorded, "shrink_mask"),
        .begin_mask = (uint32_t)case_int(recorded, "begin_mask"),
        .end_mask = (uint32_t)case_int(recorded, "end_mask"),
    };
    expect_recorded_result(recorded, &slice, &params);
}

START_TEST(recorded_cases) {
    for_each_recorded_case(_i, "slice", check_recorded);
}
END_TEST

/* Most entries keep most of their axis, so that the job stays as large as it was drawn. */
static void add_random_entry(random_source *random, int64_t length, dlp_slice_params *params) {
    static const int64_t strides[] = {1, 1, 1, 1, 1, 1, -1, -1, -1, 2, 2, -2, 3, -3, 4, 7};
    const int32_t entry = params->begin.count;
    const int64_t stride = RANDOM_PICK(random, strides);
    const int64_t low = random_between(random, 0, length / 4);
    const int64_t high = length - 1 - random_between(random, 0, length / 4);
    params->begin.values[entry] = stride > 0 ? low : high;
    params->end.values[entry] = stride > 0 ? high + 1 : low - 1 - length;
    params->stride.values[entry] = stride;
    params->begin.count = params->end.count = params->stride.count = entry + 1;
    params->begin_mask |= (uint32_t)random_chance(random, 60) << entry;
    params->end_mask |= (uint32_t)random_chance(random, 60) << entry;
    params->shrink_mask |= (uint32_t)(stride > 0 && length <= 8 && random_chance(random, 15)) << entry;
}

static void check_random(random_case *drawn) {
    const dlp_shape input = random_shape(&drawn->random, random_rank(&drawn->random), 2 * drawn->elements);
    dlp_slice_params params = {0};
    for (int32_t axis = 0; axis < input.rank; axis++)
        add_random_entry(&drawn->random, input.dims[axis], &params);
    describe_case("begin_mask=%" PRIu32 " end_mask=%" PRIu32 " shrink_mask=%" PRIu32, params.begin_mask,
                  params.end_mask, params.shrink_mask);
    describe_ints("begin", params.begin.values, input.rank);
    describe_ints("end", params.end.values, input.rank);
    describe_ints("stride", params.stride.values, input.rank);
    compare_random_views(drawn, &(test_job){&slice, &params, 1, 1}, &input);
}

START_TEST(random_cases) {
    for_each_random_case(_i, "slice", check_random);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, recorded_cases);
    add_target_test(tests, random_cases);
}
