/* A resample from SOURCE in the cpu schedule: a work-item does one task. */
#include "kernels/resample/lanes.cl"
#include "simd/resample/strips.h"

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void resample_strips(ARGUMENTS) {
    const resample_grid grid = params.grid;
    const resample_layer whole = {
        &grid,
        table,
        0,
        {ADDRESS_OF(src0, src0_offset), ADDRESS_OF(src1, src1_offset), ADDRESS_OF(src2, src2_offset)},
        dst + dst_offset};
    resample_task(&whole, SOURCE, get_global_id(0));
}
