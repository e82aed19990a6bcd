/* Proves how wide a GPU kernel's accesses to a GEMM's operands may be. */
#include "backend/opencl/generate/gemm.h"

#include "base/integer.h"

int64_t dlpi_gemm_alignment(const gemm_kernel *kernel, int32_t operand) {
    const gemm_job *job = kernel->job;
    const gemm_shape *shape = &job->shape;
    const int64_t width =
        job->is_integer && operand == GEMM_INPUT ? 1 : dlpi_gemm_width(&job->epilogue, operand);
    const bool runs_down = operand == GEMM_WEIGHTS && kernel->has_transposed_weights;
    const int64_t step = operand == GEMM_INPUT && !job->depthwise ? shape->input_channel_stride
                         : runs_down                              ? shape->weight_channel_stride
                                                                  : shape->column_strides[operand];
    /* Only packed weights show that the channels and the columns never change. */
    const program_choice choice = kernel->device->choice;
    if (choice == CHOICE_GENERAL || (choice != CHOICE_BEST && !job->packed))
        return 1;
    /* A processor uses the caller's own pointer, which may have any alignment. */
    const dlpi_memory *memory = job->operands[operand].memory;
    if (step != width || (memory && memory->borrowed && !kernel->device->can.is_gpu))
        return 1;
    const int64_t length = runs_down || (operand == GEMM_INPUT && !job->depthwise) ? shape->channels
                           : operand == GEMM_WEIGHTS && job->packed                ? PANEL_COLUMNS
                                                                                   : shape->columns;
    int64_t starts = job->operands[operand].offset | length % 16 * width | 16;
    for (int32_t i = 0; i < job->batch_rank; i++)
        starts |= job->batches[i].size > 1 ? job->batches[i].strides[operand] : 0;
    for (const gemm_row_axis *axis = shape->rows; axis < shape->rows + ROW_AXES; axis++) {
        const int64_t strides[GEMM_OPERANDS] = {[GEMM_INPUT] = axis->input_stride,
                                                [GEMM_WEIGHTS] = axis->tap_stride,
                                                [GEMM_OUTPUT] = axis->output_stride,
                                                [GEMM_RESIDUAL] = axis->residual_stride};
        starts |= strides[operand];
    }
    if (operand == GEMM_WEIGHTS)
        starts |= runs_down ? shape->column_strides[operand] : shape->weight_channel_stride;
    if (operand == GEMM_INPUT && shape->group_columns > 1)
        starts |= shape->column_strides[operand];
    return max_i64((starts & -starts) / width, 1);
}

static bool has_quads(const gemm_kernel *kernel, int32_t operand) {
    return dlpi_gemm_alignment(kernel, operand) >= 4;
}

static bool has_epilogue_quads(const gemm_kernel *kernel) {
    const gemm_epilogue *epilogue = &kernel->job->epilogue;
    const bool is_used[GEMM_OPERANDS] = {[GEMM_OUTPUT] = true,
                                         [GEMM_BIAS] = epilogue->has_bias,
                                         [GEMM_RESIDUAL] =
                                             epilogue->residual_first || epilogue->residual_last,
                                         [GEMM_SLOPES] = epilogue->has_slopes};
    for (int32_t i = 0; i < GEMM_OPERANDS; i++)
        if (is_used[i] && !has_quads(kernel, i))
            return false;
    return true;
}

bool dlpi_define_quads(gemm_kernel *kernel, bool may_sum_in_fp16) {
    const gemm_job *job = kernel->job;
    const bool input = has_quads(kernel, GEMM_INPUT);
    const bool weights = has_quads(kernel, GEMM_WEIGHTS);
    const bool fp16_sums = may_sum_in_fp16 && job->may_sum_in_fp16 && job->epilogue.is_float16 &&
                           kernel->device->can.has_float16 && input && weights;
    dlpi_text_add(&kernel->request.definitions,
                  "#define MATH_LANES 4\n#define INPUT_QUADS %d\n#define WEIGHT_QUADS %d\n"
                  "#define EPILOGUE_QUADS %d\n#define FP16_SUMS %d\n",
                  input, weights, has_epilogue_quads(kernel), fp16_sums);
    kernel->request.options.enables_mad = fp16_sums;
    return fp16_sums;
}
