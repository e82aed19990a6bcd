/* Chooses the tile that a work-item keeps in its registers. */
#include "backend/opencl/generate/gemm.h"

#include "base/integer.h"

static const kernel_source register_kernel = {"gemm_register_tile", .file = "kernels/gemm/register_tile.cl",
                                              .may_approximate = true};

enum {
    GROUP_SIZE = 256,
    /* Below this, a mobile GPU's core cannot hide the latency of its loads. */
    ITEMS_PER_UNIT = 256,
};

typedef struct register_tile {
    int64_t rows, quads, splits;
} register_tile;

static int64_t count_items(gemm_grid *grid, register_tile tile) {
    const int64_t line = grid->shape.rows[WINDOW_AXES].size;
    const int64_t across = ceil_div(grid->shape.columns, 4 * tile.quads);
    grid->block_columns = tile.splits > 1 ? GROUP_SIZE / tile.splits : ceil_div(across, ceil_div(across, 8));
    grid->column_blocks = ceil_div(across, grid->block_columns);
    grid->by_line_tiles = dlpi_divisor(ceil_div(line, tile.rows));
    grid->row_blocks = grid->row_count / line * grid->by_line_tiles.size;
    return grid->batch_count * grid->column_blocks * grid->row_blocks * tile.splits * grid->block_columns;
}

static void use_register_tile(gemm_kernel *kernel, register_tile tile) {
    dlpi_define_quads(kernel, tile.splits == 1);
    kernel->request.source = &register_kernel;
    kernel->request.items = count_items(&kernel->plan.grid, tile);
    kernel->request.group_size = tile.splits > 1 ? GROUP_SIZE : kernel->job->variant.group;
    dlpi_text_add(&kernel->request.definitions,
                  "#define DEPTHWISE %d\n#define GROUP_SIZE %d\n#define ITEM_ROWS %" PRId64
                  "\n#define ITEM_QUADS %" PRId64 "\n#define SPLIT_K %" PRId64 "\n",
                  kernel->job->depthwise, GROUP_SIZE, tile.rows, tile.quads, tile.splits);
}

/* The largest tile that the job fills, and that leaves enough items. */
static void choose_dense(gemm_kernel *kernel) {
    gemm_grid *grid = &kernel->plan.grid;
    const int64_t enough = (int64_t)kernel->device->can.compute_units * ITEMS_PER_UNIT;
    register_tile tile = {grid->shape.rows[WINDOW_AXES].size > 2 && !kernel->device->is_plain ? 4 : 1, 2, 1};
    if (kernel->device->choice != CHOICE_BEST)
        tile = (register_tile){dlpi_is_for_few_rows(kernel) ? 1 : 4, 1, 1};
    /* 32 sums and their operands would overflow 64 registers. */
    if (kernel->device->can.item_registers <= 64 || tile.rows == 1 || grid->shape.columns <= 4 ||
        count_items(grid, tile) < enough)
        tile.quads = 1;
    use_register_tile(kernel, tile);
}

static void choose_depthwise(gemm_kernel *kernel) {
    const gemm_row_axis *last = &kernel->plan.grid.shape.rows[WINDOW_AXES];
    const bool is_plain = kernel->device->is_plain;
    const bool shares = !is_plain && kernel->device->choice != CHOICE_GENERAL && last->dilation == 1 &&
                        last->step <= 2 && last->taps > 1 && last->taps <= WIDEST_SHARED_WINDOW;
    dlpi_text_add(&kernel->request.definitions,
                  "#define WINDOW_TAPS %" PRId64 "\n#define WINDOW_STEP %" PRId64 "\n",
                  shares ? last->taps : 1, shares ? last->step : 1);
    const int32_t rows = kernel->job->variant.rows;
    use_register_tile(kernel, (register_tile){rows ? rows : is_plain ? 1 : 4, 1, 1});
}

void dlpi_choose_register_tile(gemm_kernel *kernel) {
    const int64_t group_columns = kernel->job->shape.group_columns;
    const gemm_variant *variant = &kernel->job->variant;
    if (kernel->job->depthwise)
        choose_depthwise(kernel);
    else if (variant->rows && !variant->depth)
        use_register_tile(kernel, (register_tile){variant->rows, variant->columns / 4, 1});
    else if (group_columns > 1 && !kernel->device->is_plain)
        use_register_tile(kernel, (register_tile){4, group_columns / 4, 1});
    else
        choose_dense(kernel);
}

bool dlpi_choose_gemv(gemm_kernel *kernel) {
    const gemm_grid *grid = &kernel->plan.grid;
    const device_capabilities *can = &kernel->device->can;
    const bool is_narrow = kernel->device->choice == CHOICE_BEST
                               ? grid->shape.columns <= 4 || grid->row_count <= 4
                               : kernel->job->packed && dlpi_is_for_few_rows(kernel);
    if (!is_narrow || grid->shape.channels < GROUP_SIZE || can->max_group_size < GROUP_SIZE ||
        can->local_bytes < (int64_t)sizeof(float) * 4 * GROUP_SIZE)
        return false;
    use_register_tile(kernel, (register_tile){1, 1, grid->shape.columns <= 4 ? GROUP_SIZE : GROUP_SIZE / 4});
    return true;
}

int32_t dlpi_register_tile_variants(const opencl_device *device, const gemm_job *job,
                                    gemm_variant *variants) {
    static const gemm_variant tiles[] = {
        {.rows = 4, .columns = 8},
        {.rows = 4, .columns = 4},
        {.rows = 4, .columns = 4, .group = 64},
        {.rows = 4, .columns = 8, .group = 64},
        {.rows = 2, .columns = 4},
        {.rows = 8, .columns = 4},
        {.rows = 2, .columns = 8},
        {.rows = 4, .columns = 4, .group = 32},
        {.rows = 4, .columns = 8, .group = 32},
        {.rows = 4, .columns = 4, .group = 256},
        {.rows = 2, .columns = 4, .group = 64},
        {.rows = 8, .columns = 4, .group = 64},
        {.rows = 4, .columns = 16, .group = 64},
    };
    _Static_assert(2 * (1 + COUNT_OF(tiles) + GROUP_TILE_VARIANTS) <= GEMM_MAX_VARIANTS,
                   "each tile serves two methods");
    const int64_t most_columns = job->depthwise                 ? 4
                                 : job->shape.group_columns > 1 ? job->shape.group_columns
                                                                : INT32_MAX;
    int32_t count = 0;
    for (const gemm_variant *tile = tiles; tile < tiles + COUNT_OF(tiles); tile++)
        if (tile->columns <= most_columns && tile->group <= device->can.max_group_size)
            variants[count++] = *tile;
    return count;
}
