/* The cpu schedule: a work-item moves one share of a walk's lines. */
#include "kernels/common/task.cl"

#include "kernels/remap/line_loops.cl"
#include "kernels/remap/stream.cl"

INLINE long stretch_size(const remap_walk *walk, const walk_cut cut, const long *index) {
    const bool last = cut.counter < 0 || index[cut.counter] == walk->axes[cut.counter].size - 1;
    return last ? cut.last_size : cut.along.size;
}

INLINE void fill_line(const remap_walk *walk, const remap_line line) {
    const bool dense = walk->line.along.dst_stride == walk->item_bytes;
    for (long row = 0; row < line.cross_count; row++)
        for (long i = 0; i < (dense ? 1 : line.count); i++)
            fill_bytes(line.dst + row * walk->cross.along.dst_stride + i * walk->line.along.dst_stride,
                       walk->fill, (dense ? line.count : 1) * walk->item_bytes);
}

#if CAN_STREAM
/* A line that is not streamed is one piece, so that move_line is compiled once. */
INLINE void move_pieces(const remap_walk *walk, __global const long *data, const remap_line line,
                        output_stream *stream) {
    const long usual = walk->stream_items ? walk->stream_items : line.count;
    remap_line piece = line;
    for (long done = 0; done < line.count; done += piece.count) {
        piece.count = line.count - done < 2 * usual ? line.count - done : usual;
        piece.dst = line.dst + done * walk->item_bytes;
        piece.src = line.src + done * walk->line.along.src_stride;
        piece.table = line.table ? line.table + done : 0;
        const long bytes = piece.count * walk->item_bytes;
        move_line(walk, data, walk->stream_items ? stage_piece(stream, piece, bytes) : piece);
        if (walk->stream_items)
            write_piece(stream, piece, bytes);
    }
}
#endif

TASK_KERNEL(remap_lines) {
    const long first = share_start(walk.lines, task, walk.tasks);
    const long end = share_start(walk.lines, task + 1, walk.tasks);
    long index[WALK_MAX_RANK];
    for (long axis = walk.rank - 1, rest = first; axis >= 0; rest /= walk.axes[axis--].size)
        index[axis] = rest % walk.axes[axis].size;

#if CAN_STREAM
    uchar stage[WALK_STAGE_BYTES] __attribute__((aligned(CACHE_LINE_BYTES)));
    output_stream stream = {AS_GLOBAL(stage), 0, 0, 0};
#define MOVE(line) move_pieces(&walk, data, line, &stream)
#else
#define MOVE(line) move_line(&walk, data, line)
#endif

    for (long done = first; done < end; done++) {
        remap_line line = {dst + dst_offset,
                           ADDRESS_OF(src, src_offset),
                           0,
                           stretch_size(&walk, walk.line, index),
                           stretch_size(&walk, walk.cross, index),
                           walk.cross.along.dst_stride};
        bool filled = false;
        for (long i = 0; i < walk.rank; i++) {
            const walk_axis axis = walk.axes[i];
            const long offset = axis.table < 0 ? index[i] * axis.src_stride : data[axis.table + index[i]];
            filled |= offset == FILL;
            line.src += offset == FILL ? 0 : offset;
            line.dst += index[i] * axis.dst_stride;
        }
        if (walk.line.along.table >= 0)
            line.table = data + walk.line.along.table +
                         (walk.line.counter < 0 ? 0 : index[walk.line.counter] * walk.line.along.size);
        if (filled)
            fill_line(&walk, line);
        else
            MOVE(line);
        for (long axis = walk.rank - 1; axis >= 0 && ++index[axis] == walk.axes[axis].size; axis--)
            index[axis] = 0;
    }
#if CAN_STREAM
    drain(&stream);
    stream_fence();
#endif
}
