/* What the GPU remap kernels share: finding a work-item's place. */
#include "kernels/common/gpu_vectors.cl"
#include "schedule/remap/grid_format.h"

#define REMAP_OPERANDS src, src_offset, dst, dst_offset, tables, grid

typedef struct {
    index_t src, dst;
    bool filled;
} place;

INLINE void step_along(place *at, index_t *id, const grid_axis axis, __global const index_t *tables) {
    const index_t index = take_remainder(id, axis.count);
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
