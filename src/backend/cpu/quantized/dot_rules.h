/* Which integer depthwise layers can take a multiplier's dot products. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_DOT_RULES_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_DOT_RULES_H

#include "backend/cpu/quantized/multiplier.h"
#include "base/integer.h"

/* The whole of a line is staged, so a longer step would waste most of that. */
#define LONGEST_DOT_STEP 4

/* The lines of the window, in groups that fill a word. */
static inline ptrdiff_t line_groups(const gemm_grid *grid) {
    return (ptrdiff_t)ceil_div(grid->tap_count / grid->shape.rows[WINDOW_AXES].taps, WORD_LINES);
}

static inline index_t input_span(const gemm_row_axis *axis, index_t pixels) {
    return (pixels - 1) * axis->step + (axis->taps - 1) * axis->dilation + 1;
}

static inline bool suits_dots(const gemm_grid *grid, const weight_format *format,
                              const integer_multiplier *multiplier) {
    const gemm_shape *shape = &grid->shape;
    const gemm_row_axis *last = &shape->rows[WINDOW_AXES];
    const bool has_runs = shape->column_strides[GEMM_INPUT] == 1 &&
                          (shape->columns >= PANEL_COLUMNS || last->input_stride == shape->columns);
    return multiplier->filter && !format->has_zero_points && has_runs && grid->tap_count > 0 &&
           last->step > 0 && last->step <= LONGEST_DOT_STEP && last->dilation > 0 &&
           last->dilation <= BLOCK_SUM_FLOATS &&
           line_groups(grid) * input_span(last, MOST_STRIP_ROWS) <=
               BLOCK_SUM_FLOATS / multiplier->pixel_words;
}

#endif
