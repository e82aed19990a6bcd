#include "backend/opencl/generate/remap.h"

#include <stdlib.h>

static const kernel_source walk_kernel = {"remap_lines", .file = "kernels/remap/lines.cl"};

/* The walk's data says what to do, so only the loops that are unrolled for their job are programs of their
 * own. */
static void define_form(const remap_walk *walk, text_builder *definitions) {
    if (walk->method == WALK_TRANSPOSE)
        dlpi_text_add(definitions, "#define FORM WALK_TRANSPOSE\n#define WIDTH %" PRId64 "\n",
                      walk->item_bytes);
    else if (walk->method == WALK_INTERLEAVE)
        dlpi_text_add(definitions, "#define FORM WALK_INTERLEAVE\n#define WAYS %" PRId64 "\n",
                      walk->interleave.ways);
    else
        dlpi_text_add(definitions, "#define FORM WALK_ITEMS\n");
}

static dlp_status add_walk(const remap_job *job, const remap_layout *layout, kernel_request *request,
                           dlpi_launch *launch) {
    walk_plan plan = {0};
    /* The kernel shuffles two lanes at a time, so a block that is shorter moves by items. */
    const int64_t vector_bytes = 2 * (int64_t)LANE_BYTES;
    const walk_abilities can = {.vector_bytes = vector_bytes,
                                .narrowest = vector_bytes,
                                .bypasses_caches = dlpi_walk_outgrows_caches(job, 1)};
    dlp_status status = dlpi_walk_plan(job, layout, &can, &plan);
    if (status == DLP_OK) {
        define_form(&plan.walk, &request->definitions);
        request->source = &walk_kernel;
        request->wide = true;
        dlpi_pass_table(request, "long", "data", plan.data, (size_t)plan.data_count * sizeof *plan.data);
        dlpi_pass_value(request, "remap_walk", "walk", &plan.walk, sizeof plan.walk);
        request->items = plan.walk.tasks;
        status = dlpi_launch_add(launch, request);
    }
    free(plan.data);
    return status;
}

static dlp_status add_job(const opencl_device *device, const remap_job *job, dlpi_launch *launch) {
    remap_layout layout;
    dlpi_remap_normalise(job, &layout);
    kernel_request request = {0};
    dlpi_pass_input(&request, "src", job->src, layout.src_offset);
    dlpi_pass_output(&request, "dst", job->dst, layout.dst_offset);
    if (device->can.schedule == SCHEDULE_CPU)
        return add_walk(job, &layout, &request, launch);
    return dlpi_remap_on_grid(device, job, &layout, &request, launch);
}

typedef struct job_list {
    const remap_job *jobs;
    int32_t count;
} job_list;

static dlp_status generate(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    const job_list *list = untyped;
    pixel_concat concat;
    if (!device->is_plain && device->choice != CHOICE_GENERAL &&
        dlpi_pixel_concat_find(list->jobs, list->count, &concat))
        return dlpi_opencl_pixel_concat(device, list->jobs, &concat, launch);
    for (int32_t i = 0; i < list->count; i++)
        TRY(add_job(device, &list->jobs[i], launch));
    return DLP_OK;
}

dlp_status dlpi_opencl_remap(dlpi_device *base, const remap_job *jobs, int32_t count, dlpi_launch **launch) {
    return dlpi_opencl_prepare(base, generate, &(job_list){jobs, count}, launch);
}
