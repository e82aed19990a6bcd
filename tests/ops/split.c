#include "support/compare.h"
#include "support/recorded.h"
#include "support/suite.h"

#define LIST(...) ((const int64_t[]){__VA_ARGS__})

/* `pieces` holds a begin and an end for each piece, and `borders` the borders without the overlap. */
static void expect_ranges(int64_t length, dlp_split_params params, const int64_t *pieces,
                          const int64_t *borders) {
    dlp_split_range ranges[MAX_OPERANDS] = {0};
    EXPECT_OK(dlp_split_ranges(DLP_SHAPE(length), &params, ranges));
    for (int64_t i = 0; i < params.count; i++) {
        ck_assert_int_eq(ranges[i].begin, pieces[2 * i]);
        ck_assert_int_eq(ranges[i].end, pieces[2 * i + 1]);
        ck_assert_int_eq(ranges[i].own_begin, borders[i]);
        ck_assert_int_eq(ranges[i].own_end, borders[i + 1]);
    }
}

static dlp_status validate(dlp_split_params params) {
    dlp_shape outputs[MAX_OPERANDS] = {0};
    return dlp_split_shape(DLP_SHAPE(10, 4), &params, outputs);
}

START_TEST(borders_round_up) {
    expect_ranges(10, (dlp_split_params){.count = 3}, LIST(0, 4, 4, 7, 7, 10), LIST(0, 4, 7, 10));
    expect_ranges(10, (dlp_split_params){.count = 3, .ratio = LIST(1, 0, 3)}, LIST(0, 3, 3, 3, 3, 10),
                  LIST(0, 3, 3, 10));
    expect_ranges(10, (dlp_split_params){.count = 1}, LIST(0, 10), LIST(0, 10));
    expect_ranges(1, (dlp_split_params){.count = 2}, LIST(0, 1, 1, 1), LIST(0, 1, 1));
    expect_ranges(0, (dlp_split_params){.count = 2}, LIST(0, 0, 0, 0), LIST(0, 0, 0));
}
END_TEST

START_TEST(borders_move_up_to_a_convolution_window) {
    expect_ranges(10, (dlp_split_params){.count = 3, .stride = 3}, LIST(0, 6, 6, 9, 9, 10),
                  LIST(0, 6, 9, 10));
    expect_ranges(10, (dlp_split_params){.count = 3, .stride = 2, .pad_top = 1}, LIST(0, 5, 5, 7, 7, 10),
                  LIST(0, 5, 7, 10));
    expect_ranges(10, (dlp_split_params){.count = 2, .stride = 64}, LIST(0, 10, 10, 10), LIST(0, 10, 10));
}
END_TEST

START_TEST(extends_clamp_and_trim) {
    const dlp_split_params params = {
        .count = 3, .extend_top = LIST(2, 1, -1), .extend_bottom = LIST(1, -3, 5)};
    expect_ranges(10, params, LIST(0, 5, 3, 4, 8, 10), LIST(0, 4, 7, 10));
}
END_TEST

START_TEST(takes_64_bit_parameters) {
    const int64_t *const most = LIST(INT64_MAX, INT64_MAX);
    const int64_t half = INT64_C(1) << 60;
    expect_ranges(10, (dlp_split_params){.count = 2, .extend_top = most, .extend_bottom = most},
                  LIST(0, 10, 0, 10), LIST(0, 5, 10));
    expect_ranges(10, (dlp_split_params){.count = 2, .stride = INT64_MAX}, LIST(0, 10, 10, 10),
                  LIST(0, 10, 10));
    expect_ranges(2 * half, (dlp_split_params){.count = 2}, LIST(0, half, half, 2 * half),
                  LIST(0, half, 2 * half));
    EXPECT_INVALID(validate((dlp_split_params){.count = 2, .ratio = most}), "split", "ratio");
    EXPECT_INVALID(validate((dlp_split_params){.count = 2, .extend_top = LIST(0, INT64_MIN)}), "extend_top",
                   "-9223372036854775808");
}
END_TEST

START_TEST(takes_the_most_pieces_allowed) {
    static dlp_split_range ranges[DLP_MAX_PIECES];
    EXPECT_OK(
        dlp_split_ranges(DLP_SHAPE(DLP_MAX_PIECES), &(dlp_split_params){.count = DLP_MAX_PIECES}, ranges));
    for (int32_t i = 0; i < DLP_MAX_PIECES; i++)
        EXPECT(ranges[i].begin == i && ranges[i].end == i + 1, "piece %" PRId32 " is misplaced", i);
}
END_TEST

START_TEST(refusals_name_the_argument_and_its_value) {
    EXPECT_INVALID(validate((dlp_split_params){0}), "split", "count", "0");
    EXPECT_INVALID(validate((dlp_split_params){.count = DLP_MAX_PIECES + 1}), "count", "65537");
    EXPECT_INVALID(validate((dlp_split_params){.count = 2, .axis = -3}), "axis", "-3");
    EXPECT_INVALID(validate((dlp_split_params){.count = 2, .ratio = LIST(5, -4)}), "ratio", "-4");
    EXPECT_INVALID(validate((dlp_split_params){.count = 2, .ratio = LIST(0, 0)}), "ratio", "0");
    EXPECT_INVALID(validate((dlp_split_params){.count = 2, .extend_bottom = LIST(-6, 0)}), "extend_bottom",
                   "-6");
    EXPECT_INVALID(validate((dlp_split_params){.count = 2, .stride = -2}), "stride", "-2");
    EXPECT_INVALID(validate((dlp_split_params){.count = 2, .trans_format = true}), "trans_format", "(10,4)");
}
END_TEST

START_TEST(trans_format_writes_planes) {
    dlp_tensor input = counting_tensor(target_context(_i), DLP_SHAPE(1, 3, 2, 2));
    const dlp_split_params params = {.axis = 1, .count = 2, .extend_top = LIST(0, 1), .trans_format = true};
    dlp_tensor pieces[2] = {0};
    EXPECT_OK(dlp_split(target_context(_i), &input, &params, pieces));
    EXPECT_SHAPE(pieces[0].shape, DLP_SHAPE(1, 2, 2, 2));
    EXPECT_VALUES(&pieces[0], 0, 2, 4, 6, 1, 3, 5, 7);
    EXPECT_VALUES(&pieces[1], 4, 6, 8, 10, 5, 7, 9, 11);
    dlp_tensor_release(&pieces[0]);
    dlp_tensor_release(&pieces[1]);
    dlp_tensor_release(&input);
}
END_TEST

START_TEST(one_bad_output_stops_every_piece) {
    dlp_context *context = target_context(_i);
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(6));
    dlp_tensor pieces[3] = {
        {0}, counting_tensor(context, DLP_SHAPE(2)), counting_tensor(context, DLP_SHAPE(7))};
    const int64_t bytes = dlp_context_stats(context).device_bytes;
    EXPECT_INVALID(dlp_split(context, &input, &(dlp_split_params){.count = 3}, pieces), "split", "(7)",
                   "(2)");
    ck_assert_ptr_null(pieces[0].buffer);
    ck_assert_int_eq(dlp_context_stats(context).device_bytes, bytes);
    EXPECT_VALUES(&pieces[1], 0, 1);
    dlp_tensor_release(&pieces[1]);
    dlp_tensor_release(&pieces[2]);
    dlp_tensor_release(&input);
}
END_TEST

static void check_recorded(const recorded_case *recorded) {
    const dlp_ints ratio = case_ints(recorded, "ratio");
    const dlp_ints top = case_ints(recorded, "extend_top");
    const dlp_ints bottom = case_ints(recorded, "extend_bottom");
    const dlp_split_params params = {
        .axis = (int32_t)case_int(recorded, "axis"),
        .count = ratio.count,
        .ratio = ratio.values,
        .extend_top = top.values,
        .extend_bottom = bottom.values,
        .stride = case_int(recorded, "stride"),
        .pad_top = case_int(recorded, "pad_top"),
        .trans_format = case_has(recorded, "trans_format"),
    };
    expect_recorded_result(recorded, &split_operator, &params);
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
    params.axis = (int32_t)random_between(random, -rank, rank - 1);
    params.count = (int32_t)random_between(random, 1, random_chance(random, 95) ? 3 : MAX_OPERANDS);
    params.stride = random_between(random, 0, 3);
    params.pad_top = params.stride > 0 ? random_between(random, 0, 2) : 0;
    for (int32_t i = 0; i < params.count; i++) {
        ratio[i] = random_between(random, i == 0, 5);
        top[i] = random_between(random, 0, 3);
        bottom[i] = random_between(random, 0, 3);
    }
    describe_case("axis=%" PRId32 " stride=%" PRId64 " pad_top=%" PRId64 " trans_format=%d", params.axis,
                  params.stride, params.pad_top, params.trans_format);
    describe_ints("ratio", ratio, params.count);
    describe_ints("extend_top", top, params.count);
    describe_ints("extend_bottom", bottom, params.count);
    compare_random_views(drawn, &(test_job){&split_operator, &params, 1, params.count}, &input);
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
    tcase_add_test(tests, borders_round_up);
    tcase_add_test(tests, borders_move_up_to_a_convolution_window);
    tcase_add_test(tests, extends_clamp_and_trim);
    tcase_add_test(tests, takes_64_bit_parameters);
    tcase_add_test(tests, takes_the_most_pieces_allowed);
    tcase_add_test(tests, refusals_name_the_argument_and_its_value);
    add_target_test(tests, trans_format_writes_planes);
    add_target_test(tests, one_bad_output_stops_every_piece);
    add_target_test(tests, recorded_cases);
    add_target_test(tests, random_cases);
}
