/* A fence is a marker's event, which transfers on a second queue wait for. */
#include "opencl/device.h"

#include "opencl/opencl.h"

static dlp_status mark(dlpi_device *base, void **event) {
    opencl_device *device = (opencl_device *)base;
    if (!device->transfer_queue) {
        cl_int result = CL_SUCCESS;
        device->transfer_queue =
            device->api.CreateCommandQueue(device->context, device->profile.id, 0, &result);
        TRY(dlpi_opencl_check(result, "CreateCommandQueue"));
    }
    cl_event marker = NULL;
    TRY(dlpi_opencl_signal(base, &marker));
    *event = marker;
    return DLP_OK;
}

static void release(dlpi_device *base, void *event) {
    ((opencl_device *)base)->api.ReleaseEvent(event);
}

static dlp_status upload(dlpi_device *base, void *event, dlpi_memory *memory, int64_t offset,
                         const void *data, int64_t bytes) {
    const opencl_device *device = (opencl_device *)base;
    TRY(CL_CALL(&device->api, EnqueueWriteBuffer, device->transfer_queue, dlpi_opencl_memory_handle(memory),
                CL_TRUE, (size_t)offset, (size_t)bytes, data, 1, (cl_event[]){event}, NULL));
    /* A blocking write promises only that `data` has been read, and the other queue must see it written. */
    return CL_CALL(&device->api, Finish, device->transfer_queue);
}

static dlp_status download(dlpi_device *base, void *event, dlpi_memory *memory, int64_t offset, void *data,
                           int64_t bytes) {
    const opencl_device *device = (opencl_device *)base;
    return CL_CALL(&device->api, EnqueueReadBuffer, device->transfer_queue, dlpi_opencl_memory_handle(memory),
                   CL_TRUE, (size_t)offset, (size_t)bytes, data, 1, (cl_event[]){event}, NULL);
}

const fence_table dlpi_opencl_fences = {mark, release, upload, download};
