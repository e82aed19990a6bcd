/* Every kernel within a device's limits, and queues that stay flushed and bounded. */
#include "backend/opencl/posing.h"

#include <stdlib.h>

#define MIB (INT64_C(1) << 20)

static const driver_record *const record = &test_driver.record;

static void expect_selftest_passes(void) {
    static dlp_selftest_report report;
    dlp_context *context = posed_context();
    const dlp_status status = dlp_selftest(context, &report);
    EXPECT(status == DLP_OK, "%s", strstr(report.text, "FAILED"));
    release_posed(context);
}

static const struct {
    const char *pose;
    int64_t group;
} devices[] = {{"mali-g610", 64}, {"adreno-650", 128}, {"nvidia", 256}, {"processor", 1}};

START_TEST(the_selftest_passes_on_each_pose) {
    driver_pose_as(devices[_i].pose);
    expect_selftest_passes();
    ck_assert_int_eq(record->largest_group, devices[_i].group);
}
END_TEST

static const struct {
    size_t device, dimension, kernel;
    int64_t group;
} group_limits[] = {{48, 1024, 1024, 48}, {384, 32, 384, 32}, {1024, 1024, 7, 7}, {1024, 1024, 1, 1}};

START_TEST(work_groups_keep_to_the_least_limit) {
    driver_pose_as(_i % 2 ? "mali-g610" : "nvidia");
    test_driver.platforms[0].device_group_size = group_limits[_i / 2].device;
    test_driver.platforms[0].dimension_size = group_limits[_i / 2].dimension;
    test_driver.platforms[0].kernel_group_size = group_limits[_i / 2].kernel;
    expect_selftest_passes();
    ck_assert_int_eq(record->largest_group, group_limits[_i / 2].group);
}
END_TEST

START_TEST(arguments_past_the_limit_are_refused_before_the_launch) {
    driver_pose_as("mali-g610");
    test_driver.platforms[0].argument_bytes = 64;
    dlp_context *context = posed_context();
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(100));
    dlp_tensor output = {0};
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_copy(context, &input, &output), "bytes of arguments", "allows 64");
    dlp_tensor_release(&input);
    release_posed(context);
}
END_TEST

START_TEST(buffers_and_tables_past_the_limit_never_reach_the_driver) {
    driver_pose_as("adreno-650");
    test_driver.platforms[0].buffer_bytes = MIB;
    dlp_context *context = posed_context();
    dlp_tensor input = {0};
    dlp_tensor output = {0};
    EXPECT_FAILURE(DLP_OUT_OF_MEMORY, dlp_tensor_create(context, DLP_UINT8, DLP_SHAPE(MIB + 1), NULL, &input),
                   "1048576");
    EXPECT_OK(dlp_tensor_create(context, DLP_UINT8, DLP_SHAPE(1, 1, MIB, 1), NULL, &input));
    const dlp_resize_params by_table = {.height = 1, .width = MIB - 77};
    EXPECT_FAILURE(DLP_OUT_OF_MEMORY, dlp_resize(context, &input, &by_table, &output), "tables");
    dlp_tensor_release(&input);
    release_posed(context);
}
END_TEST

START_TEST(a_long_plan_is_flushed_and_bounded) {
    driver_pose_as("mali-g610");
    dlp_context *context = posed_context();
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(4));
    dlp_tensor output = {0};
    dlp_plan *plan = NULL;
    EXPECT_OK(dlp_plan_begin(context));
    for (int32_t i = 0; i < 101; i++)
        EXPECT_OK(dlp_copy(context, &input, &output));
    EXPECT_OK(dlp_plan_end(context, &plan));
    for (int32_t i = 0; i < 60; i++) {
        EXPECT_OK(dlp_plan_run(plan));
        ck_assert_int_eq(record->unflushed, 0);
    }
    ck_assert_int_eq(record->queued.launches, 6060);
    ck_assert_int_le(record->most_unflushed, 16);
    ck_assert_int_le(record->most_ahead.launches, 2048);
    ck_assert_int_le(record->host_waits, 6);
    EXPECT_VALUES(&output, 0, 1, 2, 3);
    dlp_plan_release(plan);
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
    release_posed(context);
}
END_TEST

START_TEST(an_application_chooses_how_often_to_flush) {
    driver_pose_as("mali-g610");
    dlp_context *context = NULL;
    EXPECT_FAILURE(DLP_INVALID_ARGUMENT, dlp_context_create(&ON_TEST_DRIVER(.flush_launches = -1), &context),
                   "flush_launches");
    EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.flush_launches = 3), &context));
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(4));
    dlp_tensor output = {0};
    dlp_plan *plan = NULL;
    EXPECT_OK(dlp_plan_begin(context));
    for (int32_t i = 0; i < 10; i++)
        EXPECT_OK(dlp_copy(context, &input, &output));
    EXPECT_OK(dlp_plan_end(context, &plan));
    EXPECT_OK(dlp_plan_run(plan));
    ck_assert_int_eq(record->most_unflushed, 3);
    dlp_plan_release(plan);
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
    release_posed(context);
}
END_TEST

/* The numbers are those of the two extensions' specifications. */
static const struct {
    const char *extensions;
    dlp_priority priority;
    int64_t queue_priority, context_hint[2];
} priorities[] = {
    {"cl_khr_priority_hints", DLP_PRIORITY_LOW, 4, {0, 0}},
    {"cl_khr_priority_hints", DLP_PRIORITY_HIGH, 1, {0, 0}},
    {"cl_qcom_priority_hint", DLP_PRIORITY_LOW, 0, {0x40C9, 0x40CC}},
    {"cl_qcom_priority_hint cl_khr_priority_hints", DLP_PRIORITY_USUAL, 0, {0, 0}},
    {"", DLP_PRIORITY_LOW, 0, {0, 0}},
};

START_TEST(a_priority_goes_only_to_a_driver_that_takes_it) {
    driver_pose_as("adreno-650");
    test_driver.platforms[0].extensions = priorities[_i].extensions;
    dlp_context *context = NULL;
    EXPECT_FAILURE(DLP_INVALID_ARGUMENT, dlp_context_create(&ON_TEST_DRIVER(.priority = 3), &context),
                   "priority");
    EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.priority = priorities[_i].priority), &context));
    ck_assert_int_eq(record->queue_priority, priorities[_i].queue_priority);
    ck_assert_mem_eq(record->context_hint, priorities[_i].context_hint, sizeof record->context_hint);
    release_posed(context);
}
END_TEST

START_TEST(released_buffers_do_not_pile_up_behind_the_queue) {
    driver_pose_as("mali-g610");
    dlp_context *context = posed_context();
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(2 * MIB));
    for (int32_t i = 0; i < 80; i++) {
        dlp_tensor output = {0};
        EXPECT_OK(dlp_copy(context, &input, &output));
        ck_assert_int_eq(record->unflushed, 0);
        dlp_tensor_release(&output);
    }
    ck_assert_int_le(record->most_ahead.released_bytes, 256 * MIB);
    dlp_tensor_release(&input);
    release_posed(context);
}
END_TEST

START_TEST(a_long_kernel_is_cut_into_launches) {
    const int64_t count = 17 * MIB;
    driver_pose_as("nvidia");
    dlp_context *context = posed_context();
    uint8_t *bytes = allocate_bytes(2 * count);
    for (int64_t i = 0; i < 2 * count; i++)
        bytes[i] = (uint8_t)(i % 251);
    dlp_tensor input = {0};
    dlp_tensor output = {0};
    dlp_tensor even = {0};
    EXPECT_OK(dlp_tensor_create(context, DLP_UINT8, DLP_SHAPE(count), bytes, &input));
    EXPECT_OK(dlp_tensor_create(context, DLP_UINT8, DLP_SHAPE(2 * count), bytes, &output));
    EXPECT_OK(dlp_tensor_view(output.buffer, 0, DLP_UINT8, input.shape, (int64_t[]){2}, &even));
    EXPECT_OK(dlp_copy(context, &input, &even));
    ck_assert_int_eq(record->largest_launch, count / 2);
    ck_assert_int_eq(record->most_unflushed, 1);
    EXPECT_OK(dlp_tensor_download(&output, bytes, 2 * count));
    for (int64_t i = 0; i < 2 * count; i++)
        EXPECT(bytes[i] == (i % 2 ? i : i / 2) % 251, "byte %" PRId64 " is wrong", i);
    free(bytes);
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
    release_posed(context);
}
END_TEST

/* A kernel that loses a launch's offset repeats its first group. Small groups give small checks several. */
START_TEST(every_gpu_kernel_is_right_when_cut_into_groups) {
    static dlp_selftest_report report;
    const size_t group_sizes[] = {256, 64, 1};
    driver_pose_as(_i ? "mali-g610" : "nvidia");
    for (int32_t i = 0; i < COUNT_OF(group_sizes); i++) {
        test_driver.platforms[0].kernel_group_size = group_sizes[i];
        dlp_context *context = NULL;
        EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.launch_items = 1), &context));
        const dlp_status status = dlp_selftest(context, &report);
        EXPECT(status == DLP_OK, "%s", strstr(report.text, "FAILED"));
        release_posed(context);
    }
    ck_assert_int_eq(record->largest_launch, record->largest_group);
    for (const driver_kernel *kernel = record->launched; *kernel->name; kernel++)
        EXPECT(kernel->was_offset, "the self-test gives %s only one group", kernel->name);
}
END_TEST

/* Its 2^29 multiply-adds for each compute unit are in far fewer work-items than a launch may have. */
START_TEST(a_kernel_with_much_work_is_cut_except_on_a_processor) {
    driver_pose_as(_i ? "processor" : "mali-g610");
    dlp_context *context = posed_context();
    const int64_t rows = INT64_C(512) * dlp_context_device(context)->compute_units;
    float *zeros = calloc((size_t)(rows + 1024) * 1024, sizeof *zeros);
    dlp_tensor a = {0};
    dlp_tensor b = {0};
    dlp_tensor product = {0};
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(rows, 1024), zeros, &a));
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(1024, 1024), zeros, &b));
    EXPECT_OK(dlp_matmul(context, &a, &b, &(dlp_matmul_params){0}, &product));
    ck_assert_int_eq(record->queued.launches > 1, !_i);
    ck_assert_int_eq(record->most_unflushed, 1);
    free(zeros);
    dlp_tensor_release(&a);
    dlp_tensor_release(&b);
    dlp_tensor_release(&product);
    release_posed(context);
}
END_TEST

static dlp_status sum_rows(void *user, dlp_context *context) {
    dlp_tensor *tensors = user;
    return dlp_reduce(context, &tensors[0], &(dlp_reduce_params){.axes = DLP_INTS(1)}, &tensors[1]);
}

/* A reduction has local memory for 256 work-items, though this device takes more. */
START_TEST(the_tuner_keeps_to_a_kernels_local_memory) {
    static const float zeros[64 * 8];
    driver_pose_as("nvidia");
    test_driver.platforms[0].kernel_group_size = test_driver.platforms[0].device_group_size = 1024;
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.device = "opencl", .no_disk_cache = true), &context));
    dlp_tensor tensors[2] = {0};
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(64, 8), zeros, &tensors[0]));
    EXPECT_OK(dlp_tensor_create(context, DLP_FLOAT32, DLP_SHAPE(64), NULL, &tensors[1]));
    EXPECT_OK(dlp_tune(context, sum_rows, tensors, &(dlp_tune_params){0}));
    ck_assert_int_eq(record->largest_group, 256);
    dlp_tensor_release(&tensors[0]);
    dlp_tensor_release(&tensors[1]);
    release_posed(context);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_tuner_keeps_to_a_kernels_local_memory);
    tcase_add_loop_test(tests, every_gpu_kernel_is_right_when_cut_into_groups, 0, 2);
    tcase_add_loop_test(tests, a_kernel_with_much_work_is_cut_except_on_a_processor, 0, 2);
    tcase_add_loop_test(tests, the_selftest_passes_on_each_pose, 0, COUNT_OF(devices));
    tcase_add_loop_test(tests, work_groups_keep_to_the_least_limit, 0, 2 * COUNT_OF(group_limits));
    tcase_add_test(tests, arguments_past_the_limit_are_refused_before_the_launch);
    tcase_add_test(tests, buffers_and_tables_past_the_limit_never_reach_the_driver);
    tcase_add_test(tests, a_long_plan_is_flushed_and_bounded);
    tcase_add_test(tests, an_application_chooses_how_often_to_flush);
    tcase_add_loop_test(tests, a_priority_goes_only_to_a_driver_that_takes_it, 0, COUNT_OF(priorities));
    tcase_add_test(tests, released_buffers_do_not_pile_up_behind_the_queue);
    tcase_add_test(tests, a_long_kernel_is_cut_into_launches);
}
