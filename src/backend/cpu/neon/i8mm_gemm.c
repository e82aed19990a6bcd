/* The integer multiplier for Arm's smmla, which takes two words of two rows and of two columns. A tile is
 * INTEGER_ROWS rows of half a panel, so that each zip of two lines serves six instructions. */
#include "backend/cpu/neon/floats.h"

#include "backend/cpu/quantized/tile_loop.h"

enum {
    ROW_PAIRS = INTEGER_ROWS / 2,
    COLUMN_PAIRS = PANEL_COLUMNS / 4,
    STEP_BYTES = ROW_PAIRS * VECTOR_BYTES
};

#define EACH_ROW_PAIR UNROLLED for (ptrdiff_t r = 0; r < ROW_PAIRS; r++)

ALWAYS_INLINE ints first_halves(ints a, ints b) {
    return (ints)vzip1q_s64((int64x2_t)a, (int64x2_t)b);
}

ALWAYS_INLINE ints second_halves(ints a, ints b) {
    return (ints)vzip2q_s64((int64x2_t)a, (int64x2_t)b);
}

/* Fills the next strip with the input, in the order in which a tile reads it. */
ALWAYS_INLINE void pair_rows(const integer_strip *strip) {
    uint8_t *to = strip->input + STRIP_BYTES;
    for (const uint8_t *from = strip->input, *end = from + 4 * strip->words; from < end;
         from += VECTOR_BYTES, to += 2 * (ptrdiff_t)STEP_BYTES)
        EACH_ROW_PAIR {
            const ints upper = ints_load(from + 2 * r * STRIP_STRIDE);
            const ints lower = ints_load(from + (2 * r + 1) * STRIP_STRIDE);
            ints_store(to + r * VECTOR_BYTES, first_halves(upper, lower));
            ints_store(to + r * VECTOR_BYTES + STEP_BYTES, second_halves(upper, lower));
        }
}

/* One line or two. */
ALWAYS_INLINE void multiply_lines(const uint8_t *input, const uint8_t *lines, ptrdiff_t count,
                                  ints sums[ROW_PAIRS][COLUMN_PAIRS]) {
    ints weights[COLUMN_PAIRS];
    UNROLLED
    for (ptrdiff_t c = 0; c < COLUMN_PAIRS; c += 2, lines += VECTOR_BYTES) {
        const ints first = ints_load(lines);
        const ints second = count == 2 ? ints_load(lines + LINE_BYTES) : ints_splat(0);
        weights[c] = vzip1q_s32(first, second);
        weights[c + 1] = vzip2q_s32(first, second);
    }
    ints next = ints_load(input);
    EACH_ROW_PAIR {
        const ints rows = next;
        if (r + 1 < ROW_PAIRS)
            next = ints_load(input + (r + 1) * VECTOR_BYTES);
        UNROLLED
        for (ptrdiff_t c = 0; c < COLUMN_PAIRS; c++) {
            sums[r][c] = vmmlaq_s32(sums[r][c], (int8x16_t)rows, (int8x16_t)weights[c]);
            keep_in_order(sums[r][c]);
        }
    }
}

#define EACH_SQUARE EACH_ROW_PAIR UNROLLED for (ptrdiff_t c = 0; c < COLUMN_PAIRS; c += 2)

NEVER_INLINE AS_WRITTEN void multiply_half_panel(const integer_strip *strip, ptrdiff_t column) {
    ints sums[ROW_PAIRS][COLUMN_PAIRS];
    const ptrdiff_t stride = strip->start_stride;
    EACH_SQUARE {
        const int32_t *start = strip->start + 2 * r * stride + column + 2 * c;
        const ints upper = ints_load(start);
        const ints lower = ints_load(start + stride);
        sums[r][c] = first_halves(upper, lower);
        sums[r][c + 1] = second_halves(upper, lower);
    }
    const uint8_t *input = strip->input + STRIP_BYTES;
    const uint8_t *lines =
        strip->lines + column / PANEL_COLUMNS * strip->panel_stride + column % PANEL_COLUMNS * 4;
    for (ptrdiff_t steps = strip->words / 2; steps > 0;
         steps--, input += STEP_BYTES, lines += 2 * (ptrdiff_t)LINE_BYTES)
        multiply_lines(input, lines, 2, sums);
    if (strip->words % 2)
        multiply_lines(input, lines, 1, sums);
    int32_t *to = strip->result.sums + column;
    EACH_SQUARE {
        ints_store(to + 2 * r * SUM_STRIDE + 2 * c, first_halves(sums[r][c], sums[r][c + 1]));
        ints_store(to + (2 * r + 1) * SUM_STRIDE + 2 * c, second_halves(sums[r][c], sums[r][c + 1]));
    }
}

static void multiply(const integer_strip *strip) {
    const ptrdiff_t width = strip->panels * PANEL_COLUMNS;
    integer_strip rest = *strip;
    for (; rest.rows >= INTEGER_ROWS; rest.rows -= INTEGER_ROWS) {
        pair_rows(&rest);
        for (ptrdiff_t column = 0; column < width; column += PANEL_COLUMNS / 2)
            multiply_half_panel(&rest, column);
        round_kept_sums(&rest.result, INTEGER_ROWS, width);
        rest.input += (ptrdiff_t)INTEGER_ROWS * STRIP_STRIDE;
        rest.start += INTEGER_ROWS * rest.start_stride;
        rest.result.sums += (ptrdiff_t)INTEGER_ROWS * SUM_STRIDE;
        if (rest.result.levels.to.first)
            rest.result.levels.to.first += INTEGER_ROWS * rest.result.levels.to.pitch;
    }
    if (rest.rows > 0)
        dlpi_integers_sdot.multiply(&rest);
}

static void filter(const filter_stretch *stretch) {
    dlpi_integers_sdot.filter(stretch);
}

const integer_multiplier dlpi_integers_i8mm = {"neon i8mm integer gemm", true, multiply, filter,
                                               VECTOR_BYTES};
