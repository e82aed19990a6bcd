/* The innermost loop of an integer GEMM, which is all that differs between a level's processors. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_MULTIPLIER_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_MULTIPLIER_H

#include "primitive/quantized_types.h"
#include "schedule/gemm/format.h"

enum {
    /* A strip's rows lie this far apart, which spreads them over the cache's sets. */
    STRIP_STRIDE = INTEGER_SLICE + 64,
    STRIP_BYTES = INTEGER_ROWS * STRIP_STRIDE,
    SUM_STRIDE = BLOCK_MAX_COLUMNS + PANEL_COLUMNS,
};

/* sums[r * SUM_STRIDE + column] = start[r * start_stride + column] + the products of row r and that column,
 * modulo 2^32. */
typedef struct integer_strip {
    /* Each row may be read up to the next multiple of 64 bytes. There is room for one more strip after it,
     * which the multiplier may use, as it may change this one. */
    uint8_t *input;
    const uint8_t *lines; /* those of the first panel */
    const int32_t *start;
    int32_t *sums;
    ptrdiff_t rows, words, panels, panel_stride, start_stride;
} integer_strip;

typedef struct integer_multiplier {
    const char *name;
    bool takes_signed; /* the strip's bytes */
    void (*multiply)(const integer_strip *strip);
} integer_multiplier;

/* The second may be faster, but needs weights that are narrow. */
typedef struct integer_multipliers {
    const integer_multiplier *any, *narrow;
} integer_multipliers;

extern const integer_multiplier dlpi_integers_portable, dlpi_integers_avx2, dlpi_narrow_integers_avx2;
extern const integer_multiplier dlpi_integers_vnni256, dlpi_integers_vnni512;
extern const integer_multiplier dlpi_integers_neon, dlpi_integers_sdot, dlpi_integers_i8mm;

#endif
