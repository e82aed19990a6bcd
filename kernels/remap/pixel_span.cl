/* A long line of small pixels in the desktop schedule, each ITEMS items of ITEM_BYTES. A team moves a span of
 * it. Neighbours fetch neighbouring items into local memory, where they lie as they will in the destination,
 * and then store aligned vectors. So both sides are coalesced, wherever the line starts and whatever it
 * reads. */
#include "kernels/remap/grid.cl"

#define PIXEL_BYTES (ITEMS * ITEM_BYTES)

#ifndef TEAM
#define SPAN_MEMORY 0
#else
#define ITEM_ELEMENTS (ITEM_BYTES / WIDTH)
/* One more, since a span may start anywhere within the first. */
#define SPAN_LANES (TEAM * ROUNDS * ITEM_BYTES / 16 + 1)
#define SPAN_MEMORY (GROUP_SIZE / TEAM * SPAN_LANES)

INLINE void move_span(ARGUMENTS, __local uint4 *memory) {
    __local uint4 *lanes = memory + get_local_id(0) / TEAM * SPAN_LANES;
    const uint member = get_local_id(0) % TEAM;
    const bool has_span = get_global_id(0) / TEAM < (size_t)grid.items;
    index_t id = has_span ? get_global_id(0) / TEAM : 0;
    const index_t first = take_remainder(&id, grid.line.count) * grid.cross_length;
    LOCATE();
    const int items = has_span ? ITEMS * (int)min(grid.line_length - first, grid.cross_length) : 0;
    __global uchar *to = dst + (at.dst + first * PIXEL_BYTES);
    const int begin = (size_t)to & 15;
    const int end = begin + items * ITEM_BYTES;

    /* All loads come first, so that they overlap. */
    ELEMENT fetched[ROUNDS][ITEM_ELEMENTS];
    EACH(round, ROUNDS) {
        const uint item = LEAST((int)(member + round * TEAM), max(items - 1, 0));
        const index_t pixel = first + (index_t)(item / ITEMS);
        const index_t offset = HAS_TABLE ? tables[grid.line.table + pixel] : pixel * grid.line.src_stride;
        const bool is_filled = at.filled || (HAS_TABLE && offset == FILL);
        const index_t from = is_filled ? 0 : at.src + offset + (index_t)(item % ITEMS) * grid.item_stride;
        EACH(i, ITEM_ELEMENTS)
        fetched[round][i] = is_filled ? FILL_ELEMENT : READ(ELEMENT, src, from + i * WIDTH);
    }
    __local ELEMENT *elements = (__local ELEMENT *)((__local uchar *)lanes + begin) + member * ITEM_ELEMENTS;
    EACH(round, ROUNDS) EACH(i, ITEM_ELEMENTS) elements[round * TEAM * ITEM_ELEMENTS + i] = fetched[round][i];
    barrier(CLK_LOCAL_MEM_FENCE);

    to -= begin;
    const int whole_begin = min((begin + 15) & -16, end);
    const int whole_end = max(end & -16, whole_begin);
    EACH(round, (SPAN_LANES + TEAM - 2) / TEAM) {
        const int byte = whole_begin + 16 * (int)(member + round * TEAM);
        if (byte < whole_end)
            *(__global uint4 *)(to + byte) = lanes[byte / 16];
    }
    /* Half of the team takes the elements before the vectors, and half those after. */
    const bool is_before = member < TEAM / 2;
    const int byte = (is_before ? begin : whole_end) + (int)(member % (TEAM / 2)) * WIDTH;
    if (byte < (is_before ? whole_begin : end))
        ELEMENT_AT(to + byte) = *(__local const ELEMENT *)((__local const uchar *)lanes + byte);
}
#endif
