/* Proves how wide a GPU kernel's accesses to a product's operands may be. */
#include "opencl/product.h"

#include "core/integer.h"

int64_t dlpi_product_alignment(const product_kernel *kernel, int32_t operand) {
    const product_job *job = kernel->job;
    const product_shape *shape = &job->shape;
    const int64_t width = dlpi_product_width(&job->finish);
    const bool runs_down = operand == PRODUCT_WEIGHTS && kernel->has_transposed_weights;
    const int64_t step = operand == PRODUCT_INPUT && !job->depthwise ? shape->input_channel_stride
                         : runs_down                                 ? shape->weight_channel_stride
                                                                     : shape->column_strides[operand];
    /* A processor uses the caller's own pointer, which may have any alignment. */
    const dlpi_memory *memory = job->operands[operand].memory;
    if (step != width || (memory && memory->borrowed && !kernel->device->base.info.is_gpu))
        return 1;
    const int64_t length = runs_down || (operand == PRODUCT_INPUT && !job->depthwise) ? shape->channels
                           : operand == PRODUCT_WEIGHTS && job->packed                ? PANEL_COLUMNS
                                                                                      : shape->columns;
    int64_t starts = job->operands[operand].offset | length % 16 * width | 16;
    for (int32_t i = 0; i < job->batch_rank; i++)
        starts |= job->batches[i].size > 1 ? job->batches[i].strides[operand] : 0;
    for (const product_row_axis *axis = shape->rows; axis < shape->rows + ROW_AXES; axis++) {
        const int64_t strides[PRODUCT_OPERANDS] = {[PRODUCT_INPUT] = axis->input_stride,
                                                   [PRODUCT_WEIGHTS] = axis->tap_stride,
                                                   [PRODUCT_OUTPUT] = axis->output_stride,
                                                   [PRODUCT_RESIDUAL] = axis->residual_stride};
        starts |= strides[operand];
    }
    if (operand == PRODUCT_WEIGHTS)
        starts |= runs_down ? shape->column_strides[operand] : shape->weight_channel_stride;
    if (operand == PRODUCT_INPUT && shape->group_columns > 1)
        starts |= shape->column_strides[operand];
    return max_i64((starts & -starts) / width, 1);
}

static bool has_quads(const product_kernel *kernel, int32_t operand) {
    return dlpi_product_alignment(kernel, operand) >= 4;
}

static bool has_epilogue_quads(const product_kernel *kernel) {
    const product_finish *finish = &kernel->job->finish;
    const bool is_used[PRODUCT_OPERANDS] = {[PRODUCT_OUTPUT] = true,
                                            [PRODUCT_BIAS] = finish->has_bias,
                                            [PRODUCT_RESIDUAL] =
                                                finish->residual_first || finish->residual_last,
                                            [PRODUCT_SLOPES] = finish->has_slopes};
    for (int32_t i = 0; i < PRODUCT_OPERANDS; i++)
        if (is_used[i] && !has_quads(kernel, i))
            return false;
    return true;
}

void dlpi_define_quads(product_kernel *kernel, bool may_sum_in_halves) {
    const product_job *job = kernel->job;
    const bool input = has_quads(kernel, PRODUCT_INPUT);
    const bool weights = has_quads(kernel, PRODUCT_WEIGHTS);
    /* The other kernels wait for memory, not for arithmetic. */
    const bool half_sums = may_sum_in_halves && job->may_sum_in_halves && job->finish.is_float16 &&
                           kernel->device->base.info.has_float16 && input && weights && !job->depthwise;
    dlpi_text_add(&kernel->request.definitions,
                  "#define MATH_LANES 4\n#define INPUT_QUADS %d\n#define WEIGHT_QUADS %d\n"
                  "#define EPILOGUE_QUADS %d\n#define HALF_SUMS %d\n",
                  input, weights, has_epilogue_quads(kernel), half_sums);
}
