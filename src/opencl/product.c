/* Chooses a product's kernel and tile. */
#include "opencl/launch.h"

#include "core/integer.h"
#include "kernel_texts.h"
#include "primitive/product_plan.h"

#include <stdlib.h>
#include <string.h>

#define PROCESSOR_PARTS(...)                                                                                 \
    dlpi_text_product_format, dlpi_text_product_registers, dlpi_text_activation, dlpi_text_math_shared,      \
        dlpi_text_product_processor, dlpi_text_product_block_shared, __VA_ARGS__, dlpi_text_product_blocks
#define GPU_PARTS(kernel)                                                                                    \
    dlpi_text_product_format, dlpi_text_activation, dlpi_text_math_shared, dlpi_text_product_quads, kernel

static const struct {
    kernel_source source;
    const char *loop;
} processor_kernels[PATH_COUNT] = {
    [PATH_TILES] = {{"product_blocks", {PROCESSOR_PARTS(dlpi_text_product_tiles_shared)}}, "tiles_block"},
    [PATH_DOTS] = {{"product_blocks", {PROCESSOR_PARTS(dlpi_text_product_dots_shared)}}, "dots_block"},
    [PATH_DEPTHWISE] = {{"product_blocks", {PROCESSOR_PARTS(dlpi_text_product_depthwise_shared)}},
                        "depthwise_block"},
    [PATH_WINOGRAD] = {{"product_winograd_blocks", {PROCESSOR_PARTS(dlpi_text_winograd_shared, dlpi_text_product_winograd_shared)}}, "winograd_block"},
};
static const kernel_source local_kernel = {"product_local_tile", {GPU_PARTS(dlpi_text_product_local_tile)}};
static const kernel_source register_kernel = {"product_register_tile",
                                              {GPU_PARTS(dlpi_text_product_register_tile)}};

enum {
    GROUP_SIZE = 256,
    /* The largest local tile takes a little over 12 KiB. */
    LOCAL_BYTES_NEEDED = 13 << 10,
    /* Below this, a mobile GPU's core cannot hide the latency of its loads. */
    ITEMS_PER_UNIT = 256,
};

typedef struct product_kernel {
    const opencl_device *device;
    const product_job *job;
    product_plan plan;
    kernel_request request;
} product_kernel;

/* Whether an operand's batches start at multiples of a quad, and so do the `others` of its strides, ORed. */
static bool has_aligned_quads(const product_kernel *kernel, int32_t operand, int64_t others) {
    const product_job *job = kernel->job;
    /* A processor uses the caller's own pointer, which may have any alignment. */
    if (job->operands[operand].memory->borrowed && !kernel->device->base.info.is_gpu)
        return false;
    others |= job->operands[operand].offset;
    for (int32_t i = 0; i < job->batch_rank; i++)
        others |= job->batches[i].size > 1 ? job->batches[i].strides[operand] : 0;
    return others % (4 * dlpi_product_width(&job->finish)) == 0;
}

static void define_quads(product_kernel *kernel) {
    const product_job *job = kernel->job;
    const product_shape *shape = &job->shape;
    const int64_t width = dlpi_product_width(&job->finish);
    int64_t input_strides = 0;
    int64_t weight_strides = shape->weight_channel_stride;
    for (int32_t i = 0; i < ROW_AXES; i++) {
        input_strides |= shape->rows[i].input_stride;
        weight_strides |= shape->rows[i].tap_stride;
    }
    const bool input_runs = job->depthwise
                                ? shape->column_strides[PRODUCT_INPUT] == width && shape->columns % 4 == 0
                                : shape->input_channel_stride == width && shape->channels % 4 == 0;
    const bool weight_runs =
        shape->column_strides[PRODUCT_WEIGHTS] == width && (job->packed || shape->columns % 4 == 0);
    dlpi_text_add(&kernel->request.definitions,
                  "#define MATH_LANES 4\n#define INPUT_QUADS %d\n#define WEIGHT_QUADS %d\n",
                  input_runs && has_aligned_quads(kernel, PRODUCT_INPUT, input_strides),
                  weight_runs && has_aligned_quads(kernel, PRODUCT_WEIGHTS, weight_strides));
}

static int64_t count_local_tiles(product_grid *grid, int32_t across, int32_t blocks) {
    grid->row_blocks = ceil_div(grid->row_count, INT64_C(4) * blocks * (GROUP_SIZE / across));
    grid->column_blocks = ceil_div(grid->shape.columns, INT64_C(4) * across);
    return grid->batch_count * grid->row_blocks * grid->column_blocks;
}

/* 128 rows by 32 columns for a narrow job, 128 by 64 if that keeps the units busy, and otherwise 64 by 64.
 * With 128 by 128, an item needs so many registers that a unit holds only one group. */
static void choose_local_tile(product_kernel *kernel) {
    product_grid *grid = &kernel->plan.grid;
    const int32_t across = grid->shape.columns <= 32 ? 8 : 16;
    const int64_t small_tiles = count_local_tiles(grid, across, 1);
    const int64_t tall_tiles = count_local_tiles(grid, across, 2);
    const bool tall = across == 16 && tall_tiles >= 2 * (int64_t)kernel->device->base.info.compute_units &&
                      4 * small_tiles >= 7 * tall_tiles;
    kernel->request.source = &local_kernel;
    kernel->request.group_size = GROUP_SIZE;
    kernel->request.items = count_local_tiles(grid, across, 1 + tall) * GROUP_SIZE;
    dlpi_text_add(&kernel->request.definitions,
                  "#define GROUP_SIZE %d\n#define ITEMS_ACROSS %" PRId32 "\n#define ITEM_BLOCKS %d\n",
                  GROUP_SIZE, across, 1 + tall);
}

typedef struct register_tile {
    int64_t rows, quads, slices;
} register_tile;

static int64_t count_items(product_grid *grid, register_tile tile) {
    const int64_t line = grid->shape.rows[WINDOW_AXES].size;
    const int64_t across = ceil_div(grid->shape.columns, 4 * tile.quads);
    grid->block_columns = tile.slices > 1 ? GROUP_SIZE / tile.slices : ceil_div(across, ceil_div(across, 8));
    grid->column_blocks = ceil_div(across, grid->block_columns);
    grid->row_blocks = grid->row_count / line * ceil_div(line, tile.rows);
    return grid->batch_count * grid->column_blocks * grid->row_blocks * tile.slices * grid->block_columns;
}

static void use_register_tile(product_kernel *kernel, register_tile tile) {
    kernel->request.source = &register_kernel;
    kernel->request.items = count_items(&kernel->plan.grid, tile);
    kernel->request.group_size = tile.slices > 1 ? GROUP_SIZE : 0;
    dlpi_text_add(&kernel->request.definitions,
                  "#define DEPTHWISE %d\n#define GROUP_SIZE %d\n#define ITEM_ROWS %" PRId64
                  "\n#define ITEM_QUADS %" PRId64 "\n#define SLICES %" PRId64 "\n",
                  kernel->job->depthwise, GROUP_SIZE, tile.rows, tile.quads, tile.slices);
}

/* The largest tile that the job fills, and that leaves enough items. */
static void choose_register_tile(product_kernel *kernel) {
    product_grid *grid = &kernel->plan.grid;
    const int64_t enough = (int64_t)kernel->device->base.info.compute_units * ITEMS_PER_UNIT;
    register_tile tile = {grid->shape.rows[WINDOW_AXES].size > 2 ? 4 : 1, 2, 1};
    /* A Mali item has 64 registers, which 32 sums and their operands would overflow. */
    const bool is_mali = strstr(kernel->device->base.info.family, "Mali") != NULL;
    if (is_mali || tile.rows == 1 || grid->shape.columns <= 4 || count_items(grid, tile) < enough)
        tile.quads = 1;
    use_register_tile(kernel, tile);
}

static void choose_depthwise(product_kernel *kernel) {
    const product_row_axis *last = &kernel->plan.grid.shape.rows[WINDOW_AXES];
    const bool shares =
        last->dilation == 1 && last->step <= 2 && last->taps > 1 && last->taps <= WIDEST_SHARED_WINDOW;
    dlpi_text_add(&kernel->request.definitions,
                  "#define WINDOW_TAPS %" PRId64 "\n#define WINDOW_STEP %" PRId64 "\n",
                  shares ? last->taps : 1, shares ? last->step : 1);
    use_register_tile(kernel, (register_tile){4, 1, 1});
}

static void choose_gpu_kernel(product_kernel *kernel, bool has_groups) {
    const product_grid *grid = &kernel->plan.grid;
    const int64_t shorter_side = min_i64(grid->row_count, grid->shape.columns);
    define_quads(kernel);
    if (kernel->job->depthwise)
        choose_depthwise(kernel);
    else if (has_groups && shorter_side <= 4 && grid->shape.channels >= GROUP_SIZE)
        use_register_tile(kernel,
                          (register_tile){1, 1, grid->shape.columns <= 4 ? GROUP_SIZE : GROUP_SIZE / 4});
    else if (has_groups && shorter_side >= 16)
        choose_local_tile(kernel);
    else
        choose_register_tile(kernel);
}

/* Whether padding or the count of work takes an index past 32 bits, though every buffer is small. */
static bool reaches_far(const product_kernel *kernel) {
    const product_grid *grid = &kernel->plan.grid;
    double reach =
        (double)grid->tap_count * (double)(grid->shape.channels + 3) + (double)kernel->request.items;
    for (int32_t i = 0; i < ROW_AXES; i++) {
        const product_row_axis *axis = &grid->shape.rows[i];
        const int64_t span = abs_i64(axis->first) + axis->taps * abs_i64(axis->dilation) + axis->extent;
        reach += ((double)span + (double)(axis->size + 3) * (double)axis->step) *
                 (double)(abs_i64(axis->input_stride) + 1);
    }
    return reach > INT32_MAX;
}

static dlp_status add_kernel(product_kernel *kernel, dlpi_launch *launch) {
    kernel_request *request = &kernel->request;
    product_grid *grid = &kernel->plan.grid;
    request->operand_count = PRODUCT_OPERANDS;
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
    return dlpi_launch_add(launch, request);
}

static dlp_status plan_for_processor(product_kernel *kernel) {
    product_path path = PATH_TILES;
    TRY(dlpi_product_plan_blocks(kernel->job, kernel->device->base.info.compute_units, &kernel->plan, &path));
    kernel->request.source = &processor_kernels[path].source;
    kernel->request.wide = true;
    kernel->request.items = kernel->plan.grid.tasks;
    dlpi_text_add(&kernel->request.definitions, "#define KERNEL_NAME %s\n#define BLOCK_LOOP %s\n#define BLOCK_SCRATCH %s\n", processor_kernels[path].source.name, processor_kernels[path].loop, path == PATH_WINOGRAD ? "winograd_scratch" : "product_scratch");
    return DLP_OK;
}

static dlp_status add_product(const opencl_device *device, const product_job *job, bool has_groups,
                              dlpi_launch *launch) {
    product_kernel kernel = {.device = device, .job = job};
    const bool is_processor = device->profile.schedule == SCHEDULE_CPU;
    dlp_status status = is_processor ? plan_for_processor(&kernel) : dlpi_product_plan(job, 0, &kernel.plan);
    if (status == DLP_OK && !is_processor)
        choose_gpu_kernel(&kernel, has_groups);
    if (status == DLP_OK)
        status = add_kernel(&kernel, launch);
    free(kernel.plan.table);
    return status;
}

dlp_status dlpi_opencl_product(dlpi_device *base, const product_job *job, dlpi_launch **launch) {
    opencl_device *device = (opencl_device *)base;
    const device_profile *profile = &device->profile;
    const bool has_groups = profile->schedule == SCHEDULE_DESKTOP && profile->max_group_size >= GROUP_SIZE &&
                            profile->local_bytes >= LOCAL_BYTES_NEEDED;
    dlpi_launch *made = NULL;
    TRY(dlpi_launch_create(device, &made));
    dlp_status status = add_product(device, job, has_groups, made);
    /* A kernel with many registers may be allowed a smaller group than the device is. */
    if (status == DLP_UNSUPPORTED && has_groups)
        status = add_product(device, job, false, made);
    return dlpi_launch_settle(made, status, launch);
}
