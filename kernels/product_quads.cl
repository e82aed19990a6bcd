/* What the tiled GPU kernels of a product share. They move four channels or four columns at a time: a quad.
 * INPUT_QUADS, WEIGHT_QUADS and EPILOGUE_QUADS say that the host has proved every such quad whole, adjacent
 * and aligned.
 *
 * With HALF_SUMS, factors stay float16, and are summed in runs of HALF_RUN that are then added in float32. */

#define HALF_RUN 16

#if HALF_SUMS
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half factor;
typedef half4 factors;
#define load_factors(from) (*(__global const half4 *)(from))
#define as_factors convert_half4
#define carry_run(sum, run) ((sum) += convert_float4(run), (run) = (half4)(0))
#else
typedef float factor;
typedef float4 factors;
#define load_factors load_aligned
#define as_factors
#endif

/* The first `count` elements, which is at least one, with the rest 0. */
INLINE float4 load_elements(__global const uchar *from, index_t stride, index_t count) {
    return (float4)(load_element(from), count > 1 ? load_element(from + stride) : 0.0F,
                    count > 2 ? load_element(from + 2 * stride) : 0.0F,
                    count > 3 ? load_element(from + 3 * stride) : 0.0F);
}

INLINE factors load_input(__global const uchar *from, index_t stride, index_t count) {
    return INPUT_QUADS ? load_factors(from) : as_factors(load_elements(from, stride, count));
}

/* The quad at `column`, whose offset `from` includes. */
INLINE factors load_weights(const product_grid *grid, __global const uchar *from, index_t column) {
    return WEIGHT_QUADS ? load_factors(from)
                        : as_factors(load_elements(from, grid->shape.column_strides[PRODUCT_WEIGHTS],
                                                   grid->shape.columns - column));
}

/* A quad past the last column reads the last quad instead, and is not stored. */
INLINE index_t readable_column(const product_grid *grid, index_t column) {
    return LEAST(column, (grid->shape.columns - 1) & ~3);
}

INLINE bool is_aligned_quad(__global const uchar *at, index_t stride, index_t count) {
    return EPILOGUE_QUADS ||
           (stride == ELEMENT_BYTES) & (count >= 4) & ((size_t)at % (4 * ELEMENT_BYTES) == 0);
}

INLINE float4 load_columns(const product_grid *grid, __global const uchar *from, int operand,
                           index_t column) {
    const index_t stride = grid->shape.column_strides[operand];
    const index_t count = grid->shape.columns - column;
    from += column * stride;
    return is_aligned_quad(from, stride, count) ? load_aligned(from) : load_elements(from, stride, count);
}

/* The part of the epilogue that is the same for all rows. */
typedef struct column_quad {
    index_t column;
    float4 bias, alpha;
} column_quad;

INLINE column_quad open_columns(const product_grid *grid, const product_view *view, index_t column) {
    column_quad quad = {column, (float4)(0), (float4)(grid->finish.alpha)};
    if (grid->finish.has_bias)
        quad.bias = load_columns(grid, view->bias, PRODUCT_BIAS, column);
    if (ACTIVATION_KIND == DLP_LEAKY_RELU && grid->finish.has_slopes)
        quad.alpha = load_columns(grid, view->slopes, PRODUCT_SLOPES, column);
    return quad;
}

/* `output` is the row's offset, and `added` its residual. */
INLINE void store_quad(const product_grid *grid, const product_view *view, index_t output,
                       const column_quad *quad, float4 sum, float4 added) {
    float4 value = finish_sum(&grid->finish, sum, quad->bias, added, quad->alpha);
    const index_t stride = grid->shape.column_strides[PRODUCT_OUTPUT];
    const index_t count = grid->shape.columns - quad->column;
    __global uchar *to = view->output + (output + quad->column * stride);
    if (is_aligned_quad(to, stride, count)) {
        store_aligned(to, value);
        return;
    }
    for (int i = 0; i < LEAST(count, 4); i++, value = value.yzwx)
        store_element(to + i * stride, value.x);
}

INLINE void finish_quad(const product_grid *grid, const product_view *view, index_t output, index_t residual,
                        const column_quad *quad, float4 sum) {
    const float4 added = HAS_RESIDUAL(grid)
                             ? load_columns(grid, view->residual + residual, PRODUCT_RESIDUAL, quad->column)
                             : (float4)(0);
    store_quad(grid, view, output, quad, sum, added);
}

/* `probe` is 0 times each of an item's sums, added up. */
INLINE bool has_overflowed(float4 probe) {
    return HALF_SUMS && probe.x + probe.y + probe.z + probe.w != 0;
}

/* Sums a quad again, in float32. */
INLINE void redo_quad(const product_grid *grid, const product_view *view, const product_row row,
                      index_t column) {
    float4 sum = 0;
    ROLLED
    for (int i = 0; i < 4; i++, sum = sum.yzwx)
        for (index_t t = 0; t < grid->tap_count && column + i < grid->shape.columns; t++)
            sum.x += sum_one_tap(grid, view, &row, view->taps + t, column + i);
    const column_quad quad = open_columns(grid, view, column);
    finish_quad(grid, view, row.output, row.residual, &quad, sum);
}
