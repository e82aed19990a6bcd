/* What a user is told about a driver that miscompiles or cannot compile. */
#include "backend/opencl/posing.h"

#include <stdio.h>

START_TEST(the_selftest_reports_wrong_results) {
    static dlp_selftest_report report;
    driver_pose_as("processor");
    test_driver.corrupts_reads = true;
    dlp_context *context = posed_context();
    EXPECT_FAILURE(DLP_DEVICE_ERROR, dlp_selftest(context, &report), "checks failed");
    ck_assert_int_gt(report.failed, 20);
    EXPECT_MENTION(report.text, "Some processor");
    EXPECT_MENTION(report.text, "driver:    1.0, OpenCL 1.2");
    EXPECT_MENTION(report.text, "schedule:  cpu");
    EXPECT_MENTION(report.text, "FAILED copy");
    EXPECT_MENTION(report.text, "are wrong; element 0 is");
    EXPECT_MENTION(report.text, " failed\n");
    release_posed(context);
}
END_TEST

static char last_error_logged[8192];

static void keep_error(void *user, dlp_log_level level, const char *message) {
    (void)user;
    if (level == DLP_LOG_ERROR)
        snprintf(last_error_logged, sizeof last_error_logged, "%s", message);
}

START_TEST(a_failed_build_logs_the_compilers_words_and_can_be_tried_again) {
    driver_pose_as("adreno-650");
    test_driver.broken_text = "";
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.no_disk_cache = true, .log = keep_error), &context));
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(4));
    dlp_tensor output = {0};
    EXPECT_FAILURE(DLP_DEVICE_ERROR, dlp_copy(context, &input, &output), "remap_", "CL_BUILD_PROGRAM_FAILURE",
                   "the test driver breaks this build");
    EXPECT_MENTION(last_error_logged, "the test driver breaks this build");
    EXPECT_MENTION(last_error_logged, "#define INDEX_BITS");

    test_driver.broken_text = NULL;
    EXPECT_OK(dlp_copy(context, &input, &output));
    EXPECT_VALUES(&output, 0, 1, 2, 3);
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
    release_posed(context);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_selftest_reports_wrong_results);
    tcase_add_test(tests, a_failed_build_logs_the_compilers_words_and_can_be_tried_again);
}
