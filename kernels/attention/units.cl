/* Attention in the cpu schedule: a work-item does one task. */
#include "kernels/common/task.cl"

#include "kernels/gemm/processor.cl"

#define IS_FP16(shape) FLOAT16
#include "simd/attention/unit.h"

TASK_KERNEL(attention_units) {
    attention_scratch scratch __attribute__((aligned(64)));
    __global uchar *const operands[ATTENTION_OPERANDS] = {
        (__global uchar *)ADDRESS_OF(query, query_offset), (__global uchar *)ADDRESS_OF(key, key_offset),
        (__global uchar *)ADDRESS_OF(value, value_offset), (__global uchar *)ADDRESS_OF(mask, mask_offset),
        output + output_offset};
    const index_t end = share_start(grid.units, task + 1, grid.tasks);
    for (index_t unit = share_start(grid.units, task, grid.tasks); unit < end; unit++)
        attend_unit(&grid, starts, operands, unit, &scratch);
}
