/* What a model asks of the host and the driver. The linker's --wrap shows allocations and the packing of
 * weights. */
#define CL_TARGET_OPENCL_VERSION 120
#include "backend/opencl/heap.h"
#include "model/models.h"

#include <dlprim/opencl.h>

static int32_t packings;

// NOLINTBEGIN(readability-identifier-naming): the names are the linker's
__typeof__(dlp_conv_pack) __real_dlp_conv_pack, __wrap_dlp_conv_pack;
__typeof__(dlp_matmul_pack) __real_dlp_matmul_pack, __wrap_dlp_matmul_pack;
// NOLINTEND(readability-identifier-naming)

dlp_status __wrap_dlp_conv_pack(dlp_context *context, const dlp_tensor *weights,
                                const dlp_conv_params *params, dlp_weights **packed) {
    packings++;
    return __real_dlp_conv_pack(context, weights, params, packed);
}

dlp_status __wrap_dlp_matmul_pack(dlp_context *context, const dlp_tensor *b, const dlp_matmul_params *params,
                                  dlp_weights **packed) {
    packings++;
    return __real_dlp_matmul_pack(context, b, params, packed);
}

START_TEST(a_repeated_run_allocates_nothing) {
    dlp_context *context = target_context(_i);
    dlp_model *model = load_model(context, MODEL_FILE("convnet.onnx"));
    dlp_tensor inputs[2];
    dlp_tensor outputs[2][2] = {{{0}}};
    for (int32_t i = 0; i < 2; i++) {
        inputs[i] = patterned_tensor(context, DLP_SHAPE(2, 3, 10, 14));
        EXPECT_OK(dlp_model_prepare(model, &inputs[i], outputs[i]));
    }
    test_heap.calls_to_failure = INT64_MAX;
    for (int32_t i = 0; i < 6; i++)
        EXPECT_OK(dlp_model_run(model, &inputs[i % 2], outputs[i % 2]));
    EXPECT_OK(dlp_finish(context));
    const int64_t allocations = INT64_MAX - test_heap.calls_to_failure;
    test_heap.calls_to_failure = 0;
    ck_assert_int_eq(allocations, 0);
    release_tensors(outputs[0], 2);
    release_tensors(outputs[1], 2);
    release_tensors(inputs, 2);
    dlp_model_release(model);
}

START_TEST(new_sizes_pack_no_weights) {
    dlp_context *context = target_context(_i);
    packings = 0;
    dlp_model *model = load_model(context, MODEL_FILE("convnet.onnx"));
    for (int64_t side = 8; side < 20; side += 5) {
        dlp_tensor input = patterned_tensor(context, DLP_SHAPE(1, 3, side, side + 1));
        dlp_tensor outputs[2] = {{0}};
        EXPECT_OK(dlp_model_prepare(model, &input, outputs));
        ck_assert_int_eq(packings, 4); /* three convolutions and a Gemm */
        release_tensors(outputs, 2);
        dlp_tensor_release(&input);
    }
    dlp_model_release(model);
}

/* Fails the first allocation of a load and a run, then the second, and so on until none is left to fail. */
static void fail_each_allocation(dlp_context *context, const char *path, const dlp_tensor *inputs) {
    for (int64_t failing = 1, left = 0; left == 0; failing++) {
        const int64_t live_blocks = test_heap.live_blocks;
        dlp_model *model = NULL;
        dlp_tensor outputs[2] = {{0}};
        test_heap.calls_to_failure = failing;
        dlp_status status = dlp_model_load(context, path, NULL, &model);
        if (status == DLP_OK)
            status = dlp_model_run(model, inputs, outputs);
        left = test_heap.calls_to_failure;
        test_heap.calls_to_failure = 0;
        EXPECT(status == (left ? DLP_OK : DLP_OUT_OF_MEMORY), "%s, allocation %" PRId64 ": %s: %s", path,
               failing, dlp_status_name(status), dlp_last_error());
        if (model)
            EXPECT_OK(dlp_model_run(model, inputs, outputs));
        release_tensors(outputs, 2);
        dlp_model_release(model);
        EXPECT(test_heap.live_blocks == live_blocks, "%s, allocation %" PRId64 " leaks when it fails", path,
               failing);
    }
}

START_TEST(survives_each_failed_allocation) {
    dlp_context *context = target_context(_i);
    dlp_tensor inputs[] = {patterned_tensor(context, DLP_SHAPE(1, 3, 4, 4)),
                           new_tensor(context, DLP_INT64, SCALAR_SHAPE, &(int64_t){3}),
                           new_tensor(context, DLP_INT32, SCALAR_SHAPE, &(int32_t){100}),
                           counting_tensor(context, DLP_SHAPE(2)),
                           new_tensor(context, DLP_BOOL, SCALAR_SHAPE, &(uint8_t){0}),
                           counting_tensor(context, DLP_SHAPE(2)),
                           counting_tensor(context, DLP_SHAPE(2, 2))};
    fail_each_allocation(context, MODEL_FILE("convnet.onnx"), inputs);
    fail_each_allocation(context, MODEL_FILE("powers.onnx"), inputs + 1);
    fail_each_allocation(context, MODEL_FILE("branch.onnx"), inputs + 4);
    fail_each_allocation(context, MODEL_FILE("positives.onnx"), inputs + 6);
    release_tensors(inputs, COUNT_OF(inputs));
}

/* A session that cannot open the disk cache does without it, as a context does. */
START_TEST(a_new_session_survives_each_failed_allocation) {
    dlp_model *model = load_model(target_context(_i), MODEL_FILE("convnet.onnx"));
    for (int64_t failing = 1, left = 0; left == 0; failing++) {
        const int64_t live_blocks = test_heap.live_blocks;
        dlp_session *session = NULL;
        test_heap.calls_to_failure = failing;
        const dlp_status status = dlp_session_create(model, NULL, &session);
        left = test_heap.calls_to_failure;
        test_heap.calls_to_failure = 0;
        EXPECT(session ? status == DLP_OK : status == DLP_OUT_OF_MEMORY && left == 0,
               "allocation %" PRId64 ": %s", failing, dlp_last_error());
        dlp_session_release(session);
        EXPECT(test_heap.live_blocks == live_blocks, "allocation %" PRId64 " leaks when it fails", failing);
    }
    dlp_model_release(model);
}

START_TEST(runs_in_the_callers_buffer) {
    dlp_context *context = target_context(_i);
    dlp_opencl_handles handles;
    EXPECT_OK(dlp_opencl_context_handles(context, &handles));
    float values[18] = {1, 2, 3, 4, 5, 6, 10, 20, 30, -1};
    cl_mem memory = clCreateBuffer(handles.context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    ck_assert_ptr_nonnull(memory);

    /* x, shift, y and total, with one element left alone. */
    const int64_t firsts[] = {0, 6, 10, 16};
    const dlp_shape shapes[] = {DLP_SHAPE(2, 3), DLP_SHAPE(3), DLP_SHAPE(2, 3), DLP_SHAPE(2)};
    dlp_tensor ports[4];
    for (int32_t i = 0; i < 4; i++)
        EXPECT_OK(dlp_opencl_tensor_wrap(context, memory, firsts[i] * (int64_t)sizeof(float), DLP_FLOAT32,
                                         shapes[i], NULL, &ports[i]));
    dlp_model *model = load_model(context, MODEL_FILE("affine.onnx"));
    EXPECT_OK(dlp_model_run(model, ports, ports + 2));
    ck_assert_int_eq(
        clEnqueueReadBuffer(handles.queue, memory, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL),
        CL_SUCCESS);
    const float wanted[] = {1, 2, 3, 4, 5, 6, 10, 20, 30, -1, 11, 24, 39, 14, 30, 48, 74, 92};
    for (int32_t i = 0; i < COUNT_OF(wanted); i++)
        ck_assert_float_eq(values[i], wanted[i]);

    /* A second wrapping of the same memory is still the same memory. */
    dlp_tensor_release(&ports[2]);
    EXPECT_OK(
        dlp_opencl_tensor_wrap(context, memory, sizeof(float), DLP_FLOAT32, shapes[2], NULL, &ports[2]));
    EXPECT_INVALID(dlp_model_run(model, ports, ports + 2), "overlaps input 'x'");
    dlp_model_release(model);
    release_tensors(ports, 4);
    ck_assert_int_eq(clReleaseMemObject(memory), CL_SUCCESS);
}

START_TEST(a_write_only_output_may_feed_a_later_step) {
    dlp_context *context = target_context(_i);
    dlp_opencl_handles handles;
    EXPECT_OK(dlp_opencl_context_handles(context, &handles));
    cl_mem memory = clCreateBuffer(handles.context, CL_MEM_WRITE_ONLY, 6 * sizeof(float), NULL, NULL);
    dlp_tensor inputs[] = {new_tensor(context, DLP_FLOAT32, DLP_SHAPE(2, 3), (float[]){1, 2, 3, 4, 5, 6}),
                           new_tensor(context, DLP_FLOAT32, DLP_SHAPE(3), (float[]){10, 20, 30})};
    dlp_tensor outputs[2] = {{0}};
    EXPECT_OK(dlp_opencl_tensor_wrap(context, memory, 0, DLP_FLOAT32, DLP_SHAPE(2, 3), NULL, &outputs[0]));
    dlp_model *model = load_model(context, MODEL_FILE("affine.onnx"));
    EXPECT_OK(dlp_model_run(model, inputs, outputs));
    float got[8];
    EXPECT_OK(dlp_tensor_download(&outputs[0], got, 6 * sizeof(float)));
    EXPECT_OK(dlp_tensor_download(&outputs[1], got + 6, 2 * sizeof(float)));
    ck_assert_mem_eq(got, ((float[]){11, 24, 39, 14, 30, 48, 74, 92}), sizeof got);
    dlp_model_release(model);
    release_tensors(inputs, 2);
    release_tensors(outputs, 2);
    ck_assert_int_eq(clReleaseMemObject(memory), CL_SUCCESS);
}
END_TEST

void add_tests(TCase *tests) {
    add_test_in_one_schedule(tests, a_repeated_run_allocates_nothing);
    add_test_in_one_schedule(tests, new_sizes_pack_no_weights);
    add_backend_test(tests, survives_each_failed_allocation, DLP_BACKEND_CPU);
    add_test_in_one_schedule(tests, a_new_session_survives_each_failed_allocation);
    add_backend_test(tests, a_write_only_output_may_feed_a_later_step, DLP_BACKEND_OPENCL);
    add_backend_test(tests, runs_in_the_callers_buffer, DLP_BACKEND_OPENCL);
}
