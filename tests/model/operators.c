/* ONNX's operators and the refusals of them, on the models that operator_cases.py describes. The kernels are
 * tested elsewhere and each would compile a program, so these leave OpenCL out. */
#include "model/models.h"

enum {
    MOST_OUTPUTS = 32
};

static void expect_operators(int32_t target, const char *path, const char *results) {
    dlp_model *model = load_model(target_context(target), path);
    const dlp_model_info *info = dlp_model_describe(model);
    dlp_tensor input = patterned_tensor(target_context(target), info->inputs[0].shape);
    dlp_tensor outputs[MOST_OUTPUTS] = {{0}};
    ck_assert_int_le(info->output_count, MOST_OUTPUTS);
    EXPECT_OK(dlp_model_run(model, &input, outputs));
    for (int32_t i = 0; i < info->output_count; i++) {
        forget_case();
        describe_case("%s", info->outputs[i].name);
        EXPECT_SHAPE(outputs[i].shape, info->outputs[i].shape);
    }
    expect_recorded(results, outputs, info->output_count);
    release_tensors(outputs, MOST_OUTPUTS);
    dlp_tensor_release(&input);
    dlp_model_release(model);
}

START_TEST(operators_give_what_the_onnx_package_gives) {
    expect_operators(_i, MODEL_FILE("elementwise.onnx"), MODEL_FILE("elementwise.f32"));
    expect_operators(_i, MODEL_FILE("movement.onnx"), MODEL_FILE("movement.f32"));
    expect_operators(_i, MODEL_FILE("layers.onnx"), MODEL_FILE("layers.f32"));
    expect_operators(_i, MODEL_FILE("opset9.onnx"), MODEL_FILE("opset9.f32"));
}
END_TEST

/* Loads the model and runs it, as far as that succeeds. */
static dlp_status attempt(const char *path) {
    dlp_model *model = NULL;
    dlp_status status = dlp_model_load(reference_context(), path, NULL, &model);
    if (status != DLP_OK)
        return status;
    dlp_tensor input = patterned_tensor(reference_context(), DLP_SHAPE(1, 4, 4, 6));
    dlp_tensor output = {0};
    status = dlp_model_run(model, &input, &output);
    ck_assert_ptr_null(output.buffer);
    dlp_tensor_release(&input);
    dlp_model_release(model);
    return status;
}

#define ATTEMPT(name) attempt(MODEL_FILE("refused/" name ".onnx"))

START_TEST(a_node_that_cannot_run_is_named_with_the_cause) {
    EXPECT_INVALID(ATTEMPT("axis"), "Softmax", "axis 4", "rank 4");
    EXPECT_INVALID(ATTEMPT("reshape"), "Reshape", "(1,4,4,6)", "(3,9)");
    EXPECT_INVALID(ATTEMPT("slice"), "Slice", "step of 0");
    EXPECT_INVALID(ATTEMPT("split"), "Split", "do not add up to 4");
    EXPECT_INVALID(ATTEMPT("gather"), "Gather", "index 99");
    EXPECT_INVALID(ATTEMPT("pad"), "Pad", "2 entries");
    EXPECT_INVALID(ATTEMPT("concat"), "Concat", "int64", "float32");
    EXPECT_INVALID(ATTEMPT("kernel"), "Conv", "kernel_shape", "(4,4,3,3)");
    EXPECT_INVALID(ATTEMPT("range"), "Range", "finite");
}
END_TEST

START_TEST(a_broken_or_unsupported_graph_is_refused) {
    EXPECT_FAILURE(DLP_UNSUPPORTED, ATTEMPT("unsupported"), "com.example.Magic", "slope of Relu",
                   "mode = mirror");
    EXPECT_FAILURE(DLP_UNSUPPORTED, ATTEMPT("complex"), "element type 14");
    EXPECT_INVALID(ATTEMPT("cycle"), "part of a cycle");
    EXPECT_INVALID(ATTEMPT("ghost"), "'ghost'", "missing");
    EXPECT_INVALID(ATTEMPT("twice"), "'y' is defined twice");
    EXPECT_INVALID(ATTEMPT("arity"), "Add", "1 inputs");
}
END_TEST

static dlp_status load_with_folder(const char *path, const char *folder) {
    int64_t bytes = 0;
    uint8_t *data = read_file(path, &bytes);
    dlp_model *model = NULL;
    const dlp_status status = dlp_model_load_memory(reference_context(), data, bytes, folder, NULL, &model);
    dlp_model_release(model);
    free(data);
    return status;
}

START_TEST(external_weights_come_from_the_models_own_folder) {
    expect_external_weights(MODEL_FILE("external.onnx"));

    EXPECT_OK(load_with_folder(MODEL_FILE("external.onnx"), MODELS_DIR));
    EXPECT_INVALID(load_with_folder(MODEL_FILE("external.onnx"), NULL), "external.bin", "no folder");
    EXPECT_INVALID(ATTEMPT("outside"), "../external.bin", "outside the model's folder");
    EXPECT_INVALID(load_with_folder(MODEL_FILE("refused/offset.onnx"), MODELS_DIR), "offset 'four'");
    EXPECT_INVALID(load_with_folder(MODEL_FILE("refused/short.onnx"), MODELS_DIR), "16 bytes", "offset 8");
}
END_TEST

void add_tests(TCase *tests) {
    add_backend_test(tests, operators_give_what_the_onnx_package_gives, DLP_BACKEND_REFERENCE);
    add_backend_test(tests, operators_give_what_the_onnx_package_gives, DLP_BACKEND_CPU);
    tcase_add_test(tests, a_node_that_cannot_run_is_named_with_the_cause);
    tcase_add_test(tests, a_broken_or_unsupported_graph_is_refused);
    tcase_add_test(tests, external_weights_come_from_the_models_own_folder);
}
