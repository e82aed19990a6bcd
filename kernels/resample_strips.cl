/* A resample from SOURCE in the cpu schedule: a work-item does one task. */

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void resample_strips(INPUT(src0), INPUT(src1),
                                                                             INPUT(src2), OUTPUT(dst),
                                                                             __global const table_word *table,
                                                                             const resample_params params) {
    const resample_grid grid = params.grid;
    const resample_layer whole = {
        &grid, table, 0, {src0 + src0_offset, src1 + src1_offset, src2 + src2_offset}, dst + dst_offset};
    resample_task(&whole, SOURCE, get_global_id(0));
}
