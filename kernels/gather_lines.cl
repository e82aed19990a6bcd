/* A gather on a processor. A work-item runs along part of a long line, or several short ones. With RUNS, each
 * is a dense row of 16 bytes or more that one set of indices chooses. */

#define PREFETCH_BYTES 2048

INLINE void copy_row(__global uchar *to, __global const uchar *from, index_t bytes) {
#if STREAMS && CAN_STREAM
    const index_t head = -(size_t)to % 64;
    const index_t tail = (bytes - head) % 64;
    if (head > 0) {
        copy_32(to, from);
        copy_32(to + 32, from + 32);
    }
    stream_lines(to + head, from + head, bytes - head - tail);
    if (tail > 0) {
        copy_32(to + bytes - 64, from + bytes - 64);
        copy_32(to + bytes - 32, from + bytes - 32);
    }
#else
    index_t at = 0;
    for (; at + 32 <= bytes; at += 32)
        copy_32(to + at, from + at);
    if (at + 16 < bytes)
        store_16(to + at, load_16(from + at));
    if (at < bytes)
        store_16(to + bytes - 16, load_16(from + bytes - 16));
#endif
}

__kernel void gather_lines(GATHER_ARGUMENTS) {
    index_t at[VIEWS] = {output_offset, input_offset, indices_offset};
    LOCATE_CHUNK(at, params.grid);
    const strided_axis line = params.grid.axes[0];
    const strided_axis down = params.grid.axes[1];
    const index_t count = chunk_end(params.grid.length, params.grid.chunk, first_column) - first_column;
    move_along(at, line, first_column);
    for (index_t row = LEAST(params.grid.rows - first_row, params.grid.chunk_rows); row > 0; row--) {
        __global uchar *to = output + at[VIEW_LISTED];
        __global const uchar *index = indices + at[VIEW_INDICES];
#if RUNS
        const index_t chosen = chosen_offset(index, params.rules, faults);
        /* No hardware can guess where a later row is. */
        const index_t ahead = count * WIDTH < 256 ? 8 : 1;
        const index_t later =
            row > ahead ? chosen_offset(index + ahead * down.strides[VIEW_INDICES], params.rules, faults)
                        : FILL;
        for (index_t i = 0; later != FILL && i < LEAST(count * WIDTH, PREFETCH_BYTES); i += 64)
            prefetch_at(input, at[VIEW_INDEXED] + ahead * down.strides[VIEW_INDEXED] + later + i);
        if (chosen != FILL)
            copy_row(to, input + (at[VIEW_INDEXED] + chosen), count * WIDTH);
        for (index_t i = 0; chosen == FILL && i < count; i++)
            ((__global ELEMENT *)to)[i] = 0;
#else
        for (index_t i = 0; i < count; i++) {
            const index_t chosen =
                chosen_offset(index + i * line.strides[VIEW_INDICES], params.rules, faults);
            const index_t from = at[VIEW_INDEXED] + i * line.strides[VIEW_INDEXED];
            *(__global ELEMENT *)(to + i * line.strides[VIEW_LISTED]) =
                chosen == FILL ? 0 : *(__global const ELEMENT *)(input + (from + chosen));
        }
#endif
        move_along(at, down, 1);
    }
#if STREAMS && CAN_STREAM
    stream_fence();
#endif
}
