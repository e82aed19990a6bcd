/* The steps of primitive/quantized_types.h, for a quad of columns at a time.
 *
 * A kernel sums input * (weight - its zero point), and its padding holds the input's zero point. That comes
 * off here, by the sums in the header. A kernel takes its input as signed, or as UNSIGNED_INPUT, and flips
 * the top bits of the other kind. */
#define SHORT_GRID
#include "kernels/quantized/exact_quotient.cl"
#include "kernels/quantized/panels.cl"

#define TOP_BITS 0x80808080U
#define INPUT_FLIP ((steps.input_type == HOLDS_INT8) == UNSIGNED_INPUT ? TOP_BITS : 0)
/* A word of the input's zero point, flipped. */
#define PADDING_WORD                                                                                         \
    ((steps.has_zero_point_operand ? READ(uchar, input_zero_point, input_zero_point_offset)                  \
                                   : (uint)steps.input_zero_point & 255) *                                   \
         0x01010101U ^                                                                                       \
     INPUT_FLIP)

#pragma OPENCL FP_CONTRACT OFF

INLINE bool is_whole_quad(__global const uchar *at, index_t stride, index_t count, int width) {
    return (stride == width) & (count >= 4) & ((size_t)at % (4 * width) == 0);
}

/* Past the last column it repeats that one. */
#define READ_APART(type, tensor, from, stride, count)                                                        \
    (type##4)(READ(type, tensor, from), READ(type, tensor, from + LEAST(1, count - 1) * stride),             \
              READ(type, tensor, from + LEAST(2, count - 1) * stride),                                       \
              READ(type, tensor, from + LEAST(3, count - 1) * stride))

INLINE uint4 load_words(tensor_t tensor, index_t from, index_t stride, index_t count) {
    return is_whole_quad(ADDRESS_OF(tensor, from), stride, count, 4)
               ? READ(uint4, tensor, from)
               : READ_APART(uint, tensor, from, stride, count);
}

INLINE uint load_bytes(tensor_t tensor, index_t from, index_t stride, index_t count) {
    return is_whole_quad(ADDRESS_OF(tensor, from), stride, count, 1)
               ? READ(uint, tensor, from)
               : as_uint(READ_APART(uchar, tensor, from, stride, count));
}

#define STORE_QUAD_OF(type, to, stride, count, quad)                                                         \
    if (is_whole_quad(to, stride, count, sizeof(type)))                                                      \
        *(__global type##4 *)(to) = quad;                                                                    \
    else                                                                                                     \
        ROLLED for (int i = 0; i < LEAST(count, 4); i++, quad = quad.yzwx) *                                 \
            (__global type *)(to + i * stride) = quad.x

/* For numbers only. */
INLINE float4 clamped(float4 value, float least, float most) {
    return ON_PROCESSOR ? m_min(most, m_max(least, value)) : fmin(fmax(value, least), most);
}

INLINE float quotient_within(float value, float step, float least, float most) {
    const float steps = exact_quotient(value, step);
    return steps != steps ? 0.0F : steps < least ? least : steps > most ? most : steps;
}

/* NaN becomes 0. */
INLINE float4 quotients_within(float4 value, float step, float least, float most) {
    if (ROUNDS_DIVISION) {
        value /= step;
        return value == value ? clamped(value, least, most) : 0.0F;
    }
    return (float4)(quotient_within(value.x, step, least, most), quotient_within(value.y, step, least, most),
                    quotient_within(value.z, step, least, most), quotient_within(value.w, step, least, most));
}

/* Adding ROUNDING_SHIFT leaves the nearest integer in the low bits. */
INLINE int4 nearest_level(float4 value) {
    return as_int4(value + ROUNDING_SHIFT) - as_int(ROUNDING_SHIFT);
}

/* The part of the epilogue that is the same for all rows. */
typedef struct integer_columns {
    uint4 offset;
    float4 multiplier, shift, alpha;
} integer_columns;

#define LOAD_WORDS(tensor, operand)                                                                          \
    load_words(tensor, view->tensor + column * grid->shape.column_strides[operand],                          \
               grid->shape.column_strides[operand], grid->shape.columns - column)

INLINE integer_columns open_integer_columns(TENSOR_PARAMETERS, const gemm_grid *grid,
                                            const integer_epilogue *steps, const gemm_view *view,
                                            index_t column, uint padding, float input_scale) {
    const index_t header = view->weights + WEIGHT_COLUMN(grid->shape, column);
    const uint zero_point = UNSIGNED_INPUT ? padding >> 24 : as_int(padding) >> 24;
    const uint4 biases = grid->epilogue.has_bias ? LOAD_WORDS(bias, GEMM_BIAS) : (uint4)(0);
    const bool has_float_bias = grid->epilogue.has_bias && steps->bias_type == HOLDS_FLOAT32;
    integer_columns quad;
    quad.offset =
        (has_float_bias ? (uint4)(0) : biases) - zero_point * READ(uint4, weights, header + HEADER_SUMS);
    quad.multiplier = grid->epilogue.sum_scale * input_scale * READ(float4, weights, header + HEADER_SCALES);
    quad.shift = has_float_bias ? as_float4(biases) : (float4)(0);
    quad.alpha = ACTIVATION_KIND == DLP_LEAKY_RELU && grid->epilogue.has_slopes
                     ? as_float4(LOAD_WORDS(slopes, GEMM_SLOPES))
                     : (float4)(grid->epilogue.alpha);
    if (steps->rounds_sums) {
        quad.multiplier =
            quotients_within(quad.multiplier, steps->sum_step, -LARGEST_MULTIPLIER, LARGEST_MULTIPLIER);
        if (has_float_bias)
            quad.shift =
                quotients_within(quad.shift, steps->sum_step, -LARGEST_MULTIPLIER, LARGEST_MULTIPLIER);
    }
    return quad;
}

INLINE float4 load_residual(tensor_t residual, index_t from, index_t stride, index_t count, int type) {
    if (type == HOLDS_FLOAT32)
        return as_float4(load_words(residual, from, stride, count));
    const uint word = load_bytes(residual, from, stride, count);
    return type == HOLDS_INT8 ? convert_float4(as_char4(word)) : convert_float4(as_uchar4(word));
}

/* From the clamping of step 3 on, for one row's `bits`, which are the sums of an int32 output and otherwise
 * floats. `added` is where its residual starts. */
INLINE void finish_row(tensor_t residual, __global const float *levels, const gemm_grid *grid,
                       const integer_epilogue *steps, float4 alpha, __global uchar *to, index_t added,
                       index_t count, uint4 bits) {
    float4 value = as_float4(bits);
    if (steps->rounds_sums)
        value = clamped(value, steps->least_level, steps->most_level);
    if (steps->has_table) {
        const int4 at = nearest_level(value) - (int)steps->least_level;
        value = (float4)(levels[at.x], levels[at.y], levels[at.z], levels[at.w]);
    } else if (steps->rounds_sums) {
        value = convert_float4(nearest_level(value)) * (steps->stores_levels ? 1.0F : steps->sum_step);
    }
    float4 scaled = 0;
    if (HAS_RESIDUAL)
        scaled = (load_residual(residual, added, grid->shape.column_strides[GEMM_RESIDUAL], count,
                                steps->residual_type) -
                  steps->residual_zero_point) *
                 grid->epilogue.residual_scale;
    value = floats_activate(ACTIVATION_KIND, RESIDUAL_FIRST ? value + scaled : value, alpha,
                            m_splat(grid->epilogue.beta));
    value = RESIDUAL_LAST ? value + scaled : value;

    const index_t stride = grid->shape.column_strides[GEMM_OUTPUT];
    if (steps->output_type <= HOLDS_INT32) {
        uint4 words = steps->output_type == HOLDS_INT32 ? bits : as_uint4(value);
        STORE_QUAD_OF(uint, to, stride, count, words);
        return;
    }
    const float least = (steps->output_type == HOLDS_INT8 ? -128 : 0) - steps->output_zero_point;
    if (!steps->stores_levels)
        value = quotients_within(value, steps->output_scale, least, least + 255);
    uchar4 bytes = convert_uchar4(nearest_level(value) + (int)steps->output_zero_point & 255);
    STORE_QUAD_OF(uchar, to, stride, count, bytes);
}

/* Most layers end at step 4, with no table, and store whole words. Only they are worth unrolling. */
INLINE void finish_quad(TENSOR_PARAMETERS, __global const float *levels, const gemm_grid *grid,
                        const integer_epilogue *steps, const gemm_view *view, const gemm_row *row,
                        index_t rows, index_t column, uint padding, float input_scale,
                        const column_words *sums) {
    const integer_columns quad =
        open_integer_columns(TENSORS, grid, steps, view, column, padding, input_scale);
    uint4 bits[ITEM_ROWS];
    EACH_ROW bits[r] = sums[r].s0123 + quad.offset;
    if (steps->output_type != HOLDS_INT32)
        EACH_ROW bits[r] = as_uint4(convert_float4(as_int4(bits[r])) * quad.multiplier + quad.shift);
    const index_t stride = grid->shape.column_strides[GEMM_OUTPUT];
    const index_t row_stride = LAST_AXIS(grid).output_stride;
    const index_t count = grid->shape.columns - column;
    __global uchar *to = view->output + (row->output + column * stride);
    if (steps->stores_levels && !steps->has_table && row_stride % 4 == 0 &&
        is_whole_quad(to, stride, count, 1)) {
        EACH_ROW {
            const int4 level =
                nearest_level(clamped(as_float4(bits[r]), steps->least_level, steps->most_level));
            if (r == 0 || r < rows)
                *(__global uint *)(to + r * row_stride) =
                    as_uint(convert_uchar4(level + (int)steps->output_zero_point & 255));
        }
        return;
    }
    index_t added = view->residual + (row->residual + column * grid->shape.column_strides[GEMM_RESIDUAL]);
    ROLLED
    for (int left = LEAST(rows, ITEM_ROWS); left > 0; left--) {
        finish_row(residual, levels, grid, steps, quad.alpha, to, added, count, bits[0]);
        EACH(r, ITEM_ROWS - 1) bits[r] = bits[r + 1];
        to += row_stride;
        added += LAST_AXIS(grid).residual_stride;
    }
}

#pragma OPENCL FP_CONTRACT DEFAULT

/* With FEW_REGISTERS, the item finds its place anew, so that this takes no registers during the loop. */
#define FINISH_ITEM(batch, sums)                                                                             \
    do {                                                                                                     \
        const gemm_view view = FRESH_VIEW(batch, grid->zero);                                                \
        const item_tile tile = locate_item(grid, FEW_REGISTERS ? grid->zero : 0);                            \
        const gemm_row row = locate_row(grid, tile.line, tile.first_row);                                    \
        const float scale = steps.has_scale_operand ? READ(float, input_scale, input_scale_offset) : 1.0F;   \
        FOR_EACH_QUAD(column, tile, sums,                                                                    \
                      finish_quad(TENSORS, levels, grid, &steps, &view, &row, tile.rows, column, padding,    \
                                  scale, sums))                                                              \
    } while (0)
