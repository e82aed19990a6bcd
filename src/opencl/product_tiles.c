/* Chooses a product's tile on a GPU. */
#include "opencl/product.h"

#include "core/integer.h"
#include "kernel_texts.h"

#include <string.h>

#define GPU_PARTS(kernel)                                                                                    \
    dlpi_text_product_format, dlpi_text_activation, dlpi_text_math_shared, dlpi_text_product_view,           \
        dlpi_text_product_quads, kernel

static const kernel_source local_kernel = {"product_local_tile", {GPU_PARTS(dlpi_text_product_local_tile)}};
static const kernel_source register_kernel = {"product_register_tile",
                                              {GPU_PARTS(dlpi_text_product_register_tile)}};

enum {
    GROUP_SIZE = 256,
    LOCAL_DEPTH = 16,
    /* The largest local tile takes a little over 12 KiB. */
    LOCAL_BYTES_NEEDED = 13 << 10,
    /* Below this, a mobile GPU's core cannot hide the latency of its loads. */
    ITEMS_PER_UNIT = 256,
};

/* Whether an operand's batches start at multiples of a quad, and so do the `others` of its strides, ORed. */
static bool has_aligned_quads(const product_kernel *kernel, int32_t operand, int64_t others) {
    const product_job *job = kernel->job;
    /* A processor uses the caller's own pointer, which may have any alignment. */
    const dlpi_memory *memory = job->operands[operand].memory;
    if (memory && memory->borrowed && !kernel->device->base.info.is_gpu)
        return false;
    others |= job->operands[operand].offset;
    for (int32_t i = 0; i < job->batch_rank; i++)
        others |= job->batches[i].size > 1 ? job->batches[i].strides[operand] : 0;
    return others % (4 * dlpi_product_width(&job->finish)) == 0;
}

static void define_quads(product_kernel *kernel, bool splits_sums) {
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
    const bool input_quads = input_runs && has_aligned_quads(kernel, PRODUCT_INPUT, input_strides);
    const bool weight_quads = weight_runs && has_aligned_quads(kernel, PRODUCT_WEIGHTS, weight_strides);
    /* The other kernels wait for memory, not for arithmetic. */
    const bool half_sums = job->may_sum_in_halves && job->finish.is_float16 &&
                           kernel->device->profile.has_halves && input_quads && weight_quads &&
                           !job->depthwise && !splits_sums;
    dlpi_text_add(
        &kernel->request.definitions,
        "#define MATH_LANES 4\n#define INPUT_QUADS %d\n#define WEIGHT_QUADS %d\n#define HALF_SUMS %d\n",
        input_quads, weight_quads, half_sums);
}

static int64_t count_local_tiles(product_grid *grid, int32_t across, int32_t blocks) {
    grid->row_blocks = ceil_div(grid->row_count, INT64_C(4) * blocks * (GROUP_SIZE / across));
    grid->column_blocks = ceil_div(grid->shape.columns, INT64_C(4) * across);
    return grid->batch_count * grid->row_blocks * grid->column_blocks;
}

static void use_local_tile(product_kernel *kernel, int32_t across, int32_t blocks) {
    define_quads(kernel, false);
    kernel->request.source = &local_kernel;
    kernel->request.group_size = GROUP_SIZE;
    kernel->request.items = count_local_tiles(&kernel->plan.grid, across, blocks) * GROUP_SIZE;
    dlpi_text_add(&kernel->request.definitions,
                  "#define GROUP_SIZE %d\n#define TILE_DEPTH %d\n#define ITEMS_ACROSS %" PRId32
                  "\n#define ITEM_BLOCKS %" PRId32 "\n",
                  GROUP_SIZE, LOCAL_DEPTH, across, blocks);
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
    use_local_tile(kernel, across, 1 + tall);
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
    define_quads(kernel, tile.slices > 1);
    kernel->request.source = &register_kernel;
    kernel->request.items = count_items(&kernel->plan.grid, tile);
    kernel->request.group_size = tile.slices > 1 ? GROUP_SIZE : kernel->job->variant.group;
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
    const int32_t rows = kernel->job->variant.rows;
    use_register_tile(kernel, (register_tile){rows ? rows : 4, 1, 1});
}

static void choose_gpu_kernel(product_kernel *kernel, bool has_groups) {
    const product_grid *grid = &kernel->plan.grid;
    const int64_t shorter_side = min_i64(grid->row_count, grid->shape.columns);
    const product_variant *variant = &kernel->job->variant;
    if (kernel->job->depthwise)
        choose_depthwise(kernel);
    else if (variant->depth)
        use_local_tile(kernel, variant->columns / 4, variant->rows * variant->columns / (16 * GROUP_SIZE));
    else if (variant->rows)
        use_register_tile(kernel, (register_tile){variant->rows, variant->columns / 4, 1});
    else if (grid->shape.group_columns > 1)
        use_register_tile(kernel, (register_tile){4, grid->shape.group_columns / 4, 1});
    else if (has_groups && shorter_side <= 4 && grid->shape.channels >= GROUP_SIZE)
        use_register_tile(kernel,
                          (register_tile){1, 1, grid->shape.columns <= 4 ? GROUP_SIZE : GROUP_SIZE / 4});
    else if (has_groups && shorter_side >= 16)
        choose_local_tile(kernel);
    else
        choose_register_tile(kernel);
}

static dlp_status add_tiles(const opencl_device *device, const product_job *job, bool has_groups,
                            dlpi_launch *launch) {
    product_kernel kernel = {.device = device, .job = job};
    TRY(dlpi_product_plan(job, 0, &kernel.plan));
    choose_gpu_kernel(&kernel, has_groups);
    return dlpi_product_kernel_add(&kernel, PRODUCT_OPERANDS, launch);
}

static bool allows_groups(const device_profile *profile) {
    return profile->max_group_size >= GROUP_SIZE && profile->local_bytes >= LOCAL_BYTES_NEEDED;
}

dlp_status dlpi_add_product_tiles(const opencl_device *device, const product_job *job, dlpi_launch *launch) {
    const bool has_groups = device->profile.schedule == SCHEDULE_DESKTOP && allows_groups(&device->profile);
    const dlp_status status = add_tiles(device, job, has_groups, launch);
    /* A kernel with many registers may be allowed a smaller group than the device is. */
    return status == DLP_UNSUPPORTED && has_groups ? add_tiles(device, job, false, launch) : status;
}

int32_t dlpi_product_tile_variants(const opencl_device *device, const product_job *job,
                                   product_variant *variants) {
    /* The likeliest first: each tile is a program to compile. */
    static const product_variant tiles[] = {
        {0},
        {.rows = 4, .columns = 8},
        {.rows = 4, .columns = 4},
        {.rows = 64, .columns = 64, .depth = LOCAL_DEPTH},
        {.rows = 128, .columns = 64, .depth = LOCAL_DEPTH},
        {.rows = 4, .columns = 4, .group = 64},
        {.rows = 4, .columns = 8, .group = 64},
        {.rows = 2, .columns = 4},
        {.rows = 8, .columns = 4},
        {.rows = 2, .columns = 8},
        {.rows = 128, .columns = 32, .depth = LOCAL_DEPTH},
        {.rows = 4, .columns = 4, .group = 32},
        {.rows = 4, .columns = 8, .group = 32},
        {.rows = 4, .columns = 4, .group = 256},
        {.rows = 2, .columns = 4, .group = 64},
        {.rows = 8, .columns = 4, .group = 64},
        {.rows = 4, .columns = 16, .group = 64},
    };
    _Static_assert(2 * COUNT_OF(tiles) <= PRODUCT_MAX_VARIANTS, "each tile serves two methods");
    const int64_t most_columns = job->depthwise                 ? 4
                                 : job->shape.group_columns > 1 ? job->shape.group_columns
                                                                : INT32_MAX;
    int32_t count = 0;
    for (const product_variant *tile = tiles; tile < tiles + COUNT_OF(tiles); tile++)
        if (tile->columns <= most_columns && (!tile->depth || allows_groups(&device->profile)) &&
            tile->group <= device->profile.max_group_size)
            variants[count++] = *tile;
    return count;
}
