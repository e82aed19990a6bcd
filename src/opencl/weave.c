#include "opencl/remap.h"

#include "core/integer.h"
#include "kernel_texts.h"

#include <stdlib.h>

static const kernel_source lines_kernel = {
    "weave_lines", .parts = {dlpi_text_weave_format, dlpi_text_cpu_vectors, dlpi_text_weave_lines}};
static const kernel_source lanes_kernel = {"weave_lanes",
                                           .parts = {dlpi_text_gpu_vectors, dlpi_text_weave_lanes}};

static dlp_status add_lines(remap_weave weave, kernel_request *request, dlpi_launch *launch) {
    walk_plan plan = {0};
    dlp_status status = dlpi_weave_compile(&weave, LANE_BYTES, &plan);
    if (status == DLP_OK) {
        dlpi_text_add(&request->definitions, "#define SOURCES %" PRId64 "\n", weave.count);
        request->source = &lines_kernel;
        request->wide = true;
        request->params = &weave;
        request->param_bytes = sizeof weave;
        request->tables = plan.data;
        request->table_bytes = (size_t)plan.data_count * sizeof *plan.data;
        request->items = weave.tasks;
        status = dlpi_launch_add(launch, request);
    }
    free(plan.data);
    return status;
}

static dlp_status add_lanes(const remap_weave *weave, int32_t width, kernel_request *request,
                            dlpi_launch *launch) {
    dlpi_text_add(&request->definitions, "#define WIDTH %" PRId32 "\n#define PIXEL_BYTES %" PRId64 "\n",
                  width, weave->pixel_bytes);
    for (int32_t i = 0; i < WEAVE_MAX_SOURCES; i++)
        dlpi_text_add(&request->definitions,
                      "#define START%" PRId32 " %" PRId64 "\n#define BYTES%" PRId32 " %" PRId64 "\n", i,
                      i < weave->count ? weave->sources[i].start : weave->pixel_bytes, i,
                      weave->sources[i].bytes);
    int64_t bytes = weave->pixels * weave->pixel_bytes;
    request->source = &lanes_kernel;
    request->needs_int64 = width == 8;
    request->wide = dlpi_request_needs_wide(request);
    request->items = ceil_div(bytes, LANE_BYTES);
    request->params = &bytes;
    request->param_bytes = dlpi_request_pack(request, &bytes, 1);
    return dlpi_launch_add(launch, request);
}

dlp_status dlpi_opencl_weave(const opencl_device *device, const remap_job *jobs, const remap_weave *weave,
                             dlpi_launch *launch) {
    /* The kernels take the most sources there can be; the first stands in for any that are missing. */
    kernel_request request = {.operand_count = WEAVE_MAX_SOURCES + 1};
    for (int32_t i = 0; i < WEAVE_MAX_SOURCES; i++) {
        const remap_job *job = &jobs[i < weave->count ? i : 0];
        request.operands[i] = (kernel_operand){job->src, job->src_offset};
    }
    request.operands[WEAVE_MAX_SOURCES] = (kernel_operand){jobs[0].dst, jobs[0].dst_offset};
    if (device->schedule == SCHEDULE_CPU)
        return add_lines(*weave, &request, launch);
    return add_lanes(weave, jobs[0].width, &request, launch);
}
