/* Chooses the tile that a work-item keeps in its registers. */
#include "backend/opencl/generate/gemm.h"

#include "base/integer.h"

static const kernel_source register_kernel = {"gemm_register_tile", .file = "kernels/gemm/register_tile.cl",
                                              .may_approximate = true};
static const kernel_source depthwise_kernel = {"gemm_depthwise", .file = "kernels/gemm/depthwise.cl",
                                               .may_approximate = true};

enum {
    /* A split with fewer would spend more on adding the sums than on making them. */
    LEAST_SPLIT_PRODUCTS = 32,
    /* A group's items then read whole cache lines of weights, and share each input eight ways at most. */
    WIDEST_GROUP_QUADS = 8,
    /* A window that is too wide to share its inputs at once goes in parts of so many taps. */
    WINDOW_PART = 4,
};

static bool is_spare(const gemm_kernel *kernel) {
    return kernel->device->choice != CHOICE_BEST;
}

static bool is_general(const gemm_kernel *kernel) {
    return kernel->device->choice == CHOICE_GENERAL || kernel->device->is_plain;
}

/* A program may be made for the channels. */
static bool has_fixed_channels(const gemm_kernel *kernel) {
    return !is_general(kernel) && (kernel->job->packed || !is_spare(kernel));
}

static int64_t count_row_tiles(const gemm_grid *grid, int64_t rows) {
    const int64_t line = grid->shape.rows[WINDOW_AXES].size;
    return grid->row_count / line * ceil_div(line, rows);
}

bool dlpi_fills_device(const gemm_kernel *kernel, register_tile tile) {
    const gemm_grid *grid = &kernel->plan.grid;
    const device_capabilities *can = &kernel->device->can;
    return (double)grid->batch_count * (double)count_row_tiles(grid, tile.rows) *
               (double)(ceil_div(grid->shape.columns, 4 * tile.quads) * tile.splits) >=
           (double)can->compute_units * can->unit_items;
}

/* As wide as leaves few items idle, and wider if there are too few rows to make up the group. */
static void shape_group(const gemm_kernel *kernel, register_tile tile, kernel_request *request) {
    const gemm_variant *variant = &kernel->job->variant;
    const int64_t room = max_i64((variant->group ? variant->group : USUAL_GROUP) / tile.splits, 1);
    int64_t across = min_i64(variant->across ? variant->across : WIDEST_GROUP_QUADS / tile.quads, room);
    while (across > 1 && 8 * round_up(request->items, across) > 9 * request->items)
        across /= 2;
    int64_t down = room / across;
    for (; down > 1 && down / 2 >= request->outer_items[0]; down /= 2)
        across *= across < request->items ? 2 : 1;
    request->group_shape[0] = across;
    request->group_shape[1] = down;
    request->group_shape[2] = tile.splits;
}

bool dlpi_has_one_line(const gemm_grid *grid) {
    for (const gemm_row_axis *axis = grid->shape.rows; axis < grid->shape.rows + WINDOW_AXES; axis++)
        if (axis->size > 1 || axis->taps > 1 || axis->first != 0)
            return false;
    return dlpi_count_windows(grid) == 0;
}

/* What every item would otherwise have to find out before its loop, or after it. */
static void define_structure(gemm_kernel *kernel) {
    const gemm_grid *grid = &kernel->plan.grid;
    gemm_epilogue *epilogue = &kernel->plan.grid.epilogue;
    if (is_general(kernel))
        return;
    const bool is_fixed = has_fixed_channels(kernel);
    dlpi_text_add(&kernel->request.definitions,
                  "#define BATCHED %d\n#define ONE_LINE %d\n#define WINDOW_RANK %d\n",
                  !is_fixed || grid->batch_rank > 0, is_fixed && dlpi_has_one_line(grid),
                  dlpi_count_windows(grid) == 3 ? 3 : 2);
    if (is_fixed && grid->shape.columns < 4)
        dlpi_text_add(&kernel->request.definitions, "#define FEW_COLUMNS %" PRId64 "\n", grid->shape.columns);
    if (kernel->job->epilogue.activation == DLP_IDENTITY)
        epilogue->activation = DLP_IDENTITY;
    dlpi_text_add(&kernel->request.definitions,
                  "#define RESIDUAL_FIRST %" PRId32 "\n#define RESIDUAL_LAST %" PRId32 "\n",
                  epilogue->residual_first, epilogue->residual_last);
}

/* An empty operand has the memory of the output. */
static uint32_t choose_images(const gemm_kernel *kernel) {
    const gemm_job *job = kernel->job;
    const opencl_device *device = kernel->device;
    uint32_t images = dlpi_gemm_paths(device, job) & IMAGE_PATHS;
    for (int32_t i = GEMM_INPUT; i <= GEMM_WEIGHTS; i++)
        if (job->shape.channels == 0 || dlpi_gemm_alignment(kernel, i) < 4 ||
            (i == GEMM_WEIGHTS && !job->packed) ||
            !dlpi_may_be_image(device, job->operands[i].memory, dlpi_gemm_width(&job->epilogue, i)))
            images &= ~(uint32_t)(i == GEMM_INPUT ? DLP_PATH_INPUT_IMAGES : DLP_PATH_WEIGHT_IMAGES);
    return images;
}

void dlpi_spread_tiles(gemm_kernel *kernel, register_tile tile) {
    gemm_grid *grid = &kernel->plan.grid;
    kernel_request *request = &kernel->request;
    grid->by_line_tiles = dlpi_divisor(ceil_div(grid->shape.rows[WINDOW_AXES].size, tile.rows));
    grid->row_blocks = count_row_tiles(grid, tile.rows);
    request->items = ceil_div(grid->shape.columns, 4 * tile.quads);
    request->outer_items[0] = grid->row_blocks;
    request->outer_items[1] = grid->batch_count;
    shape_group(kernel, tile, request);
    dlpi_text_add(&request->definitions, "#define ITEM_ROWS %" PRId64 "\n#define ITEM_QUADS %" PRId64 "\n",
                  tile.rows, tile.quads);
}

/* A work-group has one batch, unless that would leave it small. The batches then continue the rows. */
static void stack_batches(gemm_kernel *kernel, register_tile tile) {
    const gemm_grid *grid = &kernel->plan.grid;
    kernel_request *request = &kernel->request;
    if (is_spare(kernel) || is_general(kernel) || grid->batch_count == 1 || !dlpi_has_one_line(grid) ||
        grid->row_blocks > USUAL_GROUP / 4 / tile.splits / request->items)
        return;
    request->outer_items[0] *= grid->batch_count;
    request->outer_items[1] = 1;
    shape_group(kernel, tile, request);
    dlpi_text_add(&request->definitions, "#define STACKED_BATCHES\n");
}

static void use_register_tile(gemm_kernel *kernel, const kernel_source *source, register_tile tile) {
    kernel->request.source = source;
    dlpi_spread_tiles(kernel, tile);
    define_structure(kernel);
    kernel->images = is_general(kernel) ? 0 : choose_images(kernel);
    dlpi_text_add(&kernel->request.definitions, "#define FEW_REGISTERS (%d && FP16_SUMS)\n",
                  kernel->device->can.item_registers <= 64);
}

/* The channels that the inner loop takes. More of them share its count and its cursors. */
static int64_t choose_step(const gemm_kernel *kernel, bool sums_in_fp16) {
    const gemm_shape *shape = &kernel->job->shape;
    const bool are_adjacent = shape->channels <= 1 || shape->input_channel_stride ==
                                                          dlpi_gemm_width(&kernel->job->epilogue, GEMM_INPUT);
    if (is_general(kernel) || !are_adjacent)
        return 0;
    if (!has_fixed_channels(kernel))
        return 4;
    int64_t step = sums_in_fp16 ? 16 : 8;
    while (step > 4 && shape->channels % step >= 4)
        step /= 2;
    return shape->channels < step ? 0 : step;
}

/* The largest tile that the registers hold, and then split-K until the device is full. */
static register_tile choose_dense_tile(const gemm_kernel *kernel, int64_t step, bool sums_in_fp16) {
    const gemm_grid *grid = &kernel->plan.grid;
    const gemm_variant *variant = &kernel->job->variant;
    const int64_t line = grid->shape.rows[WINDOW_AXES].size;
    const bool is_for_few =
        is_spare(kernel) ? dlpi_is_for_few_rows(kernel) : line <= 2 || kernel->device->is_plain;
    register_tile tile = {is_for_few ? 1 : 4, 2, 1};
    /* 32 sums and their operands would overflow 64 registers, and with their runs in float16, 96. */
    if (kernel->device->can.item_registers <= (sums_in_fp16 ? 96 : 64) || is_for_few || is_general(kernel) ||
        grid->shape.group_columns == 4 ||
        (is_spare(kernel) ? !kernel->job->packed
                          : grid->shape.columns <= 4 || !dlpi_fills_device(kernel, (register_tile){4, 2, 4})))
        tile.quads = 1;
    /* Each row holds a cursor, and with it 16 bytes of float16 or a window's bounds and a split's range.
     * There a short, wide tile is the one that fits. */
    const bool splits_windows =
        dlpi_count_windows(grid) > 0 && !is_general(kernel) && !dlpi_fills_device(kernel, tile);
    if ((sums_in_fp16 || splits_windows) && kernel->device->can.item_registers <= 64 && tile.rows > 2)
        tile = (register_tile){
            2, kernel->job->packed && grid->shape.group_columns != 4 && grid->shape.columns > 4 ? 2 : 1, 1};
    if (variant->rows && !variant->depth)
        tile = (register_tile){variant->rows, variant->columns / 4, 1};
    const int64_t most = min_i64(min_i64(MOST_SPLITS, step ? grid->shape.channels / step : 1),
                                 grid->tap_count * grid->shape.channels / LEAST_SPLIT_PRODUCTS);
    while (2 * tile.splits <= most &&
           (variant->splits ? tile.splits < variant->splits : !dlpi_fills_device(kernel, tile)))
        tile.splits *= 2;
    return tile;
}

static void choose_dense(gemm_kernel *kernel) {
    const gemm_job *job = kernel->job;
    const gemm_grid *grid = &kernel->plan.grid;
    const int64_t channels = grid->shape.channels;
    kernel->has_transposed_weights =
        !is_general(kernel) && dlpi_has_transposed_weights(kernel) && job->shape.group_columns == 1;
    const bool sums_in_fp16 = dlpi_define_quads(kernel, !kernel->has_transposed_weights);
    int64_t step = choose_step(kernel, sums_in_fp16);
    register_tile tile = choose_dense_tile(kernel, step, sums_in_fp16);
    tile.quads = kernel->has_transposed_weights ? 1 : tile.quads;
    const int64_t group = job->variant.group ? job->variant.group : USUAL_GROUP;
    const bool may_split =
        step > 0 && group / 2 * tile.rows * tile.quads * 16 <= kernel->device->can.local_bytes;
    tile.splits = may_split ? min_i64(tile.splits, group) : 1;
    const bool is_fixed = has_fixed_channels(kernel);
    const bool splits = may_split && (tile.splits > 1 || is_spare(kernel));
    /* A compiler loads a whole step ahead, and these keep more in the registers beside that. */
    const bool is_crowded =
        kernel->device->can.item_registers <= 64
            ? grid->batch_rank > 0 || !is_fixed || (step == 16 && tile.rows > 1 && !dlpi_has_one_line(grid))
            : splits && tile.quads > 1 && !sums_in_fp16;
    step = step > 4 && is_crowded ? step / 2 : step;
    use_register_tile(kernel, &register_kernel, tile);
    stack_batches(kernel, tile);
    text_builder *text = &kernel->request.definitions;
    dlpi_text_add(text, "#define WEIGHTS_TRANSPOSED %d\n#define WEIGHT_PAIRS %d\n",
                  kernel->has_transposed_weights,
                  job->packed && tile.quads == 2 && !(kernel->images & DLP_PATH_WEIGHT_IMAGES) &&
                      dlpi_gemm_alignment(kernel, GEMM_WEIGHTS) >= 8);
    dlpi_text_add(text,
                  "#define STEP %" PRId64 "\n#define HAS_TAIL %d\n#define FIXED_CHANNELS %" PRId64
                  "\n#define INPUT_ALIGNMENT %" PRId64 "\n",
                  step, !is_fixed || step == 0 || channels % step != 0,
                  is_fixed && step == 0 && channels <= 4 ? channels : 0,
                  step ? min_i64(dlpi_gemm_alignment(kernel, GEMM_INPUT), step) : 1);
    dlpi_text_add(text,
                  "#define WINDOWS %d\n#define GROUPED %d\n#define WEIGHTS_PACKED %d\n#define SPLIT_K "
                  "%d\n#define GROUP_SIZE %" PRId64 "\n",
                  is_general(kernel) || dlpi_count_windows(grid) > 0, grid->shape.group_columns > 1,
                  job->packed, splits, group);
}

static void choose_depthwise(gemm_kernel *kernel) {
    const gemm_row_axis *last = &kernel->plan.grid.shape.rows[WINDOW_AXES];
    const bool shares = !is_general(kernel) && last->dilation == 1 && last->step <= 2 && last->taps > 1;
    const bool is_wide = shares && last->taps > WIDEST_SHARED_WINDOW;
    dlpi_define_quads(kernel, true);
    dlpi_text_add(&kernel->request.definitions,
                  "#define WINDOW_TAPS %" PRId64 "\n#define WINDOW_STEP %" PRId64
                  "\n#define WIDE_WINDOW %d\n",
                  is_wide  ? WINDOW_PART
                  : shares ? last->taps
                           : 1,
                  shares ? last->step : 1, is_wide);
    const int32_t rows = kernel->job->variant.rows;
    use_register_tile(kernel, &depthwise_kernel,
                      (register_tile){rows                       ? rows
                                      : kernel->device->is_plain ? 1
                                                                 : 4,
                                      1, 1});
}

void dlpi_choose_register_tile(gemm_kernel *kernel) {
    (kernel->job->depthwise ? choose_depthwise : choose_dense)(kernel);
}

int32_t dlpi_register_tile_variants(const opencl_device *device, const gemm_job *job,
                                    gemm_variant *variants) {
    static const gemm_variant tiles[] = {
        {.rows = 4, .columns = 8},
        {.rows = 4, .columns = 4},
        {.added_paths = IMAGE_PATHS},
        {.added_paths = DLP_PATH_WEIGHT_IMAGES},
        {.added_paths = DLP_PATH_INPUT_IMAGES},
        {.group = 64},
        {.splits = 1},
        {.splits = 4},
        {.across = 2},
        {.across = 16},
        {.rows = 2, .columns = 4},
        {.rows = 8, .columns = 4},
        {.group = 256},
        {.group = 32, .across = 4},
        {.rows = 4, .columns = 8, .added_paths = IMAGE_PATHS},
        {.rows = 4, .columns = 4, .splits = 16},
        {.rows = 2, .columns = 8},
    };
    _Static_assert(2 * (1 + COUNT_OF(tiles) + GROUP_TILE_VARIANTS) <= GEMM_MAX_VARIANTS,
                   "each tile serves two methods");
    const int64_t most_columns = job->depthwise                 ? 4
                                 : job->shape.group_columns > 1 ? job->shape.group_columns
                                                                : INT32_MAX;
    int32_t count = 0;
    for (const gemm_variant *tile = tiles; tile < tiles + COUNT_OF(tiles); tile++)
        if (tile->columns <= most_columns && tile->group <= device->can.max_group_size &&
            !(tile->splits && job->depthwise) && !(tile->added_paths & ~device->can.paths)) {
            /* A path that is usual here is tried by leaving it out. */
            variants[count] = *tile;
            variants[count].dropped_paths = (uint16_t)(tile->added_paths & device->can.usual_paths);
            variants[count++].added_paths &= (uint16_t)~device->can.usual_paths;
        }
    return count;
}
