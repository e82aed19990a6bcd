/* Working inside an application that has its own OpenCL context, queue and buffers. Nothing here copies
 * or waits. dlprim.h leaves this header out, because it needs the OpenCL headers. */
#ifndef DLPRIM_OPENCL_H
#define DLPRIM_OPENCL_H

#include <dlprim/tensor.h>

#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif

DLP_BEGIN_DECLS

/* A context whose work goes on the caller's in-order queue, in order with the caller's own commands. It
 * retains both handles. `options` may be NULL, and its device is not used. If the application's OpenCL
 * library is not the system's usual one, name it in options->opencl_library. */
DLP_API dlp_status dlp_opencl_context_create(cl_context opencl_context, cl_command_queue queue,
                                             const dlp_context_options *options, dlp_context **context);

typedef struct dlp_opencl_handles {
    cl_context context;
    cl_device_id device;
    cl_command_queue queue;
} dlp_opencl_handles;

/* The handles behind any OpenCL context. They are borrowed, and last as long as it does. */
DLP_API dlp_status dlp_opencl_context_handles(const dlp_context *context, dlp_opencl_handles *handles);

/* A tensor over the caller's buffer or sub-buffer, which it retains until the tensor is released. `offset` is
 * in bytes and needs only the alignment of an element. NULL `strides` means dense and row-major. */
DLP_API dlp_status dlp_opencl_tensor_wrap(dlp_context *context, cl_mem memory, int64_t offset,
                                          dlp_dtype dtype, dlp_shape shape, const int64_t *strides,
                                          dlp_tensor *tensor);

/* The borrowed buffer behind a tensor. Its first element is tensor->offset bytes into it. */
DLP_API dlp_status dlp_opencl_tensor_memory(const dlp_tensor *tensor, cl_mem *memory);

/* Work enqueued after this call starts once `events`, from any queue of the same cl_context, are complete.
 * Neither this nor dlp_opencl_signal can be recorded: call them around dlp_plan_run.
 * The host may wait once the queue is 1024 launches, or 128 MiB of released buffers, ahead of the device, so
 * complete a user event before then or from another thread. */
DLP_API dlp_status dlp_opencl_wait(dlp_context *context, const cl_event *events, int32_t count);

/* A new event, which the caller releases, that completes with the work enqueued so far. */
DLP_API dlp_status dlp_opencl_signal(dlp_context *context, cl_event *event);

DLP_END_DECLS

#endif
