/* A transpose through local memory. A work-group of any size moves one SIDE x SIDE tile, with 16-byte
 * accesses on both sides. Tiles and vectors at an edge move inwards. */
#include "kernels/remap/grid.cl"

/* One word of padding puts a column's elements in different banks. */
#define PITCH (SIDE + (WIDTH < 4 ? 4 / WIDTH : 1))
#define LANES_PER_ROW (SIDE / PER_LANE)
#define IN_COLUMN(i) tile[(start + i) * PITCH + row]

__kernel void remap_local_tile(ARGUMENTS) {
    __local ELEMENT tile[SIDE * PITCH];
    index_t id = GROUP_NUMBER;
    const int line_extent = (int)min(grid.line_length, (index_t)SIDE);
    const int cross_extent = (int)min(grid.cross_length, (index_t)SIDE);
    const index_t line = min(take_remainder(&id, grid.line.count) * SIDE, grid.line_length - line_extent);
    const index_t cross = min(take_remainder(&id, grid.cross.count) * SIDE, grid.cross_length - cross_extent);
    LOCATE();
    const index_t from = at.src + line * grid.line.src_stride + cross * WIDTH;
    __global uchar *to = dst + at.dst + cross * grid.cross.dst_stride + line * WIDTH;

    for (int i = get_local_id(0); i < line_extent * LANES_PER_ROW; i += get_local_size(0)) {
        const int row = i / LANES_PER_ROW;
        const int aligned = i % LANES_PER_ROW * PER_LANE;
        const int start = min(aligned, cross_extent - PER_LANE);
        if (aligned < cross_extent) {
            const uint4 lane =
                at.filled ? FILL_LANE : read_lane(src, from + row * grid.line.src_stride + start * WIDTH);
            JOIN(vstore, PER_LANE)(as_lane(lane), 0, tile + row * PITCH + start);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_local_id(0); i < cross_extent * LANES_PER_ROW; i += get_local_size(0)) {
        const int row = i / LANES_PER_ROW;
        const int aligned = i % LANES_PER_ROW * PER_LANE;
        const int start = min(aligned, line_extent - PER_LANE);
        if (aligned < line_extent)
            store_lane(to + row * grid.cross.dst_stride + start * WIDTH,
                       as_uint4((LANE)(EACH_OF_LANE(IN_COLUMN))));
    }
}
