/* A transpose in registers. A work-item moves one SIDE x SIDE tile; one at an edge moves inwards. */
#include "kernels/remap/grid.cl"

#define ROW JOIN(ELEMENT, SIDE)
#if SIDE == PER_LANE
#define load_row(from) as_lane(read_lane(src, from))
#define store_row(to, value) store_lane(to, as_uint4(value))
#else
#define load_row(from) JOIN(vload, SIDE)(0, (__global const ELEMENT *)ADDRESS_OF(src, from))
#define store_row(to, value) JOIN(vstore, SIDE)(value, 0, (__global ELEMENT *)(to))
#endif

#if SIDE == 2
#define COLUMN(i) (ROW)(row0.s##i, row1.s##i)
#elif SIDE == 4
#define COLUMN(i) (ROW)(row0.s##i, row1.s##i, row2.s##i, row3.s##i)
#else
#define COLUMN(i)                                                                                            \
    (ROW)(row0.s##i, row1.s##i, row2.s##i, row3.s##i, row4.s##i, row5.s##i, row6.s##i, row7.s##i)
#endif

#define LOAD(i) row##i = at.filled ? (ROW)(FILL_ELEMENT) : load_row(from + i * grid.line.src_stride)
#define STORE(i) store_row(to + i * grid.cross.dst_stride, COLUMN(i))
#define EACH_ROW JOIN(EACH_OF_, SIDE)

__kernel void remap_register_tile(ARGUMENTS) {
    index_t id = get_global_id(0);
    if (id >= grid.items)
        return;
    /* Neighbours share the shorter axis, whose side of the copy then moves in whole cache lines. */
    index_t line, cross;
    if (grid.line.count.size <= grid.cross.count.size) {
        line = take_remainder(&id, grid.line.count);
        cross = take_remainder(&id, grid.cross.count);
    } else {
        cross = take_remainder(&id, grid.cross.count);
        line = take_remainder(&id, grid.line.count);
    }
    line = min(line * SIDE, grid.line_length - SIDE);
    cross = min(cross * SIDE, grid.cross_length - SIDE);
    LOCATE();
    const index_t from = at.src + line * grid.line.src_stride + cross * WIDTH;
    __global uchar *to = dst + at.dst + cross * grid.cross.dst_stride + line * WIDTH;
    const ROW EACH_ROW(LOAD);
    EACH_ROW(STORE);
}
