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

/* `large` if that fills the device. If not, a tile of 4 by 4, and split-K until the device is full. With no
 * step there is one program for every size. */
static register_tile choose_tile(const gemm_kernel *kernel, register_tile large, int64_t step) {
    const gemm_grid *grid = &kernel->plan.grid;
    register_tile tile = {step > 0 && is_gemv(kernel) ? 1 : 4, 1, 1};
    if (is_for_processor(kernel))
        return (register_tile){tile.rows, PANEL_COLUMNS / 4, 1};
    if (step == 0)
        return tile;
    if (tile.rows > 1 && kernel->device->choice == CHOICE_BEST && grid->shape.columns > 4 &&
        grid->shape.rows[WINDOW_AXES].size >= large.rows && dlpi_fills_device(kernel, large))
        return large;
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
                  "#define SPLIT_K %d\n#define GROUP_SIZE %d\n",
                  has_few_registers(kernel), splits, USUAL_GROUP);
}

static void define_step(gemm_kernel *kernel, int64_t step) {
    dlpi_text_add(&kernel->request.definitions, "#define STEP_LINES %" PRId64 "\n#define ZERO_POINTS %d\n",
                  step, step == 0 || kernel->job->format.has_zero_points);
}

static void choose_integer(gemm_kernel *kernel) {
    const device_capabilities *can = &kernel->device->can;
    const gemm_grid *grid = &kernel->plan.grid;
    kernel_request *request = &kernel->request;
    request->paths = dlpi_gemm_paths(kernel->device, kernel->job) & DLP_PATH_INTEGER_DOTS;
    const bool has_dots = request->paths != 0;
    request->options.standard = has_dots ? can->dot_standard : 0;
    const int64_t alignment = input_alignment(kernel);
    /* The twin does four times the work for each word, and has a second set of sums. */
    const int64_t step = has_dots && alignment >= 4 * LONG_STEP ? LONG_STEP : alignment >= 4;
    const bool is_wide = can->item_registers > (has_dots ? 64 : 128);
    use_tile(kernel, &integer_kernel, choose_tile(kernel, (register_tile){4, is_wide ? 2 : 1, 1}, step),
             step > 0);
    define_step(kernel, step);
    const bool is_matrix = step > 0 && grid->batch_rank == 0 && dlpi_has_one_line(grid);
    dlpi_text_add(&request->definitions,
                  "#define DOT_FORM %" PRId32
                  "\n#define BATCHED %d\n#define ONE_LINE %d\n#define WINDOW_RANK 3\n",
                  has_dots ? can->dot_form : DOTS_NONE, !is_matrix, is_matrix);
}

static void choose_depthwise(gemm_kernel *kernel) {
    const gemm_row_axis *last = &kernel->plan.grid.shape.rows[WINDOW_AXES];
    const bool has_words = input_alignment(kernel) >= 4;
    const bool shares =
        has_words && last->dilation == 1 && last->step <= 2 && (last->taps == 3 || last->taps == 5);
    use_tile(kernel, &depthwise_kernel, (register_tile){4, 1, 1}, false);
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
    const register_tile large = {has_few_registers(kernel) ? 4 : 8, 1, 1};
    use_tile(kernel, &unpacking_kernel, choose_tile(kernel, large, step), step > 0);
    define_step(kernel, step);
    dlpi_text_add(&kernel->request.definitions, "#define BITS %" PRId32 "\n", format->bits);
}

void dlpi_choose_quantized_tile(gemm_kernel *kernel) {
    const gemm_job *job = kernel->job;
    (!job->is_integer ? choose_unpacking : job->depthwise ? choose_depthwise : choose_integer)(kernel);
}
