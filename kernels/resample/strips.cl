/* A resample from SOURCE in the cpu schedule: a work-item does one task. */
#include "kernels/common/task.cl"

#include "kernels/resample/lanes.cl"
#include "simd/resample/strips.h"

TASK_KERNEL(resample_strips) {
    const resample_grid grid = params.grid;
    const resample_layer whole = {
        &grid,
        table,
        0,
        {ADDRESS_OF(src0, src0_offset), ADDRESS_OF(src1, src1_offset), ADDRESS_OF(src2, src2_offset)},
        dst + dst_offset};
    resample_task(&whole, SOURCE, task);
}
