/* How every GPU kernel of a product finds its operands, and its epilogue. */

#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define LAST_AXIS(grid) (grid)->shape.rows[WINDOW_AXES]
#define HAS_RESIDUAL(grid) ((grid)->finish.residual_first | (grid)->finish.residual_last)

#if FLOAT16
#define ELEMENT_BYTES 2
#define load_element(from) vload_half(0, (__global const half *)(from))
#define store_element(to, value) vstore_half(value, 0, (__global half *)(to))
#define load_aligned load_half_quad
#define store_aligned store_half_quad
#else
#define ELEMENT_BYTES 4
#define load_element(from) (*(__global const float *)(from))
#define load_aligned(from) (*(__global const float4 *)(from))
#define store_element(to, value) (*(__global float *)(to) = (value))
#define store_aligned(to, value) (*(__global float4 *)(to) = (value))
#endif

#define PRODUCT_BUFFERS                                                                                      \
    INPUT(input), INPUT(weights), OUTPUT(output), INPUT(bias), INPUT(residual), INPUT(slopes)
#define PRODUCT_PLAN __global const product_batch *table, const product_grid parameters

/* The operands at one batch. */
typedef struct product_view {
    __global const uchar *input, *weights, *bias, *residual, *slopes;
    __global uchar *output;
    __global const product_tap *taps;
} product_view;

INLINE product_view move_to_batch(product_view view, __global const product_batch *batches, index_t rank,
                                  index_t batch) {
    ROLLED
    for (index_t i = rank - 1; i >= 0; i--) {
        index_t at = batch;
        if (i > 0) {
            batch /= batches[i].size;
            at -= batch * batches[i].size;
        }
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
        if (i < WINDOW_AXES)
            at = i == 0 ? line : take_remainder(&line, grid->by_rows[i > 0 ? i - 1 : 0]);
        const index_t corner = axis.first + at * axis.step;
        row.input += corner * axis.input_stride;
        row.output += at * axis.output_stride;
        row.residual += at * axis.residual_stride;
        if (i > 0)
            row.corner[i - 1] = corner;
    }
    return row;
}

INLINE product_row locate_flat_row(const product_grid *grid, index_t row) {
    row = LEAST(row, grid->row_count - 1);
    if (grid->row_count == LAST_AXIS(grid).size)
        return locate_row(grid, 0, row);
    const index_t at = take_remainder(&row, grid->by_rows[WINDOW_AXES - 1]);
    return locate_row(grid, row, at);
}

INLINE bool is_within(index_t at, index_t extent) {
    return (unsigned_index_t)at < (unsigned_index_t)extent;
}

/* Whether a tap lies inside the input on all axes but the last. */
INLINE bool line_is_inside(const product_grid *grid, const product_row *row,
                           __global const product_tap *tap) {
    return is_within(row->corner[0] + tap->shifts[0], grid->shape.rows[1].extent) &
           is_within(row->corner[1] + tap->shifts[1], grid->shape.rows[2].extent);
}

INLINE bool tap_is_inside(const product_grid *grid, const product_row *row, __global const product_tap *tap) {
    return line_is_inside(grid, row, tap) &
           is_within(row->corner[2] + tap->shifts[2], LAST_AXIS(grid).extent);
}

/* The slow and plain way, for sums that a fast one has spoilt. */
INLINE float sum_one_tap(const product_grid *grid, const product_view *view, const product_row *row,
                         __global const product_tap *tap, index_t column) {
    const product_shape *shape = &grid->shape;
    const bool inside = tap_is_inside(grid, row, tap);
    __global const uchar *weights = view->weights + (tap->weights + WEIGHT_COLUMN(*shape, column));
    float sum = 0;
    ROLLED
    for (index_t c = 0; c < shape->channels; c++)
        sum += (inside ? load_element(view->input + (row->input + tap->input + INPUT_COLUMN(*shape, column) +
                                                     c * shape->input_channel_stride))
                       : 0.0F) *
               load_element(weights + c * shape->weight_channel_stride);
    return sum;
}

INLINE m_floats finish_sum(const product_finish *finish, m_floats sum, m_floats bias, m_floats residual,
                           m_floats alpha) {
    const m_floats added = finish->residual_scale * residual;
    m_floats value = sum * finish->sum_scale + bias;
    value = floats_activate(ACTIVATION_KIND, finish->residual_first ? value + added : value, alpha,
                            m_splat(finish->beta));
    return finish->residual_last ? value + added : value;
}
