#include "backend/opencl/driver/device.h"

#include "backend/opencl/driver/program.h"
#include "base/paths.h"

#include <CL/cl_ext.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Each compiler takes a hundred megabytes or so. */
#define USUAL_BUILD_THREADS 4
/* Mobile drivers start nothing until they are flushed. */
#define USUAL_FLUSH_LAUNCHES 16

/* From cl_qcom_priority_hint, which the Khronos headers lack. */
enum {
    QCOM_CONTEXT_PRIORITY = 0x40C9,
    QCOM_PRIORITY_HIGH = 0x40CA,
    QCOM_PRIORITY_LOW = 0x40CC,
};

void dlpi_opencl_log(const opencl_device *device, dlp_log_level level, const char *format, ...) {
    if (!device->setup.log)
        return;
    char message[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    device->setup.log(device->setup.log_user, level, message);
}

dlp_status dlpi_opencl_require_doubles(const opencl_device *device) {
    if (device->can.has_float64)
        return DLP_OK;
    return FAIL(DLP_UNSUPPORTED, "%s cannot compute in float64; use float32, or the device \"cpu\"",
                device->base.info.name);
}

opencl_setup dlpi_opencl_setup(const dlp_context_options *options, const opencl_api *api,
                               const found_device *found) {
    const int32_t safe_threads = found->capabilities.faults & FAULT_PARALLEL_BUILDS ? 1 : USUAL_BUILD_THREADS;
    opencl_setup setup = {
        .api = *api,
        .found = *found,
        .build_threads = options->build_threads ? options->build_threads : safe_threads,
        .launch_items = options->launch_items ? options->launch_items : OPENCL_MAX_LAUNCH_ITEMS,
        .flush_launches = options->flush_launches ? options->flush_launches : USUAL_FLUSH_LAUNCHES,
        .priority = options->priority,
        .log = options->log,
        .log_user = options->log_user,
        .trace = options->trace,
        .trace_user = options->trace_user,
    };
    path_choice choice;
    dlpi_parse_paths(options->paths, &choice); /* it has been checked */
    device_capabilities *can = &setup.found.capabilities;
    setup.found.info.paths = can->paths &= ~choice.banned;
    setup.found.info.usual_paths = can->usual_paths = (can->usual_paths | choice.wanted) & can->paths;
    return setup;
}

void dlpi_opencl_destroy(dlpi_device *base) {
    opencl_device *device = (opencl_device *)base;
    const opencl_api *api = &device->setup.api;
    if (device->queue) {
        api->Finish(device->queue);
        if (device->backlog.marker)
            api->ReleaseEvent(device->backlog.marker);
        api->ReleaseCommandQueue(device->queue);
    }
    if (device->transfer_queue)
        api->ReleaseCommandQueue(device->transfer_queue);
    dlpi_opencl_release_programs(device);
    if (base->fault_records.handle)
        api->ReleaseMemObject(base->fault_records.handle);
    if (device->context)
        api->ReleaseContext(device->context);
    free(device);
}

dlp_status dlpi_opencl_create_queue(const opencl_device *device, cl_command_queue *queue) {
    cl_int result = CL_SUCCESS;
    const opencl_setup *setup = &device->setup;
    const cl_ulong properties[] = {
        CL_QUEUE_PRIORITY_KHR,
        setup->priority == DLP_PRIORITY_LOW ? CL_QUEUE_PRIORITY_LOW_KHR : CL_QUEUE_PRIORITY_HIGH_KHR, 0};
    *queue = setup->priority && device->can.has_queue_priority
                 ? setup->api.CreateCommandQueueWithProperties(device->context, setup->found.id, properties,
                                                               &result)
                 : setup->api.CreateCommandQueue(device->context, setup->found.id, 0, &result);
    return dlpi_opencl_check(result, "CreateCommandQueue");
}

static dlp_status take_context(opencl_device *device, cl_context given) {
    const found_device *found = &device->setup.found;
    const cl_context_properties properties[] = {
        CL_CONTEXT_PLATFORM, (cl_context_properties)found->platform,
        device->setup.priority && device->can.has_context_priority ? QCOM_CONTEXT_PRIORITY : 0,
        device->setup.priority == DLP_PRIORITY_LOW ? QCOM_PRIORITY_LOW : QCOM_PRIORITY_HIGH, 0};
    if (given) {
        TRY(CL_CALL(&device->setup.api, RetainContext, given));
        device->context = given;
        return DLP_OK;
    }
    cl_int result = CL_SUCCESS;
    device->context = device->setup.api.CreateContext(properties, 1, &found->id, NULL, NULL, &result);
    return dlpi_opencl_check(result, "CreateContext");
}

static dlp_status take_parts(opencl_device *device, device_parts parts) {
    TRY(dlpi_opencl_join_library(device, parts.library));
    TRY(take_context(device, parts.context));
    if (!parts.queue)
        return dlpi_opencl_create_queue(device, &device->queue);
    TRY(CL_CALL(&device->setup.api, RetainCommandQueue, parts.queue));
    device->queue = parts.queue;
    return DLP_OK;
}

dlp_status dlpi_opencl_create(const backend_table *backend, const opencl_setup *setup, device_parts parts,
                              dlpi_device **device) {
    opencl_device *made = calloc(1, sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a device");
    made->base.backend = backend;
    made->base.info = setup->found.info;
    made->setup = *setup;
    made->can = setup->found.capabilities;
    const dlp_status status = dlpi_within(setup->found.info.name, take_parts(made, parts));
    if (status == DLP_OK)
        *device = &made->base;
    else
        dlpi_opencl_destroy(&made->base);
    return status;
}
