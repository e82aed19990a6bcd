#include "import/provider/run.h"

#include "base/float_mode.h"
#include "import/provider/values.h"
#include "model/exec/execute.h"
#include "model/exec/ports.h"
#include "runtime/sharing.h"

typedef struct part_run {
    const dlp_model_info *info;
    dlp_context *context;
    const device_memory *memory;
    OrtKernelContext *call;
    dlp_tensor *inputs, *outputs;
} part_run;

static _Thread_local const OrtKernelContext *call_in_progress;

typedef struct shared_job {
    dlp_thread_work *work;
    void *job;
} shared_job;

static void do_share(void *untyped, size_t number) {
    const shared_job *shared = untyped;
    shared->work(shared->job, (int32_t)number);
}

void dlpi_share_threads(void *user, int32_t count, dlp_thread_work *work, void *job) {
    (void)user;
    shared_job shared = {work, job};
    if (call_in_progress && dlpi_from_ort(dlpi_ort->KernelContext_ParallelFor(
                                call_in_progress, do_share, (size_t)count, 0, &shared)) == DLP_OK)
        return;
    for (int32_t number = 0; number < count; number++)
        work(job, number);
}

static bool is_on_opencl(const dlp_context *context) {
    return dlp_context_device(context)->backend == DLP_BACKEND_OPENCL;
}

/* Even with device memory, the results of ONNX Runtime's own nodes may come on the host. */
static bool can_borrow(const part_run *run, const OrtValue *value) {
    return run->memory ? dlpi_memory_holds(run->memory, value) : !is_on_opencl(run->context);
}

/* ONNX Runtime hands over another provider's tensor as it is, if the session has none that could copy it. */
static dlp_status check_place(const part_run *run, const OrtValue *value) {
    const OrtMemoryDevice *device = dlpi_ort_ep->Value_GetMemoryDevice(value);
    const bool is_reachable =
        dlpi_ort_ep->MemoryDevice_GetDeviceType(device) == OrtMemoryInfoDeviceType_CPU ||
        dlpi_ort_ep->MemoryDevice_GetMemoryType(device) == OrtDeviceMemoryType_HOST_ACCESSIBLE ||
        (run->memory && dlpi_memory_holds(run->memory, value));
    return is_reachable ? DLP_OK : INVALID("it lies in the device memory of another provider");
}

/* A tensor over ONNX Runtime's own memory. */
static dlp_status borrow(const part_run *run, void *data, const dlp_tensor *layout, dlp_tensor *tensor) {
    return run->memory ? dlpi_memory_view(run->memory, data, layout->dtype, layout->shape, tensor)
                       : dlp_tensor_wrap(run->context, layout->dtype, layout->shape, data, tensor);
}

static dlp_status fetch_input(const part_run *run, int32_t port) {
    const OrtValue *value = NULL;
    const void *data = NULL;
    int64_t dims[DLP_MAX_RANK];
    weight_header header = {0};
    dlp_tensor layout;
    TRY_ORT(KernelContext_GetInput(run->call, (size_t)port, &value));
    REQUIRE_POINTER(value);
    TRY(check_place(run, value));
    TRY(dlpi_ort_header(value, dims, &header));
    TRY(dlpi_weight_layout(&header, false, &layout));
    TRY_ORT(GetTensorData(value, &data));
    dlp_tensor *input = &run->inputs[port];
    if (can_borrow(run, value))
        return borrow(run, (void *)data, &layout, input);
    if (input->buffer && input->dtype == layout.dtype && dlp_shape_equal(input->shape, layout.shape))
        return dlp_tensor_upload(input, data, dlp_tensor_bytes(input));
    dlp_tensor_release(input);
    return dlp_tensor_create(run->context, layout.dtype, layout.shape, data, input);
}

/* ONNX Runtime allocates it, unless the caller has bound one or this is a second call. *borrowed stays zeroed
 * if the session cannot reach it. */
static dlp_status find_output(const part_run *run, int32_t port, const dlp_tensor *result, void **data,
                              dlp_tensor *borrowed) {
    const dlp_dtype declared = run->info->outputs[port].dtype;
    if (result->dtype != declared)
        return INVALID("it is %s, but the result is %s", dlp_dtype_name(declared),
                       dlp_dtype_name(result->dtype));
    OrtValue *value = NULL;
    TRY_ORT(KernelContext_GetOutput(run->call, (size_t)port, result->shape.dims, (size_t)result->shape.rank,
                                    &value));
    REQUIRE_POINTER(value);
    TRY(check_place(run, value));
    TRY_ORT(GetTensorMutableData(value, data));
    return can_borrow(run, value) ? borrow(run, *data, result, borrowed) : DLP_OK;
}

static dlp_status place_output(void *untyped, int32_t port, const dlp_tensor *planned, dlp_tensor *output) {
    const part_run *run = untyped;
    void *data = NULL;
    TRY(dlpi_name_port("output", run->info->outputs[port].name,
                       find_output(run, port, planned, &data, output)));
    /* An OpenCL kernel is chosen by where its operands lie. */
    if (run->memory && output->buffer && dlp_private_binding_class(output) != 0)
        dlp_tensor_release(output);
    return DLP_OK;
}

/* For a result that was not written in place. */
static dlp_status deliver_output(const part_run *run, int32_t port) {
    const dlp_tensor *result = &run->outputs[port];
    void *data = NULL;
    dlp_tensor output = {0};
    TRY(find_output(run, port, result, &data, &output));
    const dlp_status status = output.buffer ? dlp_copy(run->context, result, &output)
                                            : dlp_tensor_download(result, data, dlp_tensor_bytes(result));
    dlp_tensor_release(&output);
    return status;
}

static dlp_status run_session(part_run *run, dlp_session *session) {
    for (int32_t i = 0; i < run->info->input_count; i++)
        TRY(dlpi_name_port("input", run->info->inputs[i].name, fetch_input(run, i)));
    /* ONNX Runtime has checked the model's inputs, and lets its other values differ from their declared
     * sizes. */
    TRY(dlpi_execute(&(execution){session, run->outputs, GOAL_RUN, .waits = true, .trusts_inputs = true,
                                  .place_output = place_output, .user = run},
                     run->inputs));
    for (int32_t i = 0; i < run->info->output_count; i++)
        if (run->outputs[i].is_result)
            TRY(dlpi_name_port("output", run->info->outputs[i].name, deliver_output(run, i)));
    return DLP_OK;
}

dlp_status dlpi_run_part(const dlp_model_info *info, runner *self, const device_memory *memory,
                         OrtKernelContext *call) {
    USE_DEFAULT_FLOAT_MODE();
    dlp_context *context = dlp_session_context(self->session);
    part_run run = {info, context, memory, call, self->ports, self->ports + info->input_count};
    call_in_progress = call;
    const dlp_status status = run_session(&run, self->session);
    call_in_progress = NULL;
    const bool has_only_copies = !memory && is_on_opencl(context);
    for (int32_t i = 0; !has_only_copies && i < info->input_count + info->output_count; i++)
        dlp_tensor_release(&self->ports[i]);
    return status;
}
