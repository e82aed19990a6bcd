/* Tries the tensor cores' kernel on a device before any job depends on it. It rests on inline PTX, and its
 * largest tiles on more local memory than OpenCL reports, so no query can promise that it works. */
#include "backend/opencl/generate/gemm.h"

#include "base/half.h"
#include "base/integer.h"

#include <string.h>

enum {
    SIDE = 24,
    MATRIX = SIDE * SIDE,
    MATRIX_BYTES = 2 * MATRIX,
    ROW_BYTES = 2 * SIDE,
};

/* Multiplies the first two of three matrices into the third, with the kernels that the device's capabilities
 * allow. */
static dlp_status multiply(opencl_device *device, dlpi_memory *memory, gemm_variant variant,
                           uint16_t *result) {
    gemm_job job = {.shape = {.channels = SIDE,
                              .input_channel_stride = 2,
                              .weight_channel_stride = ROW_BYTES,
                              .columns = SIDE,
                              .group_columns = 1,
                              .column_strides = {[GEMM_WEIGHTS] = 2, [GEMM_OUTPUT] = 2},
                              .panel_stride = INT64_C(2) * PANEL_COLUMNS},
                    .epilogue = {.sum_scale = 1, .is_float16 = true, .has_fp16_weights = true},
                    .variant = variant};
    for (int32_t i = 0; i < GEMM_OPERANDS; i++)
        job.operands[i] = (gemm_operand){memory, min_i64(i, GEMM_OUTPUT) * MATRIX_BYTES};
    for (int32_t i = 0; i < ROW_AXES; i++)
        job.shape.rows[i] = dlpi_plain_rows(i == WINDOW_AXES ? SIDE : 1);
    job.shape.rows[WINDOW_AXES].input_stride = job.shape.rows[WINDOW_AXES].output_stride = ROW_BYTES;

    /* Every sum of these is exact. */
    uint16_t matrices[3 * MATRIX] = {0};
    for (int32_t i = 0; i < 2 * MATRIX; i++)
        matrices[i] = dlpi_half_from_double(i * i % 13 - 6);
    TRY(dlpi_opencl_memory.upload(&device->base, memory, 0, matrices, sizeof matrices));
    dlpi_launch *launch = NULL;
    TRY(dlpi_launch_create(device, NULL, &launch));
    dlp_status status = dlpi_add_gemm_tiles(device, &job, launch);
    if (status == DLP_OK)
        status = launch->run(launch);
    launch->destroy(launch);
    TRY(status);
    /* An ordinary download would also report an earlier call's bad index. */
    return CL_CALL(&device->setup.api, EnqueueReadBuffer, device->queue, memory->handle, CL_TRUE,
                   (size_t)2 * MATRIX_BYTES, MATRIX_BYTES, result, 0, NULL, NULL);
}

static dlp_status lower_to_what_works(opencl_device *device, dlpi_memory *memory) {
    uint16_t wanted[MATRIX];
    uint16_t got[MATRIX];
    TRY(multiply(device, memory, (gemm_variant){.rows = 1, .columns = 4}, wanted));
    for (; device->can.tensor_cores != TENSOR_NONE; device->can.tensor_cores--) {
        const dlp_status status = multiply(device, memory, dlpi_largest_tensor_tile(device), got);
        if (status != DLP_OK && !device->refused && !device->lacks_group_size)
            return status;
        dlpi_opencl_settle_refusals(device, true);
        if (status == DLP_OK && memcmp(got, wanted, sizeof got) == 0)
            return DLP_OK;
    }
    dlpi_opencl_log(device, DLP_LOG_WARNING, "the tensor cores failed their trial, and are not used");
    return DLP_OK;
}

/* The device's own queue may be waiting for an event that its caller has yet to set. */
static dlp_status try_on_own_queue(opencl_device *device, dlpi_memory *memory) {
    cl_command_queue usual_queue = device->queue;
    const queue_backlog backlog = device->backlog;
    const bool is_deferring = device->is_deferring;
    const dlp_stats stats = device->base.stats;
    cl_command_queue queue = NULL;
    TRY(dlpi_opencl_create_queue(device, &queue));
    device->queue = queue;
    device->backlog = (queue_backlog){0};
    device->released_bytes = 0;
    device->is_deferring = false;
    const dlp_status status = lower_to_what_works(device, memory);
    device->setup.api.ReleaseCommandQueue(queue);
    device->lacks_group_size = false;
    device->queue = usual_queue;
    device->backlog = backlog;
    device->is_deferring = is_deferring;
    device->base.stats.launches = stats.launches;
    device->base.stats.last_kernel = stats.last_kernel;
    return status;
}

dlp_status dlpi_try_tensor_cores(opencl_device *device) {
    if (device->has_tried_tensor_cores || device->can.tensor_cores == TENSOR_NONE)
        return DLP_OK;
    dlpi_memory *memory = NULL;
    TRY(dlpi_opencl_memory.allocate(&device->base, INT64_C(3) * MATRIX_BYTES, false, &memory));
    const dlp_status status = try_on_own_queue(device, memory);
    dlpi_opencl_memory.release(&device->base, memory);
    device->has_tried_tensor_cores = status == DLP_OK;
    return status;
}
