/* A deep product with few outputs, which would keep only a few work-groups busy. A batch of GEMMs takes parts
 * of the channels, a reduction adds their sums, and a last GEMM takes the channels that are left, with those
 * sums as its residual. */
#include "backend/opencl/generate/gemm.h"

#include "backend/opencl/generate/trials.h"
#include "base/integer.h"

enum {
    LEAST_PART_CHANNELS = 2048,
    /* Fewer would not repay two more launches. */
    LEAST_PARTS = 4,
    /* The parts are as well aligned as the whole. */
    PART_STEP = 16,
};

/* The sums have the output's type, so float16 would round them. */
static bool may_cut(const gemm_job *job) {
    bool may = !job->epilogue.is_float16 && !job->epilogue.residual_first && !job->epilogue.residual_last &&
               job->shape.group_columns == 1 && job->batch_rank < GEMM_MAX_BATCH_RANK;
    for (int32_t i = 0; i < ROW_AXES; i++)
        may &= dlpi_rows_are_plain(&job->shape.rows[i]) && (i == WINDOW_AXES || job->shape.rows[i].size == 1);
    return may;
}

int64_t dlpi_count_deep_parts(const opencl_device *device, const gemm_job *job) {
    if (device->choice != CHOICE_BEST || device->is_plain || !may_cut(job))
        return 1;
    int64_t tiles = ceil_div(job->shape.rows[WINDOW_AXES].size, 4) * ceil_div(job->shape.columns, 4);
    for (int32_t i = 0; i < job->batch_rank; i++)
        tiles *= job->batches[i].size;
    const int64_t room = (int64_t)device->can.compute_units * device->can.unit_items / MOST_SPLITS / tiles;
    const int64_t parts = min_i64(job->shape.channels / LEAST_PART_CHANNELS, room);
    return parts < LEAST_PARTS ? 1 : parts;
}

/* Makes an operand a dense array of float32 with the output's shape, and returns its elements. */
static int64_t make_dense(gemm_job *job, int32_t operand) {
    gemm_row_axis *rows = &job->shape.rows[WINDOW_AXES];
    const int64_t width = sizeof(float);
    job->shape.column_strides[operand] = width;
    *(operand == GEMM_OUTPUT ? &rows->output_stride : &rows->residual_stride) = job->shape.columns * width;
    int64_t elements = rows->size * job->shape.columns;
    for (int32_t i = job->batch_rank - 1; i >= 0; elements *= job->batches[i--].size)
        job->batches[i].strides[operand] = elements * width;
    return elements;
}

dlp_status dlpi_add_deep_parts(opencl_device *device, const gemm_job *job, int64_t parts,
                               dlpi_launch *launch) {
    const gemm_shape *shape = &job->shape;
    const int64_t length = (shape->channels - 1) / parts / PART_STEP * PART_STEP;
    gemm_job step = *job;
    const int64_t outputs = make_dense(&step, GEMM_OUTPUT);
    const int64_t width = sizeof(float);
    const int64_t part_bytes = round_up(outputs, 4) * width;
    const int64_t input_step = length * shape->input_channel_stride;
    const int64_t weight_step = length * shape->weight_channel_stride;
    dlpi_memory *sums = NULL;
    TRY(dlpi_launch_workspace(launch, (parts + 1) * part_bytes, &sums));

    step.operands[GEMM_OUTPUT] = (gemm_operand){sums, part_bytes};
    step.epilogue = (gemm_epilogue){.sum_scale = job->epilogue.sum_scale,
                                    .has_fp16_weights = job->epilogue.has_fp16_weights};
    step.batches[step.batch_rank++] = (gemm_batch){
        parts, {[GEMM_INPUT] = input_step, [GEMM_WEIGHTS] = weight_step, [GEMM_OUTPUT] = part_bytes}};
    step.shape.channels = length;
    TRY(dlpi_add_gemm_tiles(device, &step, launch));

    const reduce_job total = {
        REDUCE_SUM, .rank = 2, .dims = {parts, outputs}, .reduced = {true},
        .operands = {[OPERAND_SRC] = {sums, part_bytes, DLP_FLOAT32, {part_bytes, width}},
                     [OPERAND_DST] = {sums, 0, DLP_FLOAT32, {0, width}}}};
    TRY(dlpi_add_reduce(device, &total, launch));

    step = *job;
    step.operands[GEMM_INPUT].offset += parts * input_step;
    step.operands[GEMM_WEIGHTS].offset += parts * weight_step;
    step.operands[GEMM_RESIDUAL] = (gemm_operand){sums, 0};
    step.epilogue.residual_first = true;
    step.epilogue.residual_scale = 1;
    step.shape.channels -= parts * length;
    make_dense(&step, GEMM_RESIDUAL);
    return dlpi_add_gemm_tiles(device, &step, launch);
}
