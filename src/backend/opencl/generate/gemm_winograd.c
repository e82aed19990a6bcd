/* Winograd's method on a GPU: one kernel spreads patches and filters into the scratch, an ordinary batch of
 * 36 GEMMs multiplies them, and a third kernel gathers the outputs. A large picture goes in several
 * rounds. */
#include "backend/opencl/generate/gemm.h"

#include "base/integer.h"

static const kernel_source spread_kernel = {"winograd_spread", .file = "kernels/gemm/winograd_spread.cl"};
static const kernel_source gather_kernel = {"winograd_gather", .file = "kernels/gemm/winograd_gather.cl",
                                            .may_approximate = true};

enum {
    POINT_BYTES = PATCH_POINTS * sizeof(float),
    /* With fewer in a round, the launches cost more than they save. */
    LEAST_PATCHES = 32,
    /* Both as measured on an H100: the multiply-adds in the time of one access to the scratch, and those of a
     * unit in the time that a round's two further launches take. A phone's arithmetic and memory are in about
     * the same ratio. */
    SCRATCH_ACCESS_WORK = 32,
    ROUND_WORK = 1 << 19,
};

/* As in kernels/gemm/winograd_scratch.cl: filters, then inputs, then sums, with channels and columns in whole
 * quads. */
typedef struct scratch_layout {
    int64_t channels, columns, patches;
    bool keeps_filters;         /* with the weights instead */
    const dlpi_memory *filters; /* there, or NULL for the scratch */
} scratch_layout;

static int64_t filter_columns(scratch_layout layout) {
    return round_up(layout.columns, PANEL_COLUMNS);
}

static int64_t filter_bytes(scratch_layout layout) {
    return POINT_BYTES * layout.channels * filter_columns(layout);
}

static int64_t patch_bytes(scratch_layout layout) {
    return POINT_BYTES * (layout.channels + layout.columns);
}

static int64_t inputs_offset(scratch_layout layout) {
    return layout.keeps_filters ? 0 : filter_bytes(layout);
}

/* Jobs that read the same filters of the weights have the same. */
static uint64_t signature_of(const gemm_job *job) {
    const gemm_row_axis *rows = job->shape.rows;
    const int64_t parts[] = {job->operands[GEMM_WEIGHTS].offset,
                             rows[1].taps,
                             rows[3].taps,
                             rows[1].tap_stride,
                             rows[2].tap_stride,
                             rows[3].tap_stride};
    return dlpi_hash(parts, sizeof parts);
}

/* They are worth their memory where transforming them is a good part of all that passes through the scratch.
 */
static bool should_keep_filters(const opencl_device *device, const gemm_job *job, scratch_layout layout,
                                int64_t patches) {
    const kept_memory *kept =
        job->may_keep_filters ? dlpi_opencl_kept(job->operands[GEMM_WEIGHTS].memory) : NULL;
    if (kept)
        return kept->signature == signature_of(job);
    return job->may_keep_filters && 4 * filter_bytes(layout) / patch_bytes(layout) >= patches &&
           device->base.bytes + filter_bytes(layout) <= device->base.info.memory_bytes / 8;
}

static int64_t count_rows(const gemm_job *job, int64_t step) {
    int64_t count = 1;
    for (const gemm_row_axis *axis = job->shape.rows; axis < job->shape.rows + ROW_AXES; axis++)
        count *= axis->taps > 1 ? ceil_div(axis->size, step) : axis->size;
    return count;
}

/* It has no patches if too few would fit. */
static scratch_layout lay_out(const opencl_device *device, const gemm_job *job) {
    const int64_t room = min_i64(min_i64(job->max_scratch_bytes, device->can.max_buffer_bytes), 1 << 30);
    const int64_t all = count_rows(job, PATCH_STEP);
    scratch_layout layout = {round_up(job->shape.channels, 4), round_up(job->shape.columns, 4), .patches = 0};
    if (layout.channels > room / POINT_BYTES / filter_columns(layout))
        return layout;
    layout.keeps_filters = should_keep_filters(device, job, layout, all);
    const int64_t most = (room - inputs_offset(layout)) / patch_bytes(layout);
    if (most >= min_i64(all, LEAST_PATCHES))
        layout.patches = ceil_div(all, ceil_div(all, most));
    return layout;
}

/* The transforms need float32, so tensor cores are better off without them. */
bool dlpi_winograd_fits(const opencl_device *device, const gemm_job *job) {
    for (int32_t i = 0; i < job->batch_rank; i++)
        if (job->batches[i].size > 1)
            return false;
    return !(job->epilogue.is_float16 && (device->can.usual_paths & DLP_PATH_TENSOR_CORES)) &&
           dlpi_winograd_applies(job) && lay_out(device, job).patches > 0;
}

bool dlpi_winograd_pays(const opencl_device *device, const gemm_job *job) {
    const double channels = (double)job->shape.channels;
    const double columns = (double)job->shape.columns;
    const double patches = (double)count_rows(job, PATCH_STEP);
    const scratch_layout layout = lay_out(device, job);
    const double written =
        patches * (channels + columns) + channels * columns / (layout.keeps_filters ? 2 : 1);
    const double rounds = patches / (double)layout.patches;
    const bool sums_pairs = job->may_sum_in_fp16 && job->epilogue.is_float16 && device->can.has_float16;
    const double work = PATCH_POINTS * (patches * channels * columns + 2 * SCRATCH_ACCESS_WORK * written) +
                        rounds * ROUND_WORK * device->can.compute_units;
    return work < (sums_pairs ? 0.6 : 0.95) * 9 * (double)count_rows(job, 1) * channels * columns;
}

static dlp_status add_transform(const opencl_device *device, const gemm_job *job, const kernel_source *source,
                                int64_t first, scratch_layout layout, dlpi_launch *launch) {
    /* Spreading has no epilogue, so one program serves every activation. */
    gemm_job own = *job;
    own.epilogue = source == &spread_kernel
                       ? (gemm_epilogue){.is_float16 = job->epilogue.is_float16,
                                         .has_fp16_weights = job->epilogue.has_fp16_weights}
                       : job->epilogue;
    own.checks_overflow &= source == &gather_kernel;
    gemm_kernel kernel = {.device = device, .job = &own, .request.source = source};
    TRY(dlpi_winograd_plan(&own, 0, &kernel.plan));
    kernel.plan.grid.first_patch = first;
    kernel.plan.grid.patch_count = layout.patches;
    kernel.plan.grid.block_columns = layout.columns;
    const int32_t filter_count = (int32_t)(first == 0 && (!layout.keeps_filters || layout.patches == 0)
                                               ? layout.channels * filter_columns(layout)
                                               : 0);
    kernel.request.items = source == &spread_kernel ? layout.channels * layout.patches + filter_count
                                                    : layout.columns * layout.patches;
    kernel.request.work = (double)kernel.request.items * PATCH_POINTS * ACCESS_WORK;
    dlpi_text_add(&kernel.request.definitions,
                  "#define MATH_LANES %d\n#define BATCHED 0\n#define ONE_LINE 0\n#define WINDOW_RANK 3\n",
                  source == &spread_kernel ? 1 : 4);
    dlpi_pass_output(&kernel.request, "scratch", layout.patches == 0 ? layout.filters : NULL,
                     inputs_offset(layout));
    if (source == &spread_kernel) {
        dlpi_pass_output(&kernel.request, "filters", layout.patches == 0 ? layout.filters : NULL, 0);
        dlpi_pass_value(&kernel.request, "int", "filter_count", &filter_count, sizeof filter_count);
    }
    return dlpi_gemm_kernel_add(&kernel, launch);
}

static dlp_status add_points(const opencl_device *device, const gemm_job *job, scratch_layout layout,
                             dlpi_launch *launch) {
    const int64_t input_row = layout.channels * (int64_t)sizeof(float);
    const int64_t sum_row = layout.columns * (int64_t)sizeof(float);
    gemm_job points = {
        .operands = {[GEMM_INPUT].offset = inputs_offset(layout),
                     [GEMM_WEIGHTS].memory = layout.filters,
                     [GEMM_OUTPUT].offset =
                         inputs_offset(layout) + PATCH_POINTS * layout.patches * input_row},
        .batch_rank = 1,
        .batches = {{PATCH_POINTS,
                     {[GEMM_INPUT] = layout.patches * input_row,
                      [GEMM_WEIGHTS] = filter_bytes(layout) / PATCH_POINTS,
                      [GEMM_OUTPUT] = layout.patches * sum_row}}},
        .shape = {.channels = layout.channels,
                  .input_channel_stride = sizeof(float),
                  .weight_channel_stride = PANEL_COLUMNS * sizeof(float),
                  .columns = layout.columns,
                  .group_columns = 1,
                  .column_strides = {[GEMM_WEIGHTS] = sizeof(float), [GEMM_OUTPUT] = sizeof(float)},
                  .panel_stride = layout.channels * PANEL_COLUMNS * (int64_t)sizeof(float)},
        .packed = true,
        .epilogue.sum_scale = 1,
        .variant = job->variant,
    };
    for (int32_t i = 0; i < ROW_AXES; i++)
        points.shape.rows[i] = dlpi_plain_rows(i == WINDOW_AXES ? layout.patches : 1);
    points.shape.rows[WINDOW_AXES].input_stride = input_row;
    points.shape.rows[WINDOW_AXES].output_stride = sum_row;
    return dlpi_add_gemm_tiles(device, &points, launch);
}

/* While builds are put off, a program that is still to come leaves *memory NULL. The launch is then made
 * again. */
static dlp_status transform_filters(opencl_device *device, const gemm_job *job, scratch_layout layout,
                                    dlpi_memory **memory) {
    dlpi_launch *once = NULL;
    TRY(dlpi_opencl_memory.allocate(&device->base, filter_bytes(layout), false, memory));
    layout.patches = 0;
    layout.filters = *memory;
    dlp_status status = dlpi_launch_create(device, NULL, &once);
    if (status == DLP_OK)
        status = add_transform(device, job, &spread_kernel, 0, layout, once);
    const bool may_run = status == DLP_OK && !(device->is_deferring && device->deferred);
    if (may_run)
        status = once->run(once);
    if (once)
        once->destroy(once);
    if (status != DLP_OK || !may_run) {
        dlpi_opencl_memory.release(&device->base, *memory);
        *memory = NULL;
    }
    return status;
}

static dlp_status find_filters(opencl_device *device, const gemm_job *job, scratch_layout *layout) {
    const dlpi_memory *weights = job->operands[GEMM_WEIGHTS].memory;
    dlpi_memory *made = NULL;
    if (!dlpi_opencl_kept(weights))
        TRY(transform_filters(device, job, *layout, &made));
    if (made)
        TRY(dlpi_opencl_keep(device, weights, signature_of(job), made));
    const kept_memory *kept = dlpi_opencl_kept(weights);
    layout->keeps_filters = kept && kept->signature == signature_of(job);
    if (!layout->keeps_filters)
        return DLP_OK;
    layout->filters = kept->memory;
    return dlpi_opencl_wait(&device->base, &kept->ready, 1);
}

dlp_status dlpi_add_winograd(opencl_device *device, const gemm_job *job, dlpi_launch *launch) {
    scratch_layout layout = lay_out(device, job);
    const int64_t all = count_rows(job, PATCH_STEP);
    if (layout.keeps_filters)
        TRY(find_filters(device, job, &layout));
    TRY(dlpi_launch_scratch(launch, (int32_t)(inputs_offset(layout) + layout.patches * patch_bytes(layout))));
    for (int64_t first = 0; first < all; first += layout.patches) {
        layout.patches = min_i64(layout.patches, all - first);
        TRY(add_transform(device, job, &spread_kernel, first, layout, launch));
        TRY(add_points(device, job, layout, launch));
        TRY(add_transform(device, job, &gather_kernel, first, layout, launch));
    }
    return DLP_OK;
}
