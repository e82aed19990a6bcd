/* Concat, and the split by sizes that undoes it. */
#include "support/compare.h"
#include "support/suite.h"

START_TEST(joins_along_any_axis) {
    dlp_context *context = target_context(_i);
    dlp_tensor inputs[] = {counting_tensor(context, DLP_SHAPE(2, 2)),
                           counting_tensor(context, DLP_SHAPE(2, 0)),
                           counting_tensor(context, DLP_SHAPE(2, 1))};
    dlp_tensor joined = {0};
    EXPECT_OK(dlp_concat(context, inputs, &(dlp_concat_params){.axis = -1, .count = 3}, &joined));
    EXPECT_VALUES(&joined, 0, 1, 0, 2, 3, 1);
    dlp_tensor_release(&joined);
    EXPECT_OK(
        dlp_concat(context, (dlp_tensor[]){inputs[0], inputs[0]}, &(dlp_concat_params){.count = 2}, &joined));
    EXPECT_VALUES(&joined, 0, 1, 2, 3, 0, 1, 2, 3);
    dlp_tensor_release(&joined);
    for (int32_t i = 0; i < COUNT_OF(inputs); i++)
        dlp_tensor_release(&inputs[i]);
}
END_TEST

START_TEST(stitches_overlapped_pieces) {
    dlp_context *context = target_context(_i);
    dlp_tensor whole = counting_tensor(context, DLP_SHAPE(10));
    const dlp_split_params cut = {
        .count = 3, .extend_top = (int64_t[]){1, 2, 3}, .extend_bottom = (int64_t[]){2, 9, 1}};
    dlp_tensor pieces[3] = {0};
    dlp_split_range ranges[3];
    dlp_tensor stitched = {0};
    EXPECT_OK(dlp_split_view(&whole, &cut, pieces));
    EXPECT_OK(dlp_split_ranges(whole.shape, &cut, ranges));
    EXPECT_OK(dlp_concat(context, pieces, &(dlp_concat_params){.count = 3, .ranges = ranges}, &stitched));
    EXPECT_VALUES(&stitched, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9);

    EXPECT_INVALID(dlp_concat(context, pieces, &(dlp_concat_params){.count = 3, .ranges = ranges}, &whole),
                   "overlaps input 0");
    ranges[1].own_begin = 1;
    EXPECT_INVALID(dlp_concat(context, pieces, &(dlp_concat_params){.count = 3, .ranges = ranges}, &stitched),
                   "input 1", "own part");
    pieces[1].dtype = DLP_FLOAT32;
    EXPECT_INVALID(dlp_concat(context, pieces, &(dlp_concat_params){.count = 2}, &stitched), "input 1",
                   "float32", "int32");
    dlp_tensor_release(&stitched);
    dlp_tensor_release(&whole);
}
END_TEST

START_TEST(splits_by_sizes) {
    dlp_tensor input = counting_tensor(target_context(_i), DLP_SHAPE(2, 4));
    const dlp_split_sizes_params params = {.axis = 1, .count = 3, .sizes = (int64_t[]){1, -1, 0}};
    dlp_tensor pieces[3] = {0};
    dlp_tensor views[3] = {0};
    EXPECT_OK(dlp_split_sizes(target_context(_i), &input, &params, pieces));
    EXPECT_OK(dlp_split_sizes_view(&input, &params, views));
    EXPECT_VALUES(&pieces[0], 0, 4);
    EXPECT_VALUES(&pieces[1], 1, 2, 3, 5, 6, 7);
    EXPECT_VALUES(&views[1], 1, 2, 3, 5, 6, 7);
    EXPECT_SHAPE(pieces[2].shape, DLP_SHAPE(2, 0));
    for (int32_t i = 0; i < COUNT_OF(pieces); i++)
        dlp_tensor_release(&pieces[i]);
    dlp_tensor_release(&input);
}
END_TEST

static dlp_status validate_concat(dlp_shape a, dlp_shape b, int32_t axis, int32_t count) {
    return dlp_concat_shape((dlp_shape[]){a, b}, &(dlp_concat_params){.axis = axis, .count = count},
                            &(dlp_shape){0});
}

static dlp_status validate_sizes(int64_t a, int64_t b) {
    dlp_shape shapes[2];
    return dlp_split_sizes_shape(DLP_SHAPE(7),
                                 &(dlp_split_sizes_params){.count = 2, .sizes = (int64_t[]){a, b}}, shapes);
}

START_TEST(refusals_name_the_argument_and_its_value) {
    EXPECT_INVALID(validate_concat(DLP_SHAPE(2, 3), DLP_SHAPE(2, 4), 0, 2), "concat", "input 1", "(2,4)",
                   "(2,3)");
    EXPECT_INVALID(validate_concat(DLP_SHAPE(2, 3), DLP_SHAPE(3), -1, 2), "input 1", "(3)");
    EXPECT_INVALID(validate_concat(DLP_SHAPE(2), DLP_SHAPE(2), 1, 2), "axis 1");
    EXPECT_INVALID(validate_concat(DLP_SHAPE(2), DLP_SHAPE(2), 0, 0), "count 0");
    EXPECT_INVALID(validate_concat(DLP_SHAPE(INT64_MAX), DLP_SHAPE(1), 0, 2), "overflows");
    EXPECT_INVALID(validate_sizes(3, 3), "split_sizes", "6", "7");
    EXPECT_INVALID(validate_sizes(8, -1), "8", "7");
    EXPECT_INVALID(validate_sizes(-1, -1), "sizes[1]", "-1");
}
END_TEST

static void check_random(random_case *drawn) {
    random_source *random = &drawn->random;
    const int32_t rank = (int32_t)random_between(random, 1, 5);
    const bool channels = random_chance(random, 50);
    const dlp_concat_params params = {.axis =
                                          channels ? rank - 1 : (int32_t)random_between(random, 0, rank - 1),
                                      .count = (int32_t)random_between(random, 1, 5)};
    dlp_shape shape = random_shape(random, rank - channels, drawn->elements / params.count);
    shape.rank = rank;
    const int64_t longest = channels ? 5 : shape.dims[params.axis];
    dlp_shape shapes[MAX_OPERANDS];
    view_layout dense[MAX_OPERANDS];
    for (int32_t i = 0; i < params.count; i++) {
        shape.dims[params.axis] = random_between(random, random_chance(random, 90) && longest > 0, longest);
        shapes[i] = shape;
        dense[i] = dense_layout(drawn->dtype, shape);
        describe_ints("input", shape.dims, rank);
    }
    describe_case("axis %" PRId32, params.axis);
    /* Only dense tensors are woven together in one pass. */
    const test_job job = {&concat_operator, &params, params.count, 1};
    if (channels && random_chance(random, 70))
        compare_layouts(drawn->target, &job, dense);
    else
        compare_random_views(drawn, &job, shapes);
}

START_TEST(random_cases) {
    for_each_random_case(_i, "concat", check_random);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, joins_along_any_axis);
    add_target_test(tests, stitches_overlapped_pieces);
    add_target_test(tests, splits_by_sizes);
    tcase_add_test(tests, refusals_name_the_argument_and_its_value);
    add_target_test(tests, random_cases);
}
