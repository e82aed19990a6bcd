/* Runs of 16 bytes or more. A work-item writes one aligned vector; at a run's ends it moves inwards, and
 * writes again some bytes that its neighbour writes. */
#include "kernels/remap/grid.cl"

__kernel void remap_run(ARGUMENTS) {
    index_t id = get_global_id(0);
    if (id >= grid.items)
        return;
    const index_t lane = take_remainder(&id, grid.line.count);
    LOCATE();
    const index_t aligned = lane * 16 - (at.dst & 15);
    if (aligned >= grid.item_bytes)
        return;
    const index_t start = clamp(aligned, (index_t)0, grid.item_bytes - 16);
    store_lane(dst + at.dst + start, at.filled ? FILL_LANE : read_lane(src, at.src + start));
}
