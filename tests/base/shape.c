#include "support/suite.h"

#define BIG (INT64_C(1) << 31)

/* `call` writes `result`, which every test that uses this declares. */
#define EXPECT_RESULT(call, wanted) (EXPECT_OK(call), EXPECT_SHAPE(result, wanted))

START_TEST(is_made_from_a_range) {
    const int64_t dims[] = {2, 3, 0, 5, 1, 1, 1, BIG, 1};
    dlp_shape result = {0};
    EXPECT_RESULT(dlp_shape_from_range(dims, 2, &result), DLP_SHAPE(2, 3));
    EXPECT_RESULT(dlp_shape_from_range(dims, 8, &result), DLP_SHAPE(2, 3, 0, 5, 1, 1, 1, BIG));
    EXPECT_RESULT(dlp_shape_from_range(NULL, 0, &result), SCALAR_SHAPE);
    EXPECT_INVALID(dlp_shape_from_range(dims, 9, &result), "rank", "9");
    EXPECT_INVALID(dlp_shape_from_range(dims, -1, &result), "rank", "-1");
    EXPECT_INVALID(dlp_shape_from_range(NULL, 1, &result), "dims");
    EXPECT_INVALID(dlp_shape_from_range(dims, 1, NULL), "NULL");
    EXPECT_INVALID(dlp_shape_from_range((int64_t[]){2, -3}, 2, &result), "(2,-3)");
    EXPECT_INVALID(dlp_shape_from_range((int64_t[]){BIG, BIG, 2}, 3, &result), "overflow");
    EXPECT_SHAPE(result, SCALAR_SHAPE);
}
END_TEST

START_TEST(equality_looks_only_at_the_axes_in_use) {
    ck_assert(dlp_shape_equal(DLP_SHAPE(2, 3), (dlp_shape){2, {2, 3, 99}}));
    ck_assert(dlp_shape_equal(SCALAR_SHAPE, SCALAR_SHAPE));
    ck_assert(!dlp_shape_equal(DLP_SHAPE(2, 3), DLP_SHAPE(3, 2)));
    ck_assert(!dlp_shape_equal(DLP_SHAPE(2, 3), DLP_SHAPE(2, 3, 1)));
    ck_assert(!dlp_shape_equal(SCALAR_SHAPE, DLP_SHAPE(1)));
    ck_assert(!dlp_shape_equal(DLP_SHAPE(1), DLP_SHAPE(2 * BIG + 1)));
}
END_TEST

START_TEST(gets_and_sets_an_axis_from_either_end) {
    dlp_shape result = DLP_SHAPE(2, 3, 4);
    int64_t size = 0;
    EXPECT_OK(dlp_shape_get(result, 0, &size));
    ck_assert_int_eq(size, 2);
    EXPECT_OK(dlp_shape_get(result, -1, &size));
    ck_assert_int_eq(size, 4);
    EXPECT_INVALID(dlp_shape_get(result, 3, &size), "axis 3");
    EXPECT_INVALID(dlp_shape_get(SCALAR_SHAPE, 0, &size), "axis 0");

    EXPECT_RESULT(dlp_shape_set(&result, -2, BIG), DLP_SHAPE(2, BIG, 4));
    EXPECT_INVALID(dlp_shape_set(&result, -4, 1), "axis -4");
    EXPECT_INVALID(dlp_shape_set(&result, 0, -5), "-5");
    EXPECT_INVALID(dlp_shape_set(&result, 0, BIG), "overflow");
    EXPECT_SHAPE(result, DLP_SHAPE(2, BIG, 4));
}
END_TEST

static void expect_text(dlp_shape shape, const char *wanted) {
    const dlp_shape_text printed = dlp_shape_print(shape);
    ck_assert_str_eq(printed.text, wanted);
}

START_TEST(prints) {
    expect_text(DLP_SHAPE(2, 3), "(2,3)");
    expect_text(DLP_SHAPE(BIG), "(2147483648)");
    expect_text(SCALAR_SHAPE, "()");
#define WIDEST "-9223372036854775808"
    const int64_t low = INT64_MIN;
    expect_text(DLP_SHAPE(low, low, low, low, low, low, low, low),
                "(" WIDEST "," WIDEST "," WIDEST "," WIDEST "," WIDEST "," WIDEST "," WIDEST "," WIDEST ")");
}
END_TEST

START_TEST(counts_elements) {
    ck_assert_int_eq(dlp_shape_total_size(DLP_SHAPE(2, 3, 4)), 24);
    ck_assert_int_eq(dlp_shape_total_size(SCALAR_SHAPE), 1);
    ck_assert_int_eq(dlp_shape_total_size(DLP_SHAPE(2, 0)), 0);
    ck_assert_int_eq(dlp_shape_total_size(DLP_SHAPE(BIG, BIG)), BIG * BIG);
    ck_assert_int_eq(dlp_shape_total_size(DLP_SHAPE(BIG, BIG, 2)), -1);
    ck_assert_int_eq(dlp_shape_total_size(DLP_SHAPE(-2, -3)), -1);

    ck_assert_int_eq(dlp_shape_size_no_batch(DLP_SHAPE(2, 3, 4)), 12);
    ck_assert_int_eq(dlp_shape_size_no_batch(DLP_SHAPE(0, 3)), 3);
    ck_assert_int_eq(dlp_shape_size_no_batch(DLP_SHAPE(7)), 1);
    ck_assert_int_eq(dlp_shape_size_no_batch(SCALAR_SHAPE), 1);
    ck_assert_int_eq(dlp_shape_size_no_batch((dlp_shape){.rank = 9}), -1);
}
END_TEST

START_TEST(splits_and_merges_over_an_axis) {
    const dlp_shape shape = DLP_SHAPE(2, 3, 4, 5);
    dlp_shape result = {0};
    EXPECT_RESULT(dlp_shape_split_and_merge_over_axis(shape, 2, &result), DLP_SHAPE(6, 4, 5));
    EXPECT_RESULT(dlp_shape_split_and_merge_over_axis(shape, 0, &result), DLP_SHAPE(1, 2, 60));
    EXPECT_RESULT(dlp_shape_split_and_merge_over_axis(shape, -1, &result), DLP_SHAPE(24, 5, 1));
    EXPECT_RESULT(dlp_shape_split_and_merge_over_axis(DLP_SHAPE(BIG, 2, 0), 2, &result),
                  DLP_SHAPE(2 * BIG, 0, 1));
    EXPECT_INVALID(dlp_shape_split_and_merge_over_axis(shape, 4, &result), "axis 4");
}
END_TEST

START_TEST(unsqueezes) {
    const dlp_shape shape = DLP_SHAPE(2, 3);
    dlp_shape result = {0};
    EXPECT_RESULT(dlp_shape_unsqueeze(shape, 0, &result), DLP_SHAPE(1, 2, 3));
    EXPECT_RESULT(dlp_shape_unsqueeze(shape, 2, &result), DLP_SHAPE(2, 3, 1));
    EXPECT_RESULT(dlp_shape_unsqueeze(shape, -1, &result), DLP_SHAPE(2, 3, 1));
    EXPECT_RESULT(dlp_shape_unsqueeze(shape, -3, &result), DLP_SHAPE(1, 2, 3));
    EXPECT_RESULT(dlp_shape_unsqueeze(shape, -5, &result), DLP_SHAPE(2, 1, 3));
    EXPECT_RESULT(dlp_shape_unsqueeze(SCALAR_SHAPE, 0, &result), DLP_SHAPE(1));
    EXPECT_INVALID(dlp_shape_unsqueeze(shape, 3, &result), "unsqueeze", "axis 3");
    EXPECT_INVALID(dlp_shape_unsqueeze(DLP_SHAPE(1, 1, 1, 1, 1, 1, 1, 1), 0, &result), "rank 9");
}
END_TEST

START_TEST(squeezes) {
    const dlp_shape shape = DLP_SHAPE(1, 3, 1, 0);
    dlp_shape result = {0};
    EXPECT_RESULT(dlp_shape_squeeze(shape, DLP_INTS(0), &result), DLP_SHAPE(3, 1, 0));
    EXPECT_RESULT(dlp_shape_squeeze(shape, DLP_INTS(-2, 0), &result), DLP_SHAPE(3, 0));
    EXPECT_RESULT(dlp_shape_squeeze(shape, (dlp_ints){0}, &result), shape);
    EXPECT_RESULT(dlp_shape_squeeze(DLP_SHAPE(1, 1), DLP_INTS(0, 1), &result), SCALAR_SHAPE);
    EXPECT_RESULT(dlp_shape_squeeze_all(shape, &result), DLP_SHAPE(3, 0));
    EXPECT_RESULT(dlp_shape_squeeze_all(DLP_SHAPE(1, 1), &result), SCALAR_SHAPE);
    EXPECT_INVALID(dlp_shape_squeeze(shape, DLP_INTS(1), &result), "squeeze", "axis 1", "(1,3,1,0)");
    EXPECT_INVALID(dlp_shape_squeeze(shape, DLP_INTS(2, -2), &result), "axis -2", "twice");
    EXPECT_INVALID(dlp_shape_squeeze(shape, DLP_INTS(4), &result), "axis 4");
    EXPECT_INVALID(dlp_shape_squeeze(shape, DLP_INTS(2 * BIG), &result), "axis 4294967296");
}
END_TEST

START_TEST(reshapes) {
    const dlp_shape shape = DLP_SHAPE(2, 3, 4);
    dlp_shape result = {0};
    EXPECT_RESULT(dlp_shape_reshape(shape, DLP_INTS(4, 6), &result), DLP_SHAPE(4, 6));
    EXPECT_RESULT(dlp_shape_reshape(shape, DLP_INTS(0, -1), &result), DLP_SHAPE(2, 12));
    EXPECT_RESULT(dlp_shape_reshape(shape, DLP_INTS(-1, 0, 2, 1), &result), DLP_SHAPE(4, 3, 2, 1));
    EXPECT_RESULT(dlp_shape_reshape(DLP_SHAPE(0, 3), DLP_INTS(-1, 3), &result), DLP_SHAPE(0, 3));
    EXPECT_RESULT(dlp_shape_reshape(DLP_SHAPE(1, 1), (dlp_ints){0}, &result), SCALAR_SHAPE);
    EXPECT_RESULT(dlp_shape_reshape(SCALAR_SHAPE, DLP_INTS(-1), &result), DLP_SHAPE(1));
    EXPECT_RESULT(dlp_shape_reshape(DLP_SHAPE(BIG, 4), DLP_INTS(2, -1), &result), DLP_SHAPE(2, 2 * BIG));
}
END_TEST

START_TEST(refuses_a_reshape_that_does_not_fit) {
    const dlp_shape shape = DLP_SHAPE(2, 3);
    dlp_shape result = DLP_SHAPE(7);
    EXPECT_INVALID(dlp_shape_reshape(shape, DLP_INTS(5), &result), "reshape", "(2,3)", "(5)");
    EXPECT_INVALID(dlp_shape_reshape(shape, DLP_INTS(4, -1), &result), "(4,-1)");
    EXPECT_INVALID(dlp_shape_reshape(shape, DLP_INTS(-1, -1), &result), "(-1,-1)");
    EXPECT_INVALID(dlp_shape_reshape(shape, DLP_INTS(-2, -3), &result), "(-2,-3)");
    EXPECT_INVALID(dlp_shape_reshape(shape, DLP_INTS(2, 3, 0), &result), "(2,3,0)");
    EXPECT_INVALID(dlp_shape_reshape(shape, DLP_INTS(BIG, BIG, 4, -1), &result), "overflow");
    EXPECT_INVALID(dlp_shape_reshape(shape, DLP_INTS(6, 1, 1, 1, 1, 1, 1, 1, 1), &result), "rank 9");
    EXPECT_INVALID(dlp_shape_reshape(DLP_SHAPE(0, 3), DLP_INTS(0, -1), &result), "(0,-1)");
    EXPECT_SHAPE(result, DLP_SHAPE(7));
}
END_TEST

START_TEST(broadcasts_as_numpy_does) {
    dlp_shape result = {0};
    EXPECT_RESULT(dlp_shape_broadcast(DLP_SHAPE(8, 1, 6, 1), DLP_SHAPE(7, 1, 5), &result),
                  DLP_SHAPE(8, 7, 6, 5));
    EXPECT_RESULT(dlp_shape_broadcast(SCALAR_SHAPE, DLP_SHAPE(2, 3), &result), DLP_SHAPE(2, 3));
    EXPECT_RESULT(dlp_shape_broadcast(DLP_SHAPE(1, 0), DLP_SHAPE(0, 1), &result), DLP_SHAPE(0, 0));
    EXPECT_INVALID(dlp_shape_broadcast(DLP_SHAPE(2, 3), DLP_SHAPE(2), &result), "broadcast", "(2,3)", "(2)");
    EXPECT_INVALID(dlp_shape_broadcast(DLP_SHAPE(0), DLP_SHAPE(2), &result), "(0)", "(2)");
    EXPECT_INVALID(dlp_shape_broadcast(DLP_SHAPE(2 * BIG, 1), DLP_SHAPE(2 * BIG), &result), "overflow");
}
END_TEST

static void expect_strides(dlp_shape shape, dlp_shape target, dlp_ints wanted) {
    int64_t strides[DLP_MAX_RANK] = {0};
    EXPECT_OK(dlp_shape_broadcast_strides(shape, target, strides));
    for (int32_t axis = 0; axis < wanted.count; axis++)
        ck_assert_int_eq(strides[axis], wanted.values[axis]);
}

START_TEST(gives_broadcast_strides) {
    expect_strides(DLP_SHAPE(3, 1), DLP_SHAPE(2, 3, 4), DLP_INTS(0, 1, 0));
    expect_strides(DLP_SHAPE(2, 1, 4), DLP_SHAPE(2, 3, 4), DLP_INTS(4, 0, 1));
    expect_strides(DLP_SHAPE(2, BIG, 4), DLP_SHAPE(2, BIG, 4), DLP_INTS(4 * BIG, 4, 1));
    expect_strides(SCALAR_SHAPE, DLP_SHAPE(2, 3), DLP_INTS(0, 0));
    int64_t strides[DLP_MAX_RANK] = {0};
    EXPECT_INVALID(dlp_shape_broadcast_strides(DLP_SHAPE(3), DLP_SHAPE(2, 1), strides), "(3)", "(2,1)");
    EXPECT_INVALID(dlp_shape_broadcast_strides(DLP_SHAPE(1, 3), DLP_SHAPE(3), strides), "(1,3)", "(3)");
}
END_TEST

static void expect_shrunk(dlp_shape a, dlp_shape b, dlp_shape wanted_a, dlp_shape wanted_b) {
    dlp_shape shapes[] = {a, b};
    EXPECT_OK(dlp_shape_shrink_broadcast_ranges(shapes, 2));
    EXPECT_SHAPE(shapes[0], wanted_a);
    EXPECT_SHAPE(shapes[1], wanted_b);
}

START_TEST(shrinks_broadcast_ranges) {
    expect_shrunk(DLP_SHAPE(2, 3, 4, 5), DLP_SHAPE(1, 3, 4, 1), DLP_SHAPE(2, 12, 5), DLP_SHAPE(1, 12, 1));
    expect_shrunk(DLP_SHAPE(2, 3, 4), DLP_SHAPE(2, 1, 1), DLP_SHAPE(2, 12), DLP_SHAPE(2, 1));
    expect_shrunk(DLP_SHAPE(2, 3, 4), DLP_SHAPE(4), DLP_SHAPE(6, 4), DLP_SHAPE(1, 4));
    expect_shrunk(DLP_SHAPE(2, 1, 4), DLP_SHAPE(2, 1, 4), DLP_SHAPE(8), DLP_SHAPE(8));
    expect_shrunk(DLP_SHAPE(0, 3), SCALAR_SHAPE, DLP_SHAPE(0), DLP_SHAPE(1));
    expect_shrunk(SCALAR_SHAPE, SCALAR_SHAPE, DLP_SHAPE(1), DLP_SHAPE(1));

    dlp_shape shapes[] = {DLP_SHAPE(2, 3, 4), DLP_SHAPE(3, 4), DLP_SHAPE(5)};
    EXPECT_INVALID(dlp_shape_shrink_broadcast_ranges(shapes, 3), "(5)");
    EXPECT_SHAPE(shapes[0], DLP_SHAPE(2, 3, 4));
    shapes[2] = DLP_SHAPE(3, 1);
    EXPECT_OK(dlp_shape_shrink_broadcast_ranges(shapes, 3));
    EXPECT_SHAPE(shapes[1], DLP_SHAPE(1, 3, 4));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, is_made_from_a_range);
    tcase_add_test(tests, equality_looks_only_at_the_axes_in_use);
    tcase_add_test(tests, gets_and_sets_an_axis_from_either_end);
    tcase_add_test(tests, prints);
    tcase_add_test(tests, counts_elements);
    tcase_add_test(tests, splits_and_merges_over_an_axis);
    tcase_add_test(tests, unsqueezes);
    tcase_add_test(tests, squeezes);
    tcase_add_test(tests, reshapes);
    tcase_add_test(tests, refuses_a_reshape_that_does_not_fit);
    tcase_add_test(tests, broadcasts_as_numpy_does);
    tcase_add_test(tests, gives_broadcast_strides);
    tcase_add_test(tests, shrinks_broadcast_ranges);
}
