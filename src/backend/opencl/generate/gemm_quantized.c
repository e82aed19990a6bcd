/* Chooses the kernel and the tile for quantised weights. The three schedules share the kernels. */
#include "backend/opencl/generate/gemm.h"

#include "base/integer.h"
#include "schedule/gemm/dot_format.h"

static const kernel_source integer_kernel = {"gemm_integer_tile",
                                             .file = "kernels/quantized/integer_tile.cl"};
static const kernel_source depthwise_kernel = {"gemm_integer_depthwise",
                                               .file = "kernels/quantized/integer_depthwise.cl"};
static const kernel_source unpacking_kernel = {
    "gemm_unpacking_tile", .file = "kernels/quantized/unpacking_tile.cl", .may_approximate = true};

enum {
    /* The lines that an inner loop takes at most: 16 bytes of an integer input, or a usual block. */
    LONG_STEP = 4,
    /* A split with fewer would spend more on adding the sums than on making them. */
    LEAST_SPLIT_LINES = 8,
};

static bool is_for_processor(const gemm_kernel *kernel) {
    return kernel->device->setup.found.capabilities.schedule == SCHEDULE_CPU;
}

static bool has_few_registers(const gemm_kernel *kernel) {
    return kernel->device->can.item_registers <= 64;
}

static int64_t input_alignment(const gemm_kernel *kernel) {
    return kernel->device->is_plain ? 1 : dlpi_gemm_alignment(kernel, GEMM_INPUT);
}

static bool is_gemv(const gemm_kernel *kernel) {
    return kernel->device->choice == CHOICE_BEST ? kernel->plan.grid.shape.rows[WINDOW_AXES].size <= 2
                                                 : dlpi_is_for_few_rows(kernel);
}

/* The tiles that a device's registers hold. */
typedef struct tile_sizes {
    register_tile large, small;
} tile_sizes;

/* The large tile if that fills the device. If not, the small one, and split-K until the device is full. With
 * no step the tile is the same for every size. */
static register_tile choose_tile(const gemm_kernel *kernel, tile_sizes sizes, int64_t step) {
    const gemm_grid *grid = &kernel->plan.grid;
    const bool has_one_row = step > 0 && is_gemv(kernel);
    if (is_for_processor(kernel))
        return (register_tile){has_one_row ? 1 : 4, PANEL_COLUMNS / 4, 1};
    register_tile tile = has_one_row ? (register_tile){1, 1, 1} : sizes.small;
    if (step == 0)
        return tile;
    if (!has_one_row && kernel->device->choice == CHOICE_BEST && grid->shape.columns > 4 &&
        grid->shape.rows[WINDOW_AXES].size >= sizes.large.rows && dlpi_fills_device(kernel, sizes.large))
        return sizes.large;
    const int64_t lines = grid->shape.channels / WORD_VALUES(kernel->job->format.bits);
    const int64_t most =
        min_i64(min_i64(MOST_SPLITS, lines / step), grid->tap_count * lines / LEAST_SPLIT_LINES);
    while (2 * tile.splits <= most && !dlpi_fills_device(kernel, tile))
        tile.splits *= 2;
    return tile;
}

static void use_tile(gemm_kernel *kernel, const kernel_source *source, register_tile tile, bool may_split) {
    kernel_request *request = &kernel->request;
    const opencl_device *device = kernel->device;
    may_split = may_split && !is_for_processor(kernel) &&
                USUAL_GROUP / 2 * tile.rows * tile.quads * 16 <= device->can.local_bytes;
    tile.splits = may_split ? tile.splits : 1;
    request->source = source;
    dlpi_spread_tiles(kernel, tile);
    if (is_for_processor(kernel))
        request->group_shape[0] = request->group_shape[1] = 1;
    /* A GEMV is nearly always split, so it has no second program. */
    const bool splits = may_split && (tile.splits > 1 || tile.rows == 1 || device->choice != CHOICE_BEST);
    dlpi_text_add(&request->definitions,
                  "#define MATH_LANES 4\n#define INPUT_QUADS 0\n#define WEIGHT_QUADS 0\n"
                  "#define EPILOGUE_QUADS 0\n#define FP16_SUMS 0\n#define FEW_REGISTERS %d\n"
                  "#define SPLIT_K %d\n#define GROUP_SIZE %d\n#define ON_PROCESSOR %d\n",
                  has_few_registers(kernel), splits, USUAL_GROUP, is_for_processor(kernel));
}

static bool has_zero_points(const gemm_kernel *kernel) {
    return kernel->job->format.has_zero_points || kernel->device->choice == CHOICE_GENERAL;
}

static void define_step(gemm_kernel *kernel, int64_t step) {
    dlpi_text_add(&kernel->request.definitions, "#define STEP_LINES %" PRId64 "\n#define ZERO_POINTS %d\n",
                  step, has_zero_points(kernel));
}

/* What every item would otherwise have to find out, and keep. */
static void define_structure(gemm_kernel *kernel, bool is_special, bool has_one_line) {
    const gemm_grid *grid = &kernel->plan.grid;
    const bool is_usual = is_special && grid->batch_rank == 0 && dlpi_count_windows(grid) < 3;
    dlpi_text_add(&kernel->request.definitions,
                  "#define BATCHED %d\n#define ONE_LINE %d\n#define WINDOW_RANK %d\n", !is_usual,
                  has_one_line, is_usual ? 2 : 3);
}

/* Each row holds a cursor and a step of words. With windows it also holds a key, with zero points a sum, and
 * in the twin a second set of sums. These are the tiles that the lab's compilers fit into 64 registers. */
static tile_sizes small_integer_tiles(const gemm_kernel *kernel, bool has_dots, bool is_matrix,
                                      int64_t step) {
    const bool zero_points = has_zero_points(kernel);
    const register_tile narrow = {has_dots || !zero_points ? 2 : 1, 1, 1};
    const register_tile wide = {2, 2, 1};
    if (!has_dots || (step == 0 && zero_points))
        return (tile_sizes){narrow, narrow};
    if (is_matrix)
        return (tile_sizes){zero_points ? wide : (register_tile){4, 1, 1}, wide};
    return (tile_sizes){wide, narrow};
}

static void choose_integer(gemm_kernel *kernel) {
    const device_capabilities *can = &kernel->device->can;
    const gemm_grid *grid = &kernel->plan.grid;
    kernel_request *request = &kernel->request;
    request->paths = dlpi_gemm_paths(kernel->device, kernel->job) & DLP_PATH_INTEGER_DOTS;
    const bool has_dots = request->paths != 0;
    request->options.standard = has_dots ? can->dot_standard : 0;
    const int64_t alignment = input_alignment(kernel);
    const bool is_matrix = alignment >= 4 && dlpi_has_one_line(grid);
    const bool is_crowded =
        has_few_registers(kernel) && !is_matrix &&
        (has_zero_points(kernel) || grid->batch_rank > 0 || dlpi_count_windows(grid) == 3);
    /* The twin does four times the work for each word, so one is enough. */
    const int64_t step = has_dots && !is_crowded && alignment / 4 >= LONG_STEP ? LONG_STEP : alignment >= 4;
    const tile_sizes usual = {{4, can->item_registers > (has_dots ? 64 : 128) ? 2 : 1, 1}, {4, 1, 1}};
    tile_sizes sizes =
        has_few_registers(kernel) ? small_integer_tiles(kernel, has_dots, is_matrix, step) : usual;
    /* Bytes are slow to gather, so they should serve many columns. */
    sizes.small = step > 0 ? sizes.small : sizes.large;
    use_tile(kernel, &integer_kernel, choose_tile(kernel, sizes, step), step > 0);
    define_step(kernel, step);
    define_structure(kernel, step > 0, is_matrix);
    dlpi_text_add(&request->definitions, "#define DOT_FORM %" PRId32 "\n",
                  has_dots ? can->dot_form : DOTS_NONE);
}

static void choose_depthwise(gemm_kernel *kernel) {
    const gemm_row_axis *last = &kernel->plan.grid.shape.rows[WINDOW_AXES];
    const bool has_words = input_alignment(kernel) >= 4;
    const bool shares =
        has_words && last->dilation == 1 && last->step <= 2 && (last->taps == 3 || last->taps == 5);
    const int64_t rows = shares && last->taps == 5 && has_few_registers(kernel) ? 2 : 4;
    use_tile(kernel, &depthwise_kernel, (register_tile){rows, 1, 1}, false);
    define_structure(kernel, has_words, false);
    dlpi_text_add(&kernel->request.definitions,
                  "#define INPUT_WORDS %d\n#define WINDOW_TAPS %" PRId64 "\n#define WINDOW_STEP %" PRId64
                  "\n",
                  has_words, shares ? last->taps : 1, shares ? last->step : 1);
}

static void choose_unpacking(gemm_kernel *kernel) {
    const weight_format *format = &kernel->job->format;
    const int64_t channels = kernel->job->shape.channels;
    const int64_t line_values = WORD_VALUES(format->bits);
    int64_t step = input_alignment(kernel) >= 4 && channels % line_values == 0;
    /* A GEMV waits for memory, so it asks for several lines at once. */
    if (step > 0 && is_gemv(kernel) && (channels / line_values | format->block_lines) % LONG_STEP == 0)
        step = LONG_STEP;
    const int64_t few_rows = has_few_registers(kernel) && (step == 0 || format->has_zero_points) ? 2 : 4;
    const tile_sizes sizes = {{kernel->device->can.item_registers > 96 ? 8 : few_rows, 1, 1},
                              {few_rows, 1, 1}};
    use_tile(kernel, &unpacking_kernel, choose_tile(kernel, sizes, step), step > 0);
    define_step(kernel, step);
    define_structure(kernel, step > 0, step > 0 && dlpi_has_one_line(&kernel->plan.grid));
    dlpi_text_add(&kernel->request.definitions, "#define BITS %" PRId32 "\n", format->bits);
}

void dlpi_choose_quantized_tile(gemm_kernel *kernel) {
    const gemm_job *job = kernel->job;
    (!job->is_integer ? choose_unpacking : job->depthwise ? choose_depthwise : choose_integer)(kernel);
}
