/* A reduction of integers, or with DOUBLES of those, on a GPU. A team of neighbouring work-items takes turns
 * along a row, or through its pieces. A scan's team is one work-item. */
#if DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#include "kernels/reduce/work.cl"
#include "simd/reduce/integers.h"

INLINE integer_state fold_elements(const reduce_work *work, const reduce_tile *tile, int member, int size) {
    const reduce_grid *grid = &work->grid;
    integer_lanes lanes;
    set_lane(&lanes, 0, empty_integers(grid, tile->begin));
    for (index_t start = tile->begin; start < tile->end;) {
        const reduce_stretch stretch = stretch_at(work, tile, start);
        for (index_t at = member; at < stretch.count; at += size) {
            uint64_t element;
            widen(grid, PLACE_OF(work, stretch.start, OPERAND_SRC) + at * grid->line.strides[OPERAND_SRC], 0,
                  1, &element);
            fold_integers(grid, &element, 1, start + at, 0, &lanes);
        }
        start += stretch.count;
    }
    return get_lane(&lanes, 0);
}

__kernel void reduce_integer_teams(ARGUMENTS) {
    __local uint64_t values[REDUCE_MAX_TEAM];
    __local int64_t indices[REDUCE_MAX_TEAM];
    REDUCE_WORK();
    const int own = get_local_id(0);
    const int size = LEAST((int)grid.team, (int)get_local_size(0));
    const int member = own & (size - 1);
    const index_t unit = (index_t)(get_global_id(0) >> (31 - clz(size)));
    const reduce_tile tile = tile_of(&work, LEAST(unit, grid.units - 1));
    const bool scans = grid.op == REDUCE_CUMSUM && grid.phase != PHASE_GATHER;
    __global integer_state *stored = (__global integer_state *)work.workspace + tile.first_row;

    integer_state state = empty_integers(&work.grid, 0);
    if (scans || grid.phase == PHASE_MERGE)
        for (index_t piece = member; piece < (scans ? tile.piece : grid.pieces); piece += size)
            state = integers_joined(&work.grid, state, stored[piece * grid.rows]);
    else if (unit < grid.units)
        state = fold_elements(&work, &tile, member, size);

    ROLLED
    for (int kept = size / 2; kept > 0; kept /= 2) {
        if (member >= kept && member < 2 * kept) {
            values[own] = state.value;
            indices[own] = state.index;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (member < kept) {
            const integer_state other = {values[own + kept], indices[own + kept]};
            state = integers_joined(&work.grid, state, other);
        }
    }

    if (member > 0 || unit >= grid.units)
        return;
    if (scans) {
        integer_lanes lanes;
        set_lane(&lanes, 0, state);
        scan_integers(&work, &tile, 1, &lanes);
    } else if (grid.phase == PHASE_GATHER) {
        stored[tile.piece * grid.rows] = state;
    } else {
        put_bits(PLACE_OF(&work, tile.start, OPERAND_DST), grid.widths[OPERAND_DST],
                 integer_result(&work.grid, state));
    }
}
