/* A gather on a processor. A work-item runs along part of a long line, or several short ones. With RUNS, each
 * is a dense row of 16 bytes or more that one set of indices chooses. */
#include "kernels/common/cpu_vectors.cl"
#include "kernels/gather/indices.cl"

/* No hardware can guess where a later row is, so it is fetched along with this one. */
INLINE void copy_row(__global uchar *to, __global const uchar *from, __global const uchar *later,
                     index_t bytes) {
    index_t at = 0;
#if STREAMS && CAN_STREAM
    at = -(size_t)to % 64;
    if (at > 0) {
        copy_32(to, from);
        copy_32(to + 32, from + 32);
    }
#endif
    for (; at + 64 <= bytes; at += 64) {
        prefetch_at(later, at);
#if STREAMS && CAN_STREAM
        stream_lines(to + at, from + at, 64);
#else
        copy_32(to + at, from + at);
        copy_32(to + at + 32, from + at + 32);
#endif
    }
    prefetch_at(later, bytes - 1);
    for (; at < bytes; at += 16)
        store_16(to + LEAST(at, bytes - 16), load_16(from + LEAST(at, bytes - 16)));
}

__kernel void gather_lines(ARGUMENTS) {
    START_VIEWS(at, output_offset, input_offset, indices_offset);
    LOCATE_CHUNK(at, params.grid);
    const strided_axis line = params.grid.axes[0];
    const strided_axis down = params.grid.axes[1];
    const index_t count = chunk_end(params.grid.length, params.grid.chunk, first_column) - first_column;
    move_along(at, line, first_column);
    for (index_t row = LEAST(params.grid.rows - first_row, params.grid.chunk_rows); row > 0; row--) {
        __global uchar *to = output + at[VIEW_LISTED];
        const index_t index = at[VIEW_INDICES];
#if RUNS
        const index_t chosen = chosen_offset(indices, index, params.rules, faults + faults_offset);
        const index_t ahead = LEAST(count * WIDTH < 512 ? 8 : 1, row - 1);
        const index_t later = chosen_offset(indices, index + ahead * down.strides[VIEW_INDICES], params.rules,
                                            faults + faults_offset);
        const index_t later_row =
            later == FILL ? 0 : at[VIEW_INDEXED] + ahead * down.strides[VIEW_INDEXED] + later;
        if (chosen != FILL)
            copy_row(to, input + (at[VIEW_INDEXED] + chosen), input + later_row, count * WIDTH);
        for (index_t i = 0; chosen == FILL && i < count; i++)
            ((__global ELEMENT *)to)[i] = 0;
#else
        for (index_t i = 0; i < count; i++) {
            const index_t chosen = chosen_offset(indices, index + i * line.strides[VIEW_INDICES],
                                                 params.rules, faults + faults_offset);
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
