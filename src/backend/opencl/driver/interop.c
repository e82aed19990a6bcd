#include "backend/opencl/driver/device.h"
#include "backend/opencl/driver/discovery.h"
#include "backend/opencl/driver/driver.h"

#include <stdio.h>
#include <stdlib.h>

/* The application's handles come from the library that has devices, which need not be the first that loads.
 */
static dlp_status find_library(const dlp_context_options *options, opencl_api *api) {
    device_survey *survey = NULL;
    TRY(dlpi_opencl_survey(options, &survey));
    *api = survey->api;
    const dlp_status status = survey->count > 0 ? DLP_OK : FAIL(DLP_NO_DEVICE, "%s", survey->note);
    free(survey);
    return status;
}

static dlp_status inspect_queue(const opencl_api *api, cl_context context, cl_command_queue queue,
                                cl_device_id *id) {
    cl_context owner = NULL;
    cl_command_queue_properties properties = 0;
    TRY(CL_CALL(api, GetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &owner, NULL));
    TRY(CL_CALL(api, GetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL));
    if (owner != context)
        return INVALID("the queue belongs to another cl_context");
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return FAIL(DLP_UNSUPPORTED, "the queue is out-of-order; pass an in-order one, and join the two with "
                                     "dlp_opencl_wait and dlp_opencl_signal");
    return CL_CALL(api, GetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), id, NULL);
}

dlp_status dlpi_opencl_setup_for_queue(const dlp_context_options *options, cl_context context,
                                       cl_command_queue queue, opencl_setup *setup) {
    opencl_api api;
    cl_device_id id = NULL;
    found_device found;
    TRY(find_library(options, &api));
    TRY(inspect_queue(&api, context, queue, &id));
    TRY(dlpi_opencl_examine(&api, id, options->schedule, &found));
    snprintf(found.info.id, sizeof found.info.id, "opencl");
    *setup = dlpi_opencl_setup(options, &api, &found);
    return DLP_OK;
}

opencl_handles dlpi_opencl_handles(const dlpi_device *base) {
    const opencl_device *device = (const opencl_device *)base;
    return (opencl_handles){device->context, device->setup.found.id, device->queue};
}

static dlp_status inspect_memory(const opencl_device *device, cl_mem handle, dlpi_memory *memory) {
    cl_mem_object_type type = 0;
    cl_context owner = NULL;
    cl_mem_flags flags = 0;
    cl_mem parent = NULL;
    size_t bytes = 0;
    size_t origin = 0;
    const opencl_api *api = &device->setup.api;
    TRY(CL_CALL(api, GetMemObjectInfo, handle, CL_MEM_TYPE, sizeof type, &type, NULL));
    TRY(CL_CALL(api, GetMemObjectInfo, handle, CL_MEM_CONTEXT, sizeof(cl_context), &owner, NULL));
    if (type != CL_MEM_OBJECT_BUFFER)
        return INVALID("the cl_mem is an image, not a buffer");
    if (owner != device->context)
        return INVALID("the cl_mem belongs to another cl_context");
    TRY(CL_CALL(api, GetMemObjectInfo, handle, CL_MEM_FLAGS, sizeof flags, &flags, NULL));
    TRY(CL_CALL(api, GetMemObjectInfo, handle, CL_MEM_SIZE, sizeof bytes, &bytes, NULL));
    TRY(CL_CALL(api, GetMemObjectInfo, handle, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &parent, NULL));
    TRY(CL_CALL(api, GetMemObjectInfo, handle, CL_MEM_OFFSET, sizeof origin, &origin, NULL));
    *memory = (dlpi_memory){
        .bytes = (int64_t)bytes,
        .handle = handle,
        .space = parent ? parent : handle,
        .origin = (int64_t)origin,
        .borrowed = true,
        .read_only = (flags & CL_MEM_READ_ONLY) != 0,
        .write_only = (flags & CL_MEM_WRITE_ONLY) != 0,
    };
    return DLP_OK;
}

dlp_status dlpi_opencl_wrap(dlpi_device *base, void *handle, dlpi_memory **memory) {
    const opencl_device *device = (opencl_device *)base;
    dlpi_memory wrapped;
    TRY(inspect_memory(device, handle, &wrapped));
    dlpi_memory *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a buffer");
    const dlp_status status = CL_CALL(&device->setup.api, RetainMemObject, handle);
    if (status != DLP_OK) {
        free(made);
        return status;
    }
    *made = wrapped;
    *memory = made;
    return DLP_OK;
}

dlp_status dlpi_opencl_wait(dlpi_device *base, const void *events, int32_t count) {
    const opencl_device *device = (opencl_device *)base;
    return CL_CALL(&device->setup.api, EnqueueBarrierWithWaitList, device->queue, (cl_uint)count, events,
                   NULL);
}

dlp_status dlpi_opencl_signal(dlpi_device *base, void *event) {
    const opencl_device *device = (opencl_device *)base;
    cl_event marker = NULL;
    TRY(CL_CALL(&device->setup.api, EnqueueMarkerWithWaitList, device->queue, 0, NULL, &marker));
    /* Another queue may wait only for an event that has been flushed. */
    const dlp_status status = CL_CALL(&device->setup.api, Flush, device->queue);
    if (status == DLP_OK)
        *(cl_event *)event = marker;
    else
        device->setup.api.ReleaseEvent(marker);
    return status;
}
