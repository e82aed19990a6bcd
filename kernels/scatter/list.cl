/* A scatter's first kernel. For each set of indices, in order, it lists the offset that they choose, or FILL,
 * and the offset of their updates. With CLAIMED, it also empties the table of claims. */
#include "kernels/gather/indices.cl"
#include "kernels/scatter/claims.cl"

__kernel void scatter_list(ARGUMENTS) {
    START_VIEWS(at, 0, 0, indices_offset);
    LOCATE_CHUNK(at, params.grid);
    const index_t count = chunk_end(params.grid.length, params.grid.chunk, first_column) - first_column;
    /* The grid's strides of the indexed view, which are otherwise 0, step through the list. */
    move_along(at, params.grid.axes[0], first_column);
    for (index_t row = LEAST(params.grid.rows - first_row, params.grid.chunk_rows); row > 0; row--) {
        for (index_t i = 0; i < count; i++) {
            __global index_t *entry = (__global index_t *)list + 2 * at[VIEW_INDEXED];
            entry[0] = chosen_offset(indices, at[VIEW_INDICES], params.rules, faults + faults_offset);
            entry[1] = at[VIEW_LISTED];
            if (CLAIMED)
                ((__global int2 *)CLAIMS_OF((__global index_t *)list, listed))[at[VIEW_INDEXED]] = UNCLAIMED;
            move_along(at, params.grid.axes[0], 1);
        }
        move_along(at, params.grid.axes[0], -count);
        move_along(at, params.grid.axes[1], 1);
    }
}
