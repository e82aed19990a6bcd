/* A transpose in registers. A work-item moves one SIDE x SIDE tile; one at an edge moves inwards. */
#include "kernels/remap/grid.cl"

#define ROW JOIN(ELEMENT, SIDE)
#if SIDE == PER_LANE
#define load_row(from) as_lane(read_lane(src, from))
#define store_row(to, value) store_lane(to, as_uint4(value))
#elif WIDTH == 1
/* Bytes stay four to a register, as a GPU would give each its own. */
#undef ROW
#define ROW uint2
#define load_row(from) read_bytes(src, from)
#define store_row store_bytes

INLINE uint2 read_bytes(tensor_t tensor, index_t offset) {
    __global const uchar *from = ADDRESS_OF(tensor, offset);
    return ((size_t)from & 7) == 0 ? READ(uint2, tensor, offset) : as_uint2(vload8(0, from));
}

INLINE void store_bytes(__global uchar *to, uint2 value) {
    if (((size_t)to & 7) == 0)
        *(__global uint2 *)to = value;
    else
        vstore8(as_uchar8(value), 0, to);
}

/* Byte `i` of each of four rows. */
INLINE uint join_bytes(uint2 a, uint2 b, uint2 c, uint2 d, int i) {
    const uint4 bytes =
        (i < 4 ? (uint4)(a.x, b.x, c.x, d.x) : (uint4)(a.y, b.y, c.y, d.y)) >> 8 * (i & 3) & 0xff;
    return bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24;
}
#else
#define load_row(from) JOIN(vload, SIDE)(0, (__global const ELEMENT *)ADDRESS_OF(src, from))
#define store_row(to, value) JOIN(vstore, SIDE)(value, 0, (__global ELEMENT *)(to))
#endif

#if SIDE == 2
#define COLUMN(i) (ROW)(row0.s##i, row1.s##i)
#elif SIDE == 4
#define COLUMN(i) (ROW)(row0.s##i, row1.s##i, row2.s##i, row3.s##i)
#else
#define COLUMN(i) (ROW)(join_bytes(row0, row1, row2, row3, i), join_bytes(row4, row5, row6, row7, i))
#endif

#define LOAD(i)                                                                                              \
    row##i = at.filled ? (ROW)(WIDTH == 1 ? FILL_ELEMENT * 0x01010101U : FILL_ELEMENT)                       \
                       : load_row(from + i * grid.line.src_stride)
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
