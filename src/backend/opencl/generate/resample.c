#include "backend/opencl/generate/prepare.h"

#include "base/integer.h"
#include "schedule/resample/plan.h"

#include <stdlib.h>

#define STRIP_LANES 8 /* FLOAT_LANES in kernels/resample/cpu_floats.cl */

static const kernel_source strips_kernel = {"resample_strips", .file = "kernels/resample/strips.cl"};
static const kernel_source taps_kernel = {"resample_quads", "kernels/resample/quads.cl",
                                          .loop_file = "kernels/resample/taps.cl"};
static const kernel_source band_kernel = {"resample_quads", "kernels/resample/quads.cl",
                                          .loop_file = "kernels/resample/band.cl"};

enum {
    TALLEST_BAND = 16,
    /* Bands grow only while each compute unit keeps this many items. */
    ITEMS_PER_UNIT = 4096,
};

static void spread_quads(const opencl_device *device, const resample_job *job, resample_plan *plan,
                         kernel_request *request) {
    resample_grid *grid = &plan->grid;
    int64_t down = 1;
    int64_t along = 1;
    for (int32_t i = 0; i < job->region_count; i++) {
        down = max_i64(down, dlpi_resample_region(plan, i)->rows.most_taps);
        along = max_i64(along, dlpi_resample_region(plan, i)->columns.most_taps);
    }
    /* As many as fit the registers. */
    const bool has_many = device->can.schedule == SCHEDULE_DESKTOP && device->can.item_registers >= 128;
    const int32_t most_taps =
        has_many ? (SAMPLE_IS_PIXEL(job->source) ? 2 : 4) : (SAMPLE_IS_PIXEL(grid->source) ? 0 : 2);
    const int64_t taps = round_up(max_i64(down, along), 2);
    const bool has_bands = taps <= most_taps && !device->is_plain && device->choice != CHOICE_GENERAL;
    /* As elements, three channels of bytes leave in coalesced stores. */
    if (has_bands)
        grid->source = job->source;
    const bool has_pixels = SAMPLE_IS_PIXEL(grid->source);
    const int64_t quads = ceil_div(grid->width * (has_pixels ? 1 : grid->channels), 4);
    const int64_t enough = (int64_t)ITEMS_PER_UNIT * device->can.compute_units;
    const int64_t tallest = has_bands ? clamp_i64(grid->rows * quads / enough, 1, TALLEST_BAND) : 1;
    grid->by_bands = dlpi_divisor(max_i64(ceil_div(grid->height, tallest), 1));
    grid->band = ceil_div(grid->height, grid->by_bands.size);
    grid->by_quads = dlpi_divisor(quads);
    grid->by_channels = dlpi_divisor(grid->channels);
    for (int32_t i = 0; i < grid->rank; i++)
        grid->by_carried[i] = dlpi_divisor(grid->carried[i].size);
    grid->tasks = grid->rows / grid->height * grid->by_bands.size * quads;
    request->source = has_bands ? &band_kernel : &taps_kernel;
    request->work = 4.0 * ACCESS_WORK * (double)(grid->rows * quads) * (double)(down * along);
    dlpi_text_add(&request->definitions,
                  "#define TARGET %" PRId64 "\n#define TAPS %" PRId64 "\n#define TOGETHER %d\n", grid->target,
                  has_bands ? taps : 0,
                  has_bands && !has_pixels && grid->channels % 4 == 0 &&
                      grid->src_channel_stride == SAMPLE_BYTES(grid->source));
}

static dlp_status add(const opencl_device *device, const resample_job *job, resample_plan *plan,
                      dlpi_launch *launch) {
    const bool strips = device->can.schedule == SCHEDULE_CPU;
    TRY(dlpi_resample_plan(job, plan));
    if (strips) {
        dlpi_resample_share(job, device->can.compute_units, &plan->grid);
        TRY(dlpi_resample_add_picks(job, STRIP_LANES, plan));
    }
    resample_grid *grid = &plan->grid;
    kernel_request request = {.source = &strips_kernel};
    if (!strips)
        spread_quads(device, job, plan, &request);
    request.items = grid->tasks;
    static const char *const names[] = {"src0", "src1", "src2"};
    for (int32_t c = 0; c < COUNT_OF(names); c++)
        dlpi_pass_input(&request, names[c], plan->inputs[c].memory, plan->inputs[c].offset);
    dlpi_pass_output(&request, "dst", job->dst, job->dst_offset);
    dlpi_pass_table(&request, "int32_t", "table", plan->table, (size_t)plan->words * sizeof *plan->table);
    request.wide = strips || dlpi_request_needs_wide(&request);
    dlpi_text_add(&request.definitions, "#define SOURCE %" PRId64 "\n", grid->source);
    resample_params params = {*(const resample_colour *)plan->table, *grid};
    dlpi_pass_value(&request, "resample_params", "params", &params,
                    sizeof params.colour +
                        dlpi_request_pack(&request, &params.grid, sizeof *grid / sizeof(index_t)));
    return dlpi_launch_add(launch, &request);
}

static dlp_status generate(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    resample_plan plan;
    const dlp_status status = add(device, untyped, &plan, launch);
    free(plan.table);
    return status;
}

dlp_status dlpi_opencl_resample(dlpi_device *base, const resample_job *job, dlpi_launch **launch) {
    return dlpi_opencl_prepare(base, generate, job, launch);
}
