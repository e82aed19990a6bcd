/* Models whose branches, loops and sizes depend on data. test_control.py has the operators' finer points. */
#include "model/models.h"

#include <pthread.h>
#include <unistd.h>

static int64_t plans_made(dlp_model *model) {
    return dlp_session_describe(dlp_model_session(model)).plans_made;
}

START_TEST(takes_either_branch_and_plans_each_once) {
    dlp_context *context = target_context(_i);
    dlp_model *model = load_model(context, MODEL_FILE("branch.onnx"));
    dlp_tensor inputs[] = {new_tensor(context, DLP_BOOL, SCALAR_SHAPE, NULL),
                           counting_tensor(context, DLP_SHAPE(3))};
    dlp_tensor output = {0};
    int64_t plans[4];
    for (int32_t turn = 0; turn < COUNT_OF(plans); turn++) {
        const uint8_t flag = turn % 2 == 1;
        EXPECT_OK(dlp_tensor_upload(&inputs[0], &flag, 1));
        EXPECT_OK(dlp_model_run(model, inputs, &output));
        if (flag)
            EXPECT_VALUES(&output, 0, 2, 4);
        else
            EXPECT_VALUES(&output, 0, 1, 2, 0, 1, 2);
        plans[turn] = plans_made(model);
    }
    ck_assert_int_gt(plans[1], plans[0]);
    ck_assert_int_eq(plans[3], plans[1]);
    dlp_tensor_release(&output);
    release_tensors(inputs, 2);
    dlp_model_release(model);
}

static dlp_status run_powers(dlp_session *session, int64_t trips, int32_t limit, int32_t seed,
                             dlp_tensor outputs[2]) {
    dlp_context *context = dlp_session_context(session);
    dlp_tensor inputs[] = {new_tensor(context, DLP_INT64, SCALAR_SHAPE, &trips),
                           new_tensor(context, DLP_INT32, SCALAR_SHAPE, &limit),
                           new_tensor(context, DLP_INT32, DLP_SHAPE(2), (int32_t[]){seed, 2 * seed})};
    const dlp_status status = dlp_session_run(session, inputs, outputs);
    release_tensors(inputs, 3);
    return status;
}

START_TEST(loops_until_the_count_or_the_condition_ends_it) {
    dlp_context *context = target_context(_i);
    EXPECT_OK(dlp_finish(context));
    const int64_t bytes_before = dlp_context_stats(context).device_bytes;
    dlp_model *model = load_model(context, MODEL_FILE("powers.onnx"));
    dlp_session *session = dlp_model_session(model);
    dlp_tensor outputs[2] = {{0}};
    EXPECT_OK(run_powers(session, 3, 1000, 1, outputs));
    EXPECT_VALUES(&outputs[0], 8, 16);
    EXPECT_VALUES(&outputs[1], 2, 4, 4, 8, 8, 16);
    EXPECT_OK(run_powers(session, 100, 12, 1, outputs));
    EXPECT_VALUES(&outputs[0], 4, 8);
    EXPECT_SHAPE(outputs[1].shape, DLP_SHAPE(2, 2));
    EXPECT_OK(run_powers(session, 0, 1000, 1, outputs));
    EXPECT_VALUES(&outputs[0], 1, 2);
    EXPECT_SHAPE(outputs[1].shape, DLP_SHAPE(0, 2));

    /* Only the last segment sees how many trips there were. */
    const int64_t plans = plans_made(model);
    EXPECT_OK(run_powers(session, 200, 1, 0, outputs));
    EXPECT_SHAPE(outputs[1].shape, DLP_SHAPE(200, 2));
    ck_assert_int_eq(plans_made(model), plans + 1);
    release_tensors(outputs, 2);
    dlp_model_release(model);
    EXPECT_OK(dlp_finish(context));
    ck_assert_int_eq(dlp_context_stats(context).device_bytes, bytes_before);
}

START_TEST(a_budget_stops_a_loop_that_grows) {
    dlp_context *context = new_context(_i);
    dlp_model *model = load_model(context, MODEL_FILE("powers.onnx"));
    dlp_session *session = dlp_model_session(model);
    dlp_tensor outputs[2] = {{0}};
    const int64_t budget = dlp_context_stats(context).device_bytes + (1 << 15);
    dlp_session_set_budget(session, budget);
    EXPECT_FAILURE(DLP_OUT_OF_MEMORY, run_powers(session, INT64_MAX, 1, 0, outputs), "budget");
    ck_assert_int_le(dlp_context_stats(context).peak_device_bytes, budget);
    EXPECT_OK(run_powers(session, 1, 1000, 1, outputs));
    EXPECT_VALUES(&outputs[0], 2, 4);
    release_tensors(outputs, 2);
    dlp_model_release(model);
    dlp_context_release(context);
}

static void *cancel_soon(void *session) {
    usleep(20000);
    dlp_session_cancel(session);
    return NULL;
}

START_TEST(another_thread_cancels_an_endless_loop) {
    dlp_model *model = load_model(target_context(_i), MODEL_FILE("powers.onnx"));
    dlp_session *session = dlp_model_session(model);
    dlp_tensor outputs[2] = {{0}};
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, cancel_soon, session), 0);
    const dlp_status status = run_powers(session, INT64_MAX, 1, 0, outputs);
    pthread_join(thread, NULL);
    ck_assert_int_eq(status, DLP_CANCELLED);
    ck_assert_ptr_null(outputs[0].buffer);
    EXPECT_OK(run_powers(session, 1, 1000, 1, outputs));
    EXPECT_VALUES(&outputs[0], 2, 4);
    release_tensors(outputs, 2);
    dlp_model_release(model);
}

START_TEST(a_size_follows_the_data) {
    dlp_context *context = target_context(_i);
    dlp_model *model = load_model(context, MODEL_FILE("positives.onnx"));
    dlp_tensor input = new_tensor(context, DLP_INT32, DLP_SHAPE(2, 3), (int32_t[]){0, 7, -1, 8, 0, 9});
    dlp_tensor outputs[2] = {{0}};
    EXPECT_OK(dlp_model_run(model, &input, outputs));
    EXPECT_VALUES(&outputs[0], 0, 1, 1, 1, 0, 2);
    EXPECT_VALUES(&outputs[1], 7, 8, 9);

    const int64_t plans = plans_made(model);
    EXPECT_OK(dlp_tensor_upload(&input, (int32_t[]){4, 5, 6, 0, 0, 0}, dlp_tensor_bytes(&input)));
    EXPECT_OK(dlp_model_run(model, &input, outputs));
    EXPECT_VALUES(&outputs[0], 0, 0, 0, 0, 1, 2);
    EXPECT_VALUES(&outputs[1], 4, 5, 6);
    ck_assert_int_eq(plans_made(model), plans);

    EXPECT_OK(dlp_tensor_upload(&input, (int32_t[6]){0}, dlp_tensor_bytes(&input)));
    EXPECT_OK(dlp_model_run(model, &input, outputs));
    EXPECT_SHAPE(outputs[0].shape, DLP_SHAPE(2, 0));
    EXPECT_SHAPE(outputs[1].shape, DLP_SHAPE(0));
    release_tensors(outputs, 2);
    dlp_tensor_release(&input);
    dlp_model_release(model);
}

START_TEST(new_data_with_the_same_counts_needs_no_plan) {
    dlp_context *context = target_context(_i);
    dlp_model *model = load_model(context, MODEL_FILE("flags.onnx"));
    dlp_tensor outputs[2] = {{0}};
    int64_t plans[3];
    for (int32_t turn = 0; turn < COUNT_OF(plans); turn++) {
        dlp_tensor input = new_tensor(context, DLP_INT32, DLP_SHAPE(3), (int32_t[]){1 + turn, 0, 1});
        EXPECT_OK(dlp_model_run(model, (dlp_tensor[]){input, input}, outputs));
        plans[turn] = plans_made(model);
        dlp_tensor_release(&input);
    }
    ck_assert_int_eq(plans[2], plans[0]);
    release_tensors(outputs, 2);
    dlp_model_release(model);
}

START_TEST(a_loop_that_outgrows_the_cache_keeps_most_of_its_plans) {
    dlp_context *context = target_context(_i);
    dlp_model *model = load_model(context, MODEL_FILE("row_sums.onnx"));
    dlp_tensor inputs[] = {new_tensor(context, DLP_INT64, SCALAR_SHAPE, &(int64_t){34}),
                           counting_tensor(context, DLP_SHAPE(34))};
    dlp_tensor output = {0};
    EXPECT_OK(dlp_model_run(model, inputs, &output));
    const int64_t plans = plans_made(model);
    EXPECT_OK(dlp_model_run(model, inputs, &output));
    EXPECT_VALUES(&output, 33 * 34 / 2);
    ck_assert_int_eq(plans_made(model), plans + 3);
    dlp_tensor_release(&output);
    release_tensors(inputs, 2);
    dlp_model_release(model);
}

START_TEST(a_loop_stacks_a_float16_input_as_the_float32_that_it_stands_for) {
    dlp_context *context = target_context(_i);
    dlp_model *model = NULL;
    EXPECT_OK(dlp_model_load(context, MODEL_FILE("carried.onnx"),
                             &(dlp_model_options){.precision = DLP_PRECISION_FP16}, &model));
    dlp_tensor input = new_tensor(context, DLP_FLOAT16, DLP_SHAPE(3), (uint16_t[]){0x3c00, 0x4000, 0x4200});
    dlp_tensor output = {0};
    EXPECT_OK(dlp_model_run(model, &input, &output));
    expect_floats(&output, (float[]){1, 2, 3, -1, -2, -3}, 0);
    dlp_tensor_release(&output);
    dlp_tensor_release(&input);
    dlp_model_release(model);
}

void add_tests(TCase *tests) {
    add_test_in_one_schedule(tests, new_data_with_the_same_counts_needs_no_plan);
    add_test_in_one_schedule(tests, a_loop_that_outgrows_the_cache_keeps_most_of_its_plans);
    add_test_in_one_schedule(tests, a_loop_stacks_a_float16_input_as_the_float32_that_it_stands_for);
    add_test_in_one_schedule(tests, takes_either_branch_and_plans_each_once);
    add_test_in_one_schedule(tests, loops_until_the_count_or_the_condition_ends_it);
    add_test_in_one_schedule(tests, a_budget_stops_a_loop_that_grows);
    add_test_in_one_schedule(tests, another_thread_cancels_an_endless_loop);
    add_test_in_one_schedule(tests, a_size_follows_the_data);
}
