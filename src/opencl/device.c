#include "opencl/device.h"

#include "opencl/discovery.h"
#include "opencl/opencl.h"
#include "opencl/program.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Each compiler takes a hundred megabytes or so. */
#define USUAL_BUILD_THREADS 4

void dlpi_opencl_log(const opencl_device *device, dlp_log_level level, const char *format, ...) {
    if (!device->log)
        return;
    char message[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    device->log(device->log_user, level, message);
}

dlp_status dlpi_opencl_require_doubles(const opencl_device *device) {
    if (device->base.info.has_float64)
        return DLP_OK;
    return FAIL(DLP_UNSUPPORTED, "%s cannot compute in float64; use float32, or the device \"cpu\"",
                device->base.info.name);
}

static void destroy(dlpi_device *base) {
    opencl_device *device = (opencl_device *)base;
    if (device->queue) {
        device->api.Finish(device->queue);
        if (device->backlog.marker)
            device->api.ReleaseEvent(device->backlog.marker);
        device->api.ReleaseCommandQueue(device->queue);
    }
    if (device->transfer_queue)
        device->api.ReleaseCommandQueue(device->transfer_queue);
    dlpi_opencl_release_programs(device);
    if (device->faults.handle)
        device->api.ReleaseMemObject(device->faults.handle);
    if (device->context)
        device->api.ReleaseContext(device->context);
    free(device);
}

static const backend_table opencl_backend = {
    .memory = &dlpi_opencl_memory,
    .fences = &dlpi_opencl_fences,
    .destroy = destroy,
    .flush = dlpi_opencl_flush,
    .finish = dlpi_opencl_finish,
    .prepare_map = dlpi_opencl_map,
    .prepare_gather = dlpi_opencl_indexing,
    .prepare_scatter = dlpi_opencl_indexing,
    .prepare_reduce = dlpi_opencl_reduce,
    .prepare_pool = dlpi_opencl_pool,
    .prepare_remap = dlpi_opencl_remap,
    .prepare_resample = dlpi_opencl_resample,
    .prepare_product = dlpi_opencl_product,
    .product_variants = dlpi_opencl_product_variants,
    .start_noting = dlpi_opencl_start_noting,
    .stop_noting = dlpi_opencl_stop_noting,
    .build_noted = dlpi_opencl_build_noted,
    .prepare_ceiling = dlpi_opencl_ceiling,
};

dlp_status dlpi_opencl_device(const dlp_context_options *options, const opencl_api *api,
                              const device_profile *profile, opencl_device **device) {
    opencl_device *made = calloc(1, sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a device");
    made->base.backend = &opencl_backend;
    made->base.info = profile->info;
    made->api = *api;
    made->profile = *profile;
    made->schedule = profile->schedule;
    made->build_threads = options->build_threads        ? options->build_threads
                          : profile->builds_in_parallel ? USUAL_BUILD_THREADS
                                                        : 1;
    made->launch_items = options->launch_items ? options->launch_items : OPENCL_MAX_LAUNCH_ITEMS;
    made->log = options->log;
    made->log_user = options->log_user;
    made->trace = options->trace;
    made->trace_user = options->trace_user;
    *device = made;
    return DLP_OK;
}

static dlp_status create_queue(opencl_device *device) {
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)device->profile.platform, 0};
    cl_int result = CL_SUCCESS;
    device->context = device->api.CreateContext(properties, 1, &device->profile.id, NULL, NULL, &result);
    TRY(dlpi_opencl_check(result, "CreateContext"));
    device->queue = device->api.CreateCommandQueue(device->context, device->profile.id, 0, &result);
    return dlpi_opencl_check(result, "CreateCommandQueue");
}

static dlp_status open_from(const device_survey *survey, const dlp_context_options *options, int32_t index,
                            dlpi_device **device) {
    if (survey->count == 0)
        return FAIL(DLP_NO_DEVICE, "%s", survey->note);
    if (index >= survey->count)
        return FAIL(DLP_NO_DEVICE,
                    "there is no opencl:%" PRId32 "; the last OpenCL device is opencl:%" PRId32, index,
                    survey->count - 1);
    const device_profile *profile = &survey->devices[index == OPENCL_BEST_GPU ? 0 : index];
    if (index == OPENCL_BEST_GPU && !profile->info.is_gpu)
        return FAIL(DLP_NO_DEVICE, "OpenCL offers only %s%s%s", profile->info.name,
                    survey->note[0] ? "; " : "", survey->note);

    opencl_device *made = NULL;
    TRY(dlpi_opencl_device(options, &survey->api, profile, &made));
    const dlp_status status = dlpi_within(profile->info.name, create_queue(made));
    if (status == DLP_OK)
        *device = &made->base;
    else
        destroy(&made->base);
    return status;
}

dlp_status dlpi_opencl_open(const dlp_context_options *options, int32_t index, dlpi_device **device) {
    device_survey *survey = NULL;
    TRY(dlpi_opencl_survey(options, &survey));
    const dlp_status status = open_from(survey, options, index, device);
    free(survey);
    return status;
}
