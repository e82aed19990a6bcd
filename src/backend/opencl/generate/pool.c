#include "backend/opencl/generate/prepare.h"

#include "base/integer.h"
#include "schedule/pool/plan.h"

#include <stdlib.h>

static const kernel_source kernel = {"pool", .file = "kernels/pool/pool.cl"};

enum {
    /* Two passes must read this many times less than one, to repay a launch and the scratch. */
    LEAST_SAVING = 3,
    MOST_SCRATCH_BYTES = 64 << 20,
};

static double count_taps(const pool_grid *grid) {
    const pool_axis *axes[] = {&grid->depth, &grid->height, &grid->width};
    double taps = (double)grid->batch.count * (double)grid->channel.count;
    for (int32_t i = 0; i < POOL_AXES; i++)
        taps *= (double)axes[i]->count * (double)min_i64(axes[i]->taps, axes[i]->size);
    return taps;
}

static dlp_status add(const opencl_device *device, const pool_job *job, pool_plan *plan,
                      dlpi_launch *launch) {
    const bool on_processor = device->can.schedule == SCHEDULE_CPU;
    TRY(dlpi_pool_plan(job, on_processor, plan));
    pool_grid *grid = &plan->grid;
    kernel_request request = {&kernel, .items = on_processor ? grid->tasks : grid->units,
                              .work = ACCESS_WORK * count_taps(grid), .needs_int64 = grid->has_indices};
    dlpi_pass_input(&request, "src", job->src, job->src_offset);
    dlpi_pass_output(&request, "dst", job->dst, job->dst_offset);
    /* Not every driver takes a null buffer, so the output stands in for absent indices. */
    dlpi_pass_output(&request, "indices", job->indices ? job->indices : job->dst,
                     job->indices ? job->indices_offset : 0);
    dlpi_pass_table(&request, "pool_span", "spans", plan->spans,
                    (size_t)plan->span_count * sizeof *plan->spans);
    request.wide =
        on_processor || dlpi_request_needs_wide(&request) || grid->channel.position_step > INT32_MAX;
    dlpi_text_add(&request.definitions,
                  "#define ON_PROCESSOR %d\n#define LAYOUT %" PRId64 "\n#define AVERAGE %" PRId64
                  "\n#define PLAIN %" PRId64 "\n#define HAS_INDICES %" PRId64 "\n#define FORMAT %" PRId64
                  "\n",
                  on_processor, grid->layout, grid->average, grid->plain, grid->has_indices, grid->format);
    dlpi_pass_value(&request, "pool_grid", "grid", grid,
                    dlpi_request_pack(&request, grid, sizeof *grid / sizeof(index_t)));
    return dlpi_launch_add(launch, &request);
}

static dlp_status add_pass(const opencl_device *device, const pool_job *job, dlpi_launch *launch) {
    pool_plan plan;
    const dlp_status status = add(device, job, &plan, launch);
    free(plan.spans);
    return status;
}

/* Whether to pool along the width first, and then over the other axes. Between the passes, float16 would
 * round an average. */
static bool should_separate(const opencl_device *device, const pool_job *job) {
    if (device->can.schedule == SCHEDULE_CPU || device->choice != CHOICE_BEST || job->indices ||
        (job->average && job->dtype != DLP_FLOAT32))
        return false;
    const pool_axis *width = &job->spatial[POOL_AXES - 1];
    double lines = 1;
    double line_taps = 1;
    for (const pool_axis *axis = job->spatial; axis < width; axis++) {
        lines *= (double)axis->size;
        line_taps *= (double)axis->count * (double)min_i64(axis->taps, axis->size);
    }
    const double taps = (double)min_i64(width->taps, width->size);
    const double bytes = (double)job->batch.count * (double)job->channel.count * lines *
                         (double)width->count * (double)dlp_dtype_size(job->dtype);
    return lines > 0 && line_taps * taps >= LEAST_SAVING * (lines * taps + line_taps) &&
           bytes <= (double)min_i64(MOST_SCRATCH_BYTES, device->can.max_buffer_bytes);
}

static void leave_unpooled(pool_axis *axis, int64_t size) {
    axis->size = axis->count = size;
    axis->taps = axis->stride = axis->dilation = 1;
    axis->pad_before = axis->pad_after = 0;
}

static dlp_status add_two_passes(const opencl_device *device, const pool_job *job, dlpi_launch *launch) {
    pool_job passes[2] = {*job, *job};
    for (int32_t i = 0; i < POOL_AXES - 1; i++)
        leave_unpooled(&passes[0].spatial[i], job->spatial[i].size);
    leave_unpooled(&passes[1].spatial[POOL_AXES - 1], job->spatial[POOL_AXES - 1].count);
    /* The scratch has its channels innermost if the input has. */
    const bool interleaves = job->channel.src_stride == dlp_dtype_size(job->dtype);
    int64_t bytes = dlp_dtype_size(job->dtype);
    passes[0].channel.dst_stride = bytes;
    bytes *= interleaves ? job->channel.count : 1;
    for (int32_t i = POOL_AXES - 1; i >= 0; i--) {
        passes[0].spatial[i].dst_stride = passes[1].spatial[i].src_stride = bytes;
        bytes *= passes[0].spatial[i].count;
    }
    if (!interleaves) {
        passes[0].channel.dst_stride = bytes;
        bytes *= job->channel.count;
    }
    passes[1].channel.src_stride = passes[0].channel.dst_stride;
    passes[0].batch.dst_stride = passes[1].batch.src_stride = bytes;
    passes[0].dst = passes[1].src = NULL;
    passes[0].dst_offset = passes[1].src_offset = 0;
    TRY(dlpi_launch_scratch(launch, (int32_t)(bytes * job->batch.count)));
    TRY(add_pass(device, &passes[0], launch));
    return add_pass(device, &passes[1], launch);
}

static dlp_status generate(opencl_device *device, const void *job, dlpi_launch *launch) {
    return (should_separate(device, job) ? add_two_passes : add_pass)(device, job, launch);
}

dlp_status dlpi_opencl_pool(dlpi_device *base, const pool_job *job, dlpi_launch **launch) {
    return dlpi_opencl_prepare(base, generate, job, launch);
}
