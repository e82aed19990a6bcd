#include "support/compare.h"
#include "support/recorded.h"
#include "support/suite.h"

static dlp_status run(dlp_context *context, const dlp_tensor *input, const void *params,
                      dlp_tensor *outputs) {
    return dlp_split(context, input, params, outputs);
}

static dlp_status shape(const dlp_shape *input, const void *params, dlp_shape *outputs) {
    return dlp_split_shape(*input, params, outputs);
}

static dlp_status view(const dlp_tensor *input, const void *params, dlp_tensor *outputs) {
    return dlp_split_view(input, params, outputs);
}

static const test_operator split = {run, shape, view};

static void check_recorded(const recorded_case *recorded) {
    const dlp_ints ratio = case_ints(recorded, "ratio");
    const dlp_ints top = case_ints(recorded, "extend_top");
    const dlp_ints bottom = case_ints(recorded, "extend_bottom");
    const dlp_split_params params = {
        .split_dim = (int32_t)case_int(recorded, "axis"),
        .number_split = ratio.count,
        .ratio = ratio.values,
        .extend_top = top.values,
        .extend_bottom = bottom.values,
        .stride = case_int(recorded, "stride"),
        .pad_top = case_int(recorded, "pad_top"),
        .trans_format = case_has(recorded, "trans_format"),
    };
    expect_recorded_result(recorded, &split, &params);
}

static void check_random(random_case *drawn) {
    random_source *random = &drawn->random;
    int64_t ratio[MAX_OPERANDS] = {0};
    int64_t top[MAX_OPERANDS] = {0};
    int64_t bottom[MAX_OPERANDS] = {0};
    dlp_split_params params = {.ratio = ratio, .extend_top = top, .extend_bottom = bottom};
    params.trans_format = random_chance(random, 40);
    const int32_t rank = params.trans_format ? 4 : (int32_t)random_between(random, 1, 5);
    const dlp_shape input = random_shape(random, rank, drawn->elements);
    params.split_dim = (int32_t)random_between(random, -rank, rank - 1);
    params.number_split = (int32_t)random_between(random, 1, random_chance(random, 95) ? 3 : MAX_OPERANDS);
    params.stride = random_between(random, 0, 3);
    params.pad_top = params.stride > 0 ? random_between(random, 0, 2) : 0;
    for (int32_t i = 0; i < params.number_split; i++) {
        ratio[i] = random_between(random, i == 0, 5);
        top[i] = random_between(random, 0, 3);
        bottom[i] = random_between(random, 0, 3);
    }
    describe_case("split_dim=%" PRId32 " stride=%" PRId64 " pad_top=%" PRId64 " trans_format=%d",
                  params.split_dim, params.stride, params.pad_top, params.trans_format);
    describe_ints("ratio", ratio, params.number_split);
    describe_ints("extend_top", top, params.number_split);
    describe_ints("extend_bottom", bottom, params.number_split);
    compare_random_views(drawn, &(test_job){&split, &params, 1, params.number_split}, &input);
}

START_TEST(recorded_cases) {
    for_each_recorded_case(_i, "split", check_recorded);
}
END_TEST

START_TEST(random_cases) {
    for_each_random_case(_i, "split", check_random);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, recorded_cases);
    add_target_test(tests, random_cases);
}
