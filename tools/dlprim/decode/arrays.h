/* A model's outputs on the host, and views of them as tables and as planes. */
#ifndef TOOL_DECODE_ARRAYS_H
#define TOOL_DECODE_ARRAYS_H

#include <dlprim/dlprim.h>

/* An output, or one picture's part of it, as dense floats. */
typedef struct output_array {
    const float *values;
    const char *name;
    dlp_dtype dtype; /* as the model gave it */
    dlp_shape shape;
} output_array;

/* A row for each box. One that is absent has no columns. */
typedef struct table {
    const float *values;
    int64_t rows, columns, row_stride, column_stride;
} table;

static inline float cell(const table *t, int64_t row, int64_t column) {
    return t->values[row * t->row_stride + column * t->column_stride];
}

/* Maps that each cover the network's input, at a resolution of their own. */
typedef struct plane_stack {
    const float *values;
    int64_t count, height, width, plane_stride, pixel_stride;
} plane_stack;

/* `pixel` counts along the rows. */
static inline float plane_value(const plane_stack *planes, int64_t plane, int64_t pixel) {
    return planes->values[plane * planes->plane_stride + pixel * planes->pixel_stride];
}

#endif
