/* A product in the cpu schedule: a work-item does one task, with BLOCK_LOOP for each of its blocks. */

#define BLOCK_ARGUMENTS                                                                                      \
    INPUT(input), INPUT(weights), OUTPUT(output), INPUT(bias), INPUT(residual), INPUT(slopes),               \
        __global const product_batch *table, const product_grid grid

#ifdef DLPRIM_PRIMITIVE_PRODUCT_WINOGRAD_SHARED_H
__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void winograd_blocks(BLOCK_ARGUMENTS) {
    winograd_scratch scratch __attribute__((aligned(64)));
#else
__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void product_blocks(BLOCK_ARGUMENTS) {
    product_scratch scratch __attribute__((aligned(64)));
#endif
    __global uchar *const operands[PRODUCT_OPERANDS] = {(__global uchar *)input + input_offset,
                                                        (__global uchar *)weights + weights_offset,
                                                        output + output_offset,
                                                        (__global uchar *)bias + bias_offset,
                                                        (__global uchar *)residual + residual_offset,
                                                        (__global uchar *)slopes + slopes_offset};
    const index_t blocks = grid.batch_count * grid.row_blocks * grid.column_blocks;
    const index_t end = share_start(blocks, get_global_id(0) + 1, grid.tasks);
    for (index_t index = share_start(blocks, get_global_id(0), grid.tasks); index < end; index++) {
        const product_block block = open_block(&grid, table, operands, index, (product_scratch *)&scratch);
        BLOCK_LOOP(&block);
    }
}
