/* A copy of a run so short that calling memcpy would take longer. */
#ifndef DLPRIM_BACKEND_CPU_SHORT_COPY_H
#define DLPRIM_BACKEND_CPU_SHORT_COPY_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* At least one piece. The last one moves back, to end with the run. */
static inline void copy_in_pieces(uint8_t *to, const uint8_t *from, ptrdiff_t bytes, ptrdiff_t piece) {
    for (ptrdiff_t at = 0; at < bytes - piece; at += piece)
        memcpy(to + at, from + at, (size_t)piece);
    memcpy(to + bytes - piece, from + bytes - piece, (size_t)piece);
}

static inline void copy_short(uint8_t *to, const uint8_t *from, ptrdiff_t bytes) {
    if (bytes >= 256)
        memcpy(to, from, (size_t)bytes);
    else if (bytes >= 16)
        copy_in_pieces(to, from, bytes, 16);
    else if (bytes >= 8)
        copy_in_pieces(to, from, bytes, 8);
    else if (bytes >= 4)
        copy_in_pieces(to, from, bytes, 4);
    else if (bytes >= 2)
        copy_in_pieces(to, from, bytes, 2);
    else if (bytes == 1)
        *to = *from;
}

static inline void copy_each(uint8_t *to, ptrdiff_t to_stride, const uint8_t *from, ptrdiff_t from_stride,
                             ptrdiff_t count, size_t width) {
    for (ptrdiff_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, width);
}

/* `count` elements of 1, 2, 4 or 8 bytes. */
static inline void copy_strided(uint8_t *to, ptrdiff_t to_stride, const uint8_t *from, ptrdiff_t from_stride,
                                ptrdiff_t count, ptrdiff_t width) {
    if (to_stride == width && from_stride == width)
        copy_short(to, from, count * width);
    else if (width == 4)
        copy_each(to, to_stride, from, from_stride, count, 4);
    else if (width == 8)
        copy_each(to, to_stride, from, from_stride, count, 8);
    else if (width == 2)
        copy_each(to, to_stride, from, from_stride, count, 2);
    else
        copy_each(to, to_stride, from, from_stride, count, 1);
}

#endif
