/* A plainer kernel stands in for one that the driver cannot build. */
#include "backend/opencl/posing.h"
#include "support/folder.h"

#include <stdio.h>

#define CACHE SCRATCH_DIR "/fallback-cache"

enum {
    SIDE = 96
};

static const driver_record *const record = &test_driver.record;

static void expect_square_is_right(dlp_context *context, dlp_dtype dtype) {
    static int32_t values[SIDE * SIDE];
    for (int32_t i = 0; i < SIDE * SIDE; i++)
        values[i] = i / SIDE == (i + 1) % SIDE ? 3 : 0;
    dlp_tensor whole = {0};
    dlp_tensor matrix = {0};
    dlp_tensor square = {0};
    EXPECT_OK(dlp_tensor_create(context, DLP_INT32, DLP_SHAPE(SIDE, SIDE), values, &whole));
    EXPECT_OK(dlp_cast(context, &whole, dtype, &matrix));
    EXPECT_OK(dlp_matmul(context, &matrix, &matrix, &(dlp_matmul_params){0}, &square));
    EXPECT_OK(dlp_cast(context, &square, DLP_INT32, &whole));
    EXPECT_OK(dlp_tensor_download(&whole, values, sizeof values));
    for (int32_t i = 0; i < SIDE * SIDE; i++)
        EXPECT(values[i] == (i / SIDE == (i + 2) % SIDE ? 9 : 0), "element %" PRId32 " is wrong", i);
    dlp_tensor_release(&whole);
    dlp_tensor_release(&matrix);
    dlp_tensor_release(&square);
}

START_TEST(a_refusal_is_reported_and_remembered) {
    remove_folder(CACHE);
    for (int32_t process = 0; process < 2; process++) {
        driver_pose_as("nvidia");
        test_driver.broken_text = "void gemm_local_tile";
        dlp_context *context = NULL;
        EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.cache_dir = CACHE), &context));
        expect_square_is_right(context, DLP_FLOAT32);
        expect_square_is_right(context, DLP_FLOAT32);
        const dlp_stats stats = dlp_context_stats(context);
        ck_assert_str_eq(stats.refused_kernel, "gemm_local_tile");
        ck_assert_int_eq(stats.fallback_launches, 2);
        ck_assert_int_eq(record->broken_builds, process == 0);
        release_posed(context);
    }
    remove_folder(CACHE);
}
END_TEST

static const struct {
    const char *pose, *kernel;
} breakages[] = {{"nvidia", "remap_spans"},
                 {"nvidia", "reduce_teams"},
                 {"nvidia", "top_k_select"},
                 {"mali-g610", "remap_pixels"},
                 {"nvidia", "gemm_local_tile"}};

START_TEST(the_selftest_names_a_refusal_although_the_results_are_right) {
    static dlp_selftest_report report;
    char text[64];
    snprintf(text, sizeof text, "%s(", breakages[_i].kernel);
    driver_pose_as(breakages[_i].pose);
    test_driver.broken_text = text;
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.no_disk_cache = true), &context));
    EXPECT_FAILURE(DLP_DEVICE_ERROR, dlp_selftest(context, &report), "checks failed");
    int32_t stand_ins = 0;
    for (const char *at = report.text; (at = strstr(at + 1, "a slower kernel gave the right result"));)
        stand_ins++;
    EXPECT(stand_ins == report.failed, "%s", strstr(report.text, "FAILED"));
    ck_assert_str_eq(dlp_context_stats(context).refused_kernel, breakages[_i].kernel);
    release_posed(context);
}
END_TEST

/* The device that does the work has no inline PTX. */
START_TEST(tensor_cores_that_fail_their_trial_are_not_used) {
    driver_pose_as("nvidia");
    test_driver.platforms[0].extensions = "cl_nv_device_attribute_query cl_nv_compiler_options";
    test_driver.platforms[0].cuda_major = 8;
    test_driver.broken_text = "void gemm_tensor_tile";
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.no_disk_cache = true), &context));
    expect_square_is_right(context, DLP_FLOAT16);
    expect_square_is_right(context, DLP_FLOAT16);
    ck_assert_int_eq(record->broken_builds, 1);
    ck_assert_int_eq(dlp_context_stats(context).fallback_launches, 0);
    release_posed(context);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_refusal_is_reported_and_remembered);
    tcase_add_loop_test(tests, the_selftest_names_a_refusal_although_the_results_are_right, 0,
                        COUNT_OF(breakages));
    tcase_add_test(tests, tensor_cores_that_fail_their_trial_are_not_used);
}
