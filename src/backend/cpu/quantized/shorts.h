/* A vector's words as halves of 16 bits. This comes after a level's float wrappers. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_SHORTS_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_SHORTS_H

#include "simd/c/floats.h"

#include <stdbool.h>

typedef int16_t shorts __attribute__((vector_size(sizeof(ints))));
typedef uint16_t ushorts __attribute__((vector_size(sizeof(ints))));

ALWAYS_INLINE shorts even_bytes(ints words, bool is_signed) {
    return is_signed ? (shorts)((ushorts)words << 8) >> 8 : (shorts)words & UINT8_MAX;
}

ALWAYS_INLINE shorts odd_bytes(ints words, bool is_signed) {
    return is_signed ? (shorts)words >> 8 : (shorts)((ushorts)words >> 8);
}

ALWAYS_INLINE ints add_halves(shorts halves) {
    return ((ints)((uints)halves << 16) >> 16) + ((ints)halves >> 16);
}

#endif
