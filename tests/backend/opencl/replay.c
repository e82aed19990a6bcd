/* Plans as command buffers, on a driver that has them. */
#include "support/gemms.h"
#include "support/suite.h"

static void count_warning(void *user, dlp_log_level level, const char *message) {
    (void)message;
    *(int32_t *)user += level == DLP_LOG_WARNING;
}

static dlp_context *recording_context(int32_t target, int32_t *warnings) {
    dlp_context_options options = target_options(target);
    options.paths = "recorded-queues";
    options.log = count_warning;
    options.log_user = warnings;
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&options, &context));
    ck_assert(dlp_context_device(context)->usual_paths & DLP_PATH_RECORDED_QUEUES);
    return context;
}

START_TEST(every_run_does_each_step_once_and_in_order) {
    int32_t warnings = 0;
    dlp_context *context = recording_context(_i, &warnings);
    dlp_tensor x = FLOAT_TENSOR(context, DLP_SHAPE(2), 1, 0);
    dlp_tensor step = FLOAT_TENSOR(context, DLP_SHAPE(2, 2), 1, 1, 1, 0);
    dlp_tensor y = {0};
    dlp_plan *plan = NULL;
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(dlp_matmul(context, &x, &step, &(dlp_matmul_params){0}, &y));
    EXPECT_OK(dlp_copy(context, &y, &x));
    EXPECT_OK(dlp_plan_end(context, &plan));
    /* Some runs find the one before unfinished. */
    for (int32_t run = 0; run < 12; run++) {
        EXPECT_OK(dlp_plan_run(plan));
        if (run % 4 != 2)
            EXPECT_OK(dlp_finish(context));
    }
    ck_assert_int_eq(dlp_context_stats(context).launches, 24);
    ck_assert_uint_eq(dlp_context_stats(context).paths_taken, DLP_PATH_RECORDED_QUEUES);
    EXPECT_OK(dlp_plan_run(plan));
    dlp_plan_release(plan);
    EXPECT_RESULT(&x, 377, 233);
    ck_assert_int_eq(warnings, 0);
    dlp_tensor_release(&step);
    dlp_tensor_release(&y);
    dlp_context_release(context);
}
END_TEST

START_TEST(a_bad_index_belongs_to_its_own_run) {
    int32_t warnings = 0;
    dlp_context *context = recording_context(_i, &warnings);
    dlp_tensor table = FLOAT_TENSOR(context, DLP_SHAPE(3), 5, 6, 7);
    dlp_tensor index = {0};
    dlp_tensor picked = {0};
    dlp_plan *plan = NULL;
    EXPECT_OK(dlp_tensor_create(context, DLP_INT32, DLP_SHAPE(1), NULL, &index));
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(dlp_gather(context, &table, &index, &(dlp_gather_params){0}, &picked));
    EXPECT_OK(dlp_plan_end(context, &plan));
    const int32_t indices[] = {0, 1, 2, 3, 1, 9, 0};
    for (int32_t run = 0; run < COUNT_OF(indices); run++) {
        float value = 0;
        EXPECT_OK(dlp_tensor_upload(&index, &indices[run], sizeof *indices));
        EXPECT_OK(dlp_plan_run(plan));
        ck_assert_int_eq(dlp_tensor_download(&picked, &value, sizeof value) == DLP_OK, indices[run] < 3);
        ck_assert(indices[run] >= 3 || value == 5 + (float)indices[run]);
    }
    ck_assert_int_eq(warnings, 0);
    dlp_plan_release(plan);
    dlp_tensor_release(&table);
    dlp_tensor_release(&index);
    dlp_tensor_release(&picked);
    dlp_context_release(context);
}
END_TEST

void add_tests(TCase *tests) {
    add_backend_test(tests, every_run_does_each_step_once_and_in_order, DLP_BACKEND_OPENCL);
    add_backend_test(tests, a_bad_index_belongs_to_its_own_run, DLP_BACKEND_OPENCL);
}
