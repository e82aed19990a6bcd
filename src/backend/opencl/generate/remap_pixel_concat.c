#include "backend/opencl/generate/remap.h"

#include "base/integer.h"

#include <stdlib.h>

static const kernel_source lines_kernel = {"pixel_concat_lines",
                                           .file = "kernels/remap/pixel_concat_lines.cl"};
static const kernel_source lanes_kernel = {"pixel_concat_lanes",
                                           .file = "kernels/remap/pixel_concat_lanes.cl"};

static dlp_status add_lines(pixel_concat concat, kernel_request *request, dlpi_launch *launch) {
    walk_plan plan = {0};
    dlp_status status = dlpi_pixel_concat_compile(&concat, LANE_BYTES, &plan);
    if (status == DLP_OK) {
        dlpi_text_add(&request->definitions, "#define SOURCES %" PRId64 "\n", concat.count);
        request->source = &lines_kernel;
        request->wide = true;
        dlpi_pass_table(request, "long", "data", plan.data, (size_t)plan.data_count * sizeof *plan.data);
        dlpi_pass_value(request, "pixel_concat", "concat", &concat, sizeof concat);
        request->items = concat.tasks;
        status = dlpi_launch_add(launch, request);
    }
    free(plan.data);
    return status;
}

static dlp_status add_lanes(const pixel_concat *concat, int32_t width, kernel_request *request,
                            dlpi_launch *launch) {
    dlpi_text_add(&request->definitions, "#define WIDTH %" PRId32 "\n#define PIXEL_BYTES %" PRId64 "\n",
                  width, concat->pixel_bytes);
    for (int32_t i = 0; i < PIXEL_CONCAT_MAX_SOURCES; i++)
        dlpi_text_add(&request->definitions,
                      "#define START%" PRId32 " %" PRId64 "\n#define BYTES%" PRId32 " %" PRId64 "\n", i,
                      i < concat->count ? concat->sources[i].start : concat->pixel_bytes, i,
                      concat->sources[i].bytes);
    int64_t bytes = concat->pixels * concat->pixel_bytes;
    request->source = &lanes_kernel;
    request->needs_int64 = width == 8;
    request->wide = dlpi_request_needs_wide(request);
    request->items = ceil_div(bytes, LANE_BYTES);
    dlpi_pass_value(request, "index_t", "bytes", &bytes, dlpi_request_pack(request, &bytes, 1));
    return dlpi_launch_add(launch, request);
}

dlp_status dlpi_opencl_pixel_concat(const opencl_device *device, const remap_job *jobs,
                                    const pixel_concat *concat, dlpi_launch *launch) {
    /* The kernels take the most sources there can be; the first stands in for any that are missing. */
    static const char *const names[PIXEL_CONCAT_MAX_SOURCES] = {"src0", "src1", "src2", "src3"};
    kernel_request request = {0};
    for (int32_t i = 0; i < PIXEL_CONCAT_MAX_SOURCES; i++) {
        const remap_job *job = &jobs[i < concat->count ? i : 0];
        dlpi_pass_input(&request, names[i], job->src, job->src_offset);
    }
    dlpi_pass_output(&request, "dst", jobs[0].dst, jobs[0].dst_offset);
    if (device->can.schedule == SCHEDULE_CPU)
        return add_lines(*concat, &request, launch);
    return add_lanes(concat, jobs[0].width, &request, launch);
}
