/* Models in float16, and tuning them. */
#include "model/models.h"

enum {
    MOST_OUTPUTS = 32
};

typedef struct model_result {
    dlp_tensor outputs[MOST_OUTPUTS];
    dlp_model_info info; /* its numbers only */
} model_result;

static dlp_model *load_in(dlp_context *context, const char *path, dlp_precision precision,
                          bool narrow_outputs) {
    dlp_model *model = NULL;
    EXPECT_OK(dlp_model_load(context, path,
                             &(dlp_model_options){.precision = precision, .narrow_outputs = narrow_outputs},
                             &model));
    return model;
}

static model_result run_in(dlp_context *context, const char *path, dlp_precision precision,
                           const dlp_tensor *input) {
    dlp_model *model = load_in(context, path, precision, input->dtype == DLP_FLOAT16);
    model_result result = {0};
    EXPECT_OK(dlp_model_run(model, input, result.outputs));
    result.info = *dlp_model_describe(model);
    dlp_model_release(model);
    return result;
}

/* The distance between the two, over the length of `wanted`. */
static double relative_error(dlp_context *context, const dlp_tensor *got, const dlp_tensor *wanted) {
    dlp_tensor wide = {0};
    EXPECT_SHAPE(got->shape, wanted->shape);
    EXPECT_OK(dlp_cast(context, got, DLP_FLOAT32, &wide));
    float *values = downloaded(&wide);
    float *answers = downloaded(wanted);
    double distance = 0;
    double length = 1e-30;
    for (int64_t i = 0; i < dlp_shape_total_size(wanted->shape); i++) {
        distance += values[i] == answers[i] ? 0 : pow(values[i] - answers[i], 2);
        length += isfinite(answers[i]) ? pow(answers[i], 2) : 0;
    }
    free(values);
    free(answers);
    dlp_tensor_release(&wide);
    return sqrt(distance / length);
}

/* Returns the float16 run's share of the arena. The input is released. */
static double expect_close(dlp_context *context, const char *path, dlp_tensor input, bool narrows_ports) {
    model_result wide = run_in(context, path, DLP_PRECISION_FP32, &input);
    dlp_tensor fed = {0};
    EXPECT_OK(dlp_cast(context, &input, narrows_ports ? DLP_FLOAT16 : input.dtype, &fed));
    model_result narrow = run_in(context, path, DLP_PRECISION_FP16, &fed);
    for (int32_t i = 0; i < wide.info.output_count; i++) {
        ck_assert(narrow.outputs[i].dtype == DLP_FLOAT32 || narrows_ports);
        const double error = relative_error(context, &narrow.outputs[i], &wide.outputs[i]);
        EXPECT(error <= 3e-3, "output %" PRId32 " of %s is off by %g", i, path, error);
    }
    release_tensors(wide.outputs, MOST_OUTPUTS);
    release_tensors(narrow.outputs, MOST_OUTPUTS);
    dlp_tensor_release(&fed);
    dlp_tensor_release(&input);
    return (double)narrow.info.arena_bytes / (double)wide.info.arena_bytes;
}

START_TEST(networks_stay_close_in_half_the_memory) {
    dlp_context *context = target_context(_i);
    const dlp_shape picture = DLP_SHAPE(1, 3, 16, 24);
    ck_assert_double_le(
        expect_close(context, MODEL_FILE("convnet.onnx"), patterned_tensor(context, picture), true), 0.55);
    expect_close(context, MODEL_FILE("convnet.onnx"), patterned_tensor(context, picture), false);
    const int64_t ids[] = {1, 5, 10, 0, 7, 7};
    expect_close(context, MODEL_FILE("attention.onnx"), new_tensor(context, DLP_INT64, DLP_SHAPE(2, 3), ids),
                 false);
}
END_TEST

START_TEST(every_operator_takes_float16) {
    static const char *const paths[] = {MODEL_FILE("elementwise.onnx"), MODEL_FILE("movement.onnx"),
                                        MODEL_FILE("layers.onnx"), MODEL_FILE("opset9.onnx")};
    dlp_context *context = target_context(_i);
    for (int32_t i = 0; i < 2 * COUNT_OF(paths); i++)
        expect_close(context, paths[i / 2], patterned_tensor(context, DLP_SHAPE(1, 4, 4, 6)), i % 2);
}
END_TEST

START_TEST(an_output_that_is_given_keeps_its_type) {
    dlp_context *context = target_context(_i);
    dlp_model *model = load_in(context, MODEL_FILE("convnet.onnx"), DLP_PRECISION_FP16, true);
    ck_assert(dlp_model_describe(model)->inputs[0].suits_float16);
    dlp_tensor input = patterned_tensor(context, DLP_SHAPE(1, 3, 16, 24));
    dlp_tensor made[2] = {{0}};
    dlp_tensor given[2] = {new_tensor(context, DLP_FLOAT32, DLP_SHAPE(1, 10), NULL),
                           new_tensor(context, DLP_FLOAT16, DLP_SHAPE(1, 12, 8, 12), NULL)};
    EXPECT_OK(dlp_model_run(model, &input, made));
    ck_assert(made[0].dtype == DLP_FLOAT16 && made[1].dtype == DLP_FLOAT16);
    EXPECT_OK(dlp_model_run(model, &input, given));
    ck_assert_double_eq(relative_error(context, &made[0], &given[0]), 0);
    release_tensors(made, 2);
    release_tensors(given, 2);
    dlp_tensor_release(&input);
    dlp_model_release(model);
}
END_TEST

static dlp_tensor loud_picture(dlp_context *context) {
    dlp_tensor picture = patterned_tensor(context, DLP_SHAPE(1, 3, 16, 24));
    dlp_tensor factor = new_tensor(context, DLP_FLOAT32, DLP_SHAPE(1), &(float){1e6F});
    EXPECT_OK(dlp_binary(context, &picture, &factor, DLP_OP_MUL, &picture));
    dlp_tensor_release(&factor);
    return picture;
}

static void expect_as_in_fp32(dlp_context *context, const dlp_tensor *input, const dlp_tensor *outputs) {
    model_result wanted = run_in(context, MODEL_FILE("convnet.onnx"), DLP_PRECISION_FP32, input);
    ck_assert_double_le(relative_error(context, &outputs[1], &wanted.outputs[1]), 3e-3);
    release_tensors(wanted.outputs, MOST_OUTPUTS);
}

START_TEST(a_caller_that_waits_never_sees_an_overflow) {
    dlp_context *context = target_context(_i);
    dlp_model *model = load_in(context, MODEL_FILE("convnet.onnx"), DLP_PRECISION_FP16, true);
    dlp_session *session = dlp_model_session(model);
    dlp_tensor inputs[2] = {patterned_tensor(context, DLP_SHAPE(1, 3, 16, 24)), loud_picture(context)};
    dlp_tensor outputs[2] = {{0}};
    for (int32_t run = 0; run < 3; run++) {
        EXPECT_OK(dlp_session_run_and_wait(session, &inputs[run % 2], outputs));
        ck_assert_int_eq(dlp_session_describe(session).is_wide, run > 0);
        ck_assert_int_eq(outputs[1].dtype, run > 0 ? DLP_FLOAT32 : DLP_FLOAT16);
        expect_as_in_fp32(context, &inputs[run % 2], outputs);
    }
    EXPECT_OK(dlp_finish(context));
    release_tensors(inputs, 2);
    release_tensors(outputs, 2);
    dlp_model_release(model);
}
END_TEST

START_TEST(an_enqueued_overflow_belongs_to_its_run_and_its_session) {
    dlp_context *context = target_context(_i);
    dlp_tensor inputs[2] = {patterned_tensor(context, DLP_SHAPE(1, 3, 16, 24)), loud_picture(context)};
    dlp_model *models[3];
    dlp_tensor outputs[3][2] = {{{0}}};
    for (int32_t i = 0; i < 3; i++) {
        models[i] = load_in(context, MODEL_FILE("convnet.onnx"), DLP_PRECISION_FP16, false);
        EXPECT_OK(dlp_model_run(models[i], &inputs[i > 0], outputs[i]));
    }
    /* Its run is still to be heard of. */
    dlp_model_release(models[2]);
    float scores[10];
    for (int32_t i = 1; i < 3; i++)
        EXPECT_FAILURE(DLP_OVERFLOW, dlp_tensor_download(outputs[i], scores, sizeof scores),
                       "did not fit float16");
    EXPECT_OK(dlp_finish(context));
    for (int32_t i = 0; i < 2; i++) {
        EXPECT_OK(dlp_model_run(models[i], &inputs[i], outputs[i]));
        expect_as_in_fp32(context, &inputs[i], outputs[i]);
        ck_assert_int_eq(dlp_session_describe(dlp_model_session(models[i])).is_wide, i);
        dlp_model_release(models[i]);
    }
    for (int32_t i = 0; i < 3; i++)
        release_tensors(outputs[i], 2);
    release_tensors(inputs, 2);
}
END_TEST

START_TEST(a_session_can_start_wide) {
    dlp_context *context = target_context(_i);
    dlp_model *model = load_in(context, MODEL_FILE("convnet.onnx"), DLP_PRECISION_FP16, false);
    dlp_tensor input = loud_picture(context);
    dlp_tensor outputs[2] = {{0}};
    dlp_session_widen(dlp_model_session(model));
    EXPECT_OK(dlp_model_run(model, &input, outputs));
    expect_as_in_fp32(context, &input, outputs);
    ck_assert_int_eq(dlp_session_describe(dlp_model_session(model)).plans_made, 1);
    dlp_tensor_release(&input);
    release_tensors(outputs, 2);
    dlp_model_release(model);
}
END_TEST

static bool count_layer(void *count, const dlp_tuned_layer *layer) {
    *(int32_t *)count += layer->tried > 0 && layer->wrong == 0;
    return true;
}

START_TEST(a_tuned_model_gives_the_same_results) {
    dlp_context_options options = target_options(_i);
    options.no_disk_cache = true;
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&options, &context));
    dlp_model *model = load_model(context, MODEL_FILE("convnet.onnx"));
    /* With more pixels the CPU would take stencils, which have no variants. */
    dlp_tensor input = patterned_tensor(context, DLP_SHAPE(1, 3, 2, 2));
    dlp_tensor outputs[2][2] = {{{0}}};
    int32_t layers = 0;
    EXPECT_OK(dlp_model_run(model, &input, outputs[0]));
    EXPECT_OK(dlp_model_tune(model, &input,
                             &(dlp_tune_params){.seconds = 1e6, .progress = count_layer, .user = &layers}));
    ck_assert_int_eq(layers, 4);
    EXPECT_OK(dlp_model_run(model, &input, outputs[1]));
    ck_assert_double_le(relative_error(context, &outputs[1][0], &outputs[0][0]), 1e-6);
    EXPECT_INVALID(dlp_model_tune(model, &outputs[0][0], NULL), "model_tune", "input 'x'");
    release_tensors(outputs[0], 2);
    release_tensors(outputs[1], 2);
    dlp_tensor_release(&input);
    dlp_model_release(model);
    dlp_context_release(context);
}
END_TEST

START_TEST(bad_options_are_refused) {
    dlp_model *model = NULL;
    const char *path = MODEL_FILE("affine.onnx");
    EXPECT_INVALID(dlp_model_load(reference_context(), path, &(dlp_model_options){.precision = 2}, &model),
                   "precision 2");
    EXPECT_INVALID(dlp_model_load(reference_context(), path, &(dlp_model_options){.algorithm = 7}, &model),
                   "algorithm 7");
}
END_TEST

/* OpenCL would compile a program for most steps, and sees only the same operators in another type. */
START_TEST(the_type_of_a_new_output_does_not_depend_on_earlier_runs) {
    dlp_context *context = target_context(_i);
    const dlp_model_options options = {.precision = DLP_PRECISION_FP16, .narrow_outputs = true};
    dlp_model *model = NULL;
    EXPECT_OK(dlp_model_load(context, MODEL_FILE("convnet.onnx"), &options, &model));
    dlp_tensor input = patterned_tensor(context, DLP_SHAPE(2, 3, 10, 14));
    dlp_tensor outputs[2] = {new_tensor(context, DLP_FLOAT32, DLP_SHAPE(2, 10), NULL)};
    EXPECT_OK(dlp_model_prepare(model, &input, outputs));
    release_tensors(outputs, 2);
    EXPECT_OK(dlp_model_prepare(model, &input, outputs));
    ck_assert_int_eq(outputs[0].dtype, DLP_FLOAT16);
    release_tensors(outputs, 2);
    dlp_tensor_release(&input);
    dlp_model_release(model);
}

void add_tests(TCase *tests) {
    add_backend_test(tests, the_type_of_a_new_output_does_not_depend_on_earlier_runs, DLP_BACKEND_CPU);
    add_backend_test(tests, networks_stay_close_in_half_the_memory, DLP_BACKEND_REFERENCE);
    add_backend_test(tests, networks_stay_close_in_half_the_memory, DLP_BACKEND_CPU);
    add_backend_test(tests, every_operator_takes_float16, DLP_BACKEND_CPU);
    add_backend_test(tests, an_output_that_is_given_keeps_its_type, DLP_BACKEND_CPU);
    add_backend_test(tests, a_tuned_model_gives_the_same_results, DLP_BACKEND_CPU);
    add_test_in_one_schedule(tests, a_caller_that_waits_never_sees_an_overflow);
    const target_range opencl = targets_of(DLP_BACKEND_OPENCL);
    tcase_add_loop_test(tests, an_enqueued_overflow_belongs_to_its_run_and_its_session, opencl.begin,
                        opencl.begin + (opencl.begin < opencl.end));
    add_backend_test(tests, a_session_can_start_wide, DLP_BACKEND_CPU);
    tcase_add_test(tests, bad_options_are_refused);
}
