/* One element to a work-item: for small items that are written with gaps, and the plainest way for any. */
#include "kernels/remap/grid.cl"

__kernel void remap_items(ARGUMENTS) {
    index_t id = get_global_id(0);
    if (id >= grid.items)
        return;
    const index_t byte = take_remainder(&id, grid.line.count) * WIDTH;
    LOCATE();
    ELEMENT_AT(dst + at.dst + byte) = at.filled ? FILL_ELEMENT : READ(ELEMENT, src, at.src + byte);
}
