/* Chooses how a GEMM runs, and makes its kernels' requests. */
#include "backend/opencl/generate/gemm.h"

#include "backend/opencl/generate/trials.h"
#include "base/integer.h"

#include <stdlib.h>
#include <string.h>

/* How far a tile's loads may look past the end of the depth. */
#define MOST_TILE_DEPTH 1024

typedef struct processor_kernel {
    kernel_source source;
    const char *loop;
} processor_kernel;

static const processor_kernel dense_blocks = {
    {"gemm_blocks", "kernels/gemm/blocks.cl", .loop_file = "kernels/gemm/dense_block.cl"}, "dense_block"};
static const processor_kernel depthwise_blocks = {
    {"gemm_blocks", "kernels/gemm/blocks.cl", .loop_file = "simd/gemm/depthwise.h"}, "depthwise_block"};
static const processor_kernel group_blocks = {
    {"gemm_blocks", "kernels/gemm/blocks.cl", .loop_file = "simd/gemm/groups.h"}, "groups_block"};
static const processor_kernel winograd_blocks = {
    {"winograd_blocks", "kernels/gemm/blocks.cl", .loop_file = "simd/gemm/winograd.h"}, "winograd_block"};

static const processor_kernel *const processor_kernels[PATH_COUNT] = {[PATH_TILES] = &dense_blocks,
                                                                      [PATH_GEMV] = &dense_blocks,
                                                                      [PATH_DEPTHWISE] = &depthwise_blocks,
                                                                      [PATH_GROUPS] = &group_blocks,
                                                                      [PATH_WINOGRAD] = &winograd_blocks};

/* Whether padding or the count of work takes an index past 32 bits, though every buffer is small. */
static bool reaches_far(const gemm_kernel *kernel) {
    const gemm_grid *grid = &kernel->plan.grid;
    double reach = (double)grid->tap_count * (double)(grid->shape.channels + 7) + MOST_TILE_DEPTH +
                   (double)kernel->request.items * (double)max_i64(kernel->request.outer_items[0], 1) *
                       (double)max_i64(kernel->request.outer_items[1], 1);
    for (int32_t i = 0; i < ROW_AXES; i++) {
        const gemm_row_axis *axis = &grid->shape.rows[i];
        const int64_t span = abs_i64(axis->first) + axis->taps * abs_i64(axis->dilation) + axis->extent;
        reach += ((double)span + (double)(axis->size + 3) * (double)axis->step) *
                 (double)(abs_i64(axis->input_stride) + 1);
    }
    return reach > INT32_MAX;
}

static void set_divisors(gemm_grid *grid, int64_t pack) {
    for (int32_t i = 0; i < WINDOW_AXES; i++)
        grid->by_rows[i] = dlpi_divisor(grid->shape.rows[i + 1].size);
    for (int32_t i = 0; i < COUNT_OF(grid->by_taps); i++)
        grid->by_taps[i] = dlpi_divisor(grid->shape.rows[WINDOW_AXES - i].taps);
    grid->by_channels = dlpi_divisor(round_up(grid->shape.channels, pack));
    grid->by_block_columns = dlpi_divisor(grid->block_columns);
}

static double count_multiply_adds(const gemm_grid *grid) {
    return (double)grid->batch_count * (double)grid->row_count * (double)grid->shape.columns *
           (double)grid->tap_count * (double)grid->shape.channels;
}

/* The most besides the operands is that of the spreading of Winograd's method: two tensors, a count and the
 * table. */
_Static_assert(sizeof(gemm_grid) + (2 * (GEMM_OPERANDS + 2) + 2) * sizeof(int64_t) <= 1024,
               "every device takes this many bytes of arguments");

_Static_assert(offsetof(gemm_grid, tasks) + (2 * (GEMM_OPERANDS + 2) + 2) * sizeof(int64_t) +
                       sizeof(integer_epilogue) <=
                   1024,
               "an integer job's arguments fit too");

static void pass_integer_steps(const gemm_job *job, kernel_request *request) {
    static const char *const names[] = {"input_scale", "input_zero_point"};
    for (int32_t i = 0; i < COUNT_OF(names); i++)
        dlpi_pass_input(request, names[i], job->input_quantization[i].memory,
                        job->input_quantization[i].offset);
    dlpi_pass_table(request, "float", "levels", job->table, job->table ? sizeof(float[TABLE_LEVELS]) : 0);
    dlpi_pass_value(request, "integer_epilogue", "steps", &job->integers, sizeof job->integers);
}

/* Lays the grid out as the kernel declares it, and returns its size. Only the indices between the epilogue
 * and the flags change their width. */
static size_t pack_grid(const kernel_request *request, bool is_short, gemm_grid *grid) {
    const size_t indices_end = is_short ? offsetof(gemm_grid, tasks) : offsetof(gemm_grid, columns_outermost);
    const size_t flag_bytes = is_short ? 0 : sizeof *grid - indices_end;
    uint8_t *bytes = (uint8_t *)grid;
    const size_t head = sizeof grid->epilogue;
    const size_t end =
        head + dlpi_request_pack(request, bytes + head, (indices_end - head) / sizeof(index_t));
    memmove(bytes + end, bytes + indices_end, flag_bytes);
    return end + flag_bytes;
}

dlp_status dlpi_gemm_kernel_add(gemm_kernel *kernel, dlpi_launch *launch) {
    static const char *const names[GEMM_OPERANDS] = {"input", "weights",  "output",
                                                     "bias",  "residual", "slopes"};
    kernel_request *request = &kernel->request;
    gemm_grid *grid = &kernel->plan.grid;
    set_divisors(grid, kernel->pack ? kernel->pack : 4);
    if (request->work == 0)
        request->work = count_multiply_adds(grid) * (kernel->job->depthwise ? ACCESS_WORK : 1);
    for (int32_t i = 0; i < GEMM_OPERANDS; i++)
        (i == GEMM_OUTPUT ? dlpi_pass_output : dlpi_pass_input)(
            request, names[i], kernel->job->operands[i].memory, kernel->job->operands[i].offset);
    if (kernel->job->is_integer)
        pass_integer_steps(kernel->job, request);
    else if (kernel->job->format.bits)
        dlpi_pass_value(request, "weight_format", "format", &kernel->job->format, sizeof(weight_format));
    request->wide = request->wide || dlpi_request_needs_wide(request) || reaches_far(kernel);
    dlpi_text_add(&request->definitions, "#define FLOAT16 %d\n#define FP16_WEIGHTS %d\n",
                  grid->epilogue.is_float16, grid->epilogue.has_fp16_weights);
    if (kernel->is_dense_blocks)
        dlpi_pass_value(request, "int", "is_gemv", &kernel->is_gemv, sizeof kernel->is_gemv);
    else
        dlpi_text_add(&request->definitions, "#define ACTIVATION_KIND %" PRId32 "\n",
                      grid->epilogue.activation);
    /* An image's coordinates have 32 bits. */
    const bool has_weight_image = !request->wide && (kernel->images & DLP_PATH_WEIGHT_IMAGES);
    const bool has_input_image = !request->wide && (kernel->images & DLP_PATH_INPUT_IMAGES);
    dlpi_text_add(&request->definitions, "#define WEIGHT_IMAGE %d\n#define INPUT_IMAGE %d\n",
                  has_weight_image, has_input_image);
    if (!request->wide)
        request->paths |= kernel->images;
    if (has_weight_image)
        dlpi_pass_image(request, "weight_image", kernel->job->operands[GEMM_WEIGHTS].memory,
                        grid->epilogue.has_fp16_weights);
    dlpi_text_add(&request->definitions, "#define ZERO_OUTSIDE_IMAGES %d\n",
                  (kernel->device->can.faults & FAULT_ZERO_OUTSIDE_IMAGES) != 0);
    if (has_input_image)
        dlpi_pass_image(request, "input_image", kernel->job->operands[GEMM_INPUT].memory,
                        grid->epilogue.is_float16);
    dlpi_pass_overflow(request, kernel->device, kernel->job->checks_overflow);
    dlpi_pass_table(request, "gemm_batch", "table", kernel->plan.table,
                    dlpi_request_pack(request, kernel->plan.table, kernel->plan.table_count));
    dlpi_pass_value(request, "gemm_grid", "parameters", grid,
                    pack_grid(request, kernel->job->is_integer, grid));
    const dlp_status status = dlpi_launch_add(launch, request);
    free(kernel->plan.table);
    return status;
}

static dlp_status add_blocks(const opencl_device *device, const gemm_job *job, dlpi_launch *launch) {
    gemm_kernel kernel = {.device = device, .job = job};
    gemm_path path = PATH_TILES;
    TRY(dlpi_gemm_plan_blocks(job, device->can.compute_units, &kernel.plan, &path));
    kernel.request.source = &processor_kernels[path]->source;
    kernel.request.wide = true;
    kernel.request.items = kernel.plan.grid.tasks;
    dlpi_text_add(&kernel.request.definitions, "#define BLOCK_LOOP %s\n", processor_kernels[path]->loop);
    kernel.is_dense_blocks = processor_kernels[path] == &dense_blocks;
    kernel.is_gemv = path == PATH_GEMV;
    return dlpi_gemm_kernel_add(&kernel, launch);
}

static dlp_status generate(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    gemm_job job = *(const gemm_job *)untyped;
    if (job.format.bits) {
        const bool may_take_dots = job.is_integer && !job.depthwise;
        TRY(dlpi_try_paths(device, may_take_dots ? dlpi_gemm_paths(device, &job) & DLP_PATH_INTEGER_DOTS : 0,
                           false));
        return dlpi_add_gemm_tiles(device, &job, launch);
    }
    if (device->is_plain) {
        job.variant = (gemm_variant){.method = METHOD_DIRECT};
        job.may_sum_in_fp16 = false;
    }
    /* With a number of rows, a processor takes the tiles that serve every size. */
    const opencl_schedule own = device->setup.found.capabilities.schedule;
    if (device->choice != CHOICE_BEST)
        job.variant = (gemm_variant){METHOD_DIRECT, .rows = own == SCHEDULE_CPU ? BLOCK_MAX_ROWS : 0};
    /* Blocks need more private memory than a GPU has, so they are no fallback there. */
    if (device->is_plain ? device->can.schedule == SCHEDULE_CPU && device->can.is_processor
                         : own == SCHEDULE_CPU)
        return add_blocks(device, &job, launch);
    const uint32_t paths = dlpi_gemm_paths(device, &job);
    uint32_t by_type[2] = {0}; /* float32, then float16 */
    by_type[job.epilogue.has_fp16_weights != 0] |= DLP_PATH_WEIGHT_IMAGES;
    by_type[job.epilogue.is_float16 != 0] |=
        DLP_PATH_INPUT_IMAGES | (job.epilogue.is_float16 ? DLP_PATH_TENSOR_CORES : 0);
    for (int32_t type = 0; type < COUNT_OF(by_type); type++)
        TRY(dlpi_try_paths(device, paths & by_type[type], type));
    const int64_t parts = dlpi_count_deep_parts(device, &job);
    if (parts > 1)
        return dlpi_add_deep_parts(device, &job, parts, launch);
    const int32_t method = job.variant.method;
    const bool transforms = method != METHOD_DIRECT && dlpi_winograd_fits(device, &job) &&
                            (method == METHOD_WINOGRAD || dlpi_winograd_pays(device, &job));
    return transforms ? dlpi_add_winograd(device, &job, launch) : dlpi_add_gemm_tiles(device, &job, launch);
}

dlp_status dlpi_opencl_gemm(dlpi_device *base, const gemm_job *job, dlpi_launch **launch) {
    return dlpi_opencl_prepare(base, generate, job, launch);
}

/* The two methods take turns, so that a short search tries both. */
int32_t dlpi_opencl_gemm_variants(const dlpi_device *base, const gemm_job *job,
                                  gemm_variant variants[GEMM_MAX_VARIANTS]) {
    const opencl_device *device = (const opencl_device *)base;
    if (device->can.schedule == SCHEDULE_CPU)
        return dlpi_gemm_block_variants(job, variants);
    gemm_variant tiles[GEMM_MAX_VARIANTS / 2];
    const int32_t tile_count = dlpi_gemm_tile_variants(device, job, tiles);
    const int32_t last_method = dlpi_winograd_fits(device, job) ? METHOD_WINOGRAD : METHOD_DIRECT;
    int32_t count = 0;
    for (int32_t i = 0; i < tile_count; i++)
        for (tiles[i].method = METHOD_DIRECT; tiles[i].method <= last_method; tiles[i].method++)
            variants[count++] = tiles[i];
    return count;
}
