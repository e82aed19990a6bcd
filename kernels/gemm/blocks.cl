/* A GEMM in the cpu schedule: a work-item does one task, with BLOCK_LOOP for each of its blocks. */
#include "kernels/common/task.cl"

#include "kernels/gemm/processor.cl"

#include LOOP_FILE

#ifdef DLPRIM_SIMD_GEMM_WINOGRAD_H
TASK_KERNEL(winograd_blocks) {
    winograd_scratch scratch __attribute__((aligned(64)));
#else
TASK_KERNEL(gemm_blocks) {
    gemm_scratch scratch __attribute__((aligned(64)));
#endif
    __global uchar *const operands[GEMM_OPERANDS] = {(__global uchar *)ADDRESS_OF(input, input_offset),
                                                     (__global uchar *)ADDRESS_OF(weights, weights_offset),
                                                     output + output_offset,
                                                     (__global uchar *)ADDRESS_OF(bias, bias_offset),
                                                     (__global uchar *)ADDRESS_OF(residual, residual_offset),
                                                     (__global uchar *)ADDRESS_OF(slopes, slopes_offset)};
    const index_t blocks = parameters.batch_count * parameters.row_blocks * parameters.column_blocks;
    const index_t end = share_start(blocks, task + 1, parameters.tasks);
    for (index_t index = share_start(blocks, task, parameters.tasks); index < end; index++) {
        const gemm_block block = open_block(&parameters, table, operands, index, (gemm_scratch *)&scratch);
        BLOCK_LOOP(&block);
        MARK_OVERFLOW(OVERFLOW_FLAG, block_has_overflowed(&block));
    }
}
