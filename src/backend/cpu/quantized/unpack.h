/* Quantised weights as floats, in registers. */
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

#endif
