/* Chooses how a product runs, and makes its kernels' requests. */
#include "opencl/product.h"

#include "core/integer.h"
#include "kernel_texts.h"

#include <stdlib.h>

#define PROCESSOR_PARTS(...)                                                                                 \
    dlpi_text_divisor_shared, dlpi_text_product_format, dlpi_text_product_registers, dlpi_text_activation,   \
        dlpi_text_math_shared, dlpi_text_product_processor, dlpi_text_product_block_shared, __VA_ARGS__,     \
        dlpi_text_product_blocks

/* How far a tile's loads may look past the end of the depth. */
#define MOST_TILE_DEPTH 1024

static const struct {
    kernel_source source;
    const char *loop;
} processor_kernels[PATH_COUNT] = {
    [PATH_TILES] = {{"product_blocks", .parts = {PROCESSOR_PARTS(dlpi_text_product_tiles_shared)}},
                    "tiles_block"},
    [PATH_DOTS] = {{"product_blocks", .parts = {PROCESSOR_PARTS(dlpi_text_product_dots_shared)}},
                   "dots_block"},
    [PATH_DEPTHWISE] = {{"product_blocks", .parts = {PROCESSOR_PARTS(dlpi_text_product_strips_shared,
                                                                     dlpi_text_product_depthwise_shared)}},
                        "depthwise_block"},
    [PATH_GROUPS] = {{"product_blocks", .parts = {PROCESSOR_PARTS(dlpi_text_product_strips_shared,
                                                                  dlpi_text_product_groups_shared)}},
                     "groups_block"},
    [PATH_WINOGRAD] = {{"winograd_blocks", .parts = {PROCESSOR_PARTS(dlpi_text_winograd_shared,
                                                                     dlpi_text_product_winograd_shared)}},
                       "winograd_block"},
};

/* Whether padding or the count of work takes an index past 32 bits, though every buffer is small. */
static bool reaches_far(const product_kernel *kernel) {
    const product_grid *grid = &kernel->plan.grid;
    double reach = (double)grid->tap_count * (double)(grid->shape.channels + 7) + MOST_TILE_DEPTH +
                   (double)kernel->request.items;
    for (int32_t i = 0; i < ROW_AXES; i++) {
        const product_row_axis *axis = &grid->shape.rows[i];
        const int64_t span = abs_i64(axis->first) + axis->taps * abs_i64(axis->dilation) + axis->extent;
        reach += ((double)span + (double)(axis->size + 3) * (double)axis->step) *
                 (double)(abs_i64(axis->input_stride) + 1);
    }
    return reach > INT32_MAX;
}

static void set_divisors(product_grid *grid, int64_t pack) {
    for (int32_t i = 0; i < WINDOW_AXES; i++)
        grid->by_rows[i] = dlpi_divisor(grid->shape.rows[i + 1].size);
    for (int32_t i = 0; i < COUNT_OF(grid->by_taps); i++)
        grid->by_taps[i] = dlpi_divisor(grid->shape.rows[WINDOW_AXES - i].taps);
    grid->by_channels = dlpi_divisor(round_up(grid->shape.channels, pack));
    grid->by_block_columns = dlpi_divisor(grid->block_columns);
    grid->by_column_blocks = dlpi_divisor(grid->column_blocks);
    grid->by_row_blocks = dlpi_divisor(grid->row_blocks);
}

static double count_multiply_adds(const product_grid *grid) {
    return (double)grid->batch_count * (double)grid->row_count * (double)grid->shape.columns *
           (double)grid->tap_count * (double)grid->shape.channels;
}

_Static_assert(sizeof(product_grid) + (2 * (PRODUCT_OPERANDS + 1) + 1) * sizeof(int64_t) <= 1024,
               "every device takes this many bytes of arguments");

dlp_status dlpi_product_kernel_add(product_kernel *kernel, int32_t operand_count, dlpi_launch *launch) {
    kernel_request *request = &kernel->request;
    product_grid *grid = &kernel->plan.grid;
    set_divisors(grid, kernel->pack ? kernel->pack : 4);
    if (request->work == 0)
        request->work = count_multiply_adds(grid) * (kernel->job->depthwise ? ACCESS_WORK : 1);
    request->operand_count = operand_count;
    for (int32_t i = 0; i < PRODUCT_OPERANDS; i++)
        request->operands[i] =
            (kernel_operand){kernel->job->operands[i].memory, kernel->job->operands[i].offset};
    request->wide = request->wide || dlpi_request_needs_wide(request) || reaches_far(kernel);
    dlpi_text_add(&request->definitions, "#define FLOAT16 %" PRId32 "\n#define ACTIVATION_KIND %" PRId32 "\n",
                  grid->finish.is_float16, grid->finish.activation);
    const size_t indices = (sizeof *grid - sizeof grid->finish) / sizeof(product_index);
    request->params = grid;
    request->param_bytes =
        sizeof grid->finish + dlpi_request_pack(request, (uint8_t *)grid + sizeof grid->finish, indices);
    request->tables = kernel->plan.table;
    request->table_bytes = dlpi_request_pack(request, kernel->plan.table, kernel->plan.table_count);
    const dlp_status status = dlpi_launch_add(launch, request);
    free(kernel->plan.table);
    return status;
}

static dlp_status add_blocks(const opencl_device *device, const product_job *job, dlpi_launch *launch) {
    product_kernel kernel = {.device = device, .job = job};
    product_path path = PATH_TILES;
    TRY(dlpi_product_plan_blocks(job, device->base.info.compute_units, &kernel.plan, &path));
    kernel.request.source = &processor_kernels[path].source;
    kernel.request.wide = true;
    kernel.request.items = kernel.plan.grid.tasks;
    dlpi_text_add(&kernel.request.definitions, "#define BLOCK_LOOP %s\n", processor_kernels[path].loop);
    return dlpi_product_kernel_add(&kernel, PRODUCT_OPERANDS, launch);
}

static dlp_status generate(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    product_job job = *(const product_job *)untyped;
    if (device->is_plain) {
        job.variant = (product_variant){.method = METHOD_DIRECT};
        job.may_sum_in_halves = false;
    }
    /* Blocks need more private memory than a GPU has, so they are no fallback there. */
    if (device->schedule == SCHEDULE_CPU && (device->profile.is_cpu || !device->is_plain))
        return add_blocks(device, &job, launch);
    if (job.finish.is_float16 && device->schedule == SCHEDULE_DESKTOP)
        TRY(dlpi_try_tensor_cores(device));
    const int32_t method = job.variant.method;
    const bool transforms = method != METHOD_DIRECT && dlpi_winograd_fits(device, &job) &&
                            (method == METHOD_WINOGRAD || dlpi_winograd_pays(device, &job));
    return (transforms ? dlpi_add_winograd : dlpi_add_product_tiles)(device, &job, launch);
}

dlp_status dlpi_opencl_product(dlpi_device *base, const product_job *job, dlpi_launch **launch) {
    return dlpi_opencl_prepare(base, generate, job, launch);
}

/* The two methods take turns, so that a short search tries both. */
int32_t dlpi_opencl_product_variants(const dlpi_device *base, const product_job *job,
                                     product_variant variants[PRODUCT_MAX_VARIANTS]) {
    const opencl_device *device = (const opencl_device *)base;
    if (device->schedule == SCHEDULE_CPU)
        return dlpi_product_block_variants(job, variants);
    product_variant tiles[PRODUCT_MAX_VARIANTS / 2];
    const int32_t tile_count = dlpi_product_tile_variants(device, job, tiles);
    const int32_t last_method = dlpi_winograd_fits(device, job) ? METHOD_WINOGRAD : METHOD_DIRECT;
    int32_t count = 0;
    for (int32_t i = 0; i < tile_count; i++)
        for (tiles[i].method = METHOD_DIRECT; tiles[i].method <= last_method; tiles[i].method++)
            variants[count++] = tiles[i];
    return count;
}
