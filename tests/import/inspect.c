/* Describing a model without loading it. */
#include "model/models.h"

START_TEST(lists_what_loading_refuses_and_where) {
    dlp_inspection *file = NULL;
    EXPECT_OK(dlp_model_inspect(MODEL_FILE("refused/unsupported.onnx"), &file));
    ck_assert_int_eq(file->info->operator_count, 4);
    ck_assert_str_eq(file->info->operators[3].name, "com.example.Magic");
    ck_assert_int_eq(file->unsupported_count, 3);
    const dlp_unsupported *magic = &file->unsupported[0];
    ck_assert_str_eq(magic->op_type, "Magic");
    ck_assert_str_eq(magic->domain, "com.example");
    ck_assert_str_eq(magic->node, "c");
    ck_assert_ptr_null(magic->attribute);
    ck_assert_ptr_null(magic->subgraph);
    ck_assert_str_eq(file->unsupported[2].attribute, "mode");
    ck_assert_int_eq(file->unsupported[2].version, file->info->opset);
    dlp_model *model = NULL;
    for (int32_t i = 0; i < file->unsupported_count; i++)
        EXPECT_FAILURE(
            DLP_UNSUPPORTED,
            dlp_model_load(reference_context(), MODEL_FILE("refused/unsupported.onnx"), NULL, &model),
            file->unsupported[i].reason);
    dlp_inspection_release(file);
}
END_TEST

START_TEST(outlives_the_bytes_that_it_was_given) {
    int64_t bytes = 0;
    uint8_t *data = read_file(MODEL_FILE("affine.onnx"), &bytes);
    dlp_inspection *file = NULL;
    EXPECT_OK(dlp_model_inspect_memory(data, bytes, NULL, &file));
    free(data);
    ck_assert_int_eq(file->unsupported_count, 0);
    ck_assert_str_eq(file->info->producer, "tests");
    ck_assert_int_eq(file->info->input_count, 2);
    ck_assert_str_eq(file->info->inputs[0].symbols[0], "batch");
    ck_assert_ptr_null(file->info->inputs[0].foreign_type);
    dlp_inspection_release(file);
}
END_TEST

START_TEST(refuses_a_damaged_file_and_null_arguments) {
    dlp_inspection *file = &(dlp_inspection){0};
    EXPECT_INVALID(dlp_model_inspect(MODEL_FILE("refused/cycle.onnx"), &file), "cycle.onnx",
                   "part of a cycle");
    ck_assert_ptr_null(file);
    EXPECT_INVALID(dlp_model_inspect(NULL, &file), "path");
    EXPECT_INVALID(dlp_model_inspect_memory(NULL, 8, NULL, &file), "data");
    EXPECT_INVALID(dlp_model_inspect(MODEL_FILE("affine.onnx"), NULL), "inspection");
    dlp_inspection_release(NULL);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, lists_what_loading_refuses_and_where);
    tcase_add_test(tests, outlives_the_bytes_that_it_was_given);
    tcase_add_test(tests, refuses_a_damaged_file_and_null_arguments);
}
