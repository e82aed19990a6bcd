/* Worked examples, whose results are NumPy's, PyTorch's and TensorFlow's. chain.c has the random cases. */
#include "support/suite.h"

#define APPLY(name, type, shape, ...)                                                                        \
    applied(target_context(_i), &name##_operator, shape, &(dlp_##type##_params){__VA_ARGS__})

START_TEST(permutes) {
    EXPECT_VALUES(APPLY(permute, permute, DLP_SHAPE(2, 3), {0}), 0, 3, 1, 4, 2, 5);
    const dlp_tensor *turned = APPLY(permute, permute, DLP_SHAPE(2, 2, 3), DLP_INTS(-1, 0, 1));
    EXPECT_SHAPE(turned->shape, DLP_SHAPE(3, 2, 2));
    EXPECT_VALUES(turned, 0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11);
    EXPECT_VALUES(APPLY(permute, permute, SCALAR_SHAPE, {0}), 0);
}
END_TEST

START_TEST(flips) {
    EXPECT_VALUES(APPLY(flip, flip, DLP_SHAPE(2, 3), {0}), 5, 4, 3, 2, 1, 0);
    EXPECT_VALUES(APPLY(flip, flip, DLP_SHAPE(2, 3), DLP_INTS(0)), 3, 4, 5, 0, 1, 2);
    EXPECT_SHAPE(APPLY(flip, flip, DLP_SHAPE(0, 3), {0})->shape, DLP_SHAPE(0, 3));
}
END_TEST

START_TEST(broadcasts_and_tiles) {
    EXPECT_VALUES(APPLY(broadcast, broadcast, DLP_SHAPE(2, 1), DLP_SHAPE(2, 2, 2)), 0, 0, 1, 1, 0, 0, 1, 1);
    EXPECT_SHAPE(APPLY(broadcast, broadcast, DLP_SHAPE(1), DLP_SHAPE(3, 0))->shape, DLP_SHAPE(3, 0));
    EXPECT_VALUES(APPLY(tile, tile, DLP_SHAPE(2, 2), DLP_INTS(2, 2)), 0, 1, 0, 1, 2, 3, 2, 3, 0, 1, 0, 1, 2,
                  3, 2, 3);
    EXPECT_SHAPE(APPLY(tile, tile, DLP_SHAPE(2, 2), DLP_INTS(0, 3))->shape, DLP_SHAPE(0, 6));
}
END_TEST

START_TEST(trades_depth_for_space_in_each_order) {
    const dlp_shape planes = DLP_SHAPE(1, 8, 1, 2);
    EXPECT_VALUES(APPLY(depth_to_space, blocks, planes, 2, DLP_NCHW, DLP_BLOCKS_DCR), 0, 4, 1, 5, 8, 12, 9,
                  13, 2, 6, 3, 7, 10, 14, 11, 15);
    EXPECT_VALUES(APPLY(depth_to_space, blocks, planes, 2, DLP_NCHW, DLP_BLOCKS_CRD), 0, 2, 1, 3, 4, 6, 5, 7,
                  8, 10, 9, 11, 12, 14, 13, 15);
    const dlp_shape pixels = DLP_SHAPE(1, 1, 2, 8);
    EXPECT_VALUES(APPLY(depth_to_space, blocks, pixels, 2, DLP_NHWC, DLP_BLOCKS_DCR), 0, 1, 2, 3, 8, 9, 10,
                  11, 4, 5, 6, 7, 12, 13, 14, 15);
    EXPECT_VALUES(APPLY(depth_to_space, blocks, pixels, 2, DLP_NHWC, DLP_BLOCKS_CRD), 0, 4, 1, 5, 8, 12, 9,
                  13, 2, 6, 3, 7, 10, 14, 11, 15);
    EXPECT_SHAPE(APPLY(depth_to_space, blocks, DLP_SHAPE(2, 3, 0, 0), .block = 3)->shape,
                 DLP_SHAPE(2, 9, 0, 0));
}
END_TEST

START_TEST(space_to_depth_undoes_depth_to_space) {
    dlp_context *context = target_context(_i);
    for (int32_t form = 0; form < 4; form++) {
        const dlp_blocks_params params = {2, form % 2 ? DLP_NCHW : DLP_NHWC,
                                          form / 2 ? DLP_BLOCKS_CRD : DLP_BLOCKS_DCR};
        const dlp_shape shape = form % 2 ? DLP_SHAPE(1, 8, 1, 2) : DLP_SHAPE(1, 1, 2, 8);
        dlp_tensor back = {0};
        EXPECT_OK(dlp_space_to_depth(context, applied(context, &depth_to_space_operator, shape, &params),
                                     &params, &back));
        EXPECT_SHAPE(back.shape, shape);
        EXPECT_VALUES(&back, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        dlp_tensor_release(&back);
    }
}
END_TEST

START_TEST(views_borrow_the_buffer) {
    dlp_tensor input = counting_tensor(target_context(_i), DLP_SHAPE(2, 1));
    dlp_tensor view = {0};
    EXPECT_OK(dlp_broadcast_view(&input, &(dlp_broadcast_params){DLP_SHAPE(2, 3)}, &view));
    EXPECT_OK(dlp_flip_view(&view, &(dlp_flip_params){DLP_INTS(0)}, &view));
    EXPECT_OK(dlp_permute_view(&view, &(dlp_permute_params){0}, &view));
    ck_assert(view.buffer == input.buffer && !view.owns_buffer);
    EXPECT_VALUES(&view, 1, 0, 1, 0, 1, 0);
    dlp_tensor_release(&input);
}
END_TEST

#define VALIDATE(name, type, shape, ...)                                                                     \
    dlp_##name##_shape(shape, &(dlp_##type##_params){__VA_ARGS__}, &(dlp_shape){0})

START_TEST(refusals_name_the_argument_and_its_value) {
    const dlp_shape matrix = DLP_SHAPE(2, 3);
    EXPECT_INVALID(VALIDATE(permute, permute, matrix, DLP_INTS(0)), "permute", "order", "1 entries");
    EXPECT_INVALID(VALIDATE(permute, permute, matrix, DLP_INTS(1, -1)), "order", "-1", "twice");
    EXPECT_INVALID(VALIDATE(flip, flip, matrix, DLP_INTS(2)), "flip", "axes", "2");
    EXPECT_INVALID(VALIDATE(broadcast, broadcast, matrix, DLP_SHAPE(2, 1)), "broadcast", "(2,3)", "(2,1)");
    EXPECT_INVALID(VALIDATE(tile, tile, matrix, DLP_INTS(1, -4)), "tile", "repeats[1]", "-4");
    EXPECT_INVALID(VALIDATE(tile, tile, matrix, DLP_INTS(INT64_MAX, 1)), "repeats[0]", "overflows");
    EXPECT_FAILURE(DLP_UNSUPPORTED, VALIDATE(tile, tile, matrix, DLP_INTS(DLP_MAX_TABLE_AXIS, 1)), "limit");
    EXPECT_INVALID(VALIDATE(depth_to_space, blocks, matrix, .block = 2), "depth_to_space", "rank 4");
    EXPECT_INVALID(VALIDATE(depth_to_space, blocks, DLP_SHAPE(1, 2, 2, 6), .block = 2), "6 channels",
                   "block 2");
    EXPECT_INVALID(VALIDATE(space_to_depth, blocks, DLP_SHAPE(1, 2, 3, 6), .block = 2), "(1,2,3,6)",
                   "block 2");
    EXPECT_INVALID(VALIDATE(space_to_depth, blocks, DLP_SHAPE(1, 2, 2, 6), .block = 0), "block 0");
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, permutes);
    add_target_test(tests, flips);
    add_target_test(tests, broadcasts_and_tiles);
    add_target_test(tests, trades_depth_for_space_in_each_order);
    add_target_test(tests, space_to_depth_undoes_depth_to_space);
    add_target_test(tests, views_borrow_the_buffer);
    tcase_add_test(tests, refusals_name_the_argument_and_its_value);
}
