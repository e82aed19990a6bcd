/* The innermost loops of an integer layer, which are all that differs between the processors of an
 * instruction set. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_MULTIPLIER_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_MULTIPLIER_H

#include "primitive/quantized_types.h"
#include "schedule/gemm/format.h"

enum {
    MOST_STRIP_ROWS = 5 * INTEGER_ROWS,
    /* A strip's rows lie this far apart, which spreads them over the cache's sets. */
    STRIP_STRIDE = INTEGER_SLICE + 64,
    STRIP_BYTES = MOST_STRIP_ROWS * STRIP_STRIDE,
    SUM_STRIDE = BLOCK_MAX_COLUMNS + PANEL_COLUMNS,
    WORD_LINES = 4, /* of a depthwise window, which each give a word one byte */
};

/* Rows that lie `pitch` bytes apart. */
typedef struct pitched_rows {
    uint8_t *first;
    ptrdiff_t pitch;
} pitched_rows;

/* A level is a quantised value less its zero point. Its byte is the level plus `origin`, clamped to `least`
 * and `most`, and then XORed with `flip`. */
typedef struct level_range {
    int32_t origin;
    uint8_t least, most, flip;
} level_range;

/* Rows of bytes, each for the level nearest to sum * multiplier + shift. */
typedef struct level_rows {
    pitched_rows to;
    const float *multipliers, *shifts; /* for each column; the second is NULL if all are 0 */
    bool may_overflow;                 /* a value may be too large for an int32 */
    level_range range;
} level_rows;

/* Where a loop leaves its sums, which are taken modulo 2^32. They are rounded into `levels`, unless that has
 * no rows. Then they go to sums[r * SUM_STRIDE + column]. */
typedef struct integer_result {
    level_rows levels;
    int32_t *sums;
} integer_result;

/* Each sum is its start and the products of its row and column. */
typedef struct integer_strip {
    /* Each row is followed by 64 spare bytes. There is room for one more strip after it,
     * which the multiplier may use, as it may change this one. */
    uint8_t *input;
    const uint8_t *lines; /* those of the first panel */
    const int32_t *start;
    ptrdiff_t start_stride; /* 0 if all rows start alike, and otherwise SUM_STRIDE */
    ptrdiff_t rows, words, panels, panel_stride;
    integer_result result;
} integer_strip;

/* The pixels of one line of the input, or with a stride of 0, of the padding. */
typedef struct filter_source {
    const uint8_t *first;
    ptrdiff_t stride;
} filter_source;

/* A stretch of a line of a depthwise convolution, for at least a panel of columns. */
typedef struct filter_stretch {
    const filter_source *sources; /* WORD_LINES for each group */
    ptrdiff_t groups;
    uint8_t flip; /* for the input's bytes */
    /* Each group has the multiplier's `pixel_words` for each of `span` pixels. The sources fill `inside` of
     * those, which follow `before` of padding. */
    int32_t *words;
    ptrdiff_t span, before, inside;
    /* A pixel's sum is start[column] and `dots` dot products. Each takes a row of the weights, and the words
     * at its place, which moves on by `step` pixels for each output. */
    const int32_t *start, *weights, *places;
    ptrdiff_t dots, weight_stride, step;
    ptrdiff_t pixels, columns;
    integer_result result;
} filter_stretch;

typedef struct integer_multiplier {
    const char *name;
    bool takes_signed; /* the input's bytes */
    void (*multiply)(const integer_strip *strip);
    void (*filter)(const filter_stretch *stretch); /* NULL if it has no fast dot product */
    int32_t pixel_words;                           /* the columns that it filters at a time */
} integer_multiplier;

/* The second may be faster, but needs weights that are narrow. */
typedef struct integer_multipliers {
    const integer_multiplier *any, *narrow;
} integer_multipliers;

extern const integer_multiplier dlpi_integers_portable, dlpi_integers_avx2, dlpi_narrow_integers_avx2;
extern const integer_multiplier dlpi_integers_vnni256, dlpi_integers_vnni512;
extern const integer_multiplier dlpi_integers_neon, dlpi_integers_sdot, dlpi_integers_i8mm;

#endif
