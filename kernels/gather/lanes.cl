/* A gather on a GPU. A work-item moves one element, or with RUNS 16 bytes of a dense row. The last of a row
 * moves inwards, and writes again some bytes that its neighbour writes. */
#include "kernels/common/gpu_vectors.cl"
#include "kernels/gather/indices.cl"

__kernel void gather_lanes(ARGUMENTS) {
    START_VIEWS(at, output_offset, input_offset, indices_offset);
    LOCATE_CHUNK(at, params.grid);
    move_along(at, params.grid.axes[0], LEAST(first_column, params.grid.length - params.grid.chunk));
    const index_t chosen = chosen_offset(indices, at[VIEW_INDICES], params.rules, faults + faults_offset);
#if RUNS
    store_lane(output + at[VIEW_LISTED],
               chosen == FILL ? (uint4)(0) : read_lane(input, at[VIEW_INDEXED] + chosen));
#else
    ELEMENT_AT(output + at[VIEW_LISTED]) =
        chosen == FILL ? 0 : READ(ELEMENT, input, at[VIEW_INDEXED] + chosen);
#endif
}
