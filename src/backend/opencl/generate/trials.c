#include "backend/opencl/generate/trials.h"

#include "backend/opencl/driver/replay.h"
#include "backend/opencl/generate/gemm.h"
#include "base/half.h"
#include "base/integer.h"

#include <string.h>

enum {
    /* One panel, so that the weights are packed as they stand. */
    SIDE = PANEL_COLUMNS,
    ROWS = 24,
    MATRIX = ROWS * SIDE,
    /* Operands are neighbours in one buffer, as they are in a model's arena. */
    PLACES = 3,
    VALUE_BYTES = sizeof(float[PLACES][MATRIX]),
};

typedef struct path_trial {
    opencl_device *device;
    uint32_t path; /* a dlp_path, or in a quick trial several */
    dlpi_memory *memory;
    int64_t width;
    bool is_quick;
} path_trial;

/* Every sum of products of -1, 0 and 1 is exact. So is a softmax of their far multiples. */
static float first_value(int64_t i) {
    return (float)(i * i / 5 % 3 - 1);
}

static void put_value(const path_trial *trial, uint8_t *bytes, int64_t i, float value) {
    const uint16_t half = dlpi_half_from_double(value);
    memcpy(bytes + i * trial->width, trial->width == 2 ? (const void *)&half : &value, (size_t)trial->width);
}

static dlp_status fill(const path_trial *trial) {
    uint8_t bytes[VALUE_BYTES] = {0};
    for (int64_t i = 0; i < (int64_t)PLACES * MATRIX; i++)
        put_value(trial, bytes, i, first_value(i) * (trial->path == DLP_PATH_SUB_GROUPS ? 200.0F : 1.0F));
    for (int64_t i = 0; trial->path == DLP_PATH_INTEGER_DOTS && i < VALUE_BYTES; i++)
        bytes[i] = (uint8_t)(i * i / 5);
    return dlpi_opencl_memory.upload(&trial->device->base, trial->memory, 0, bytes, sizeof bytes);
}

static gemm_job plain_product(const path_trial *trial, int64_t from, int64_t to) {
    const int64_t width = trial->width;
    gemm_job job = {.shape = {.channels = SIDE,
                              .input_channel_stride = width,
                              .weight_channel_stride = width * SIDE,
                              .columns = SIDE,
                              .group_columns = 1,
                              .column_strides = {[GEMM_WEIGHTS] = width, [GEMM_OUTPUT] = width}},
                    .epilogue = {.sum_scale = 1, .is_float16 = width == 2, .has_fp16_weights = width == 2},
                    .packed = true,
                    .variant = trial->device->can.usual_paths & DLP_PATH_TENSOR_CORES
                                   ? dlpi_largest_tensor_tile(trial->device)
                                   : (gemm_variant){.rows = 1, .columns = 4}};
    for (int32_t i = 0; i < GEMM_OPERANDS; i++)
        job.operands[i] = (gemm_operand){trial->memory, width * MATRIX *
                                                            (i == GEMM_INPUT     ? from
                                                             : i == GEMM_WEIGHTS ? 0
                                                                                 : to)};
    for (int32_t i = 0; i < ROW_AXES; i++)
        job.shape.rows[i] = dlpi_plain_rows(i == WINDOW_AXES ? ROWS : 1);
    job.shape.rows[WINDOW_AXES].first = -1; /* so the first row is padding */
    job.shape.rows[WINDOW_AXES].input_stride = job.shape.rows[WINDOW_AXES].output_stride = width * SIDE;
    return job;
}

static dlp_status add_product(const path_trial *trial, int64_t from, int64_t to, dlpi_launch *launch) {
    const gemm_job job = plain_product(trial, from, to);
    return dlpi_add_gemm_tiles(trial->device, &job, launch);
}

/* Each product reads what the one before has written, so a stale cache shows. */
static dlp_status add_products(opencl_device *device, const void *trial, dlpi_launch *launch) {
    (void)device;
    TRY(add_product(trial, 1, 2, launch));
    TRY(add_product(trial, 2, 1, launch));
    return add_product(trial, 1, 2, launch);
}

/* What add_products should leave. Only the last product can be too large for float16 to hold exactly. */
static void expect_products(const path_trial *trial, uint8_t bytes[VALUE_BYTES]) {
    float values[PLACES][MATRIX];
    for (int32_t i = 0; i < PLACES * MATRIX; i++)
        values[i / MATRIX][i % MATRIX] = first_value(i);
    for (int32_t product = 0; product < 3; product++)
        for (int32_t i = 0; i < MATRIX; i++) {
            float sum = 0;
            for (int32_t k = 0; i >= SIDE && k < SIDE; k++)
                sum += values[1 + product % 2][(i / SIDE - 1) * SIDE + k] * values[0][k * SIDE + i % SIDE];
            values[2 - product % 2][i] = sum;
        }
    for (int32_t i = 0; i < PLACES * MATRIX; i++)
        put_value(trial, bytes, i, values[i / MATRIX][i % MATRIX]);
}

/* Any bytes are packed weights, and wrapping sums are exact. */
static dlp_status add_integer_product(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    const path_trial *trial = untyped;
    gemm_job job = plain_product(trial, 1, 2);
    job.shape.channels = INT64_C(4) * SIDE;
    job.shape.input_channel_stride = 1;
    job.format = (weight_format){8, SIDE, FULL_HEADER_BYTES, .has_zero_points = true};
    job.is_integer = true;
    job.integers = (integer_epilogue){HOLDS_UINT8, .output_type = HOLDS_INT32, .input_zero_point = 3};
    job.input_quantization[0] = job.input_quantization[1] = job.operands[GEMM_OUTPUT];
    job.variant = (gemm_variant){0};
    return dlpi_add_gemm_tiles(device, &job, launch);
}

static dlp_status add_softmax(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    const path_trial *trial = untyped;
    reduce_job job = {REDUCE_SOFTMAX, 2, {1, MATRIX}, .reduced = {false, true}};
    for (int64_t slot = OPERAND_SRC; slot <= OPERAND_DST; slot++)
        job.operands[slot] = (reduce_operand){trial->memory,
                                              slot * MATRIX * trial->width,
                                              trial->width == 2 ? DLP_FLOAT16 : DLP_FLOAT32,
                                              {0, trial->width}};
    return dlpi_add_reduce(device, &job, launch);
}

static dlp_status run_with(const path_trial *trial, uint32_t paths, uint8_t result[VALUE_BYTES]) {
    opencl_device *device = trial->device;
    device->can.usual_paths = paths;
    TRY(fill(trial));
    dlpi_launch *launch = NULL;
    TRY(dlpi_launch_create(device, NULL, &launch));
    dlp_status status = (trial->path == DLP_PATH_SUB_GROUPS     ? add_softmax
                         : trial->path == DLP_PATH_INTEGER_DOTS ? add_integer_product
                                                                : add_products)(device, trial, launch);
    /* The second run of a plan records it, and the third uses that again. */
    void *replay = NULL;
    for (int32_t run = 0; status == DLP_OK && run < (trial->path == DLP_PATH_RECORDED_QUEUES ? 3 : 1);
         run++) {
        bool has_run = false;
        if (run > 0)
            status = fill(trial);
        if (status == DLP_OK)
            status = dlpi_opencl_replay(&device->base, launch, &replay, &has_run);
        if (status == DLP_OK && !has_run)
            status = launch->run(launch);
    }
    dlpi_opencl_release_replay(&device->base, replay);
    launch->destroy(launch);
    TRY(status);
    return dlpi_opencl_memory.download(&device->base, trial->memory, 0, result, VALUE_BYTES);
}

/* What only the path can be blamed for is no failure. */
static dlp_status check_path(const path_trial *trial, const uint8_t wanted[VALUE_BYTES], bool *works) {
    opencl_device *device = trial->device;
    uint8_t got[VALUE_BYTES];
    device->lacks_image = false;
    device->refused = NULL;
    device->base.stats.paths_taken = 0;
    const dlp_status status = run_with(trial, trial->path, got);
    if (status != DLP_OK && !device->refused && !device->lacks_group_size && !device->lacks_image)
        return status;
    *works = status == DLP_OK && !(trial->path & ~device->base.stats.paths_taken) &&
             memcmp(got, wanted, sizeof got) == 0;
    return DLP_OK;
}

static dlp_status compare(const path_trial *trial, bool *works) {
    uint8_t wanted[VALUE_BYTES];
    TRY(run_with(trial, 0, wanted));
    TRY(check_path(trial, wanted, works));
    dlpi_opencl_settle_refusals(trial->device, true);
    return DLP_OK;
}

/* One program, against the host's result. If it fails, its paths stay untried, and each gets a full trial,
 * which also settles any refusal. */
static dlp_status judge_quickly(const path_trial *trial) {
    uint8_t wanted[VALUE_BYTES] = {0};
    bool works = false;
    expect_products(trial, wanted);
    TRY(check_path(trial, wanted, &works));
    if (!works)
        trial->device->tried_paths[trial->width == 2] &= ~trial->path;
    return DLP_OK;
}

static dlp_status judge(const path_trial *trial) {
    opencl_device *device = trial->device;
    bool works = false;
    TRY(compare(trial, &works));
    if (!works && trial->path == DLP_PATH_TENSOR_CORES && device->can.hides_local_memory) {
        device->can.hides_local_memory = false;
        TRY(compare(trial, &works));
    }
    if (!works) {
        device->can.paths &= ~trial->path;
        dlpi_opencl_log(device, DLP_LOG_WARNING, "the path %s failed its trial, and is not used",
                        dlp_path_name((dlp_path)trial->path));
    }
    return DLP_OK;
}

/* It leaves no trace in the device's state, and has its own queue, because the usual one may be waiting for
 * an event that its caller has yet to set. */
static dlp_status run_apart(const path_trial *trial) {
    opencl_device *device = trial->device;
    cl_command_queue usual_queue = device->queue;
    const queue_backlog backlog = device->backlog;
    const bool is_deferring = device->is_deferring;
    const bool avoids_compiling = device->avoids_compiling;
    const program_choice choice = device->choice;
    const uint32_t usual_paths = device->can.usual_paths;
    const dlp_stats stats = device->base.stats;
    cl_command_queue queue = NULL;
    TRY(dlpi_opencl_create_queue(device, &queue));
    device->queue = queue;
    device->backlog = (queue_backlog){0};
    const int64_t released_bytes = atomic_exchange(&device->released_bytes, 0);
    device->is_deferring = device->avoids_compiling = false;
    device->choice = CHOICE_BEST;
    const dlp_status status = (trial->is_quick ? judge_quickly : judge)(trial);
    device->setup.api.ReleaseCommandQueue(queue);
    device->lacks_group_size = false;
    device->queue = usual_queue;
    device->backlog = backlog;
    device->released_bytes += released_bytes;
    device->is_deferring = is_deferring;
    device->avoids_compiling = avoids_compiling;
    device->choice = choice;
    device->base.info.paths = device->can.paths;
    device->base.info.usual_paths = device->can.usual_paths = usual_paths & device->can.paths;
    device->base.stats.paths_taken = stats.paths_taken;
    device->base.stats.launches = stats.launches;
    device->base.stats.last_kernel = stats.last_kernel;
    return status;
}

static dlp_status try_untried(opencl_device *device, uint32_t paths, bool is_float16, bool is_quick) {
    path_trial trial = {device, paths & device->can.paths & ~device->tried_paths[is_float16],
                        .width = is_float16 ? 2 : 4, .is_quick = is_quick};
    if (!trial.path)
        return DLP_OK;
    TRY(dlpi_opencl_memory.allocate(&device->base, VALUE_BYTES, false, &trial.memory));
    device->tried_paths[is_float16] |= trial.path;
    const dlp_status status = run_apart(&trial);
    dlpi_opencl_memory.release(&device->base, trial.memory);
    if (status != DLP_OK)
        device->tried_paths[is_float16] &= ~trial.path;
    return status;
}

dlp_status dlpi_try_paths(opencl_device *device, uint32_t paths, bool is_float16) {
    TRY(try_untried(device, paths & IMAGE_PATHS, is_float16, true));
    TRY(try_untried(device, paths & DLP_PATH_TENSOR_CORES, is_float16, true));
    for (uint32_t path = 1; path <= paths; path *= 2)
        TRY(try_untried(device, paths & path, is_float16, false));
    return DLP_OK;
}
