/* Writes a large output past the caches, which saves reading each cache line before it is overwritten.
 * A line's loop writes a piece to the stage instead, so it need know nothing of alignment. */
#if CAN_STREAM

typedef struct {
    __global uchar *stage;
    __global uchar *dst; /* the cache line that stage[0] stands for; null before the first write */
    long begin, end;     /* the staged bytes that are not written yet */
} output_stream;

INLINE void copy_few(__global uchar *to, __global const uchar *from, long bytes) {
#pragma clang loop vectorize(disable) unroll(disable)
    for (long i = 0; i < bytes; i++)
        to[i] = from[i];
}

INLINE void drain(output_stream *stream) {
    copy_few(stream->dst + stream->begin, stream->stage + stream->begin, stream->end - stream->begin);
    stream->dst = 0;
    stream->begin = stream->end = 0;
}

INLINE bool is_one_run(const remap_line piece, long bytes) {
    return piece.cross_count == 1 || piece.cross_stride == bytes;
}

/* The piece, whose rows are `bytes` long, redirected to the stage. */
INLINE remap_line stage_piece(output_stream *stream, remap_line piece, long bytes) {
    const bool one_run = is_one_run(piece, bytes);
    if (!one_run || stream->dst + stream->end != piece.dst) {
        drain(stream);
        stream->begin = stream->end = one_run ? (size_t)piece.dst % CACHE_LINE_BYTES : 0;
        stream->dst = piece.dst - stream->begin;
    }
    piece.dst = stream->stage + stream->end;
    piece.cross_stride = bytes;
    return piece;
}

/* Rows that do not adjoin are written at once, their ragged ends plainly. */
INLINE void write_rows(const output_stream *stream, const remap_line piece, long bytes) {
    for (long row = 0; row < piece.cross_count; row++) {
        __global uchar *to = piece.dst + row * piece.cross_stride;
        __global const uchar *from = stream->stage + row * bytes;
        const long head = LEAST((long)(-(size_t)to % CACHE_LINE_BYTES), bytes);
        const long tail = (bytes - head) % CACHE_LINE_BYTES;
        copy_few(to, from, head);
        stream_lines(to + head, from + head, bytes - head - tail);
        copy_few(to + bytes - tail, from + bytes - tail, tail);
    }
}

/* A run's last, partial cache line stays on the stage for the next piece to complete. */
INLINE void write_piece(output_stream *stream, const remap_line piece, long bytes) {
    if (!is_one_run(piece, bytes)) {
        write_rows(stream, piece, bytes);
        return;
    }
    stream->end += bytes * piece.cross_count;
    const long whole = stream->end / CACHE_LINE_BYTES * CACHE_LINE_BYTES;
    if (whole == 0)
        return;
    const long plain = stream->begin > 0 ? CACHE_LINE_BYTES : 0;
    copy_few(stream->dst + stream->begin, stream->stage + stream->begin, plain - stream->begin);
    stream_lines(stream->dst + plain, stream->stage + plain, whole - plain);
    copy_32(stream->stage, stream->stage + whole);
    copy_32(stream->stage + 32, stream->stage + whole + 32);
    stream->dst += whole;
    stream->begin = 0;
    stream->end -= whole;
}

#endif
