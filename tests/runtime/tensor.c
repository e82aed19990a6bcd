/* Tensors, views, and the rules for outputs that all operators share. */
#include "support/suite.h"

#define STRIDES(...) ((const int64_t[]){__VA_ARGS__})

/* `first` counts elements. */
static dlp_status try_view(const dlp_tensor *base, int64_t first, dlp_shape shape, const int64_t *strides,
                           dlp_tensor *view) {
    return dlp_tensor_view(base->buffer, first * 4, DLP_INT32, shape, strides, view);
}

static dlp_tensor view_of(const dlp_tensor *base, int64_t first, dlp_shape shape, const int64_t *strides) {
    dlp_tensor view = {0};
    EXPECT_OK(try_view(base, first, shape, strides, &view));
    return view;
}

START_TEST(is_created_dense_and_released_to_zero) {
    dlp_tensor tensor = counting_tensor(target_context(_i), DLP_SHAPE(2, 1, 3));
    ck_assert(tensor.owns_buffer && tensor.offset == 0 && dlp_tensor_is_dense(&tensor));
    ck_assert(tensor.strides[0] == 3 && tensor.strides[2] == 1);
    ck_assert_int_eq(dlp_tensor_bytes(&tensor), 24);
    EXPECT_VALUES(&tensor, 0, 1, 2, 3, 4, 5);
    dlp_tensor_release(&tensor);
    ck_assert_ptr_null(tensor.buffer);
    dlp_tensor_release(&tensor);
    dlp_tensor_release(NULL);
}
END_TEST

START_TEST(may_be_a_scalar_or_empty) {
    EXPECT_VALUES(applied(target_context(_i), &copy_operator, SCALAR_SHAPE, NULL), 0);
    const dlp_tensor *empty = applied(target_context(_i), &copy_operator, DLP_SHAPE(3, 0), NULL);
    EXPECT_SHAPE(empty->shape, DLP_SHAPE(3, 0));
    ck_assert_int_eq(dlp_tensor_bytes(empty), 0);
    EXPECT_OK(dlp_tensor_download(empty, NULL, 0));
}
END_TEST

START_TEST(refuses_a_bad_type_or_shape) {
    dlp_context *context = reference_context();
    dlp_tensor tensor = {0};
    EXPECT_INVALID(dlp_tensor_create(context, (dlp_dtype)99, DLP_SHAPE(2), NULL, &tensor), "99");
    EXPECT_INVALID(dlp_tensor_create(context, DLP_INT32, DLP_SHAPE(2, -1), NULL, &tensor), "(2,-1)");
    EXPECT_INVALID(dlp_tensor_create(context, DLP_INT32, DLP_SHAPE(INT64_MAX), NULL, &tensor),
                   "9223372036854775807");
    EXPECT_INVALID(dlp_tensor_create(NULL, DLP_INT32, DLP_SHAPE(2), NULL, &tensor), "context");
    ck_assert_ptr_null(tensor.buffer);
    ck_assert_int_eq(dlp_tensor_bytes(&(dlp_tensor){.dtype = (dlp_dtype)99}), -1);
    ck_assert_int_eq(dlp_tensor_bytes(&(dlp_tensor){.shape = DLP_SHAPE(INT64_MAX)}), -1);
}
END_TEST

START_TEST(downloads_and_uploads_through_views) {
    dlp_tensor base = counting_tensor(target_context(_i), DLP_SHAPE(6));
    const dlp_tensor tail = view_of(&base, 4, DLP_SHAPE(2), NULL);
    const dlp_tensor repeated = view_of(&base, 1, DLP_SHAPE(2, 2), STRIDES(0, 3));
    dlp_tensor backwards = view_of(&base, 5, DLP_SHAPE(3), STRIDES(-2));
    ck_assert(dlp_tensor_is_dense(&tail) && !dlp_tensor_is_dense(&repeated) &&
              !dlp_tensor_is_dense(&backwards));
    EXPECT_VALUES(&tail, 4, 5);
    EXPECT_VALUES(&repeated, 1, 4, 1, 4);
    EXPECT_VALUES(&backwards, 5, 3, 1);

    int32_t values[] = {-1, -2, -3, -4};
    EXPECT_OK(dlp_tensor_upload(&backwards, values, 12));
    EXPECT_INVALID(dlp_tensor_upload(&backwards, values, 16), "upload", "16", "12");
    EXPECT_INVALID(dlp_tensor_download(&backwards, values, 8), "download", "8", "12");
    dlp_tensor_release(&backwards);
    EXPECT_VALUES(&base, 0, -3, 2, -2, 4, -1);
    dlp_tensor_release(&base);
}
END_TEST

START_TEST(a_view_must_lie_inside_its_buffer) {
    dlp_tensor base = counting_tensor(reference_context(), DLP_SHAPE(6));
    dlp_tensor view = {0};
    EXPECT_INVALID(try_view(&base, 1, DLP_SHAPE(2, 3), NULL, &view), "view", "24");
    EXPECT_INVALID(try_view(&base, -1, DLP_SHAPE(1), NULL, &view), "-4");
    EXPECT_INVALID(try_view(&base, 1, DLP_SHAPE(3), STRIDES(-1), &view), "view");
    EXPECT_INVALID(try_view(&base, 0, DLP_SHAPE(2), STRIDES(INT64_MIN), &view), "view");
    EXPECT_INVALID(try_view(&base, 0, DLP_SHAPE(5), STRIDES(INT64_C(1) << 62), &view), "view");
    EXPECT_INVALID(dlp_tensor_view(base.buffer, 2, DLP_INT32, DLP_SHAPE(1), NULL, &view), "offset", "2");
    ck_assert_ptr_null(view.buffer);

    /* A tensor is a plain value, so an operator must check one that the caller has edited. */
    dlp_tensor edited = base;
    edited.strides[0] = 2;
    EXPECT_INVALID(dlp_copy(reference_context(), &edited, &view), "copy", "input");
    dlp_tensor_release(&base);
}
END_TEST

START_TEST(only_a_dense_tensor_reshapes) {
    dlp_tensor base = counting_tensor(reference_context(), DLP_SHAPE(6));
    const dlp_tensor tail = view_of(&base, 2, DLP_SHAPE(4), NULL);
    const dlp_tensor stepped = view_of(&base, 0, DLP_SHAPE(3), STRIDES(2));
    dlp_tensor view = {0};
    EXPECT_OK(dlp_reshape_view(&tail, DLP_INTS(2, -1), &view));
    EXPECT_SHAPE(view.shape, DLP_SHAPE(2, 2));
    EXPECT_VALUES(&view, 2, 3, 4, 5);
    ck_assert(!view.owns_buffer);
    EXPECT_INVALID(dlp_reshape_view(&tail, DLP_INTS(5), &view), "reshape", "(5)");
    EXPECT_INVALID(dlp_reshape_view(&stepped, DLP_INTS(1, 3), &view), "reshape", "dense");
    dlp_tensor_release(&base);
}
END_TEST

START_TEST(an_output_must_match_the_result) {
    dlp_context *context = target_context(_i);
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(2, 3));
    dlp_tensor output = counting_tensor(context, DLP_SHAPE(3, 2));
    EXPECT_INVALID(dlp_copy(context, &input, &output), "copy", "output", "(3,2)", "(2,3)");
    dlp_tensor floats = view_of(&output, 0, input.shape, NULL);
    floats.dtype = DLP_FLOAT32;
    EXPECT_INVALID(dlp_copy(context, &input, &floats), "copy", "output", "float32", "int32");
    EXPECT_INVALID(dlp_copy(context, &input, NULL), "copy", "output");
    EXPECT_INVALID(dlp_copy(context, &(dlp_tensor){0}, &output), "copy", "input");
    EXPECT_SHAPE(output.shape, DLP_SHAPE(3, 2));
    dlp_tensor_release(&output);
    dlp_tensor_release(&input);
}
END_TEST

START_TEST(an_output_that_an_operator_created_follows_the_result) {
    dlp_context *context = target_context(_i);
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(2, 3));
    dlp_tensor output = {0};
    EXPECT_OK(dlp_copy(context, &input, &output));
    const dlp_buffer *first = output.buffer;
    EXPECT_OK(dlp_copy(context, &input, &output));
    ck_assert_ptr_eq(output.buffer, first);

    const dlp_tensor column = view_of(&input, 1, DLP_SHAPE(2), STRIDES(3));
    EXPECT_OK(dlp_copy(context, &column, &output));
    EXPECT_VALUES(&output, 1, 4);
    EXPECT_INVALID(dlp_resize(context, &input, &(dlp_resize_params){0}, &output), "resize");
    EXPECT_VALUES(&output, 1, 4);

    /* The old result is still there to be read. */
    const dlp_tensor last = view_of(&output, 1, DLP_SHAPE(3), STRIDES(0));
    EXPECT_OK(dlp_copy(context, &last, &output));
    EXPECT_VALUES(&output, 4, 4, 4);

    dlp_tensor view = view_of(&output, 0, DLP_SHAPE(3), NULL);
    EXPECT_INVALID(dlp_copy(context, &column, &view), "output", "(3)", "(2)");
    dlp_tensor_release(&output);
    dlp_tensor_release(&input);
}
END_TEST

START_TEST(tensors_belong_to_their_context) {
    dlp_context *other = new_context(_i);
    dlp_tensor own = counting_tensor(target_context(_i), DLP_SHAPE(2));
    dlp_tensor foreign = counting_tensor(other, DLP_SHAPE(2));
    EXPECT_INVALID(dlp_copy(target_context(_i), &foreign, &own), "input", "context");
    EXPECT_INVALID(dlp_copy(target_context(_i), &own, &foreign), "output", "context");
    dlp_tensor_release(&foreign);
    dlp_tensor_release(&own);
    dlp_context_release(other);
}
END_TEST

START_TEST(an_output_may_not_overlap_itself) {
    dlp_context *context = target_context(_i);
    dlp_tensor input = counting_tensor(context, DLP_SHAPE(2, 3));
    dlp_tensor base = counting_tensor(context, DLP_SHAPE(6));
    dlp_tensor repeated = view_of(&base, 0, input.shape, STRIDES(0, 1));
    dlp_tensor sliding = view_of(&base, 0, input.shape, STRIDES(2, 1));
    EXPECT_INVALID(dlp_copy(context, &input, &repeated), "output", "overlap");
    EXPECT_INVALID(dlp_copy(context, &input, &sliding), "output", "overlap");
    EXPECT_VALUES(&base, 0, 1, 2, 3, 4, 5);
    dlp_tensor_release(&base);
    dlp_tensor_release(&input);
}
END_TEST

START_TEST(an_output_may_share_a_buffer_but_not_bytes_with_its_input) {
    dlp_context *context = target_context(_i);
    dlp_tensor base = counting_tensor(context, DLP_SHAPE(6));
    const dlp_tensor head = view_of(&base, 0, DLP_SHAPE(3), NULL);
    dlp_tensor middle = view_of(&base, 2, DLP_SHAPE(3), NULL);
    dlp_tensor backwards = view_of(&base, 4, DLP_SHAPE(3), STRIDES(-1));
    dlp_tensor tail = view_of(&base, 3, DLP_SHAPE(3), NULL);
    EXPECT_INVALID(dlp_copy(context, &head, &middle), "output", "overlap", "input");
    EXPECT_INVALID(dlp_copy(context, &head, &backwards), "output", "overlap", "input");
    ck_assert(dlp_tensors_overlap(&head, &backwards));
    ck_assert(!dlp_tensors_overlap(&head, &tail));
    EXPECT_VALUES(&base, 0, 1, 2, 3, 4, 5);
    EXPECT_OK(dlp_copy(context, &head, &tail));
    EXPECT_VALUES(&base, 0, 1, 2, 0, 1, 2);
    dlp_tensor_release(&base);
}
END_TEST

START_TEST(long_interleaved_views_are_disjoint) {
    dlp_context *context = target_context(_i);
    dlp_tensor base = {0};
    EXPECT_OK(dlp_tensor_create(context, DLP_INT32, DLP_SHAPE(600000, 8), NULL, &base));
    dlp_tensor left = view_of(&base, 0, DLP_SHAPE(200000, 4), STRIDES(16, 1));
    dlp_tensor right = view_of(&base, 4, left.shape, STRIDES(24, 1));
    dlp_tensor middle = view_of(&base, 3, left.shape, STRIDES(24, 1));
    EXPECT_OK(dlp_copy(context, &left, &right));
    EXPECT_INVALID(dlp_copy(context, &left, &middle), "overlap");
    dlp_tensor_release(&base);
}
END_TEST

START_TEST(overlap_is_seen_across_wraps_of_the_same_memory) {
    dlp_context *context = target_context(_i);
    int32_t memory[] = {0, 1, 2, 3};
    dlp_tensor head = {0};
    dlp_tensor middle = {0};
    dlp_tensor tail = {0};
    EXPECT_OK(dlp_tensor_wrap(context, DLP_INT32, DLP_SHAPE(2), &memory[0], &head));
    EXPECT_OK(dlp_tensor_wrap(context, DLP_INT32, DLP_SHAPE(2), &memory[1], &middle));
    EXPECT_OK(dlp_tensor_wrap(context, DLP_INT32, DLP_SHAPE(2), &memory[2], &tail));
    EXPECT_INVALID(dlp_copy(context, &head, &middle), "overlap");
    EXPECT_OK(dlp_copy(context, &head, &tail));
    EXPECT_OK(dlp_finish(context));
    ck_assert_mem_eq(memory, ((int32_t[]){0, 1, 0, 1}), sizeof memory);
    dlp_tensor_release(&head);
    dlp_tensor_release(&middle);
    dlp_tensor_release(&tail);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, is_created_dense_and_released_to_zero);
    add_target_test(tests, may_be_a_scalar_or_empty);
    tcase_add_test(tests, refuses_a_bad_type_or_shape);
    add_target_test(tests, downloads_and_uploads_through_views);
    tcase_add_test(tests, a_view_must_lie_inside_its_buffer);
    tcase_add_test(tests, only_a_dense_tensor_reshapes);
    add_target_test(tests, an_output_must_match_the_result);
    add_target_test(tests, an_output_that_an_operator_created_follows_the_result);
    add_target_test(tests, tensors_belong_to_their_context);
    add_target_test(tests, an_output_may_not_overlap_itself);
    add_target_test(tests, an_output_may_share_a_buffer_but_not_bytes_with_its_input);
    add_backend_test(tests, long_interleaved_views_are_disjoint, DLP_BACKEND_CPU);
    add_backend_test(tests, overlap_is_seen_across_wraps_of_the_same_memory, DLP_BACKEND_REFERENCE);
    add_backend_test(tests, overlap_is_seen_across_wraps_of_the_same_memory, DLP_BACKEND_CPU);
}
