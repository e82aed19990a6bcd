/* Typical jobs must take the level's own vector loops: a scalar fallback would pass every other test. */
#include "support/compare.h"
#include "support/suite.h"

#include <string.h>

/* The result is right and, on a CPU level with vectors, came from one of that level's loops. */
static void check(int32_t target, const test_job *job, dlp_dtype dtype, dlp_shape shape) {
    const view_layout input = dense_layout(dtype, shape);
    compare_layouts(target, job, (view_layout[]){input, input});
    const test_target *used = target_at(target);
    if (used->backend != DLP_BACKEND_CPU)
        return;
    const char *kernel = dlp_context_stats(target_context(target)).last_kernel;
    const bool is_own = strncmp(kernel, used->variant, strlen(used->variant)) == 0;
    const bool is_scalar = strstr(kernel, "items") && strcmp(used->variant, "portable") != 0;
    EXPECT(is_own && !is_scalar, "%s ran \"%s\"", used->name, kernel);
}

static void check_slice(int32_t target, dlp_dtype dtype, dlp_shape shape, const char *index) {
    dlp_slice_params params = {0};
    EXPECT_OK(dlp_slice_parse(index, &params));
    forget_case();
    describe_case("[%s] on %s", index, target_at(target)->name);
    check(target, &(test_job){&slice_operator, &params, 1, 1}, dtype, shape);
}

START_TEST(mirroring) {
    check_slice(_i, DLP_UINT8, DLP_SHAPE(120, 641, 3), ":, ::-1");
    check_slice(_i, DLP_FLOAT32, DLP_SHAPE(120, 641), ":, ::-1");
}
END_TEST

START_TEST(swapping_and_picking_channels) {
    check_slice(_i, DLP_UINT8, DLP_SHAPE(120, 641, 3), "..., ::-1");
    check_slice(_i, DLP_UINT8, DLP_SHAPE(120, 641, 4), "..., :3");
    check_slice(_i, DLP_UINT8, DLP_SHAPE(120, 641, 3), "..., 1");
}
END_TEST

START_TEST(taking_every_other_pixel) {
    check_slice(_i, DLP_UINT8, DLP_SHAPE(240, 641, 3), "::2, ::2");
    check_slice(_i, DLP_FLOAT16, DLP_SHAPE(240, 641), "::2, ::2");
}
END_TEST

START_TEST(resizing) {
    const dlp_resize_params pixels = {.height = 200, .width = 500};
    const dlp_resize_params planes = {.height = 128, .width = 128, .layout = DLP_NCHW};
    check(_i, &(test_job){&resize_operator, &pixels, 1, 1}, DLP_UINT8, DLP_SHAPE(1, 120, 320, 3));
    check(_i, &(test_job){&resize_operator, &planes, 1, 1}, DLP_FLOAT32, DLP_SHAPE(1, 8, 64, 64));
}
END_TEST

START_TEST(pixels_to_planes) {
    const dlp_split_params params = {.axis = 1, .count = 2, .trans_format = true};
    const test_job job = {&split_operator, &params, 1, 2};
    check(_i, &job, DLP_UINT8, DLP_SHAPE(1, 120, 641, 3));
    check(_i, &job, DLP_UINT8, DLP_SHAPE(1, 56, 57, 80));
    check(_i, &job, DLP_FLOAT32, DLP_SHAPE(1, 56, 57, 80));
}
END_TEST

START_TEST(splitting_pixels_into_equal_pieces) {
    for (int32_t count = 2; count <= 4; count++) {
        const test_job job = {&split_operator, &(dlp_split_params){.axis = 1, .count = count}, 1, count};
        check(_i, &job, DLP_UINT8, DLP_SHAPE(70001, count));
        check(_i, &job, DLP_FLOAT16, DLP_SHAPE(64, count));
        check(_i, &job, DLP_FLOAT32, DLP_SHAPE(333, INT64_C(2) * count));
    }
}
END_TEST

START_TEST(planes_to_pixels_padding_and_joining) {
    const dlp_permute_params to_pixels = {DLP_INTS(1, 2, 0)};
    const dlp_pad_params border = {DLP_INTS(1, 2, 0), DLP_INTS(2, 1, 0), .value = 3};
    check(_i, &(test_job){&permute_operator, &to_pixels, 1, 1}, DLP_UINT8, DLP_SHAPE(3, 120, 641));
    check(_i, &(test_job){&permute_operator, &to_pixels, 1, 1}, DLP_FLOAT16, DLP_SHAPE(40, 32, 32));
    check(_i, &(test_job){&pad_operator, &border, 1, 1}, DLP_UINT8, DLP_SHAPE(120, 141, 3));
    const dlp_chain_step rotate[] = {{.flip = &(dlp_flip_params){DLP_INTS(1)}},
                                     {.permute = &(dlp_permute_params){DLP_INTS(1, 0, 2)}}};
    check(_i, &(test_job){&chain_operator, &(dlp_chain_params){rotate, 2}, 1, 1}, DLP_UINT8,
          DLP_SHAPE(121, 643, 3));
    check(_i, &(test_job){&concat_operator, &(dlp_concat_params){.axis = 2, .count = 2}, 2, 1}, DLP_UINT8,
          DLP_SHAPE(120, 641, 3));
}
END_TEST

START_TEST(transposing_rows_that_collide_in_the_cache) {
    const test_job job = {&permute_operator, &(dlp_permute_params){DLP_INTS(1, 0)}, 1, 1};
    check(_i, &job, DLP_UINT8, DLP_SHAPE(139, 1024));
    check(_i, &job, DLP_FLOAT16, DLP_SHAPE(77, 1024));
    check(_i, &job, DLP_FLOAT32, DLP_SHAPE(1024, 37));
    check(_i, &job, DLP_INT64, DLP_SHAPE(19, 512));
}
END_TEST

START_TEST(padding_short_rows) {
    dlp_pad_params border = {DLP_INTS(0, 2, 1), DLP_INTS(1, 1, 2), .value = 3};
    for (border.mode = DLP_PAD_CONSTANT; border.mode <= DLP_PAD_WRAP; border.mode++) {
        check(_i, &(test_job){&pad_operator, &border, 1, 1}, DLP_FLOAT32, DLP_SHAPE(3, 9, 29));
        check(_i, &(test_job){&pad_operator, &border, 1, 1}, DLP_UINT8, DLP_SHAPE(2, 7, 131));
    }
}
END_TEST

START_TEST(repeating_rows) {
    const dlp_resize_params sizes[] = {{.height = 27, .width = 82, .layout = DLP_NCHW},
                                       {.height = 61, .width = 101, .layout = DLP_NCHW}};
    for (int32_t i = 0; i < COUNT_OF(sizes); i++)
        check(_i, &(test_job){&resize_operator, &sizes[i], 1, 1}, DLP_FLOAT32, DLP_SHAPE(1, 3, 9, 41));
    /* Long runs of equal rows are written a few at a time, and the longest rows as strings. */
    const dlp_resize_params large[] = {{.height = 257, .width = 513, .layout = DLP_NCHW},
                                       {.height = 50, .width = 2056, .layout = DLP_NCHW}};
    for (int32_t i = 0; i < COUNT_OF(large); i++)
        check(_i, &(test_job){&resize_operator, &large[i], 1, 1}, DLP_FLOAT32, DLP_SHAPE(1, 3, 13, 65));
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, planes_to_pixels_padding_and_joining);
    add_target_test(tests, mirroring);
    add_target_test(tests, swapping_and_picking_channels);
    add_target_test(tests, taking_every_other_pixel);
    add_target_test(tests, resizing);
    add_target_test(tests, splitting_pixels_into_equal_pieces);
    add_target_test(tests, repeating_rows);
    add_target_test(tests, padding_short_rows);
    add_target_test(tests, transposing_rows_that_collide_in_the_cache);
    add_target_test(tests, pixels_to_planes);
}
