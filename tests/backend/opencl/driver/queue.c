/* Queues, buffers and events, with a record of how far the host runs ahead of what it has waited for. */
#include "backend/opencl/driver/internal.h"

#include <CL/cl_ext.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    REMEMBERED_MARKERS = 4
};

static driver_record *const record = &test_driver.record;

static struct {
    cl_event event;
    driver_progress progress;
} markers[REMEMBERED_MARKERS];
static uint32_t marker_count;

static void raise_to(int64_t *most, int64_t value) {
    if (value > *most)
        *most = value;
}

static cl_int note_wait(cl_int result, driver_progress progress) {
    record->host_waits++;
    if (result == CL_SUCCESS) {
        raise_to(&record->awaited.launches, progress.launches);
        raise_to(&record->awaited.released_bytes, progress.released_bytes);
        record->unflushed = 0;
    }
    return result;
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *result) {
    (void)device;
    return CREATE(CreateCommandQueue, result, context, host_device, properties);
}

/* The device that does the work takes no priority, so that is only noted. */
static cl_command_queue create_queue_with(cl_context context, cl_device_id device, const cl_ulong *properties,
                                          cl_int *result) {
    record->queue_priority =
        properties[0] == CL_QUEUE_PRIORITY_KHR && properties[2] == 0 ? (int64_t)properties[1] : -1;
    return create_queue(context, device, 0, result);
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *shape, void *data, cl_int *result) {
    cl_image_format own = *format;
    if (test_driver.misreads_images)
        own.image_channel_data_type = CL_UNORM_INT8;
    record->images++;
    if (!test_driver.lacks_image_formats)
        return CREATE(CreateImage, result, context, flags, &own, shape, data);
    *result = CL_IMAGE_FORMAT_NOT_SUPPORTED;
    return NULL;
}

static cl_int queue_info(cl_command_queue queue, cl_command_queue_info what, size_t capacity, void *place,
                         size_t *needed) {
    const cl_int result = PASS(GetCommandQueueInfo, queue, what, capacity, place, needed);
    if (result == CL_SUCCESS && what == CL_QUEUE_DEVICE)
        return answer(&active_pose, sizeof(cl_device_id), capacity, place, needed);
    return result;
}

static cl_int retain_queue(cl_command_queue queue) {
    return RETAIN(RetainCommandQueue, queue);
}

static cl_int release_queue(cl_command_queue queue) {
    return RELEASE(ReleaseCommandQueue, queue);
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void *data,
                            cl_int *result) {
    if (flags & CL_MEM_EXT_HOST_PTR_QCOM)
        return import_qualcomm(context, flags, bytes, data, result);
    record->buffers++;
    record->host_buffers += (flags & CL_MEM_ALLOC_HOST_PTR) != 0;
    if (bytes <= active_pose->buffer_bytes)
        return CREATE(CreateBuffer, result, context, flags, bytes, data);
    *result = refuse(CL_INVALID_BUFFER_SIZE);
    return NULL;
}

static cl_int buffer_info(cl_mem buffer, cl_mem_info what, size_t capacity, void *place, size_t *needed) {
    return PASS(GetMemObjectInfo, buffer, what, capacity, place, needed);
}

static cl_int set_destructor(cl_mem buffer, void (*destroy)(cl_mem, void *), void *user) {
    return PASS(SetMemObjectDestructorCallback, buffer, destroy, user);
}

static cl_int retain_buffer(cl_mem buffer) {
    return RETAIN(RetainMemObject, buffer);
}

static cl_int release_buffer(cl_mem buffer) {
    size_t bytes = 0;
    host.GetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    record->queued.released_bytes += (int64_t)bytes;
    raise_to(&record->most_ahead.released_bytes,
             record->queued.released_bytes - record->awaited.released_bytes);
    return RELEASE(ReleaseMemObject, buffer);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t bytes,
                          void *data, cl_uint count, const cl_event *events, cl_event *event) {
    const cl_int result =
        PASS(EnqueueReadBuffer, queue, buffer, blocks, offset, bytes, data, count, events, event);
    if (result == CL_SUCCESS && test_driver.corrupts_reads)
        *(uint8_t *)data ^= 1;
    return blocks ? note_wait(result, record->queued) : result;
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t bytes,
                           const void *data, cl_uint count, const cl_event *events, cl_event *event) {
    const cl_int result =
        PASS(EnqueueWriteBuffer, queue, buffer, blocks, offset, bytes, data, count, events, event);
    return blocks ? note_wait(result, record->queued) : result;
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                        size_t offset, size_t bytes, cl_uint count, const cl_event *events, cl_event *event,
                        cl_int *result) {
    *result = CL_MAP_FAILURE;
    void *data = call_fails("EnqueueMapBuffer") ? NULL
                                                : host.EnqueueMapBuffer(queue, buffer, blocks, flags, offset,
                                                                        bytes, count, events, event, result);
    if (blocks)
        note_wait(*result, record->queued);
    return data;
}

static cl_int unmap_buffer(cl_command_queue queue, cl_mem buffer, void *data, cl_uint count,
                           const cl_event *events, cl_event *event) {
    return PASS(EnqueueUnmapMemObject, queue, buffer, data, count, events, event);
}

static void note_kernel(cl_kernel kernel, bool is_offset) {
    char name[sizeof record->launched->name] = "";
    host_kernel_info(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    if (test_driver.crashing_kernel && strcmp(name, test_driver.crashing_kernel) == 0)
        raise(SIGKILL);
    while (test_driver.hanging_kernel && strcmp(name, test_driver.hanging_kernel) == 0)
        pause();
    driver_kernel *entry = record->launched;
    while (*entry->name && strcmp(entry->name, name) != 0)
        entry++;
    memcpy(entry->name, name, sizeof name);
    entry->was_offset |= is_offset;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offsets,
                     const size_t *global, const size_t *local, cl_uint count, const cl_event *events,
                     cl_event *event) {
    size_t group = 1;
    size_t items = 1;
    for (cl_uint i = 0; i < dimensions; i++) {
        if (local[i] > active_pose->dimension_size)
            return refuse(CL_INVALID_WORK_ITEM_SIZE);
        if (global[i] % local[i] != 0)
            return refuse(CL_INVALID_WORK_GROUP_SIZE);
        group *= local[i];
        items *= global[i];
    }
    if (group > active_pose->kernel_group_size || group > active_pose->device_group_size)
        return refuse(CL_INVALID_WORK_GROUP_SIZE);
    if (argument_bytes() > active_pose->argument_bytes)
        return refuse(CL_OUT_OF_RESOURCES);
    bool is_offset = false;
    for (cl_uint i = 0; offsets && i < dimensions; i++)
        is_offset |= offsets[i] > 0;
    note_kernel(kernel, is_offset);
    raise_to(&record->largest_group, (int64_t)group);
    raise_to(&record->largest_launch, (int64_t)items);
    raise_to(&record->most_unflushed, ++record->unflushed);
    raise_to(&record->most_ahead.launches, ++record->queued.launches - record->awaited.launches);
    const cl_int result =
        PASS(EnqueueNDRangeKernel, queue, kernel, dimensions, offsets, global, local, count, events, event);
    /* PoCL, unlike the drivers that this poses as, does not keep an image for a queued kernel. */
    if (record->images > 0)
        host.Finish(queue);
    return result;
}

static cl_int mark(cl_command_queue queue, cl_uint count, const cl_event *events, cl_event *event) {
    const cl_int result = PASS(EnqueueMarkerWithWaitList, queue, count, events, event);
    if (result == CL_SUCCESS) {
        const uint32_t slot = marker_count++ % REMEMBERED_MARKERS;
        markers[slot].event = count_object(*event);
        markers[slot].progress = record->queued;
    }
    return result;
}

static cl_int barrier(cl_command_queue queue, cl_uint count, const cl_event *events, cl_event *event) {
    return PASS(EnqueueBarrierWithWaitList, queue, count, events, event);
}

static cl_int wait_for_events(cl_uint count, const cl_event *events) {
    driver_progress progress = {0};
    for (int32_t i = 0; i < REMEMBERED_MARKERS; i++)
        if (markers[i].event == events[count - 1])
            progress = markers[i].progress;
    return note_wait(PASS(WaitForEvents, count, events), progress);
}

static cl_int release_event(cl_event event) {
    for (int32_t i = 0; i < REMEMBERED_MARKERS; i++)
        if (markers[i].event == event)
            markers[i].event = NULL;
    return RELEASE(ReleaseEvent, event);
}

static cl_int flush(cl_command_queue queue) {
    record->unflushed = 0;
    return PASS(Flush, queue);
}

static cl_int finish(cl_command_queue queue) {
    return note_wait(PASS(Finish, queue), record->queued);
}

void add_queue_functions(opencl_api *api) {
    api->CreateCommandQueue = create_queue;
    api->GetCommandQueueInfo = queue_info;
    api->RetainCommandQueue = retain_queue;
    api->ReleaseCommandQueue = release_queue;
    api->CreateCommandQueueWithProperties = create_queue_with;
    api->CreateImage = create_image;
    api->CreateBuffer = create_buffer;
    api->GetMemObjectInfo = buffer_info;
    api->SetMemObjectDestructorCallback = set_destructor;
    api->RetainMemObject = retain_buffer;
    api->ReleaseMemObject = release_buffer;
    api->EnqueueReadBuffer = read_buffer;
    api->EnqueueWriteBuffer = write_buffer;
    api->EnqueueMapBuffer = map_buffer;
    api->EnqueueUnmapMemObject = unmap_buffer;
    api->EnqueueNDRangeKernel = launch;
    api->EnqueueMarkerWithWaitList = mark;
    api->EnqueueBarrierWithWaitList = barrier;
    api->WaitForEvents = wait_for_events;
    api->GetEventInfo = host.GetEventInfo;
    api->ReleaseEvent = release_event;
    api->Flush = flush;
    api->Finish = finish;
}
