#include "support/suite.h"

static dlp_plan *end_plan(dlp_context *context) {
    dlp_plan *plan = NULL;
    EXPECT_OK(dlp_plan_end(context, &plan));
    return plan;
}

START_TEST(records_without_running_and_runs_on_current_contents) {
    dlp_context *context = new_context(_i);
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(1, 1, 4, 1));
    dlp_tensor window = {0};
    dlp_tensor output = counting_tensor(context, DLP_SHAPE(1, 1, 5, 1));
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(dlp_crop(context, &input, &(dlp_crop_params){.offsets = DLP_INTS(0, 0, 1, 0)}, &window));
    EXPECT_OK(dlp_resize(context, &window, &(dlp_resize_params){.height = 1, .width = 5}, &output));
    dlp_plan *plan = end_plan(context);
    dlp_tensor_release(&window);
    EXPECT_VALUES(&output, 0, 1, 2, 3, 4);
    const dlp_stats recorded = dlp_context_stats(context);
    ck_assert_int_eq(recorded.launches, 0);

    EXPECT_OK(dlp_plan_run(plan));
    EXPECT_VALUES(&output, 1, 1, 2, 2, 3);
    EXPECT_OK(dlp_tensor_upload(&input, (int32_t[]){9, 8, 7, 6}, 16));
    EXPECT_OK(dlp_plan_run(plan));
    EXPECT_VALUES(&output, 8, 8, 7, 7, 6);

    const dlp_stats ran = dlp_context_stats(context);
    ck_assert_int_eq(ran.launches, 4);
    ck_assert_int_eq(ran.programs_compiled, recorded.programs_compiled);
    ck_assert_int_eq(ran.programs_loaded, recorded.programs_loaded);
    ck_assert_int_eq(ran.peak_device_bytes, recorded.peak_device_bytes);
    dlp_plan_release(plan);
    dlp_tensor_release(&output);
    dlp_tensor_release(&input);
    dlp_context_release(context);
}
END_TEST

START_TEST(is_not_disturbed_by_other_calls_of_the_same_kernel) {
    dlp_context *context = new_context(_i);
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(1, 1, 3, 1));
    dlp_tensor output = {0};
    dlp_resize_params params = {.height = 1, .width = 5};
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(dlp_resize(context, &input, &params, &output));
    dlp_plan *plan = end_plan(context);
    for (params.width = 4; params.width < 40; params.width++)
        applied(context, &resize_operator, DLP_SHAPE(1, 1, 7, 1), &params);
    EXPECT_OK(dlp_plan_run(plan));
    EXPECT_VALUES(&output, 0, 0, 1, 1, 2);
    dlp_plan_release(plan);
    dlp_tensor_release(&output);
    dlp_tensor_release(&input);
    dlp_context_release(context);
}
END_TEST

START_TEST(leaves_out_a_call_that_fails) {
    dlp_context *context = new_context(_i);
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(4));
    dlp_tensor pieces[] = {counting_tensor(context, DLP_SHAPE(2)), counting_tensor(context, DLP_SHAPE(3))};
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_INVALID(dlp_split(context, &input, &(dlp_split_params){.count = 2}, pieces), "split");
    EXPECT_OK(dlp_crop(context, &input, &(dlp_crop_params){.offsets = DLP_INTS(1)}, &pieces[1]));
    dlp_plan *plan = end_plan(context);
    EXPECT_OK(dlp_plan_run(plan));
    ck_assert_int_eq(dlp_context_stats(context).launches, 1);
    EXPECT_VALUES(&pieces[1], 1, 2, 3);
    dlp_plan_release(plan);
    dlp_tensor_release(&pieces[0]);
    dlp_tensor_release(&pieces[1]);
    dlp_tensor_release(&input);
    dlp_context_release(context);
}
END_TEST

START_TEST(follows_an_offsets_tensor) {
    dlp_context *context = new_context(_i);
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(3, 4));
    dlp_tensor offsets = counting_tensor(context, DLP_SHAPE(2));
    dlp_tensor output = {0};
    EXPECT_OK(dlp_plan_begin(context));
    dlp_crop_params params = {.shape = DLP_INTS(2, -1), .offsets_tensor = &offsets};
    EXPECT_INVALID(dlp_crop(context, &input, &params, &output), "crop", "-1");
    params.shape = DLP_INTS(2, 2);
    EXPECT_OK(dlp_crop(context, &input, &params, &output));
    dlp_plan *plan = end_plan(context);
    const dlp_stats recorded = dlp_context_stats(context);

    EXPECT_OK(dlp_plan_run(plan));
    EXPECT_VALUES(&output, 1, 2, 5, 6);
    EXPECT_OK(dlp_tensor_upload(&offsets, (int32_t[]){1, 2}, 8));
    EXPECT_OK(dlp_plan_run(plan));
    EXPECT_VALUES(&output, 6, 7, 10, 11);

    EXPECT_OK(dlp_tensor_upload(&offsets, (int32_t[]){0, 37}, 8));
    EXPECT_INVALID(dlp_plan_run(plan), "offset", "37");
    EXPECT_VALUES(&output, 6, 7, 10, 11);

    EXPECT_OK(dlp_tensor_upload(&offsets, (int32_t[]){0, 0}, 8));
    dlp_tensor_release(&offsets);
    EXPECT_OK(dlp_plan_run(plan));
    EXPECT_VALUES(&output, 0, 1, 4, 5);
    const dlp_stats ran = dlp_context_stats(context);
    ck_assert_int_eq(ran.programs_compiled + ran.programs_loaded,
                     recorded.programs_compiled + recorded.programs_loaded);
    dlp_plan_release(plan);
    dlp_tensor_release(&output);
    dlp_tensor_release(&input);
    dlp_context_release(context);
}
END_TEST

START_TEST(does_not_run_on_a_mapped_buffer) {
    dlp_context *context = new_context(_i);
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(3));
    dlp_tensor output = {0};
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(dlp_copy(context, &input, &output));
    dlp_plan *plan = end_plan(context);
    void *data = NULL;
    EXPECT_OK(dlp_buffer_map(input.buffer, DLP_MAP_READ_WRITE, &data));
    *(int32_t *)data = 7;
    EXPECT_INVALID(dlp_plan_run(plan), "mapped");
    EXPECT_OK(dlp_buffer_unmap(input.buffer));
    EXPECT_OK(dlp_plan_run(plan));
    EXPECT_VALUES(&output, 7, 1, 2);
    dlp_plan_release(plan);
    dlp_tensor_release(&output);
    dlp_tensor_release(&input);
    dlp_context_release(context);
}
END_TEST

START_TEST(transfers_happen_at_once_while_recording) {
    dlp_context *context = new_context(_i);
    dlp_tensor tensor = counting_tensor(context, DLP_SHAPE(3));
    dlp_tensor ends = {0};
    EXPECT_OK(dlp_tensor_view(tensor.buffer, 0, DLP_INT32, DLP_SHAPE(2), (int64_t[]){2}, &ends));
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_OK(dlp_tensor_upload(&ends, (int32_t[]){8, 9}, 8));
    EXPECT_VALUES(&ends, 8, 9);
    EXPECT_VALUES(&tensor, 8, 1, 9);
    dlp_tensor_release(&tensor);
    dlp_context_release(context);
}
END_TEST

START_TEST(begin_and_end_must_pair_up) {
    dlp_context *context = new_context(_i);
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_INVALID(dlp_plan_begin(context), "plan_begin");
    dlp_plan *empty = end_plan(context);
    EXPECT_OK(dlp_plan_run(empty));
    dlp_plan *plan = empty;
    EXPECT_INVALID(dlp_plan_end(context, &plan), "plan_end");
    ck_assert_ptr_null(plan);
    EXPECT_INVALID(dlp_plan_run(NULL), "plan");
    dlp_plan_release(empty);
    dlp_context_release(context);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, records_without_running_and_runs_on_current_contents);
    add_target_test(tests, is_not_disturbed_by_other_calls_of_the_same_kernel);
    add_target_test(tests, leaves_out_a_call_that_fails);
    add_target_test(tests, follows_an_offsets_tensor);
    add_target_test(tests, does_not_run_on_a_mapped_buffer);
    add_target_test(tests, transfers_happen_at_once_while_recording);
    add_target_test(tests, begin_and_end_must_pair_up);
}
