#include "simd/c/pack_panels.h"

#include <string.h>

/* How many of a full panel's lines can be made for all its columns at once. */
static int32_t whole_lines(const packing_shape *shape, const weight_format *format) {
    const index_t lines = shape->depth / WORD_VALUES(8);
    const bool has_runs =
        shape->channels.strides[PACK_VALUES] == 1 || shape->columns.strides[PACK_VALUES] == 1;
    const bool is_one_block = shape->depth <= (index_t)format->block_lines * WORD_VALUES(8);
    return format->bits == 8 && shape->depth == shape->channels.size && has_runs && is_one_block
               ? (int32_t)lines
               : 0;
}

/* Adds each column's values to its sum. Returns FOUND_ bits. */
static int32_t pack_lines(const packing_shape *shape, const packing_values *how, const uint8_t *values,
                          int32_t lines, uint8_t *to, uint32_t *restrict sums) {
    const ptrdiff_t down = (ptrdiff_t)shape->channels.strides[PACK_VALUES];
    const ptrdiff_t across = (ptrdiff_t)shape->columns.strides[PACK_VALUES];
    const uint32_t centres = how->is_signed ? 0 : 0x80808080U;
    uint32_t wide = 0;
    for (ptrdiff_t line = 0; line < lines; line++) {
        const uint8_t *from = values + line * WORD_VALUES(8) * down;
        uint32_t words[PANEL_COLUMNS];
        if (down == 1) {
            for (ptrdiff_t i = 0; i < PANEL_COLUMNS; i++)
                memcpy(&words[i], from + i * across, sizeof *words);
        } else {
#pragma omp simd
            for (ptrdiff_t i = 0; i < PANEL_COLUMNS; i++)
                words[i] = (uint32_t)from[i] | (uint32_t)from[down + i] << 8 |
                           (uint32_t)from[2 * down + i] << 16 | (uint32_t)from[3 * down + i] << 24;
        }
        for (ptrdiff_t i = 0; i < PANEL_COLUMNS; i++) {
            words[i] ^= centres;
            sums[i] += sum_of_bytes(words[i]);
            wide |= wide_bytes(words[i]);
        }
        memcpy(to + line * LINE_BYTES, words, sizeof words);
    }
    return wide ? FOUND_WIDE_VALUE : 0;
}

int32_t dlpi_pack_columns(const packing_job *job, const uint8_t *const *sources, int64_t first, int64_t end,
                          uint8_t *packed) {
    const packing_shape shape = job->shape;
    const packing_values how = job->values;
    int32_t found = 0;
    for (int64_t panel = first; panel < end; panel += PANEL_COLUMNS) {
        const column_origin origin = locate_column(&shape, panel);
        const int32_t ready =
            origin.column + PANEL_COLUMNS <= shape.columns.size ? whole_lines(&shape, &how.format) : 0;
        uint32_t sums[PANEL_COLUMNS] = {0};
        if (ready > 0)
            found |= pack_lines(
                &shape, &how, sources[PACK_VALUES] + origin.values, ready,
                packed + (panel / PANEL_COLUMNS * shape.panel_stride + how.format.header_bytes), sums);
        for (int64_t i = 0; i < PANEL_COLUMNS; i++)
            found |= how.format.bits == 4 ? pack_column(&shape, &how, 4, panel + i, sources[0], sources[1],
                                                        sources[2], packed, 0, 0)
                                          : pack_column(&shape, &how, 8, panel + i, sources[0], sources[1],
                                                        sources[2], packed, ready, sums[i]);
    }
    return found;
}
