/* dlprim/opencl.h: checks the arguments, and passes the handles through without looking inside them. */
#define CL_TARGET_OPENCL_VERSION 120
#include <dlprim/opencl.h>

#include "backend/opencl/opencl.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "runtime/tensor.h"

static dlp_status require_opencl(const dlp_context *context) {
    REQUIRE_POINTER(context);
    if (context->device->info.backend != DLP_BACKEND_OPENCL)
        return FAIL(DLP_UNSUPPORTED, "the context runs on %s, not on OpenCL", context->device->info.id);
    return DLP_OK;
}

static dlp_status create(void *opencl_context, void *queue, const dlp_context_options *given,
                         dlp_context **context) {
    REQUIRE_POINTER(context);
    *context = NULL;
    REQUIRE_POINTER(opencl_context);
    REQUIRE_POINTER(queue);
    dlp_context_options options;
    dlpi_device *device = NULL;
    TRY(dlpi_resolve_options(given, &options));
    TRY(dlpi_opencl_adopt_queue(&options, opencl_context, queue, &device));
    return dlpi_context_adopt(&options, device, context);
}

dlp_status dlp_opencl_context_create(cl_context opencl_context, cl_command_queue queue,
                                     const dlp_context_options *options, dlp_context **context) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("opencl_context_create", create(opencl_context, queue, options, context));
}

static dlp_status get_handles(const dlp_context *context, dlp_opencl_handles *handles) {
    REQUIRE_POINTER(handles);
    TRY(require_opencl(context));
    const opencl_handles own = dlpi_opencl_handles(context->device);
    *handles = (dlp_opencl_handles){own.context, own.device, own.queue};
    return DLP_OK;
}

dlp_status dlp_opencl_context_handles(const dlp_context *context, dlp_opencl_handles *handles) {
    return dlpi_within("opencl_context_handles", get_handles(context, handles));
}

dlp_status dlpi_buffer_wrap_opencl(dlp_context *context, void *memory, dlp_buffer **buffer) {
    TRY(require_opencl(context));
    REQUIRE_POINTER(memory);
    dlpi_memory *wrapped = NULL;
    TRY(dlpi_opencl_wrap(context->device, memory, &wrapped));
    return dlpi_buffer_adopt(context, wrapped, buffer);
}

dlp_status dlp_opencl_tensor_wrap(dlp_context *context, cl_mem memory, int64_t offset, dlp_dtype dtype,
                                  dlp_shape shape, const int64_t *strides, dlp_tensor *tensor) {
    if (!tensor)
        return INVALID("opencl_tensor_wrap: tensor is NULL");
    *tensor = (dlp_tensor){0};
    dlp_tensor made = {.offset = offset, .dtype = dtype, .shape = shape};
    TRY(dlpi_within("opencl_tensor_wrap", dlpi_buffer_wrap_opencl(context, memory, &made.buffer)));
    return dlpi_within("opencl_tensor_wrap", dlpi_tensor_adopt(made, strides, tensor));
}

static dlp_status get_memory(const dlp_tensor *tensor, cl_mem *memory) {
    REQUIRE_POINTER(memory);
    footprint bytes;
    TRY(dlpi_tensor_check(tensor, &bytes));
    TRY(require_opencl(tensor->buffer->context));
    *memory = tensor->buffer->memory->handle;
    return DLP_OK;
}

dlp_status dlp_opencl_tensor_memory(const dlp_tensor *tensor, cl_mem *memory) {
    return dlpi_within("opencl_tensor_memory", get_memory(tensor, memory));
}

static dlp_status require_live_queue(const dlp_context *context) {
    TRY(require_opencl(context));
    return context->recording ? INVALID("events cannot be recorded in a plan") : DLP_OK;
}

static dlp_status wait_for(dlp_context *context, const void *events, int32_t count) {
    TRY(require_live_queue(context));
    if (count < 0)
        return INVALID("count %" PRId32 " is negative", count);
    if (count == 0)
        return DLP_OK;
    REQUIRE_POINTER(events);
    return dlpi_opencl_wait(context->device, events, count);
}

dlp_status dlp_opencl_wait(dlp_context *context, const cl_event *events, int32_t count) {
    return dlpi_within("opencl_wait", wait_for(context, events, count));
}

static dlp_status make_signal(dlp_context *context, cl_event *event) {
    REQUIRE_POINTER(event);
    *event = NULL;
    TRY(require_live_queue(context));
    return dlpi_opencl_signal(context->device, event);
}

dlp_status dlp_opencl_signal(dlp_context *context, cl_event *event) {
    return dlpi_within("opencl_signal", make_signal(context, event));
}
