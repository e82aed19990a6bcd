/* The OpenCL functions, found at run time so that one binary starts on a machine without them. */
#ifndef DLPRIM_BACKEND_OPENCL_DRIVER_API_H
#define DLPRIM_BACKEND_OPENCL_DRIVER_API_H

#include "base/error.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

// clang-format off
#define OPENCL_FUNCTIONS(F)                                                                                  \
    F(GetPlatformIDs) F(GetPlatformInfo) F(GetDeviceIDs) F(GetDeviceInfo)                                    \
    F(CreateContext) F(RetainContext) F(ReleaseContext)                                                      \
    F(CreateCommandQueue) F(GetCommandQueueInfo) F(RetainCommandQueue) F(ReleaseCommandQueue)                \
    F(CreateBuffer) F(GetMemObjectInfo) F(SetMemObjectDestructorCallback)                                    \
    F(CreateImage) F(RetainMemObject) F(ReleaseMemObject)                                                    \
    F(EnqueueReadBuffer) F(EnqueueWriteBuffer) F(EnqueueMapBuffer) F(EnqueueUnmapMemObject)                  \
    F(CreateProgramWithSource) F(CreateProgramWithBinary) F(BuildProgram) F(ReleaseProgram)                  \
    F(GetProgramInfo) F(GetProgramBuildInfo)                                                                 \
    F(CreateKernel) F(GetKernelWorkGroupInfo) F(SetKernelArg) F(EnqueueNDRangeKernel) F(ReleaseKernel)       \
    F(EnqueueMarkerWithWaitList) F(EnqueueBarrierWithWaitList) F(WaitForEvents) F(ReleaseEvent)              \
    F(GetEventInfo) F(Flush) F(Finish)
// clang-format on

typedef struct opencl_api {
#define OPENCL_FIELD(name) __typeof__(cl##name) *name; // NOLINT(bugprone-macro-parentheses): a declarator
    OPENCL_FUNCTIONS(OPENCL_FIELD)
#undef OPENCL_FIELD
    /* From OpenCL 2.0, so it may be NULL. */
    cl_command_queue(CL_API_CALL *CreateCommandQueueWithProperties)(cl_context context, cl_device_id device,
                                                                    const cl_ulong *properties,
                                                                    cl_int *result);
    /* Only recorded queues and imports need these, so they may be NULL too. */
    __typeof__(clGetExtensionFunctionAddressForPlatform) *GetExtensionFunctionAddressForPlatform;
    __typeof__(clEnqueueCopyBuffer) *EnqueueCopyBuffer;
    cl_mem(CL_API_CALL *CreateBufferWithProperties)(cl_context context, const cl_ulong *properties,
                                                    cl_mem_flags flags, size_t bytes, void *host,
                                                    cl_int *result);
} opencl_api;

/* The part of cl_khr_command_buffer that all its revisions have alike. Not every set of headers has it. */
typedef struct command_recorder {
    void *(CL_API_CALL *create)(cl_uint queue_count, const cl_command_queue *queues,
                                const cl_ulong *properties, cl_int *result);
    cl_int(CL_API_CALL *add_kernel)(void *commands, cl_command_queue queue, const cl_ulong *properties,
                                    cl_kernel kernel, cl_uint axes, const size_t *offset,
                                    const size_t *global, const size_t *local, cl_uint wait_count,
                                    const cl_uint *waits, cl_uint *point, void **handle);
    cl_int(CL_API_CALL *finalize)(void *commands);
    cl_int(CL_API_CALL *enqueue)(cl_uint queue_count, cl_command_queue *queues, void *commands,
                                 cl_uint wait_count, const cl_event *waits, cl_event *event);
    cl_int(CL_API_CALL *release)(void *commands);
} command_recorder;

/* False if the platform lacks any of them. */
bool dlpi_find_recorder(const opencl_api *api, cl_platform_id platform, command_recorder *recorder);

typedef cl_int CL_API_CALL turn_function(cl_command_queue queue, cl_uint count, const cl_mem *buffers,
                                         cl_uint wait_count, const cl_event *waits, cl_event *event);

/* The functions of cl_khr_external_memory and of cl_arm_import_memory. */
typedef struct memory_importer {
    turn_function *acquire, *release;
    cl_mem(CL_API_CALL *import_arm)(cl_context context, cl_mem_flags flags, const intptr_t *properties,
                                    void *memory, size_t bytes, cl_int *result);
} memory_importer;

/* False if the platform lacks any of that extension's. */
bool dlpi_find_khronos_importer(const opencl_api *api, cl_platform_id platform, memory_importer *importer);
bool dlpi_find_arm_importer(const opencl_api *api, cl_platform_id platform, memory_importer *importer);

dlp_status dlpi_opencl_load(const char *library, opencl_api *api);

/* Turns the result of the function cl<function> into a status and a message. */
dlp_status dlpi_opencl_check(cl_int result, const char *function);

#define CL_CALL(api, function, ...) dlpi_opencl_check((api)->function(__VA_ARGS__), #function)

#endif
