/* Loading, describing, binding and running models. */
#include "model/models.h"

#include <stdio.h>
#include <string.h>

static const float rows[] = {1, 2, 3, 4, 5, 6};
static const float shift[] = {10, 20, 30};
static const float affine_y[] = {11, 24, 39, 14, 30, 48};
static const float affine_total[] = {74, 92};

typedef struct affine_call {
    dlp_model *model;
    dlp_tensor inputs[2], outputs[2];
} affine_call;

static affine_call start_affine(dlp_context *context) {
    return (affine_call){load_model(context, MODEL_FILE("affine.onnx")),
                         .inputs = {new_tensor(context, DLP_FLOAT32, DLP_SHAPE(2, 3), rows),
                                    new_tensor(context, DLP_FLOAT32, DLP_SHAPE(3), shift)}};
}

static void stop_affine(affine_call *call) {
    release_tensors(call->inputs, 2);
    release_tensors(call->outputs, 2);
    dlp_model_release(call->model);
}

START_TEST(describes_its_ports_and_operators) {
    dlp_model *model = load_model(reference_context(), MODEL_FILE("affine.onnx"));
    const dlp_model_info *info = dlp_model_describe(model);
    ck_assert_str_eq(info->producer, "tests");
    ck_assert_int_eq(info->opset, 17);
    ck_assert_int_eq(info->input_count, 2);
    ck_assert_int_eq(info->output_count, 2);
    ck_assert_str_eq(info->inputs[0].name, "x");
    ck_assert_int_eq(info->inputs[0].dtype, DLP_FLOAT32);
    ck_assert_int_eq(info->inputs[0].shape.rank, 2);
    ck_assert_int_eq(info->inputs[0].shape.dims[0], -1);
    ck_assert_int_eq(info->inputs[0].shape.dims[1], 3);
    ck_assert_str_eq(info->inputs[0].symbols[0], "batch");
    ck_assert_ptr_null(info->inputs[0].symbols[1]);
    ck_assert_int_eq(dlp_model_find_input(model, "shift"), 1);
    ck_assert_int_eq(dlp_model_find_input(model, "gain"), -1);
    ck_assert_int_eq(dlp_model_find_output(model, "total"), 1);
    ck_assert_int_eq(dlp_model_find_output(model, "x"), -1);
    ck_assert_int_eq(info->operator_count, 3);
    ck_assert_str_eq(info->operators[0].name, "Add");
    ck_assert_str_eq(info->operators[2].name, "ReduceSum");
    ck_assert_int_eq(info->operators[2].count, 1);
    ck_assert_int_eq(info->step_count, 0);
    dlp_model_release(model);
}

START_TEST(loads_from_memory_that_is_then_freed) {
    affine_call call = start_affine(target_context(_i));
    int64_t bytes = 0;
    uint8_t *data = read_file(MODEL_FILE("affine.onnx"), &bytes);
    dlp_model_release(call.model);
    EXPECT_OK(dlp_model_load_memory(target_context(_i), data, bytes, NULL, NULL, &call.model));
    memset(data, 0xFF, (size_t)bytes);
    free(data);
    EXPECT_OK(dlp_model_run(call.model, call.inputs, call.outputs));
    expect_floats(&call.outputs[0], affine_y, 0);
    expect_floats(&call.outputs[1], affine_total, 0);
    ck_assert_str_eq(dlp_model_describe(call.model)->outputs[1].name, "total");
    stop_affine(&call);
}

START_TEST(outlives_its_context_handle) {
    dlp_context *context = new_context(_i);
    dlp_model *model = load_model(context, MODEL_FILE("reshape.onnx"));
    dlp_context_release(context);
    ck_assert_int_eq(dlp_model_describe(model)->input_count, 2);
    ck_assert_int_eq(dlp_context_device(context)->backend, target_at(_i)->backend);
    dlp_model_release(model);
}

START_TEST(names_the_port_whose_tensor_is_from_another_context) {
    dlp_context *other = new_context(0);
    affine_call call = start_affine(reference_context());
    dlp_tensor stranger = new_tensor(other, DLP_FLOAT32, DLP_SHAPE(3), shift);
    EXPECT_INVALID(dlp_model_run(call.model, (dlp_tensor[]){call.inputs[0], stranger}, call.outputs),
                   "input 'shift'", "another context");
    call.outputs[1] = new_tensor(other, DLP_FLOAT32, DLP_SHAPE(2), NULL);
    EXPECT_INVALID(dlp_model_run(call.model, call.inputs, call.outputs), "output 'total'", "another context");
    dlp_tensor_release(&call.outputs[1]);
    EXPECT_OK(dlp_copy(other, &stranger, &call.outputs[1]));
    EXPECT_INVALID(dlp_model_run(call.model, call.inputs, call.outputs), "output 'total'", "another context");
    dlp_tensor_release(&stranger);
    stop_affine(&call);
    dlp_context_release(other);
}

START_TEST(refuses_a_file_cut_at_any_byte) {
    int64_t bytes = 0;
    uint8_t *data = read_file(MODEL_FILE("convnet.onnx"), &bytes);
    for (int64_t length = 0; length < bytes; length++) {
        dlp_model *model = (dlp_model *)data;
        EXPECT_INVALID(dlp_model_load_memory(reference_context(), data, length, NULL, NULL, &model),
                       "model_load_memory");
        ck_assert_ptr_null(model);
    }
    free(data);
}

START_TEST(refuses_null_arguments) {
    affine_call call = start_affine(reference_context());
    dlp_model *model = NULL;
    EXPECT_INVALID(dlp_model_load(NULL, MODEL_FILE("affine.onnx"), NULL, &model), "context");
    EXPECT_INVALID(dlp_model_load(reference_context(), NULL, NULL, &model), "path");
    EXPECT_INVALID(dlp_model_load(reference_context(), MODEL_FILE("affine.onnx"), NULL, NULL), "model");
    EXPECT_INVALID(dlp_model_load_memory(reference_context(), NULL, 5, NULL, NULL, &model), "data");
    EXPECT_INVALID(dlp_model_run(NULL, call.inputs, call.outputs), "model");
    EXPECT_INVALID(dlp_model_run(call.model, NULL, call.outputs), "inputs");
    EXPECT_INVALID(dlp_model_run(call.model, call.inputs, NULL), "outputs");
    dlp_model_release(NULL);
    stop_affine(&call);
}

START_TEST(runs_a_convolutional_network) {
    dlp_model *model = load_model(target_context(_i), MODEL_FILE("convnet.onnx"));
    dlp_tensor input = patterned_tensor(target_context(_i), DLP_SHAPE(2, 3, 10, 14));
    dlp_tensor outputs[2] = {{0}};
    EXPECT_OK(dlp_model_run(model, &input, outputs));
    dlp_model_release(model); /* the outputs are the caller's */
    EXPECT_SHAPE(outputs[1].shape, DLP_SHAPE(2, 12, 5, 7));
    expect_recorded(MODEL_FILE("convnet.f32"), outputs, 2);
    release_tensors(outputs, 2);
    dlp_tensor_release(&input);
}

START_TEST(runs_an_attention_block) {
    const int64_t ids[] = {0, 7, 3, 10, 6, 2, 9, 5, 1, 8};
    dlp_model *model = load_model(target_context(_i), MODEL_FILE("attention.onnx"));
    dlp_tensor input = new_tensor(target_context(_i), DLP_INT64, DLP_SHAPE(2, 5), ids);
    dlp_tensor output = {0};
    EXPECT_OK(dlp_model_run(model, &input, &output));
    expect_recorded(MODEL_FILE("attention.f32"), &output, 1);
    dlp_tensor_release(&output);
    dlp_tensor_release(&input);
    dlp_model_release(model);
}

static void run_convnet(dlp_context *context, dlp_model *model, dlp_shape shape, dlp_tensor outputs[2]) {
    dlp_tensor input = patterned_tensor(context, shape);
    EXPECT_OK(dlp_model_run(model, &input, outputs));
    dlp_tensor_release(&input);
}

START_TEST(replans_for_new_sizes_and_keeps_its_weights) {
    const dlp_shape shapes[] = {DLP_SHAPE(2, 3, 10, 14), DLP_SHAPE(1, 3, 17, 9), DLP_SHAPE(2, 3, 10, 14),
                                DLP_SHAPE(2, 3, 10, 14)};
    dlp_context *context = target_context(_i);
    dlp_model *model = load_model(context, MODEL_FILE("convnet.onnx"));
    dlp_model *oracle = load_model(reference_context(), MODEL_FILE("convnet.onnx"));
    int64_t weight_bytes[COUNT_OF(shapes)];
    int64_t device_bytes[COUNT_OF(shapes)];
    for (int32_t i = 0; i < COUNT_OF(shapes); i++) {
        dlp_tensor got[2] = {{0}};
        dlp_tensor wanted[2] = {{0}};
        if (i == 3)
            dlp_session_trim(dlp_model_session(model));
        run_convnet(context, model, shapes[i], got);
        run_convnet(reference_context(), oracle, shapes[i], wanted);
        for (int32_t port = 0; port < 2; port++) {
            EXPECT_SHAPE(got[port].shape, wanted[port].shape);
            float *values = downloaded(&wanted[port]);
            expect_floats(&got[port], values, TOLERANCE);
            free(values);
        }
        release_tensors(got, 2);
        release_tensors(wanted, 2);
        weight_bytes[i] = dlp_model_describe(model)->weight_bytes;
        device_bytes[i] = dlp_context_stats(context).device_bytes;
        ck_assert_int_eq(weight_bytes[i], weight_bytes[0]);
    }
    ck_assert_int_gt(weight_bytes[0], 0);
    ck_assert_int_eq(device_bytes[2], device_bytes[1]);
    ck_assert_int_eq(device_bytes[3], device_bytes[0]);
    dlp_model_release(oracle);
    dlp_model_release(model);
}

START_TEST(follows_a_shape_that_an_input_holds) {
    dlp_context *context = target_context(_i);
    dlp_model *model = load_model(context, MODEL_FILE("reshape.onnx"));
    dlp_tensor inputs[] = {counting_tensor(context, DLP_SHAPE(6)),
                           new_tensor(context, DLP_INT64, DLP_SHAPE(2), (int64_t[]){2, 3})};
    dlp_tensor output = {0};
    EXPECT_OK(dlp_model_run(model, inputs, &output));
    EXPECT_VALUES(&output, 0, 3, 1, 4, 2, 5);

    EXPECT_OK(dlp_tensor_upload(&inputs[1], (int64_t[]){-1, 2}, 2 * sizeof(int64_t)));
    dlp_tensor fixed = counting_tensor(context, DLP_SHAPE(3, 2));
    EXPECT_INVALID(dlp_model_run(model, inputs, &fixed), "output 'y'", "(3,2)", "(2,3)");
    dlp_tensor_release(&fixed);
    EXPECT_OK(dlp_model_run(model, inputs, &output));
    EXPECT_SHAPE(output.shape, DLP_SHAPE(2, 3));
    EXPECT_VALUES(&output, 0, 2, 4, 1, 3, 5);

    EXPECT_OK(dlp_tensor_upload(&inputs[1], (int64_t[]){4, 2}, 2 * sizeof(int64_t)));
    EXPECT_INVALID(dlp_model_run(model, inputs, &output), "Reshape");
    EXPECT_VALUES(&output, 0, 2, 4, 1, 3, 5);
    dlp_tensor_release(&output);
    release_tensors(inputs, 2);
    dlp_model_release(model);
}

START_TEST(takes_an_empty_batch) {
    affine_call call = start_affine(target_context(_i));
    call.inputs[0].shape.dims[0] = 0;
    EXPECT_OK(dlp_model_run(call.model, call.inputs, call.outputs));
    EXPECT_SHAPE(call.outputs[0].shape, DLP_SHAPE(0, 3));
    EXPECT_SHAPE(call.outputs[1].shape, DLP_SHAPE(0));
    stop_affine(&call);
}

static dlp_tensor float_view(const dlp_tensor *owner, int64_t first, dlp_shape shape,
                             const int64_t *strides) {
    dlp_tensor view;
    EXPECT_OK(
        dlp_tensor_view(owner->buffer, first * (int64_t)sizeof(float), DLP_FLOAT32, shape, strides, &view));
    return view;
}

START_TEST(reads_and_writes_views_and_nothing_between_them) {
    dlp_context *context = target_context(_i);
    dlp_model *model = load_model(context, MODEL_FILE("affine.onnx"));
    dlp_tensor source =
        new_tensor(context, DLP_FLOAT32, DLP_SHAPE(9), (float[]){1, 4, 2, 5, 3, 6, 30, 20, 10});
    dlp_tensor target = new_tensor(context, DLP_FLOAT32, DLP_SHAPE(12), (float[12]){0});
    const dlp_tensor inputs[] = {float_view(&source, 0, DLP_SHAPE(2, 3), (int64_t[]){1, 2}),
                                 float_view(&source, 8, DLP_SHAPE(3), (int64_t[]){-1})};
    dlp_tensor outputs[] = {float_view(&target, 1, DLP_SHAPE(2, 3), (int64_t[]){4, 1}),
                            float_view(&target, 11, DLP_SHAPE(2), (int64_t[]){-2})};
    EXPECT_OK(dlp_model_run(model, inputs, outputs));
    expect_floats(&target, (float[]){0, 11, 24, 39, 0, 14, 30, 48, 0, 92, 0, 74}, 0);
    dlp_tensor_release(&target);
    dlp_tensor_release(&source);
    dlp_model_release(model);
}

START_TEST(one_plan_serves_any_buffers) {
    enum {
        SETS = 6
    };
    dlp_context *context = target_context(_i);
    affine_call call = start_affine(context);
    dlp_tensor shifts[SETS];
    dlp_tensor outputs[SETS][2] = {{{0}}};
    for (int32_t i = 0; i < SETS; i++)
        shifts[i] = new_tensor(context, DLP_FLOAT32, DLP_SHAPE(3), NULL);
    for (int32_t turn = 0; turn < 4 * SETS; turn++) {
        const int32_t i = turn < 2 * SETS ? turn % SETS : turn % 3;
        EXPECT_OK(dlp_tensor_upload(&shifts[i], (float[]){(float)turn, 0, 0}, sizeof shift));
        EXPECT_OK(dlp_model_run(call.model, (dlp_tensor[]){call.inputs[0], shifts[i]}, outputs[i]));
        expect_floats(&outputs[i][1], (float[]){(float)(14 + turn), (float)(32 + turn)}, 0);
    }
    ck_assert_int_eq(dlp_session_describe(dlp_model_session(call.model)).plans_made, 1);
    for (int32_t i = 0; i < SETS; i++)
        release_tensors(outputs[i], 2);
    release_tensors(shifts, SETS);
    stop_affine(&call);
}

START_TEST(shows_the_input_that_it_expected) {
    affine_call call = start_affine(reference_context());
    dlp_tensor inputs[] = {call.inputs[0], call.inputs[1]};
    inputs[0] = float_view(&call.inputs[0], 0, DLP_SHAPE(3, 2), NULL);
    EXPECT_INVALID(dlp_model_run(call.model, inputs, call.outputs), "input 'x'", "(3,2)", "(batch,3)");
    inputs[0] = call.inputs[0];
    inputs[1].dtype = DLP_INT32;
    EXPECT_INVALID(dlp_model_run(call.model, inputs, call.outputs), "input 'shift'", "int32", "float32");
    inputs[1] = (dlp_tensor){0};
    EXPECT_INVALID(dlp_model_run(call.model, inputs, call.outputs), "input 'shift'");
    ck_assert_ptr_null(call.outputs[0].buffer);
    stop_affine(&call);
}

START_TEST(refuses_outputs_that_overlap_and_recovers) {
    affine_call call = start_affine(target_context(_i));
    dlp_tensor spare = new_tensor(target_context(_i), DLP_FLOAT32, DLP_SHAPE(2, 3), rows);
    dlp_tensor outputs[2] = {call.inputs[0]};
    EXPECT_INVALID(dlp_model_run(call.model, call.inputs, outputs), "output 'y'", "overlaps input 'x'");
    ck_assert_ptr_null(outputs[1].buffer);
    outputs[0] = spare;
    outputs[1] = float_view(&spare, 4, DLP_SHAPE(2), NULL);
    EXPECT_INVALID(dlp_model_run(call.model, call.inputs, outputs), "output 'total'", "overlaps output 'y'");
    outputs[0] = float_view(&spare, 0, DLP_SHAPE(2, 3), (int64_t[]){0, 1});
    EXPECT_INVALID(dlp_model_run(call.model, call.inputs, outputs), "overlap");
    expect_floats(&spare, rows, 0);

    EXPECT_OK(dlp_model_run(call.model, call.inputs, call.outputs));
    expect_floats(&call.outputs[0], affine_y, 0);
    dlp_tensor_release(&spare);
    stop_affine(&call);
}

START_TEST(refuses_a_tensor_of_another_context) {
    dlp_context *other = new_context(_i);
    affine_call call = start_affine(target_context(_i));
    dlp_tensor_release(&call.inputs[1]);
    call.inputs[1] = new_tensor(other, DLP_FLOAT32, DLP_SHAPE(3), shift);
    EXPECT_INVALID(dlp_model_run(call.model, call.inputs, call.outputs), "context");
    stop_affine(&call);
    dlp_context_release(other);
}

typedef struct profile_sums {
    int32_t steps;
    int64_t launches;
    double flops;
    bool names_first_layer;
} profile_sums;

static void add_step(void *user, const dlp_step_profile *step) {
    profile_sums *sums = user;
    sums->steps++;
    sums->launches += step->launches;
    sums->flops += step->flops;
    sums->names_first_layer |= strstr(step->sources, "Conv c1") != NULL;
}

START_TEST(prepares_without_running_and_profiles_what_it_runs) {
    dlp_context *context = target_context(_i);
    dlp_model *model = load_model(context, MODEL_FILE("convnet.onnx"));
    dlp_tensor input = patterned_tensor(context, DLP_SHAPE(2, 3, 10, 14));
    dlp_tensor outputs[2] = {new_tensor(context, DLP_FLOAT32, DLP_SHAPE(2, 10), (float[20]){0})};
    EXPECT_OK(dlp_model_prepare(model, &input, outputs));
    EXPECT_OK(dlp_session_prepare(dlp_model_session(model), &input, outputs));
    expect_floats(&outputs[0], (float[20]){0}, 0);

    profile_sums sums = {0};
    EXPECT_OK(dlp_model_profile(model, &input, outputs, add_step, &sums));
    expect_recorded(MODEL_FILE("convnet.f32"), outputs, 2);
    const dlp_stats before = dlp_context_stats(context);
    EXPECT_OK(dlp_model_run(model, &input, outputs));
    const dlp_stats after = dlp_context_stats(context);
    ck_assert_int_eq(after.launches - before.launches, sums.launches);
    ck_assert_int_eq(after.programs_compiled + after.programs_loaded,
                     before.programs_compiled + before.programs_loaded);
    ck_assert_int_eq(after.device_bytes, before.device_bytes);

    const dlp_model_info *info = dlp_model_describe(model);
    ck_assert_int_eq(sums.steps, info->step_count);
    ck_assert(sums.names_first_layer);
    const double products = 2 * (10 * 14 * 8 * (27 + 9) + 5 * 7 * 4 * 8 + 10 * 12);
    ck_assert_double_eq(sums.flops, 2 * products);
    ck_assert_double_eq(info->flops, 2 * products);
    ck_assert_int_gt(info->live_bytes, 0);
    ck_assert_int_ge(info->arena_bytes, info->live_bytes);

    profile_sums again = {0};
    EXPECT_OK(dlp_session_profile(dlp_model_session(model), &input, outputs, add_step, &again));
    ck_assert_int_eq(again.steps, sums.steps);
    ck_assert_int_eq(again.launches, sums.launches);
    release_tensors(outputs, 2);
    dlp_tensor_release(&input);
    dlp_model_release(model);
}

START_TEST(gives_back_all_device_memory) {
    dlp_context *context = target_context(_i);
    EXPECT_OK(dlp_finish(context));
    const int64_t before = dlp_context_stats(context).device_bytes;
    dlp_model *model = load_model(context, MODEL_FILE("convnet.onnx"));
    dlp_tensor outputs[2] = {{0}};
    run_convnet(context, model, DLP_SHAPE(2, 3, 10, 14), outputs);
    release_tensors(outputs, 2);
    dlp_model_release(model);
    EXPECT_OK(dlp_finish(context));
    ck_assert_int_eq(dlp_context_stats(context).device_bytes, before);
}

START_TEST(a_bad_token_spoils_only_its_own_run) {
    dlp_context *context = target_context(_i);
    dlp_model *model = load_model(context, MODEL_FILE("attention.onnx"));
    int64_t ids[10];
    for (int32_t i = 0; i < COUNT_OF(ids); i++)
        ids[i] = i * 7 % 11;
    dlp_tensor good = new_tensor(context, DLP_INT64, DLP_SHAPE(2, 5), ids);
    ids[3] = 1000;
    dlp_tensor bad = new_tensor(context, DLP_INT64, DLP_SHAPE(2, 5), ids);
    dlp_tensor outputs[2] = {{0}};
    void *data = NULL;
    const dlp_status status = dlp_model_run(model, &bad, &outputs[0]);
    EXPECT_INVALID(status ? status : dlp_buffer_map(outputs[0].buffer, DLP_MAP_READ, &data),
                   "Gather x: ", "index 1000 ");
    for (int32_t i = 1; i >= 0; i--) {
        EXPECT_OK(dlp_model_run(model, &good, &outputs[i]));
        expect_recorded(MODEL_FILE("attention.f32"), &outputs[i], 1);
    }
    EXPECT_OK(dlp_finish(context));
    release_tensors(outputs, 2);
    dlp_tensor_release(&good);
    dlp_tensor_release(&bad);
    dlp_model_release(model);
}
END_TEST

void add_tests(TCase *tests) {
    add_test_in_one_schedule(tests, a_bad_token_spoils_only_its_own_run);
    add_test_in_one_schedule(tests, outlives_its_context_handle);
    tcase_add_test(tests, names_the_port_whose_tensor_is_from_another_context);
    tcase_add_test(tests, describes_its_ports_and_operators);
    tcase_add_test(tests, refuses_a_file_cut_at_any_byte);
    tcase_add_test(tests, refuses_null_arguments);
    tcase_add_test(tests, shows_the_input_that_it_expected);
    add_test_in_one_schedule(tests, loads_from_memory_that_is_then_freed);
    add_target_test(tests, runs_a_convolutional_network);
    add_test_in_one_schedule(tests, runs_an_attention_block);
    add_test_in_one_schedule(tests, replans_for_new_sizes_and_keeps_its_weights);
    add_test_in_one_schedule(tests, follows_a_shape_that_an_input_holds);
    add_test_in_one_schedule(tests, takes_an_empty_batch);
    add_test_in_one_schedule(tests, reads_and_writes_views_and_nothing_between_them);
    add_test_in_one_schedule(tests, one_plan_serves_any_buffers);
    add_test_in_one_schedule(tests, refuses_outputs_that_overlap_and_recovers);
    add_test_in_one_schedule(tests, refuses_a_tensor_of_another_context);
    add_test_in_one_schedule(tests, prepares_without_running_and_profiles_what_it_runs);
    add_test_in_one_schedule(tests, gives_back_all_device_memory);
}
