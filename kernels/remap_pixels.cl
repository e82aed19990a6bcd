/* A dense line of small pixels, each ITEMS items of ITEM_BYTES. A work-item moves GROUP of them, which make
 * whole vectors, with the generated MOVE_GROUP; that is written in the four macros below. */

#define PIXEL_BYTES (ITEMS * ITEM_BYTES)

#if HAS_TABLE
#define OFFSET_OF(pixel) tables[grid.line.table + first + (pixel)]
#define READ(offset, byte) ((offset) == FILL ? FILL_ELEMENT : SOURCE_AT(from + (offset) + (byte)))
#else
#define OFFSET_OF(pixel) ((first + (pixel)) * grid.line.src_stride)
#define READ(offset, byte) SOURCE_AT(from + (offset) + (byte))
#endif

#define WINDOW(i, byte) const LANE window##i = as_lane(load_lane(from + OFFSET_OF(0) + (byte)));
#define PIXEL(i) const index_t offset##i = OFFSET_OF(i);
#define FETCH(pixel, item, byte) READ(offset##pixel, (item)*grid.item_stride + (byte))
#define STORE(byte, elements) store_lane(to + (byte), as_uint4((LANE)elements));

__kernel void remap_pixels(REMAP_ARGUMENTS) {
    index_t id = get_global_id(0);
    if (id >= grid.items)
        return;
    const index_t first = take_remainder(&id, grid.line.count) * GROUP;
    LOCATE();
    __global const uchar *from = src + at.src;
    __global uchar *to = dst + at.dst + first * PIXEL_BYTES;
    const index_t left = grid.line_length - first;
    if (left >= GROUP && at.filled) {
        for (int byte = 0; byte < GROUP * PIXEL_BYTES; byte += 16)
            store_lane(to + byte, FILL_LANE);
    } else if (left >= GROUP + SPARE) {
        MOVE_GROUP
    } else {
        const int bytes = (int)min(left, (index_t)GROUP) * PIXEL_BYTES;
        for (int byte = 0; byte < bytes; byte += WIDTH) {
            const index_t offset = OFFSET_OF(byte / PIXEL_BYTES);
            const index_t within = byte / ITEM_BYTES % ITEMS * grid.item_stride + byte % ITEM_BYTES;
            ELEMENT_AT(to + byte) = at.filled ? FILL_ELEMENT : READ(offset, within);
        }
    }
}
