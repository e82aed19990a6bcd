/* What a matrix product and a convolution share: their operands, their epilogue, and their launches. */
#ifndef DLPRIM_OPS_GEMM_H
#define DLPRIM_OPS_GEMM_H

#include "ops/weights.h"

#include <dlprim/activation.h>
#include <dlprim/quantize.h>

typedef struct gemm_call {
    dlp_context *context;
    /* Those that are absent have no buffer. The residual has the output's shape, and the bias and the slopes
     * have rank 1. */
    operand operands[GEMM_OPERANDS];
    /* The operands' memory, the epilogue, and the weights' channels and columns. The operator adds the rest.
     */
    gemm_job job;
    dlpi_launch *first, *last;
    dlp_tensor workspace[2];
    /* What an integer job refers to. */
    operand input_quantization[2];
    float table[TABLE_LEVELS];
} gemm_call;

static inline dlp_dtype dlpi_gemm_output_dtype(dlp_dtype input, const dlp_quantized_layer *quantized) {
    return quantized && dlp_dtype_size(input) == 1 ? quantized->output.dtype : input;
}

/* Checks all operands, and creates the output if it is zeroed. `input` has been accepted. `columns` is the
 * length of the bias. Follow success with dlpi_gemm_end. */
dlp_status dlpi_gemm_begin(const operand *input, const dlp_weights *weights, const dlp_epilogue *epilogue,
                           const dlp_quantized_layer *quantized, const dlp_shape *shape, int64_t columns,
                           const dlp_tensor *output, gemm_call *call);

/* An operand's stride in bytes, or 0 if it is absent. */
int64_t dlpi_gemm_stride(const gemm_call *call, int32_t which, int32_t axis);

/* Each adds a step to the call. */
dlp_status dlpi_gemm_add(gemm_call *call, const gemm_job *job);
dlp_status dlpi_gemm_add_copy(gemm_call *call, const dlp_tensor *from, const dlp_tensor *to);

/* If `status` is a success, submits the steps as one launch and hands over the output. */
dlp_status dlpi_gemm_end(gemm_call *call, dlp_status status, dlp_tensor *output);

#endif
