/* Tries each optional path on a device, against its plain twin, before any job depends on it. No query can
 * promise inline PTX, or more local memory than OpenCL reports, and drivers have got images wrong. */
#include "backend/opencl/generate/gemm.h"

#include "base/half.h"
#include "base/integer.h"

#include <string.h>

enum {
    SIDE = 24,
    /* One panel, so that the weights are packed as they stand. */
    COLUMNS = PANEL_COLUMNS,
    VALUE_BYTES = sizeof(float) * SIDE * SIDE,
};

/* The input, the weights and the output, each in memory of its own. */
typedef struct trial_operands {
    dlpi_memory *memory[GEMM_OUTPUT + 1];
    bool is_float16;
} trial_operands;

/* Every sum of their products is exact. */
static dlp_status fill(opencl_device *device, const trial_operands *operands, int32_t which) {
    uint8_t bytes[VALUE_BYTES] = {0};
    for (size_t i = 0; which != GEMM_OUTPUT && i < (size_t)SIDE * SIDE; i++) {
        const float value = (float)((i + (size_t)which) * i % 13) - 6;
        const uint16_t half = dlpi_half_from_double(value);
        if (operands->is_float16)
            memcpy(bytes + i * sizeof half, &half, sizeof half);
        else
            memcpy(bytes + i * sizeof value, &value, sizeof value);
    }
    return dlpi_opencl_memory.upload(&device->base, operands->memory[which], 0, bytes, sizeof bytes);
}

static dlp_status multiply(opencl_device *device, const trial_operands *operands, gemm_variant variant,
                           uint8_t result[VALUE_BYTES]) {
    const int64_t width = operands->is_float16 ? 2 : 4;
    gemm_job job = {.shape = {.channels = SIDE,
                              .input_channel_stride = width,
                              .weight_channel_stride = width * COLUMNS,
                              .columns = COLUMNS,
                              .group_columns = 1,
                              .column_strides = {[GEMM_WEIGHTS] = width, [GEMM_OUTPUT] = width}},
                    .epilogue = {.sum_scale = 1,
                                 .is_float16 = operands->is_float16,
                                 .has_fp16_weights = operands->is_float16},
                    .packed = true,
                    .variant = variant};
    for (int32_t i = 0; i < GEMM_OPERANDS; i++)
        job.operands[i].memory = operands->memory[min_i64(i, GEMM_OUTPUT)];
    for (int32_t i = 0; i < ROW_AXES; i++)
        job.shape.rows[i] = dlpi_plain_rows(i == WINDOW_AXES ? SIDE : 1);
    job.shape.rows[WINDOW_AXES].input_stride = width * SIDE;
    job.shape.rows[WINDOW_AXES].output_stride = width * COLUMNS;
    for (int32_t i = 0; i <= GEMM_OUTPUT; i++)
        TRY(fill(device, operands, i));
    dlpi_launch *launch = NULL;
    TRY(dlpi_launch_create(device, NULL, &launch));
    dlp_status status = dlpi_add_gemm_tiles(device, &job, launch);
    if (status == DLP_OK)
        status = launch->run(launch);
    launch->destroy(launch);
    TRY(status);
    return dlpi_opencl_memory.download(&device->base, operands->memory[GEMM_OUTPUT], 0, result, VALUE_BYTES);
}

static dlp_status compare(opencl_device *device, const trial_operands *operands, gemm_variant variant,
                          bool *works) {
    uint8_t wanted[VALUE_BYTES];
    uint8_t got[VALUE_BYTES];
    TRY(multiply(device, operands, (gemm_variant){.rows = 1, .columns = 4, .storage = STORAGE_BUFFER},
                 wanted));
    device->lacks_image = false;
    const dlp_status status = multiply(device, operands, variant, got);
    if (status != DLP_OK && !device->refused && !device->lacks_group_size && !device->lacks_image)
        return status;
    dlpi_opencl_settle_refusals(device, true);
    *works = status == DLP_OK && memcmp(got, wanted, sizeof got) == 0;
    return DLP_OK;
}

typedef dlp_status path_trial(opencl_device *device, const trial_operands *operands);

static dlp_status try_tensor_cores(opencl_device *device, const trial_operands *operands) {
    for (bool works = false; device->can.tensor_cores != TENSOR_NONE; device->can.tensor_cores--) {
        TRY(compare(device, operands, dlpi_largest_tensor_tile(device), &works));
        if (works)
            return DLP_OK;
    }
    dlpi_opencl_log(device, DLP_LOG_WARNING, "the tensor cores failed their trial, and are not used");
    return DLP_OK;
}

static dlp_status try_images(opencl_device *device, const trial_operands *operands) {
    bool works = false;
    TRY(compare(device, operands, (gemm_variant){.rows = 1, .columns = 4, .storage = STORAGE_IMAGE}, &works));
    if (!works) {
        device->can.max_image_quads = 0;
        dlpi_opencl_log(device, DLP_LOG_WARNING, "images failed their trial, and are not used");
    }
    return DLP_OK;
}

/* It leaves no trace in the device's state, and has its own queue, because the usual one may be waiting for
 * an event that its caller has yet to set. */
static dlp_status run_apart(opencl_device *device, path_trial *trial, const trial_operands *operands) {
    cl_command_queue usual_queue = device->queue;
    const queue_backlog backlog = device->backlog;
    const bool is_deferring = device->is_deferring;
    const bool avoids_compiling = device->avoids_compiling;
    const program_choice choice = device->choice;
    const dlp_stats stats = device->base.stats;
    cl_command_queue queue = NULL;
    TRY(dlpi_opencl_create_queue(device, &queue));
    device->queue = queue;
    device->backlog = (queue_backlog){0};
    device->released_bytes = 0;
    device->is_deferring = device->avoids_compiling = false;
    device->choice = CHOICE_BEST;
    const dlp_status status = trial(device, operands);
    device->setup.api.ReleaseCommandQueue(queue);
    device->lacks_group_size = false;
    device->queue = usual_queue;
    device->backlog = backlog;
    device->is_deferring = is_deferring;
    device->avoids_compiling = avoids_compiling;
    device->choice = choice;
    device->base.stats.launches = stats.launches;
    device->base.stats.last_kernel = stats.last_kernel;
    return status;
}

static dlp_status try_once(opencl_device *device, path_trial *trial, bool is_float16, bool *has_tried) {
    if (*has_tried)
        return DLP_OK;
    trial_operands operands = {.is_float16 = is_float16};
    dlp_status status = DLP_OK;
    for (int32_t i = 0; status == DLP_OK && i <= GEMM_OUTPUT; i++)
        status = dlpi_opencl_memory.allocate(&device->base, VALUE_BYTES, false, &operands.memory[i]);
    if (status == DLP_OK)
        status = run_apart(device, trial, &operands);
    for (int32_t i = 0; i <= GEMM_OUTPUT; i++)
        if (operands.memory[i])
            dlpi_opencl_memory.release(&device->base, operands.memory[i]);
    *has_tried = status == DLP_OK;
    return status;
}

bool dlpi_takes_weight_image(const opencl_device *device, const gemm_job *job) {
    const dlpi_memory *weights = job->operands[GEMM_WEIGHTS].memory;
    const int32_t storage = job->variant.storage;
    /* The scratch and empty weights share memory that is being written. With 64-bit indices there is no room
     * for one more argument. */
    bool suits = job->packed && weights && job->shape.channels > 0 && !device->is_plain &&
                 (storage ? storage == STORAGE_IMAGE : device->can.prefers_images);
    for (int32_t i = 0; suits && i < GEMM_OPERANDS; i++)
        suits = !dlpi_memory_is_large(job->operands[i].memory);
    return suits && weights->bytes / (4 * dlpi_gemm_width(&job->epilogue, GEMM_WEIGHTS)) <=
                        device->can.max_image_quads;
}

dlp_status dlpi_try_optional_paths(opencl_device *device, const gemm_job *job) {
    const bool has_fp16_weights = job->epilogue.has_fp16_weights;
    if (job->epilogue.is_float16 && device->can.schedule == SCHEDULE_DESKTOP &&
        device->can.tensor_cores != TENSOR_NONE)
        TRY(try_once(device, try_tensor_cores, true, &device->has_tried_tensor_cores));
    return dlpi_takes_weight_image(device, job)
               ? try_once(device, try_images, has_fp16_weights, &device->has_tried_images[has_fp16_weights])
               : DLP_OK;
}
