/* What the GPU kernels of a product share. They move four channels or four columns at a time: a quad.
 * INPUT_QUADS and WEIGHT_QUADS say that the host has proved every such quad whole, adjacent and aligned. */

#define UNROLLED _Pragma("unroll")
#define LAST_AXIS(grid) (grid)->shape.rows[WINDOW_AXES]

#if FLOAT16
#define ELEMENT_BYTES 2
#define load_element(from) vload_half(0, (__global const half *)(from))
#define load_aligned(from) vloada_half4(0, (__global const half *)(from))
#define store_element(to, value) vstore_half(value, 0, (__global half *)(to))
#define store_aligned(to, value) vstorea_half4(value, 0, (__global half *)(to))
#else
#define ELEMENT_BYTES 4
#define load_element(from) (*(__global const float *)(from))
#define load_aligned(from) (*(__global const float4 *)(from))
#define store_element(to, value) (*(__global float *)(to) = (value))
#define store_aligned(to, value) (*(__global float4 *)(to) = (value))
#endif

#define PRODUCT_ARGUMENTS                                                                                    \
    INPUT(input), INPUT(weights), OUTPUT(output), INPUT(bias), INPUT(residual), INPUT(slopes),               \
        __global const product_batch *table, const product_grid parameters

/* The operands at one batch. */
typedef struct product_view {
    __global const uchar *input, *weights, *bias, *residual, *slopes;
    __global uchar *output;
    __global const product_tap *taps;
} product_view;

INLINE product_view move_to_batch(product_view view, __global const product_batch *batches, index_t rank,
                                  index_t batch) {
    for (index_t i = rank - 1; i >= 0; batch /= batches[i--].size) {
        const index_t at = batch % batches[i].size;
        view.input += at * batches[i].strides[PRODUCT_INPUT];
        view.weights += at * batches[i].strides[PRODUCT_WEIGHTS];
        view.bias += at * batches[i].strides[PRODUCT_BIAS];
        view.residual += at * batches[i].strides[PRODUCT_RESIDUAL];
        view.slopes += at * batches[i].strides[PRODUCT_SLOPES];
        view.output += at * batches[i].strides[PRODUCT_OUTPUT];
    }
    return view;
}

#define VIEW_OF_BATCH(batch)                                                                                 \
    move_to_batch((product_view){input + input_offset, weights + weights_offset, bias + bias_offset,         \
                                 residual + residual_offset, slopes + slopes_offset, output + output_offset, \
                                 (__global const product_tap *)(table + parameters.batch_rank)},             \
                  table, parameters.batch_rank, batch)

typedef struct product_row {
    index_t input, output, residual;
    index_t corner[WINDOW_AXES]; /* the first tap's place in the input */
} product_row;

/* `line` counts through the other axes, and `at` is the place on the last. */
INLINE product_row locate_row(const product_grid *grid, index_t line, index_t at) {
    product_row row = {0};
    UNROLLED
    for (int i = ROW_AXES - 1; i >= 0; i--) {
        const product_row_axis axis = grid->shape.rows[i];
        if (i < WINDOW_AXES) {
            at = i == 0 ? line : line % axis.size;
            line /= axis.size;
        }
        const index_t corner = axis.first + at * axis.step;
        row.input += corner * axis.input_stride;
        row.output += at * axis.output_stride;
        row.residual += at * axis.residual_stride;
        if (i > 0)
            row.corner[i - 1] = corner;
    }
    return row;
}

INLINE bool is_within(index_t at, index_t extent) {
    return (at >= 0) & (at < extent);
}

/* Whether a tap lies inside the input on all axes but the last. */
INLINE bool line_is_inside(const product_grid *grid, const product_row *row,
                           __global const product_tap *tap) {
    return is_within(row->corner[0] + tap->shifts[0], grid->shape.rows[1].extent) &
           is_within(row->corner[1] + tap->shifts[1], grid->shape.rows[2].extent);
}

/* The first `count` elements, which is at least one, with the rest 0. */
INLINE float4 load_elements(__global const uchar *from, index_t stride, index_t count) {
    return (float4)(load_element(from), count > 1 ? load_element(from + stride) : 0.0F,
                    count > 2 ? load_element(from + 2 * stride) : 0.0F,
                    count > 3 ? load_element(from + 3 * stride) : 0.0F);
}

INLINE float4 load_input(__global const uchar *from, index_t stride, index_t count) {
    return INPUT_QUADS ? load_aligned(from) : load_elements(from, stride, count);
}

/* The quad at `column`, whose offset `from` includes. */
INLINE float4 load_weights(const product_grid *grid, __global const uchar *from, index_t column) {
    return WEIGHT_QUADS ? load_aligned(from)
                        : load_elements(from, grid->shape.column_strides[PRODUCT_WEIGHTS],
                                        grid->shape.columns - column);
}

/* A quad past the last column reads the last quad instead, and is not stored. */
INLINE index_t readable_column(const product_grid *grid, index_t column) {
    return LEAST(column, (grid->shape.columns - 1) & ~3);
}

INLINE bool is_aligned_quad(__global const uchar *at, index_t stride, index_t count) {
    return (stride == ELEMENT_BYTES) & (count >= 4) & ((size_t)at % (4 * ELEMENT_BYTES) == 0);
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

/* `output` and `residual` are the row's offsets. */
INLINE void finish_quad(const product_grid *grid, const product_view *view, index_t output, index_t residual,
                        const column_quad *quad, float4 sum) {
    const product_finish finish = grid->finish;
    float4 value = sum * finish.sum_scale + quad->bias;
    float4 added = 0;
    if (finish.residual_first | finish.residual_last)
        added = finish.residual_scale *
                load_columns(grid, view->residual + residual, PRODUCT_RESIDUAL, quad->column);
    value = floats_activate(ACTIVATION_KIND, finish.residual_first ? value + added : value, quad->alpha,
                            (float4)(finish.beta));
    value = finish.residual_last ? value + added : value;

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
