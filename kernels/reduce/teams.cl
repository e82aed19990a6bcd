/* A float reduction on a GPU. A group, whose size is a power of two, holds one team or several. Neighbouring
 * work-items read neighbouring memory: they are in one team along a row, and in different ones across rows.
 */
#include "kernels/reduce/passes.cl"
#include "simd/reduce/steps.h"

__kernel void reduce_teams(ARGUMENTS) {
    __local team_board boards[2];
    REDUCE_WORK();
    const uint id = get_local_id(0);
    const uint size = LEAST((uint)grid.team, (uint)get_local_size(0));
    const uint teams = (uint)get_local_size(0) >> (31 - clz(size));
    const uint inner = ACROSS ? teams : size;
    const uint fast = id & (inner - 1);
    const uint slow = id >> (31 - clz(inner));
    const index_t unit =
        (index_t)(get_global_id(0) >> (31 - clz((uint)get_local_size(0)))) * teams + (ACROSS ? fast : slow);
    const reduce_team team = {ACROSS ? slow : fast, size, unit < grid.units, ACROSS ? teams : 1, boards};
    reduce_floats(MODE, &work, &team, LEAST(unit, grid.units - 1));
}
