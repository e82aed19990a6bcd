#include "support/compare.h"
#include "support/recorded.h"
#include "support/suite.h"

#define ENTRY(from, to, step) .begin = DLP_INTS(from), .end = DLP_INTS(to), .stride = DLP_INTS(step)

static const dlp_tensor *sliced(dlp_shape input, dlp_slice_params params) {
    return applied(reference_context(), &slice_operator, input, &params);
}

static const dlp_tensor *of_five(int64_t begin, int64_t end, int64_t stride) {
    return sliced(DLP_SHAPE(5), (dlp_slice_params){ENTRY(begin, end, stride)});
}

static dlp_slice_params parsed(const char *index) {
    dlp_slice_params params = {0};
    EXPECT_OK(dlp_slice_parse(index, &params));
    return params;
}

static dlp_status validate(dlp_shape input, dlp_slice_params params) {
    return dlp_slice_shape(input, &params, &(dlp_shape){0});
}

START_TEST(wraps_and_clamps_as_python_does) {
    EXPECT_VALUES(of_five(1, 4, 1), 1, 2, 3);
    EXPECT_VALUES(of_five(-2, 99, 1), 3, 4);
    EXPECT_VALUES(of_five(-99, -1, 2), 0, 2);
    EXPECT_VALUES(of_five(99, -99, -2), 4, 2, 0);
    EXPECT_SHAPE(of_five(5, 9, 1)->shape, DLP_SHAPE(0));
    EXPECT_SHAPE(of_five(3, 1, 1)->shape, DLP_SHAPE(0));
}
END_TEST

START_TEST(takes_any_64_bit_bound_or_stride) {
    EXPECT_VALUES(of_five(INT64_MIN, INT64_MAX, 1), 0, 1, 2, 3, 4);
    EXPECT_VALUES(of_five(INT64_MAX, INT64_MIN, -1), 4, 3, 2, 1, 0);
    EXPECT_VALUES(of_five(1, INT64_MAX, INT64_MAX), 1);
    EXPECT_VALUES(of_five(INT64_MAX, INT64_MIN, INT64_MIN), 4);
    EXPECT_SHAPE(of_five(INT64_MIN, INT64_MAX, INT64_MIN)->shape, DLP_SHAPE(0));
    EXPECT_VALUES(sliced(DLP_SHAPE(2, 3), (dlp_slice_params){ENTRY(1, INT64_MIN, INT64_MIN)}), 3, 4, 5);

    dlp_shape output = {0};
    EXPECT_OK(dlp_slice_shape(DLP_SHAPE(INT64_MAX), &(dlp_slice_params){ENTRY(0, INT64_MAX, 2)}, &output));
    EXPECT_SHAPE(output, DLP_SHAPE(INT64_C(1) << 62));
}
END_TEST

START_TEST(defaults_to_whole_axes_and_unit_strides) {
    EXPECT_VALUES(sliced(DLP_SHAPE(2, 2), (dlp_slice_params){0}), 0, 1, 2, 3);
    EXPECT_VALUES(sliced(SCALAR_SHAPE, (dlp_slice_params){0}), 0);
    EXPECT_VALUES(sliced(DLP_SHAPE(3, 2), (dlp_slice_params){.begin = DLP_INTS(1), .end = DLP_INTS(3)}), 2, 3,
                  4, 5);
}
END_TEST

START_TEST(masks_apply_in_order_of_precedence) {
    const dlp_shape input = DLP_SHAPE(3, 2);
    dlp_slice_params params = {ENTRY(1, 2, 1), .end_mask = 1};
    EXPECT_VALUES(sliced(input, params), 2, 3, 4, 5);
    params.begin_mask = 1;
    EXPECT_VALUES(sliced(input, params), 0, 1, 2, 3, 4, 5);
    params.shrink_mask = 1;
    EXPECT_VALUES(sliced(input, params), 2, 3);
    EXPECT_SHAPE(sliced(input, params)->shape, DLP_SHAPE(2));
    params.new_axis_mask = 1;
    EXPECT_SHAPE(sliced(input, params)->shape, DLP_SHAPE(1, 3, 2));
    params.ellipsis_mask = 1;
    EXPECT_SHAPE(sliced(input, params)->shape, input);
}
END_TEST

START_TEST(reads_index_text) {
    const dlp_shape input = DLP_SHAPE(2, 3, 4);
    EXPECT_VALUES(sliced(input, parsed("1, ::2, ::-1")), 15, 14, 13, 12, 23, 22, 21, 20);
    EXPECT_VALUES(sliced(input, parsed("...,-1")), 3, 7, 11, 15, 19, 23);
    EXPECT_VALUES(sliced(input, parsed(" [ 0 , 1: , :-3 ] ")), 4, 8);
    EXPECT_VALUES(sliced(input, parsed("0, 0, 2:0:-1,")), 2, 1);
    EXPECT_VALUES(sliced(input, parsed("0, 0, None:2:None")), 0, 1);
    EXPECT_VALUES(sliced(input, parsed("0, 0, -9223372036854775808:9223372036854775807:")), 0, 1, 2, 3);
    EXPECT_SHAPE(sliced(input, parsed("[0, None, 1:-1]"))->shape, DLP_SHAPE(1, 1, 4));
    EXPECT_SHAPE(sliced(input, parsed("None, ..., None"))->shape, DLP_SHAPE(1, 2, 3, 4, 1));
    EXPECT_SHAPE(sliced(input, parsed("1, 2, 3"))->shape, SCALAR_SHAPE);
    EXPECT_SHAPE(sliced(input, parsed(":"))->shape, input);
}
END_TEST

START_TEST(takes_the_longest_index_that_means_anything) {
    const dlp_slice_params params = parsed("0,0,0,0,0,0,0,1,...,None,None,None,None,None,None,None,None");
    const dlp_tensor *output = sliced(DLP_SHAPE(1, 1, 1, 1, 1, 1, 1, 2), params);
    EXPECT_SHAPE(output->shape, DLP_SHAPE(1, 1, 1, 1, 1, 1, 1, 1));
    EXPECT_VALUES(output, 1);
}
END_TEST

START_TEST(refuses_bad_index_text) {
    static const char *const texts[] = {
        "1:2:3:4",
        "a",
        "1.5",
        "1 2",
        "1,,2",
        "[1",
        "1]",
        "..",
        "-",
        "Nothing",
        "0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0",
    };
    for (int32_t i = 0; i < COUNT_OF(texts); i++) {
        describe_case("\"%s\"", texts[i]);
        EXPECT_INVALID(dlp_slice_parse(texts[i], &(dlp_slice_params){0}), "slice", texts[i]);
        forget_case();
    }
    EXPECT_INVALID(dlp_slice_parse(NULL, &(dlp_slice_params){0}), "index");
}
END_TEST

START_TEST(refusals_name_the_argument_and_its_value) {
    const dlp_shape input = DLP_SHAPE(5, 6);
    EXPECT_INVALID(validate(input, (dlp_slice_params){ENTRY(0, 5, 0)}), "slice", "stride", "0");
    EXPECT_INVALID(validate(input, (dlp_slice_params){ENTRY(17, 0, 1), .shrink_mask = 1}), "slice", "17");
    EXPECT_INVALID(validate(input, (dlp_slice_params){ENTRY(-6, 0, 1), .shrink_mask = 1}), "slice", "-6");
    EXPECT_INVALID(validate(input, (dlp_slice_params){ENTRY(INT64_MIN, 0, 1), .shrink_mask = 1}),
                   "-9223372036854775808");
    EXPECT_INVALID(validate(input, (dlp_slice_params){ENTRY(1, 0, -3), .shrink_mask = 1}), "stride", "-3");
    EXPECT_INVALID(validate(input, (dlp_slice_params){.begin = DLP_INTS(0, 0), .end = DLP_INTS(1)}), "end",
                   "1");
    EXPECT_INVALID(
        validate(input,
                 (dlp_slice_params){.begin = DLP_INTS(0, 0), .end = DLP_INTS(1, 1), .ellipsis_mask = 3}),
        "ellipsis");
    EXPECT_INVALID(validate(input, (dlp_slice_params){.begin.count = 99, .end.count = 99}), "begin", "99");
    EXPECT_INVALID(validate(input, parsed("0, 0, 0")), "slice", "3", "(5,6)");
    EXPECT_INVALID(validate(input, parsed("None, None, None, None, None, None, None")), "slice", "9");
    EXPECT_INVALID(dlp_slice_shape(input, NULL, &(dlp_shape){0}), "slice", "params");
}
END_TEST

START_TEST(a_view_borrows_its_input_and_runs_nothing) {
    dlp_context *context = target_context(_i);
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(3, 4));
    const int64_t launches = dlp_context_stats(context).launches;
    const dlp_slice_params params = parsed("1:, ::-2");
    dlp_tensor window = {0};
    EXPECT_OK(dlp_slice_view(&input, &params, &window));
    ck_assert(window.buffer == input.buffer && !window.owns_buffer);
    ck_assert_int_eq(dlp_context_stats(context).launches, launches);
    EXPECT_VALUES(&window, 7, 5, 11, 9);
    dlp_tensor_release(&input);
}
END_TEST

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
    expect_recorded_result(recorded, &slice_operator, &params);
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
    compare_random_views(drawn, &(test_job){&slice_operator, &params, 1, 1}, &input);
}

START_TEST(random_cases) {
    for_each_random_case(_i, "slice", check_random);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, wraps_and_clamps_as_python_does);
    tcase_add_test(tests, takes_any_64_bit_bound_or_stride);
    tcase_add_test(tests, defaults_to_whole_axes_and_unit_strides);
    tcase_add_test(tests, masks_apply_in_order_of_precedence);
    tcase_add_test(tests, reads_index_text);
    tcase_add_test(tests, takes_the_longest_index_that_means_anything);
    tcase_add_test(tests, refuses_bad_index_text);
    tcase_add_test(tests, refusals_name_the_argument_and_its_value);
    add_target_test(tests, a_view_borrows_its_input_and_runs_nothing);
    add_target_test(tests, recorded_cases);
    add_target_test(tests, random_cases);
}
