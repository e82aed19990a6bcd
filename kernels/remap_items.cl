/* Small items that are written with gaps between them: one to a work-item. */
__kernel void remap_items(REMAP_ARGUMENTS) {
    index_t id = get_global_id(0);
    if (id >= grid.items)
        return;
    LOCATE();
    for (index_t byte = 0; byte < grid.item_bytes; byte += WIDTH)
        ELEMENT_AT(dst + at.dst + byte) = at.filled ? FILL_ELEMENT : SOURCE_AT(src + at.src + byte);
}
