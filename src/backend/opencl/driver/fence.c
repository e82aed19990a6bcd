/* A fence is a marker's event, which transfers on a second queue wait for. */
#include "backend/opencl/driver/device.h"

#include "backend/opencl/driver/driver.h"

static dlp_status mark(dlpi_device *base, void **event) {
    opencl_device *device = (opencl_device *)base;
    if (!device->transfer_queue)
        TRY(dlpi_opencl_create_queue(device, &device->transfer_queue));
    cl_event marker = NULL;
    TRY(dlpi_opencl_signal(base, &marker));
    *event = marker;
    return DLP_OK;
}

static dlp_status wait_for(dlpi_device *base, void *event) {
    return CL_CALL(&((opencl_device *)base)->setup.api, WaitForEvents, 1, (cl_event[]){event});
}

static void *mark_for_asking(dlpi_device *base) {
    const opencl_device *device = (opencl_device *)base;
    cl_event marker = NULL;
    if (dlpi_opencl_signal(base, &marker) != DLP_OK)
        device->setup.api.Finish(device->queue);
    return marker;
}

/* Work that has failed is over too. */
static bool is_done(dlpi_device *base, void *event, bool waits) {
    const opencl_api *api = &((opencl_device *)base)->setup.api;
    cl_int state = CL_QUEUED;
    if (waits)
        api->WaitForEvents(1, (cl_event[]){event});
    else
        api->GetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return waits || state <= CL_COMPLETE;
}

static void release(dlpi_device *base, void *event) {
    ((opencl_device *)base)->setup.api.ReleaseEvent(event);
}

static dlp_status upload(dlpi_device *base, void *event, dlpi_memory *memory, int64_t offset,
                         const void *data, int64_t bytes) {
    const opencl_device *device = (opencl_device *)base;
    TRY(CL_CALL(&device->setup.api, EnqueueWriteBuffer, device->transfer_queue, memory->handle, CL_TRUE,
                (size_t)offset, (size_t)bytes, data, 1, (cl_event[]){event}, NULL));
    /* A blocking write promises only that `data` has been read, and the other queue must see it written. */
    return CL_CALL(&device->setup.api, Finish, device->transfer_queue);
}

static dlp_status download(dlpi_device *base, void *event, dlpi_memory *memory, int64_t offset, void *data,
                           int64_t bytes) {
    const opencl_device *device = (opencl_device *)base;
    return CL_CALL(&device->setup.api, EnqueueReadBuffer, device->transfer_queue, memory->handle, CL_TRUE,
                   (size_t)offset, (size_t)bytes, data, 1, (cl_event[]){event}, NULL);
}

const fence_table dlpi_opencl_fences = {mark, wait_for, mark_for_asking, is_done, release, upload, download};
