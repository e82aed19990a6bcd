/* A float reduction along rows, where each team is a sub-group and so needs no barrier. Only the compiler
 * knows how many a group has, so they take turns at its rows. */
#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif
#define SUB_GROUPS 1
#include "kernels/reduce/passes.cl"
#include "simd/reduce/steps.h"

__kernel void reduce_sub_groups(ARGUMENTS) {
    REDUCE_WORK();
    const uint size = get_local_size(0);
    const index_t rows = size >> (31 - clz(LEAST((uint)grid.team, size)));
    const index_t first = (index_t)(get_global_id(0) >> (31 - clz(size))) * rows;
    const reduce_team team = {get_sub_group_local_id(), get_sub_group_size(), true, 1, 0};
    for (index_t unit = first + get_sub_group_id(); unit < LEAST(first + rows, grid.units);
         unit += get_num_sub_groups())
        reduce_floats(MODE, &work, &team, unit);
}
