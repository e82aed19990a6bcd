#include "backend/cpu/stream.h"

#include "base/integer.h"

#include <string.h>

void dlpi_stream_open(output_stream *stream, const stream_loops *loops) {
    stream->loops = loops;
    stream->dst = NULL;
    stream->begin = stream->end = 0;
}

static void write_plainly(output_stream *stream, ptrdiff_t end) {
    memcpy(stream->dst + stream->begin, stream->stage + stream->begin, (size_t)(end - stream->begin));
    stream->begin = end;
}

static void drain(output_stream *stream) {
    if (stream->dst)
        write_plainly(stream, stream->end);
    stream->dst = NULL;
}

static void write_whole_lines(output_stream *stream) {
    const ptrdiff_t whole = stream->end / CACHE_LINE_BYTES * CACHE_LINE_BYTES;
    if (whole == 0)
        return;
    if (stream->begin > 0)
        write_plainly(stream, CACHE_LINE_BYTES);
    stream->loops->write(stream->dst + stream->begin, stream->stage + stream->begin, whole - stream->begin);
    if (stream->end > whole)
        memcpy(stream->stage, stream->stage + whole, CACHE_LINE_BYTES);
    stream->dst += whole;
    stream->begin = 0;
    stream->end -= whole;
}

uint8_t *dlpi_stream_reserve(output_stream *stream, uint8_t *dst) {
    if (!stream->dst || stream->dst + stream->end != dst) {
        drain(stream);
        stream->begin = stream->end = (ptrdiff_t)((uintptr_t)dst % CACHE_LINE_BYTES);
        stream->dst = dst - stream->begin;
    }
    return stream->stage + stream->end;
}

void dlpi_stream_commit(output_stream *stream, ptrdiff_t bytes) {
    stream->end += bytes;
    write_whole_lines(stream);
}

static void stream_piece(output_stream *stream, const line_loop *loop, remap_line piece, ptrdiff_t bytes) {
    piece.dst = dlpi_stream_reserve(stream, piece.dst);
    loop->move(&piece);
    dlpi_stream_commit(stream, bytes);
}

/* A piece with rows that do not adjoin: each is written out at once, its ragged ends plainly. */
static void stream_rows(output_stream *stream, const line_loop *loop, const remap_line *piece,
                        ptrdiff_t bytes) {
    drain(stream);
    remap_line staged = *piece;
    staged.dst = stream->stage;
    staged.cross_stride = bytes;
    loop->move(&staged);
    for (ptrdiff_t row = 0; row < piece->cross_count; row++) {
        uint8_t *dst = piece->dst + row * piece->cross_stride;
        const uint8_t *src = stream->stage + row * bytes;
        const ptrdiff_t head = (ptrdiff_t)min_i64((int64_t)(-(uintptr_t)dst % CACHE_LINE_BYTES), bytes);
        const ptrdiff_t tail = (bytes - head) % CACHE_LINE_BYTES;
        stream->loops->write(dst + head, src + head, bytes - head - tail);
        if (head + tail > 0) {
            memcpy(dst, src, (size_t)head);
            memcpy(dst + bytes - tail, src + bytes - tail, (size_t)tail);
        }
    }
}

/* A run needs the stage only for its ragged ends. */
static void stream_run(output_stream *stream, const remap_line *line) {
    const ptrdiff_t bytes = line->count * (ptrdiff_t)line->walk->item_bytes;
    const ptrdiff_t head = (ptrdiff_t)(-(uintptr_t)line->dst % CACHE_LINE_BYTES);
    const ptrdiff_t whole = (bytes - head) / CACHE_LINE_BYTES * CACHE_LINE_BYTES;
    memcpy(dlpi_stream_reserve(stream, line->dst), line->src, (size_t)head);
    dlpi_stream_commit(stream, head);
    stream->loops->write(line->dst + head, line->src + head, whole);
    stream->dst += whole;
    stream->end = bytes - head - whole;
    memcpy(stream->stage, line->src + head + whole, (size_t)stream->end);
}

void dlpi_stream_line(output_stream *stream, const line_loop *loop, const remap_line *line) {
    const remap_walk *walk = line->walk;
    if (walk->method == WALK_COPY) {
        stream_run(stream, line);
        return;
    }
    const ptrdiff_t usual = (ptrdiff_t)walk->stream_items;
    remap_line piece = *line;
    /* Vectors that fall on cache lines need no stage, and several rows at once cannot use it. */
    const uintptr_t ends =
        (uintptr_t)line->dst | (uintptr_t)(line->count * walk->item_bytes) | (uintptr_t)line->cross_stride;
    piece.streams = walk->method == WALK_PERIODIC && ends % CACHE_LINE_BYTES == 0;
    if (piece.streams || (walk->method == WALK_PERIODIC && line->cross_count * walk->repeats > 1)) {
        loop->move(&piece);
        return;
    }
    for (ptrdiff_t done = 0; done < line->count; done += piece.count) {
        piece.count = line->count - done < 2 * usual ? line->count - done : usual;
        piece.dst = line->dst + done * walk->item_bytes;
        piece.src = line->src + done * walk->line.along.src_stride;
        piece.table = line->table ? line->table + done : NULL;
        const ptrdiff_t bytes = piece.count * (ptrdiff_t)walk->item_bytes;
        if (line->cross_count == 1 || line->cross_stride == bytes)
            stream_piece(stream, loop, piece, bytes * line->cross_count);
        else
            stream_rows(stream, loop, &piece, bytes);
    }
}

void dlpi_stream_close(output_stream *stream) {
    drain(stream);
    stream->loops->fence();
}
