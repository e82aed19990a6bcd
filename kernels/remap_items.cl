/* One element to a work-item: for small items that are written with gaps, and the plainest way for any. */
__kernel void remap_items(REMAP_ARGUMENTS) {
    index_t id = get_global_id(0);
    if (id >= grid.items)
        return;
    const index_t byte = take_remainder(&id, grid.line.count) * WIDTH;
    LOCATE();
    ELEMENT_AT(dst + at.dst + byte) = at.filled ? FILL_ELEMENT : SOURCE_AT(src + at.src + byte);
}
