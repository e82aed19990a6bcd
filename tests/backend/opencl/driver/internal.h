/* What the driver's own files share. */
#ifndef DRIVER_INTERNAL_H
#define DRIVER_INTERNAL_H

#include "backend/opencl/driver/driver.h"

/* Hidden, so that copies of the library in one process stay apart. */
#pragma GCC visibility push(hidden)

/* The device that does the work. */
extern opencl_api host;
extern __typeof__(clGetKernelInfo) *host_kernel_info;
extern cl_device_id host_device;

/* The pose of the newest context. A pose's address is its platform's and its device's handle. */
extern driver_pose *active_pose;

void add_identity_functions(opencl_api *api);
void add_program_functions(opencl_api *api);
void add_queue_functions(opencl_api *api);
void add_import_functions(opencl_api *api);

/* clCreateBuffer with CL_MEM_EXT_HOST_PTR_QCOM. */
cl_mem import_qualcomm(cl_context context, cl_mem_flags flags, size_t bytes, void *data, cl_int *result);

/* Counts a refusal if Khronos' extension made the buffer, and it is not acquired. */
void note_argument(const void *value, size_t bytes);

bool call_fails(const char *function);
void *count_object(void *object);
cl_int refuse(cl_int error);

/* Answers a query as every clGet...Info does. */
cl_int answer(const void *value, size_t bytes, size_t capacity, void *place, size_t *needed);

/* The bytes of the arguments that were set for the next launch. */
size_t argument_bytes(void);

#pragma GCC visibility pop

#define PASS(function, ...) (call_fails(#function) ? CL_OUT_OF_RESOURCES : host.function(__VA_ARGS__))

#define CREATE(function, result, ...)                                                                        \
    count_object(call_fails(#function) ? (*(result) = CL_OUT_OF_HOST_MEMORY, NULL)                           \
                                       : host.function(__VA_ARGS__, result))

#define RETAIN(function, object)                                                                             \
    (call_fails(#function) ? CL_OUT_OF_RESOURCES : host.function(count_object(object)))

/* A caller can do nothing about a failed release, so the object goes all the same. */
#define RELEASE(function, object)                                                                            \
    ((void)test_driver.record.live_objects--, host.function(object),                                         \
     call_fails(#function) ? CL_OUT_OF_RESOURCES : CL_SUCCESS)

#endif
