/* How every GPU kernel of a GEMM finds its operands, and its epilogue. */
#include "kernels/common/activation.cl"
#include "kernels/common/elements.cl"
#include "schedule/gemm/format.h"

#define UNROLLED _Pragma("unroll")
#define LAST_AXIS(grid) (grid)->shape.rows[WINDOW_AXES]
/* A generator may make these constants. */
#ifndef RESIDUAL_FIRST
#define RESIDUAL_FIRST (grid->epilogue.residual_first)
#define RESIDUAL_LAST (grid->epilogue.residual_last)
#endif
#ifndef BATCHED
#define BATCHED true
#define ONE_LINE false
#define WINDOW_RANK WINDOW_AXES
#endif
#define HAS_RESIDUAL (RESIDUAL_FIRST | RESIDUAL_LAST)

#if FP16_WEIGHTS
#define WEIGHT_BYTES 2
#define read_weight read_half
#define read_aligned_weights read_half_quad
#else
#define WEIGHT_BYTES 4
#define read_weight read_element
#define read_aligned_weights read_aligned
#endif

/* The tensors that are read, as a function takes and passes them. */
#define TENSOR_PARAMETERS tensor_t input, tensor_t weights, tensor_t bias, tensor_t residual, tensor_t slopes
#define TENSORS input, weights, bias, residual, slopes

/* Where the operands of one batch start. */
typedef struct gemm_view {
    index_t input, weights, bias, residual, slopes;
    index_t unused; /* Mesa copies a struct with padding through private memory */
    __global uchar *output;
    __global const gemm_tap *taps;
    __global int *overflow_flag;
} gemm_view;

INLINE gemm_view move_to_batch(gemm_view view, __global const gemm_batch *batches, index_t rank,
                               index_t batch) {
    ROLLED
    for (index_t i = rank - 1; i >= 0; i--) {
        index_t at = batch;
        if (i > 0) {
            batch /= batches[i].size;
            at -= batch * batches[i].size;
        }
        view.input += at * batches[i].strides[GEMM_INPUT];
        view.weights += at * batches[i].strides[GEMM_WEIGHTS];
        view.bias += at * batches[i].strides[GEMM_BIAS];
        view.residual += at * batches[i].strides[GEMM_RESIDUAL];
        view.slopes += at * batches[i].strides[GEMM_SLOPES];
        view.output += at * batches[i].strides[GEMM_OUTPUT];
    }
    return view;
}

/* With the grid's `zero`, nothing is shared with an earlier view. */
#define FRESH_VIEW(batch, zero)                                                                              \
    move_to_batch(                                                                                           \
        (gemm_view){input_offset, weights_offset, bias_offset, residual_offset, slopes_offset, 0,            \
                    output + (output_offset + zero),                                                         \
                    (__global const gemm_tap *)(table + (BATCHED ? parameters.batch_rank + zero : 0)),       \
                    OVERFLOW_FLAG + zero},                                                                   \
        table, BATCHED ? parameters.batch_rank : 0, (batch) + zero)
#define VIEW_OF_BATCH(batch) FRESH_VIEW(batch, 0)

typedef struct gemm_row {
    index_t input, output, residual;
    index_t corner[WINDOW_AXES]; /* the first tap's place in the input */
} gemm_row;

/* `line` counts through the other axes, and `at` is the place on the last. */
INLINE gemm_row locate_row(const gemm_grid *grid, index_t line, index_t at) {
    gemm_row row = {0};
    UNROLLED
    for (int i = ROW_AXES - 1; i >= (ONE_LINE ? WINDOW_AXES : 0); i--) {
        const gemm_row_axis axis = grid->shape.rows[i];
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

INLINE gemm_row locate_flat_row(const gemm_grid *grid, index_t row) {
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
INLINE bool line_is_inside(const gemm_grid *grid, const gemm_row *row, __global const gemm_tap *tap) {
    return (WINDOW_RANK < 3 || is_within(row->corner[0] + tap->shifts[0], grid->shape.rows[1].extent)) &
           is_within(row->corner[1] + tap->shifts[1], grid->shape.rows[2].extent);
}

INLINE bool tap_is_inside(const gemm_grid *grid, const gemm_row *row, __global const gemm_tap *tap) {
    return line_is_inside(grid, row, tap) &
           is_within(row->corner[2] + tap->shifts[2], LAST_AXIS(grid).extent);
}

/* The slow and plain way, for sums that a fast one has spoilt. */
INLINE float sum_one_tap(TENSOR_PARAMETERS, const gemm_grid *grid, const gemm_view *view, const gemm_row *row,
                         __global const gemm_tap *tap, index_t column) {
    const gemm_shape *shape = &grid->shape;
    const bool inside = tap_is_inside(grid, row, tap);
    const index_t filter = view->weights + (tap->weights + WEIGHT_COLUMN(*shape, column));
    float sum = 0;
    ROLLED
    for (index_t c = 0; c < shape->channels; c++)
        sum += (inside ? read_element(input,
                                      view->input + (row->input + tap->input + INPUT_COLUMN(*shape, column) +
                                                     c * shape->input_channel_stride))
                       : 0.0F) *
               read_weight(weights, filter + c * shape->weight_channel_stride);
    return sum;
}

INLINE m_floats apply_epilogue(const gemm_grid *grid, m_floats sum, m_floats bias, m_floats residual,
                               m_floats alpha) {
    const m_floats added = grid->epilogue.residual_scale * residual;
    m_floats value = sum * grid->epilogue.sum_scale + bias;
    value = floats_activate(ACTIVATION_KIND, RESIDUAL_FIRST ? value + added : value, alpha,
                            m_splat(grid->epilogue.beta));
    return RESIDUAL_LAST ? value + added : value;
}
