/* Quantised weights as whole lanes, in registers. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_UNPACK_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_UNPACK_H

#include "backend/cpu/quantized/epilogue.h"

/* Value `index` of each word. */
ALWAYS_INLINE ints unpack_values(ints words, ptrdiff_t index, int32_t bits) {
    return (ints)((uints)words << (32 - bits * ((int32_t)index + 1))) >> (32 - bits);
}

ALWAYS_INLINE ints line_vector(const uint8_t *line, ptrdiff_t lane) {
    return ints_load(line + 4 * lane);
}

/* A vector of a depthwise block's weights, from column `at` on. */
ALWAYS_INLINE ints filter_values(const integer_block *block, ptrdiff_t tap, ptrdiff_t at) {
    const uint8_t *lines = block->block.weights +
                           (at / PANEL_COLUMNS * block->block.grid->shape.panel_stride + FULL_HEADER_BYTES);
    return unpack_values(line_vector(lines + tap / 4 * LINE_BYTES, at % PANEL_COLUMNS), tap % 4, 8);
}

#endif
