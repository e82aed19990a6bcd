/* The loops in plain C, which serve every pattern. */
#include "backend/cpu/device.h"

#include "base/integer.h"

#include <string.h>

void dlpi_fill_bytes(uint8_t *dst, int64_t fill, size_t bytes) {
    const int64_t pattern[4] = {fill, fill, fill, fill};
    size_t done = 0;
    for (; done + sizeof pattern <= bytes; done += sizeof pattern)
        memcpy(dst + done, pattern, sizeof pattern);
    memcpy(dst + done, pattern, bytes - done);
}

static void copy_line(const remap_line *line) {
    memcpy(line->dst, line->src, (size_t)line->count * (size_t)line->walk->item_bytes);
}

/* Two moves of a constant size, which overlap, cover any length up to twice that. */
static inline __attribute__((always_inline)) void copy_item(uint8_t *dst, const uint8_t *src, size_t bytes,
                                                            size_t part) {
    memcpy(dst, src, part);
    if (bytes != part)
        memcpy(dst + bytes - part, src + bytes - part, part);
}

static inline __attribute__((always_inline)) void move_items_of(const remap_line *line, size_t bytes,
                                                                size_t part) {
    const ptrdiff_t src_stride = (ptrdiff_t)line->walk->line.along.src_stride;
    const ptrdiff_t dst_stride = (ptrdiff_t)line->walk->line.along.dst_stride;
    const ptrdiff_t count = line->count;
    const int64_t *table = line->table;
    const uint8_t *src = line->src;
    uint8_t *dst = line->dst;
    if (!table) {
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < count; i++)
            copy_item(dst + i * dst_stride, src + i * src_stride, bytes, part);
        return;
    }
    for (ptrdiff_t i = 0; i < count; i++) {
        if (table[i] == REMAP_FILL)
            dlpi_fill_bytes(dst + i * dst_stride, line->walk->fill, bytes);
        else
            copy_item(dst + i * dst_stride, src + (ptrdiff_t)table[i], bytes, part);
    }
}

static void move_items(const remap_line *line) {
    const size_t bytes = (size_t)line->walk->item_bytes;
    switch (bytes) {
    case 1:
        move_items_of(line, 1, 1);
        break;
    case 2:
        move_items_of(line, 2, 2);
        break;
    case 3:
        move_items_of(line, 3, 2);
        break;
    case 4:
        move_items_of(line, 4, 4);
        break;
    case 8:
        move_items_of(line, 8, 8);
        break;
    default:
        if (bytes < 8)
            move_items_of(line, bytes, 4);
        else if (bytes <= 16)
            move_items_of(line, bytes, 8);
        else
            move_items_of(line, bytes, bytes);
    }
}

/* The core goes to memcpy, which has this processor's vectors. */
static void move_bordered(const remap_line *line) {
    const ptrdiff_t bytes = (ptrdiff_t)line->walk->item_bytes;
    const ptrdiff_t begin =
        (ptrdiff_t)clamp_i64(line->walk->core_begin - (line->table - line->data), 0, line->count);
    const ptrdiff_t end =
        (ptrdiff_t)clamp_i64(line->walk->core_end - (line->table - line->data), 0, line->count);
    remap_line border = *line;
    border.count = begin;
    move_items(&border);
    if (begin < end)
        memcpy(line->dst + begin * bytes, line->src + line->table[begin], (size_t)((end - begin) * bytes));
    border.dst += end * bytes;
    border.table += end;
    border.count = line->count - end;
    move_items(&border);
}

void dlpi_install_portable(cpu_loops *loops) {
#ifdef DLPRIM_LEVEL_PORTABLE
    loops->map = &dlpi_map_portable;
    loops->reduce = &dlpi_reduce_portable;
    loops->resample = &dlpi_resample_portable;
    loops->gemm = &dlpi_gemm_portable;
    loops->integers = (integer_multipliers){&dlpi_integers_portable, &dlpi_integers_portable};
#endif
    loops->remap = (remap_loops){.copy = {"portable copy", copy_line},
                                 .items = {"portable items", move_items},
                                 .bordered = {"portable bordered", move_bordered}};
}
