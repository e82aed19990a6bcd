#include "opencl/remap.h"

#include "kernel_texts.h"

#include <stdlib.h>

static const kernel_source walk_kernel = {
    "remap_lines", .parts = {dlpi_text_walk_format, dlpi_text_cpu_vectors, dlpi_text_line_loops,
                             dlpi_text_stream, dlpi_text_remap_lines}};

/* The walk's data says what to do, so only the loops that are unrolled for their job are programs of their
 * own. */
static void define_form(const remap_walk *walk, text_builder *definitions) {
    if (walk->method == WALK_TRANSPOSE)
        dlpi_text_add(definitions, "#define FORM WALK_TRANSPOSE\n#define WIDTH %" PRId64 "\n",
                      walk->item_bytes);
    else if (walk->method == WALK_BRAID)
        dlpi_text_add(definitions, "#define FORM WALK_BRAID\n#define WAYS %" PRId64 "\n", walk->braid.ways);
    else
        dlpi_text_add(definitions, "#define FORM WALK_ITEMS\n");
}

static dlp_status add_walk(const remap_job *job, const remap_layout *layout, kernel_request *request,
                           dlpi_launch *launch) {
    walk_plan plan = {0};
    /* The kernel shuffles two lanes at a time, so a block that is shorter moves by items. */
    const int64_t vector_bytes = 2 * (int64_t)LANE_BYTES;
    dlp_status status = dlpi_walk_plan(job, layout, vector_bytes, vector_bytes, &plan);
    if (status == DLP_OK) {
        define_form(&plan.walk, &request->definitions);
        request->source = &walk_kernel;
        request->wide = true;
        request->params = &plan.walk;
        request->param_bytes = sizeof plan.walk;
        request->tables = plan.data;
        request->table_bytes = (size_t)plan.data_count * sizeof *plan.data;
        request->items = plan.walk.tasks;
        status = dlpi_launch_add(launch, request);
    }
    free(plan.data);
    return status;
}

static dlp_status add_job(const opencl_device *device, const remap_job *job, dlpi_launch *launch) {
    remap_layout layout;
    dlpi_remap_normalise(job, &layout);
    kernel_request request = {.operand_count = 2,
                              .operands = {{job->src, layout.src_offset}, {job->dst, layout.dst_offset}}};
    if (device->schedule == SCHEDULE_CPU)
        return add_walk(job, &layout, &request, launch);
    return dlpi_remap_on_grid(device, job, &layout, &request, launch);
}

typedef struct job_list {
    const remap_job *jobs;
    int32_t count;
} job_list;

static dlp_status generate(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    const job_list *list = untyped;
    remap_weave weave;
    if (!device->is_plain && dlpi_weave_find(list->jobs, list->count, &weave))
        return dlpi_opencl_weave(device, list->jobs, &weave, launch);
    for (int32_t i = 0; i < list->count; i++)
        TRY(add_job(device, &list->jobs[i], launch));
    return DLP_OK;
}

dlp_status dlpi_opencl_remap(dlpi_device *base, const remap_job *jobs, int32_t count, dlpi_launch **launch) {
    return dlpi_opencl_prepare(base, generate, &(job_list){jobs, count}, launch);
}
