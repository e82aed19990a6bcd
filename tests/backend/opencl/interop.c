/* The library inside an application that has its own OpenCL context, queues and buffers. */
#define CL_TARGET_OPENCL_VERSION 120
#include "support/suite.h"

#include <dlpack/dlpack.h>
#include <dlprim/opencl.h>

#define EXPECT_CL(call) ck_assert_int_eq(call, CL_SUCCESS)

enum {
    COUNT = 1024,
    BYTES = COUNT * sizeof(int32_t)
};

static struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue, other_queue;
    cl_mem counting, result;
} app;

static cl_mem new_buffer(cl_context owner, cl_mem_flags access) {
    int32_t values[COUNT];
    for (int32_t i = 0; i < COUNT; i++)
        values[i] = i;
    cl_mem buffer = clCreateBuffer(owner, access | CL_MEM_COPY_HOST_PTR, BYTES, values, NULL);
    ck_assert_ptr_nonnull(buffer);
    return buffer;
}

static dlp_context *start_app(int32_t target) {
    dlp_opencl_handles handles;
    EXPECT_OK(dlp_opencl_context_handles(target_context(target), &handles));
    app.device = handles.device;
    app.context = clCreateContext(NULL, 1, &app.device, NULL, NULL, NULL);
    app.queue = clCreateCommandQueue(app.context, app.device, 0, NULL);
    app.other_queue = clCreateCommandQueue(app.context, app.device, 0, NULL);
    app.counting = new_buffer(app.context, CL_MEM_READ_WRITE);
    app.result = new_buffer(app.context, CL_MEM_READ_WRITE);
    const dlp_context_options options = target_options(target);
    dlp_context *context = NULL;
    EXPECT_OK(dlp_opencl_context_create(app.context, app.queue, &options, &context));
    return context;
}

static void stop_app(void) {
    EXPECT_CL(clReleaseMemObject(app.counting));
    EXPECT_CL(clReleaseMemObject(app.result));
    EXPECT_CL(clReleaseCommandQueue(app.queue));
    EXPECT_CL(clReleaseCommandQueue(app.other_queue));
    EXPECT_CL(clReleaseContext(app.context));
}

static dlp_tensor wrap(dlp_context *context, cl_mem memory, int64_t first, int64_t count, int64_t stride) {
    dlp_tensor tensor;
    EXPECT_OK(
        dlp_opencl_tensor_wrap(context, memory, 4 * first, DLP_INT32, DLP_SHAPE(count), &stride, &tensor));
    return tensor;
}

static void expect_result(cl_command_queue queue, cl_event after, const int32_t wanted[6]) {
    int32_t got[6] = {0};
    EXPECT_CL(clEnqueueReadBuffer(queue, app.result, CL_TRUE, 0, sizeof got, got, after != NULL,
                                  after ? &after : NULL, NULL));
    for (int32_t i = 0; i < COUNT_OF(got); i++)
        ck_assert_int_eq(got[i], wanted[i]);
}

START_TEST(works_in_place_on_the_applications_buffers) {
    dlp_context *context = start_app(_i);
    dlp_opencl_handles handles;
    EXPECT_OK(dlp_opencl_context_handles(context, &handles));
    ck_assert(handles.context == app.context && handles.queue == app.queue && handles.device == app.device);

    dlp_tensor input = wrap(context, app.counting, 103, 4, -1);
    dlp_tensor output = wrap(context, app.result, 1, 4, 1);
    ck_assert_int_eq(dlp_context_stats(context).peak_device_bytes, 0);
    EXPECT_OK(dlp_copy(context, &input, &output));
    expect_result(app.queue, NULL, (int32_t[]){0, 103, 102, 101, 100, 5});
    cl_mem memory = NULL;
    EXPECT_OK(dlp_opencl_tensor_memory(&output, &memory));
    ck_assert(memory == app.result && output.offset == 4);

    /* What the library uses it has retained, so the application may let go first. */
    stop_app();
    EXPECT_VALUES(&output, 103, 102, 101, 100);
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
    dlp_context_release(context);
}
END_TEST

/* Nothing can complete until the gate opens, so a call that waited on the host would never return. */
START_TEST(events_order_the_work_and_the_host_does_not_wait) {
    dlp_context *context = start_app(_i);
    const int32_t late[] = {40, 41, 42, 43};
    cl_event gate = clCreateUserEvent(app.context, NULL);
    cl_event written = NULL;
    cl_event done = NULL;
    EXPECT_CL(clEnqueueWriteBuffer(app.other_queue, app.counting, CL_FALSE, 0, sizeof late, late, 1, &gate,
                                   &written));
    EXPECT_CL(clFlush(app.other_queue));

    dlp_tensor input = wrap(context, app.counting, 0, 4, 1);
    dlp_tensor middle = {0};
    dlp_tensor output = wrap(context, app.result, 1, 4, 1);
    EXPECT_OK(dlp_opencl_wait(context, &written, 1));
    EXPECT_OK(dlp_copy(context, &input, &middle));
    EXPECT_OK(dlp_copy(context, &middle, &output));
    dlp_tensor_release(&input);
    dlp_tensor_release(&middle);
    dlp_tensor_release(&output);
    EXPECT_OK(dlp_opencl_signal(context, &done));
    cl_int state = CL_COMPLETE;
    EXPECT_CL(clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    ck_assert_int_gt(state, CL_RUNNING);

    EXPECT_CL(clSetUserEventStatus(gate, CL_COMPLETE));
    expect_result(app.other_queue, done, (int32_t[]){0, 40, 41, 42, 43, 5});
    EXPECT_CL(clReleaseEvent(gate) | clReleaseEvent(written) | clReleaseEvent(done));
    dlp_context_release(context);
    stop_app();
}
END_TEST

START_TEST(a_sub_buffer_is_known_to_overlap_its_parent) {
    dlp_context *context = start_app(_i);
    cl_mem half = clCreateSubBuffer(app.counting, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                    &(cl_buffer_region){BYTES / 2, BYTES / 2}, NULL);
    dlp_tensor input = wrap(context, half, 0, 4, 1);
    dlp_tensor same_bytes = wrap(context, app.counting, COUNT / 2 + 3, 4, 1);
    EXPECT_VALUES(&input, 512, 513, 514, 515);
    EXPECT_INVALID(dlp_copy(context, &input, &same_bytes), "overlap");
    dlp_tensor_release(&input);
    dlp_tensor_release(&same_bytes);
    EXPECT_CL(clReleaseMemObject(half));
    dlp_context_release(context);
    stop_app();
}
END_TEST

START_TEST(refuses_buffers_that_it_cannot_use) {
    dlp_context *context = start_app(_i);
    dlp_opencl_handles foreign;
    EXPECT_OK(dlp_opencl_context_handles(target_context(_i), &foreign));
    cl_mem elsewhere = new_buffer(foreign.context, CL_MEM_READ_WRITE);
    cl_mem constant = new_buffer(app.context, CL_MEM_READ_ONLY);
    const dlp_shape four = DLP_SHAPE(4);
    dlp_tensor tensor;
    EXPECT_INVALID(dlp_opencl_tensor_wrap(context, NULL, 0, DLP_INT32, four, NULL, &tensor), "NULL");
    EXPECT_INVALID(dlp_opencl_tensor_wrap(context, elsewhere, 0, DLP_INT32, four, NULL, &tensor), "another");
    EXPECT_INVALID(dlp_opencl_tensor_wrap(context, constant, 2, DLP_INT32, four, NULL, &tensor), "offset 2");
    EXPECT_INVALID(dlp_opencl_tensor_wrap(context, constant, BYTES - 12, DLP_INT32, four, NULL, &tensor),
                   "inside");
    EXPECT_FAILURE(DLP_UNSUPPORTED,
                   dlp_opencl_tensor_wrap(reference_context(), constant, 0, DLP_INT32, four, NULL, &tensor),
                   "not on OpenCL");
    dlp_tensor input = wrap(context, app.counting, 0, 4, 1);
    tensor = wrap(context, constant, 0, 4, 1);
    EXPECT_INVALID(dlp_copy(context, &input, &tensor), "read-only");
    dlp_tensor_release(&input);
    dlp_tensor_release(&tensor);
    EXPECT_CL(clReleaseMemObject(elsewhere) | clReleaseMemObject(constant));
    dlp_context_release(context);
    stop_app();
}
END_TEST

START_TEST(refuses_queues_and_events_that_it_cannot_order) {
    dlp_context *context = start_app(_i);
    dlp_context *refused = NULL;
    dlp_opencl_handles foreign;
    EXPECT_OK(dlp_opencl_context_handles(target_context(_i), &foreign));
    cl_command_queue unordered =
        clCreateCommandQueue(app.context, app.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    EXPECT_FAILURE(DLP_UNSUPPORTED, dlp_opencl_context_create(app.context, unordered, NULL, &refused),
                   "out-of-order");
    EXPECT_INVALID(dlp_opencl_context_create(app.context, foreign.queue, NULL, &refused), "another");
    EXPECT_INVALID(dlp_opencl_context_create(app.context, NULL, NULL, &refused), "queue");
    cl_event event = NULL;
    EXPECT_INVALID(dlp_opencl_wait(context, &event, -1), "-1");
    EXPECT_OK(dlp_plan_begin(context));
    EXPECT_INVALID(dlp_opencl_signal(context, &event), "plan");
    EXPECT_CL(clReleaseCommandQueue(unordered));
    dlp_context_release(context);
    stop_app();
}
END_TEST

START_TEST(dlpack_carries_a_cl_mem_and_an_offset) {
    dlp_context *context = start_app(_i);
    DLManagedTensor given = {.dl_tensor = {.data = app.counting,
                                           .device = {kDLOpenCL, 0},
                                           .ndim = 1,
                                           .dtype = {kDLInt, 32, 1},
                                           .shape = (int64_t[]){3},
                                           .byte_offset = 28}};
    dlp_tensor tensor;
    DLManagedTensor *taken = NULL;
    EXPECT_OK(dlp_tensor_from_dlpack(context, &given, &tensor));
    EXPECT_VALUES(&tensor, 7, 8, 9);
    EXPECT_OK(dlp_tensor_to_dlpack(&tensor, &taken));
    ck_assert(taken->dl_tensor.data == app.counting && taken->dl_tensor.byte_offset == 28);
    taken->deleter(taken);
    dlp_tensor_release(&tensor);
    dlp_context_release(context);
    stop_app();
}
END_TEST

static void count_deletion(DLManagedTensor *managed) {
    ++*(int32_t *)managed->manager_ctx;
}

START_TEST(a_deleter_waits_for_queued_work_but_the_host_does_not) {
    dlp_context *context = start_app(_i);
    int32_t deletions = 0;
    DLManagedTensor given = {{app.counting, {kDLOpenCL, 0}, 1, {kDLInt, 32, 1}, .shape = (int64_t[]){3}},
                             &deletions,
                             count_deletion};
    cl_event gate = clCreateUserEvent(app.context, NULL);
    dlp_tensor input;
    dlp_tensor output = {0};
    EXPECT_OK(dlp_tensor_from_dlpack(context, &given, &input));
    EXPECT_OK(dlp_opencl_wait(context, &gate, 1));
    EXPECT_OK(dlp_copy(context, &input, &output));
    dlp_tensor_release(&input);
    ck_assert_int_eq(deletions, 0);
    EXPECT_CL(clSetUserEventStatus(gate, CL_COMPLETE));
    EXPECT_CL(clReleaseEvent(gate));
    EXPECT_OK(dlp_finish(context));
    ck_assert_int_eq(deletions, 1);
    EXPECT_VALUES(&output, 0, 1, 2);

    EXPECT_OK(dlp_tensor_from_dlpack(context, &given, &input));
    dlp_tensor_release(&input);
    ck_assert_int_eq(deletions, 2);

    EXPECT_OK(dlp_tensor_from_dlpack(context, &given, &input));
    EXPECT_OK(dlp_copy(context, &input, &output));
    dlp_tensor_release(&input);
    dlp_tensor_release(&output);
    dlp_context_release(context);
    ck_assert_int_eq(deletions, 3);
    stop_app();
}
END_TEST

void add_tests(TCase *tests) {
    add_backend_test(tests, works_in_place_on_the_applications_buffers, DLP_BACKEND_OPENCL);
    add_backend_test(tests, events_order_the_work_and_the_host_does_not_wait, DLP_BACKEND_OPENCL);
    add_backend_test(tests, a_deleter_waits_for_queued_work_but_the_host_does_not, DLP_BACKEND_OPENCL);
    add_backend_test(tests, a_sub_buffer_is_known_to_overlap_its_parent, DLP_BACKEND_OPENCL);
    add_backend_test(tests, refuses_buffers_that_it_cannot_use, DLP_BACKEND_OPENCL);
    add_backend_test(tests, refuses_queues_and_events_that_it_cannot_order, DLP_BACKEND_OPENCL);
    add_backend_test(tests, dlpack_carries_a_cl_mem_and_an_offset, DLP_BACKEND_OPENCL);
}
