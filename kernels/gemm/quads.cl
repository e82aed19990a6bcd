/* What the tiled GPU kernels of a GEMM share. They move four channels or four columns at a time: a quad.
 * INPUT_QUADS, WEIGHT_QUADS and EPILOGUE_QUADS say that the host has proved every such quad whole, adjacent
 * and aligned.
 *
 * With FP16_SUMS, factors stay float16, and are summed in runs of FP16_RUN that are then added in float32. */
#include "kernels/gemm/view.cl"

#define FP16_RUN 16

/* A GPU's lanes are scalars. So where a job has only FEW_COLUMNS, its compiler drops the work of the rest. */
#ifdef FEW_COLUMNS
#define COLUMNS_FROM(column) FEW_COLUMNS
#define KEEP_COLUMNS(quad)                                                                                   \
    (float4)((quad).x, FEW_COLUMNS > 1 ? (quad).y : 0, FEW_COLUMNS > 2 ? (quad).z : 0, 0)
#else
#define COLUMNS_FROM(column) (grid->shape.columns - (column))
#define KEEP_COLUMNS(quad) (quad)
#endif

#if FP16_SUMS
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half factor;
typedef half4 factors;
#define read_factors(tensor, offset) READ(half4, tensor, offset)
#define read_weight_factors read_factors
#define as_factors convert_half4
#define carry_run(sum, run) ((sum) += convert_float4(run), (run) = (half4)(0))
#else
typedef float factor;
typedef float4 factors;
#define read_factors read_aligned
#define read_weight_factors read_aligned_weights
#define as_factors
#endif

INLINE factors load_input(tensor_t tensor, index_t from, index_t stride, index_t count) {
    return INPUT_QUADS ? read_factors(tensor, from) : as_factors(read_elements(tensor, from, stride, count));
}

INLINE factors load_weight_quad(tensor_t tensor, index_t from, index_t stride, index_t count) {
    return WEIGHT_QUADS ? read_weight_factors(tensor, from)
                        : as_factors(READ_SOME(read_weight, tensor, from, stride, count));
}

/* A quad past the last column reads the last quad instead, and is not stored. */
INLINE index_t readable_column(const gemm_grid *grid, index_t column) {
    return LEAST(column, (grid->shape.columns - 1) & ~3);
}

INLINE bool is_aligned_quad(__global const uchar *at, index_t stride, index_t count) {
    return EPILOGUE_QUADS ||
           (stride == ELEMENT_BYTES) & (count >= 4) & ((size_t)at % (4 * ELEMENT_BYTES) == 0);
}

INLINE float4 load_columns(const gemm_grid *grid, tensor_t tensor, index_t from, int operand,
                           index_t column) {
    const index_t stride = grid->shape.column_strides[operand];
    const index_t count = COLUMNS_FROM(column);
    from += column * stride;
    return is_aligned_quad(ADDRESS_OF(tensor, from), stride, count)
               ? read_aligned(tensor, from)
               : read_elements(tensor, from, stride, count);
}

/* The part of the epilogue that is the same for all rows. */
typedef struct column_quad {
    index_t column;
    float4 bias, alpha;
} column_quad;

INLINE column_quad open_columns(TENSOR_PARAMETERS, const gemm_grid *grid, const gemm_view *view,
                                index_t column) {
    column_quad quad = {column, (float4)(0), (float4)(grid->epilogue.alpha)};
    if (grid->epilogue.has_bias)
        quad.bias = load_columns(grid, bias, view->bias, GEMM_BIAS, column);
    if (ACTIVATION_KIND == DLP_LEAKY_RELU && grid->epilogue.has_slopes)
        quad.alpha = load_columns(grid, slopes, view->slopes, GEMM_SLOPES, column);
    return quad;
}

/* `output` is the row's offset, and `added` its residual. */
INLINE void store_quad(const gemm_grid *grid, const gemm_view *view, index_t output, const column_quad *quad,
                       float4 sum, float4 added) {
    float4 value = apply_epilogue(grid, sum, quad->bias, added, quad->alpha);
    value = KEEP_COLUMNS(value);
    /* The first test is the quicker, and is nearly always false. */
    const float2 sizes = fmax(fabs(value.lo), fabs(value.hi));
    if (CHECKS_OVERFLOW && fmax(sizes.x, sizes.y) >= FP16_OVERFLOW_LIMIT)
        MARK_OVERFLOW(view->overflow_flag, floats_overflow_fp16(floats_raise_peaks(0, value)));
    const index_t stride = grid->shape.column_strides[GEMM_OUTPUT];
    const index_t count = COLUMNS_FROM(quad->column);
    __global uchar *to = view->output + (output + quad->column * stride);
    if (is_aligned_quad(to, stride, count))
        store_aligned(to, value);
    else
        store_elements(to, stride, count, value);
}

INLINE void epilogue_quad(tensor_t residual, const gemm_grid *grid, const gemm_view *view, index_t output,
                          index_t residual_row, const column_quad *quad, float4 sum) {
    const float4 added = HAS_RESIDUAL ? load_columns(grid, residual, view->residual + residual_row,
                                                     GEMM_RESIDUAL, quad->column)
                                      : (float4)(0);
    store_quad(grid, view, output, quad, sum, added);
}

/* `probe` is 0 times each of an item's sums, added up. */
INLINE bool has_overflowed(float4 probe) {
    return FP16_SUMS && probe.x + probe.y + probe.z + probe.w != 0;
}

/* Sums a quad again, in float32. */
INLINE void redo_quad(TENSOR_PARAMETERS, const gemm_grid *grid, const gemm_view *view, const gemm_row row,
                      index_t column) {
    float4 sum = 0;
    ROLLED
    for (int i = 0; i < 4; i++, sum = sum.yzwx)
        for (index_t t = 0; t < grid->tap_count && column + i < grid->shape.columns; t++)
            sum.x += sum_one_tap(TENSORS, grid, view, &row, view->taps + t, column + i);
    const column_quad quad = open_columns(TENSORS, grid, view, column);
    epilogue_quad(residual, grid, view, row.output, row.residual, &quad, sum);
}
