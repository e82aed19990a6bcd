/* What the GPU remap kernels share: finding a work-item's place, and 16-byte accesses. */

#define REMAP_ARGUMENTS INPUT(src), OUTPUT(dst), __global const index_t *tables, const remap_grid grid

/* Divides `id` by the axis' size, and returns the remainder. */
INLINE index_t take_index(index_t *id, const grid_axis axis) {
#if INDEX_BITS == 64
    const index_t rest = *id / axis.size;
#else
    const index_t rest = (mul_hi((uint)*id, (uint)axis.magic) + (uint)*id) >> axis.shift;
#endif
    const index_t index = *id - rest * axis.size;
    *id = rest;
    return index;
}

typedef struct {
    index_t src, dst;
    bool filled;
} place;

INLINE void step_along(place *at, index_t *id, const grid_axis axis, __global const index_t *tables) {
    const index_t index = take_index(id, axis);
    const index_t offset = axis.table < 0 ? index * axis.src_stride : tables[axis.table + index];
    at->filled |= offset == FILL;
    at->src += offset == FILL ? 0 : offset;
    at->dst += index * axis.dst_stride;
}

/* Declares `at`, the place of what is left of `id`. Constant subscripts keep the parameters out of private
 * memory. */
#define STEP(i) (grid.rank > i ? step_along(&at, &id, grid.axes[i], tables) : (void)0)
#if GRID_AXES == 4
#define STEPS EACH_OF_4(STEP)
#else
#define STEPS EACH_OF_8(STEP), STEP(8), STEP(9), STEP(10), STEP(11)
#endif
#define LOCATE()                                                                                             \
    place at = {src_offset, dst_offset, false};                                                              \
    STEPS

#define FILL_LANE                                                                                            \
    ((uint4)((uint)grid.fill_low, (uint)grid.fill_high, (uint)grid.fill_low, (uint)grid.fill_high))
#define FILL_ELEMENT (as_lane(FILL_LANE).s0)

/* Alignment is tested here and not built in, so that a new offset compiles nothing; neighbours nearly always
 * agree. Desktop compilers split vloadn into its elements, so there the elements are made as wide as
 * possible. */
INLINE uint4 load_lane(__global const uchar *from) {
    if (((size_t)from & 15) == 0)
        return *(__global const uint4 *)from;
#if DESKTOP
    if (((size_t)from & 3) == 0)
        return vload4(0, (__global const uint *)from);
#endif
    return as_uint4(vload16(0, from));
}

INLINE void store_lane(__global uchar *to, uint4 value) {
    if (((size_t)to & 15) == 0)
        *(__global uint4 *)to = value;
#if DESKTOP
    else if (((size_t)to & 3) == 0)
        vstore4(value, 0, (__global uint *)to);
#endif
    else
        vstore16(as_uchar16(value), 0, to);
}

#define ELEMENT_AT(pointer) (*(__global ELEMENT *)(pointer))
#define SOURCE_AT(pointer) (*(__global const ELEMENT *)(pointer))
