/* A dense line of small pixels, each ITEMS items of ITEM_BYTES. A work-item moves GROUP of them, which make
 * whole vectors, with the generated MOVE_GROUP; that is written in the four macros below. */
#include "kernels/remap/pixel_span.cl"

#if HAS_TABLE
#define OFFSET_OF(pixel) tables[grid.line.table + first + (pixel)]
#define ELEMENT_OF(offset, byte)                                                                             \
    ((offset) == FILL ? FILL_ELEMENT : READ(ELEMENT, src, at.src + (offset) + (byte)))
#else
#define OFFSET_OF(pixel) ((first + (pixel)) * grid.line.src_stride)
#define ELEMENT_OF(offset, byte) READ(ELEMENT, src, at.src + (offset) + (byte))
#endif

#define WINDOW(i, byte) const LANE window##i = as_lane(read_lane(src, at.src + OFFSET_OF(0) + (byte)));
#define PIXEL(i) const index_t offset##i = OFFSET_OF(i);
#define FETCH(pixel, item, byte) ELEMENT_OF(offset##pixel, (item)*grid.item_stride + (byte))

#define GROUP_LANES (GROUP * PIXEL_BYTES / 16)
#if STAGED_ITEMS
/* Stores that leave gaps between neighbouring items are several times slower, so the vectors change hands in
 * local memory. An odd pitch spreads them over the banks. */
#define PITCH (GROUP_LANES | 1)
#define STAGE_MEMORY (STAGED_ITEMS * PITCH + STAGED_ITEMS * INDEX_BITS / 128)
#define PUT(byte, lane) staged[get_local_id(0) * PITCH + (byte) / 16] = lane
#else
#define STAGE_MEMORY 0
#define PUT(byte, lane) store_lane(to + (byte), lane)
#endif
#define STORE(byte, elements) PUT(byte, as_uint4((LANE)elements));

INLINE void move_group(ARGUMENTS, __local uint4 *staged) {
#if STAGED_ITEMS
    __local index_t *starts = (__local index_t *)(staged + STAGED_ITEMS * PITCH);
    starts[get_local_id(0)] = FILL;
#endif
    index_t id = get_global_id(0);
    if (id < grid.items) {
        const index_t first = take_remainder(&id, grid.line.count) * GROUP;
        LOCATE();
        __global uchar *to = dst + at.dst + first * PIXEL_BYTES;
        const index_t left = grid.line_length - first;
        if (left >= GROUP && at.filled) {
            for (int byte = 0; byte < GROUP * PIXEL_BYTES; byte += 16)
                store_lane(to + byte, FILL_LANE);
        } else if (left >= GROUP + SPARE) {
            MOVE_GROUP
#if STAGED_ITEMS
            starts[get_local_id(0)] = at.dst + first * PIXEL_BYTES;
#endif
        } else {
            const int bytes = (int)min(left, (index_t)GROUP) * PIXEL_BYTES;
            for (int byte = 0; byte < bytes; byte += WIDTH) {
                const index_t offset = OFFSET_OF(byte / PIXEL_BYTES);
                const index_t within = byte / ITEM_BYTES % ITEMS * grid.item_stride + byte % ITEM_BYTES;
                ELEMENT_AT(to + byte) = at.filled ? FILL_ELEMENT : ELEMENT_OF(offset, within);
            }
        }
    }
#if STAGED_ITEMS
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (uint i = 0; i < GROUP_LANES; i++) {
        const uint lane = get_local_id(0) + i * get_local_size(0);
        const uint owner = lane / GROUP_LANES;
        if (starts[owner] != FILL)
            store_lane(dst + (starts[owner] + (int)(lane % GROUP_LANES * 16)),
                       staged[owner * PITCH + lane % GROUP_LANES]);
    }
#endif
}

/* Lines that are not aligned go in spans. One program has both ways, so that a new width compiles nothing. */
__kernel void remap_pixels(ARGUMENTS) {
#if STAGE_MEMORY || SPAN_MEMORY
    __local uint4 memory[STAGE_MEMORY > SPAN_MEMORY ? STAGE_MEMORY : SPAN_MEMORY];
#else
    __local uint4 *memory = 0;
#endif
#if SPAN_MEMORY
    if (grid.cross_length > 0)
        move_span(REMAP_OPERANDS, memory);
    else
#endif
        move_group(REMAP_OPERANDS, memory);
}
