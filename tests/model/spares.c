/* After its first run, a model with open sizes never waits for a compiler. */
#include "model/models.h"

typedef dlp_tensor input_maker(dlp_context *context, dlp_shape shape);

static dlp_tensor token_ids(dlp_context *context, dlp_shape shape) {
    int64_t ids[600];
    for (int32_t i = 0; i < COUNT_OF(ids); i++)
        ids[i] = i * 7 % 11;
    return new_tensor(context, DLP_INT64, shape, ids);
}

static void expect_as_reference(dlp_model *model, dlp_model *oracle, input_maker *make, dlp_shape shape) {
    dlp_model *models[] = {model, oracle};
    dlp_tensor outputs[2][2] = {{{0}}};
    forget_case();
    describe_case("the input is %s", dlp_shape_print(shape).text);
    for (int32_t i = 0; i < 2; i++) {
        dlp_tensor input = make(dlp_session_context(dlp_model_session(models[i])), shape);
        EXPECT_OK(dlp_model_run(models[i], &input, outputs[i]));
        dlp_tensor_release(&input);
    }
    float *wanted = downloaded(outputs[1]);
    expect_floats(outputs[0], wanted, 1e-4F);
    free(wanted);
    release_tensors(outputs[0], 2);
    release_tensors(outputs[1], 2);
}

/* Without a cache on disk, every program that it has was compiled by this context. */
static dlp_context *uncached_context(int32_t target) {
    dlp_context_options options = target_options(target);
    options.no_disk_cache = true;
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&options, &context));
    return context;
}

static void expect_no_compiling(int32_t target, const char *path, input_maker *make, const dlp_shape *shapes,
                                int32_t count) {
    dlp_context *context = uncached_context(target);
    dlp_model *model = load_model(context, path);
    dlp_model *oracle = load_model(reference_context(), path);
    expect_as_reference(model, oracle, make, shapes[0]);
    const int64_t compiled = dlp_context_stats(context).programs_compiled;
    for (int32_t i = 1; i < count; i++) {
        expect_as_reference(model, oracle, make, shapes[i]);
        ck_assert_int_eq(dlp_context_stats(context).programs_compiled, compiled);
    }
    dlp_model_release(oracle);
    dlp_model_release(model);
    dlp_context_release(context);
}

START_TEST(new_lengths_compile_nothing) {
    const dlp_shape shapes[] = {DLP_SHAPE(1, 1),  DLP_SHAPE(1, 2),  DLP_SHAPE(3, 1),  DLP_SHAPE(2, 5),
                                DLP_SHAPE(1, 16), DLP_SHAPE(2, 67), DLP_SHAPE(1, 600)};
    expect_no_compiling(_i, MODEL_FILE("attention.onnx"), token_ids, shapes, COUNT_OF(shapes));
}
END_TEST

START_TEST(new_pictures_compile_nothing) {
    const dlp_shape shapes[] = {DLP_SHAPE(1, 3, 16, 24), DLP_SHAPE(1, 3, 2, 2), DLP_SHAPE(2, 3, 3, 41),
                                DLP_SHAPE(5, 3, 19, 2), DLP_SHAPE(1, 3, 150, 131)};
    expect_no_compiling(_i, MODEL_FILE("convnet.onnx"), patterned_tensor, shapes, COUNT_OF(shapes));
}
END_TEST

START_TEST(preparing_replaces_a_plan_of_spares) {
    dlp_context *context = target_context(_i);
    for (int32_t each_size = 0; each_size < 2; each_size++) {
        dlp_model *model = NULL;
        EXPECT_OK(dlp_model_load(context, MODEL_FILE("attention.onnx"),
                                 &(dlp_model_options){.compiles_each_size = each_size}, &model));
        dlp_tensor inputs[] = {token_ids(context, DLP_SHAPE(1, 8)), token_ids(context, DLP_SHAPE(1, 9))};
        dlp_tensor output = {0};
        for (int32_t i = 0; i < 6; i++)
            EXPECT_OK((i < 2 ? dlp_model_run : dlp_model_prepare)(model, &inputs[i % 2], &output));
        ck_assert_int_eq(dlp_session_describe(dlp_model_session(model)).plans_made, 3 - each_size);
        dlp_tensor_release(&output);
        release_tensors(inputs, 2);
        dlp_model_release(model);
    }
}
END_TEST

void add_tests(TCase *tests) {
    add_backend_test(tests, new_lengths_compile_nothing, DLP_BACKEND_OPENCL);
    add_backend_test(tests, new_pictures_compile_nothing, DLP_BACKEND_OPENCL);
    add_backend_test(tests, preparing_replaces_a_plan_of_spares, DLP_BACKEND_OPENCL);
}
