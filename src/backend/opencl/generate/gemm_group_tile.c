/* Chooses the tile that a work-group shares in local memory, with or without tensor cores. */
#include "backend/opencl/generate/gemm.h"

#include "base/integer.h"

#include <math.h>

static const kernel_source local_kernel = {"gemm_local_tile", .file = "kernels/gemm/local_tile.cl",
                                           .may_approximate = true};
static const kernel_source tensor_kernel = {"gemm_tensor_tile", .file = "kernels/gemm/tensor_tile.cl",
                                            .may_approximate = true};

/* The elements that an item loads at once. */
enum {
    QUAD = 4,
    TENSOR_PACK = 8
};

typedef struct group_tile {
    int32_t rows, columns, depth, group_size;
    int32_t item_rows, item_columns; /* on tensor cores, a warp's */
    int32_t stages;
    int32_t max_registers; /* on NVIDIA, so that a unit holds one more group; or 0 */
    /* Fitted to the layers of nine networks on an H100: the nanoseconds that a unit spends on each stage of
     * each group and on the rest of it, and those of each stage that no other group hides. */
    int32_t stage_time, group_time, latency;
} group_tile;

// clang-format off
/* The columns are the fields above, in groups: tile and work-group, item, stages and registers, times. */
static const group_tile local_tiles[] = {
    { 64, 128,  16, 128,   8,  8,  2, 168,   680, 1100, 150},
    {128,  64,  16, 128,   8,  8,  2, 168,   690, 1310, 170},
    { 64,  64,  16, 128,   8,  4,  2,  96,   430,  390, 130},
    {128,  32,  16, 128,   8,  4,  2, 128,   440,  650,  50},
    {128,  16,  16, 128,   4,  4,  2,  80,   280,  310, 190},
    { 64,  32,  32, 256,   4,  4,  2,  80,   500,  450,  30},
    { 32,  16,  64, 256,   4,  4,  2,  80,   320,  230,  10},
    { 16,  16, 128, 256,   4,  4,  2,   0,   400,  260,  60},
};

/* The largest first. */
static const group_tile tensor_tiles[] = {
    {128, 256,  32, 256,  64, 64,  5,   0,   920, 4420,   0},
    {128,  64,  64, 128,  64, 32,  2, 168,   500, 1430, 250},
    {128,  64,  32, 128,  64, 32,  3, 168,   270, 1400, 140},
    { 64,  64,  64, 128,  32, 32,  2, 128,   340,  530, 120},
    {128,  32,  32, 128,  32, 32,  2,  96,   200,  640, 320},
    {128,  16,  32, 128,  32, 16,  2,  80,   150,  500, 220},
    { 64,  32,  64, 128,  32, 16,  3,   0,   350,  400, 110},
    { 32,  32,  64, 128,  16, 16,  4,   0,   150,  300,  90},
    { 16,  32, 128,  64,  16, 16,  3,   0,   190,  390, 110},
};
// clang-format on

static bool takes_tensor_cores(const opencl_device *device, const gemm_job *job) {
    return job->epilogue.is_float16 && (device->can.usual_paths & DLP_PATH_TENSOR_CORES) &&
           device->can.schedule == SCHEDULE_DESKTOP;
}

/* The sizes are at least what the kernels declare. */
static bool fits(const opencl_device *device, const group_tile *tile, bool is_tensor) {
    const device_capabilities *can = &device->can;
    const int64_t lines = tile->rows + tile->columns;
    const int64_t stage =
        is_tensor ? lines * (2 * tile->depth + 16) + INT64_C(16) * max_i64(tile->depth - tile->columns, 0)
                  : 4 * (lines + 8) * tile->depth;
    /* With fewer, 64 sums would spill. */
    const bool has_registers = can->item_registers > 128;
    return tile->group_size <= can->max_group_size &&
           (is_tensor || has_registers || tile->item_rows * tile->item_columns <= 32) &&
           (tile->stages * stage + INT64_C(16) * tile->rows <= can->local_bytes ||
            (is_tensor && can->hides_local_memory));
}

static double expected_time(const opencl_device *device, const gemm_job *job, const group_tile *tile) {
    /* A spare is the tile that is the least bad for the widest range of sizes. */
    if (device->choice != CHOICE_BEST)
        return fabs(log2(tile->rows / 64.0)) + fabs(log2(tile->columns / 64.0));
    double rows = 1;
    double batches = 1;
    double depth =
        (double)round_up(job->shape.channels, takes_tensor_cores(device, job) ? TENSOR_PACK : QUAD);
    for (int32_t i = 0; i < ROW_AXES; i++) {
        rows *= (double)job->shape.rows[i].size;
        depth *= (double)job->shape.rows[i].taps;
    }
    for (int32_t i = 0; i < job->batch_rank; i++)
        batches *= (double)job->batches[i].size;
    const double groups =
        batches * ceil(rows / tile->rows) * (double)ceil_div(job->shape.columns, tile->columns);
    const double stages = ceil(depth / tile->depth);
    return ceil(groups / device->can.compute_units) * (stages * tile->stage_time + tile->group_time) +
           stages * tile->latency;
}

#define MOST_TILES COUNT_OF(tensor_tiles)
_Static_assert(COUNT_OF(local_tiles) <= MOST_TILES, "either list fits");

/* Lists the tiles that the device can run, with the one that should be fastest first. Returns how many. */
static int32_t rank_tiles(const opencl_device *device, const gemm_job *job, const group_tile **ranked) {
    const bool is_tensor = takes_tensor_cores(device, job);
    const group_tile *tiles = is_tensor ? tensor_tiles : local_tiles;
    double times[MOST_TILES];
    int32_t count = 0;
    for (int32_t i = 0; i < (is_tensor ? COUNT_OF(tensor_tiles) : COUNT_OF(local_tiles)); i++) {
        if (!fits(device, &tiles[i], is_tensor))
            continue;
        const double time = expected_time(device, job, &tiles[i]);
        int32_t place = count++;
        for (; place > 0 && times[place - 1] > time; place--) {
            times[place] = times[place - 1];
            ranked[place] = ranked[place - 1];
        }
        times[place] = time;
        ranked[place] = &tiles[i];
    }
    return count;
}

static bool has_weights_in_order(const gemm_shape *shape, int64_t pack) {
    int64_t stride = shape->channels * shape->weight_channel_stride;
    for (int32_t i = ROW_AXES - 1; i >= 0; stride *= shape->rows[i--].taps)
        if (shape->rows[i].taps > 1 && shape->rows[i].tap_stride != stride)
            return false;
    return shape->channels % pack == 0;
}

/* The widths of an asynchronous copy that are worth a program, in elements. */
static int32_t copy_width(const gemm_kernel *kernel, int32_t operand) {
    const int64_t alignment = dlpi_gemm_alignment(kernel, operand);
    return alignment >= 8 ? 8 : alignment >= 2 ? 2 : 1;
}

/* An input that cannot be loaded in whole packs needs more registers, and would spill under a low limit. */
static int32_t register_limit(const gemm_kernel *kernel, const group_tile *tile, int32_t pack) {
    if (!kernel->device->can.takes_register_limit || tile->max_registers == 0)
        return 0;
    return (int32_t)max_i64(tile->max_registers, dlpi_gemm_alignment(kernel, GEMM_INPUT) < pack ? 128 : 0);
}

static void use_tile(gemm_kernel *kernel, const group_tile *tile, bool is_tensor) {
    gemm_grid *grid = &kernel->plan.grid;
    kernel_request *request = &kernel->request;
    const int32_t pack = is_tensor ? TENSOR_PACK : QUAD;
    const int32_t windows = dlpi_count_windows(grid);
    grid->row_blocks = ceil_div(grid->row_count, tile->rows);
    grid->column_blocks = ceil_div(grid->shape.columns, tile->columns);
    kernel->pack = pack;
    request->source = is_tensor ? &tensor_kernel : &local_kernel;
    request->paths = is_tensor ? DLP_PATH_TENSOR_CORES : 0;
    request->group_size = tile->group_size;
    request->items = grid->column_blocks * tile->group_size;
    request->outer_items[0] = grid->row_blocks;
    request->outer_items[1] = grid->batch_count;
    request->options.max_registers = register_limit(kernel, tile, pack);
    dlpi_text_add(&request->definitions, "#define MAX_REGISTERS %" PRId32 "\n",
                  request->options.max_registers);
    dlpi_define_quads(kernel, !is_tensor);
    dlpi_text_add(&request->definitions,
                  "#define TILE_HEIGHT %" PRId32 "\n#define TILE_WIDTH %" PRId32
                  "\n#define TILE_DEPTH %" PRId32 "\n#define GROUP_SIZE %" PRId32
                  "\n#define ITEM_ROWS %" PRId32 "\n#define ITEM_COLUMNS %" PRId32 "\n#define STAGES %" PRId32
                  "\n#define PACK %" PRId32 "\n",
                  tile->rows, tile->columns, tile->depth, tile->group_size, tile->item_rows,
                  tile->item_columns, tile->stages, pack);
    dlpi_text_add(&request->definitions,
                  "#define WINDOWS %" PRId32 "\n#define WEIGHTS_TRANSPOSED %d\n#define WEIGHTS_IN_ORDER %d\n",
                  windows, kernel->has_transposed_weights,
                  windows == 0 || has_weights_in_order(&grid->shape, pack));
    if (is_tensor)
        dlpi_text_add(&request->definitions,
                      "#define INPUT_ALIGNMENT %" PRId32 "\n#define WEIGHT_ALIGNMENT %" PRId32
                      "\n#define FEW_CHANNELS %d\n",
                      copy_width(kernel, GEMM_INPUT), copy_width(kernel, GEMM_WEIGHTS),
                      grid->shape.channels <= 4 &&
                          (kernel->job->packed || kernel->device->choice == CHOICE_BEST));
    else
        dlpi_text_add(&request->definitions, "#define INPUT_ALIGNMENT (1 + 3 * INPUT_QUADS)\n");
}

static gemm_variant variant_of(const group_tile *tile) {
    return (gemm_variant){.rows = tile->rows, .columns = tile->columns, .depth = tile->depth};
}

static bool is_variant(const group_tile *tile, const gemm_variant *variant) {
    return tile->rows == variant->rows && tile->columns == variant->columns && tile->depth == variant->depth;
}

/* Whether each value that it stages serves many sums, and there is still a group for every unit. */
static bool is_large(const gemm_kernel *kernel, const group_tile *tile) {
    const gemm_grid *grid = &kernel->plan.grid;
    return min_i64(tile->rows, tile->columns) >= 64 &&
           (double)grid->batch_count * (double)ceil_div(grid->row_count, tile->rows) *
                   (double)ceil_div(grid->shape.columns, tile->columns) >=
               kernel->device->can.compute_units;
}

bool dlpi_choose_group_tile(gemm_kernel *kernel) {
    const gemm_job *job = kernel->job;
    const group_tile *ranked[MOST_TILES];
    int32_t place = rank_tiles(kernel->device, job, ranked) - 1;
    if (place < 0)
        return false;
    while (place > 0 && !is_variant(ranked[place], &job->variant))
        place--;
    if (!job->variant.depth && kernel->device->choice == CHOICE_BEST &&
        kernel->device->can.local_tiles == LOCAL_TILES_IF_LARGE && !is_large(kernel, ranked[place]))
        return false;
    kernel->has_transposed_weights = dlpi_has_transposed_weights(kernel);
    use_tile(kernel, ranked[place], takes_tensor_cores(kernel->device, job));
    return true;
}

int32_t dlpi_group_tile_variants(const opencl_device *device, const gemm_job *job, gemm_variant *variants) {
    const group_tile *ranked[MOST_TILES];
    const int32_t count = (int32_t)min_i64(rank_tiles(device, job, ranked), GROUP_TILE_VARIANTS);
    for (int32_t i = 0; i < count; i++)
        variants[i] = variant_of(ranked[i]);
    return count;
}

gemm_variant dlpi_largest_tensor_tile(const opencl_device *device) {
    int32_t i = 0;
    while (i + 1 < COUNT_OF(tensor_tiles) && !fits(device, &tensor_tiles[i], true))
        i++;
    return variant_of(&tensor_tiles[i]);
}
