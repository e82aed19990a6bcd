/* Writes a large output past the caches, which saves reading each cache line before it is overwritten.
 * Loops write to a small stage instead, so they need know nothing of alignment. */
#ifndef DLPRIM_BACKEND_CPU_STREAM_H
#define DLPRIM_BACKEND_CPU_STREAM_H

#include "backend/cpu/remap_loops.h"

typedef struct output_stream {
    _Alignas(CACHE_LINE_BYTES) uint8_t stage[WALK_STAGE_BYTES];
    const stream_loops *loops;
    uint8_t *dst;         /* the cache line that stage[0] stands for; NULL before the first write */
    ptrdiff_t begin, end; /* the staged bytes that are not written yet */
} output_stream;

void dlpi_stream_open(output_stream *stream, const stream_loops *loops);

/* Where to put the bytes that are meant for `dst`. Commit them before the next call. */
uint8_t *dlpi_stream_reserve(output_stream *stream, uint8_t *dst);
void dlpi_stream_commit(output_stream *stream, ptrdiff_t bytes);

void dlpi_stream_line(output_stream *stream, const line_loop *loop, const remap_line *line);
void dlpi_stream_close(output_stream *stream);

#endif
