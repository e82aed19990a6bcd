#include "model/lower/quantized.h"

#include "base/element.h"
#include "base/integer.h"

#define MOST_FOLDED_ELEMENTS 4096

quantized_value dlpi_quantized_input(const operator_call *call, int32_t integers, int32_t scales) {
    return (quantized_value){integers == ABSENT ? NULL : call->inputs[integers], call->inputs[scales],
                             .zero_points = call->inputs[scales + 1], .axis = 1};
}

static bool is_large_constant(const graph_value *value) {
    return value->constant && value_elements(value) > MOST_FOLDED_ELEMENTS;
}

graph_value *dlpi_graph_late(graph *g, graph_value *value) {
    return is_large_constant(value) ? dlpi_graph_copy(g, value) : value;
}

static dlp_status check_fit(const quantized_value *q, const graph_value *each, dlp_shape shape,
                            int32_t *axis) {
    if (!each || (q->block_size == 0 && dlpi_is_single(each)))
        return DLP_OK;
    const dlp_shape own = shape_of(each);
    if (q->broadcasts && own.rank > 1) {
        dlp_shape joint;
        return dlp_shape_broadcast(own, shape, &joint) == DLP_OK && dlp_shape_equal(joint, shape)
                   ? DLP_OK
                   : INVALID("their shape is %s, which does not fit %s", dlp_shape_print(own).text,
                             dlp_shape_print(shape).text);
    }
    if (q->axis < -shape.rank || q->axis >= shape.rank)
        return INVALID("axis %" PRId64 " is out of range for %s", q->axis, dlp_shape_print(shape).text);
    *axis = (int32_t)(q->axis < 0 ? q->axis + shape.rank : q->axis);
    const int64_t length = shape.dims[*axis];
    dlp_shape wanted = q->block_size > 0 ? shape : DLP_SHAPE(length);
    if (q->block_size > 0)
        wanted.dims[*axis] = length > 0 ? (length - 1) / q->block_size + 1 : 0;
    return dlp_shape_equal(own, wanted) ? DLP_OK
                                        : INVALID("their shape is %s, but %s with axis %" PRId32
                                                  " and block_size %" PRId64 " needs %s",
                                                  dlp_shape_print(own).text, dlp_shape_print(shape).text,
                                                  *axis, q->block_size, dlp_shape_print(wanted).text);
}

static dlp_status check_quantization(const quantized_value *q, dlp_shape shape, int32_t *axis) {
    if (q->block_size < 0)
        return INVALID("block_size is %" PRId64, q->block_size);
    if (q->scales && !dlpi_dtype_is_float(type_of(q->scales)))
        return INVALID("the scales are %s, not floats", dlp_dtype_name(type_of(q->scales)));
    if (q->integers && q->zero_points && type_of(q->zero_points) != type_of(q->integers) &&
        !(q->scales && type_of(q->zero_points) == type_of(q->scales)))
        return INVALID("the zero points are %s, but the integers are %s",
                       dlp_dtype_name(type_of(q->zero_points)), dlp_dtype_name(type_of(q->integers)));
    TRY(dlpi_within("scales", check_fit(q, q->scales, shape, axis)));
    return dlpi_within("zero points", check_fit(q, q->zero_points, shape, axis));
}

int32_t dlpi_check_quantization(graph *g, const quantized_value *q, dlp_shape shape) {
    int32_t axis = 0;
    dlpi_graph_check(g, check_quantization(q, shape, &axis));
    return axis;
}

/* Whether the place in a block can be an axis of its own. */
static bool splits_blocks(const quantized_value *q, dlp_shape shape, int32_t axis) {
    return q->block_size > 0 && shape.dims[axis] % q->block_size == 0 && shape.rank < DLP_MAX_RANK;
}

/* Scales or zero points, so that they broadcast to the values. */
static graph_value *spread(graph *g, const quantized_value *q, graph_value *each, dlp_shape shape,
                           int32_t axis) {
    if (!each || dlpi_is_single(each))
        return each ? dlpi_graph_reshape(g, each, (dlp_shape){0}) : NULL;
    if (q->block_size == 0)
        return shape_of(each).rank > 1
                   ? each
                   : dlpi_graph_reshape(g, each, dlpi_line_shape(shape.rank, axis, shape.dims[axis]));
    each = dlpi_graph_late(g, each);
    if (splits_blocks(q, shape, axis))
        return dlpi_graph_unsqueeze(g, each, axis + 1);
    const int64_t size = min_i64(q->block_size, shape.dims[axis]);
    return dlpi_graph_gather(
        g, each, FORMULA(g, "index(0) / size", WHOLE(size), SHAPED(DLP_SHAPE(shape.dims[axis]))), axis);
}

static graph_value *apply(graph *g, dlp_op op, graph_value *x, graph_value *scales,
                          graph_value *zero_points) {
    if (!scales || dlpi_dtype_is_float(type_of(zero_points))) {
        x = dlpi_graph_late(g, x);
        return FORMULA(g, scales ? "(x - zero_points) * scales" : "int(x) - int(zero_points)", TENSOR(x),
                       TENSOR(zero_points), TENSOR(scales));
    }
    map_builder map = {0};
    dlp_term_definition term = {.op = op};
    term.operands[0] = dlpi_map_operand(g, &map, x);
    term.operands[1] = dlpi_map_operand(g, &map, dlpi_graph_cast(g, scales, DLP_FLOAT32));
    term.operands[2] = dlpi_map_operand(g, &map, zero_points);
    dlpi_map_term(&map, &term);
    const bool grows = is_large_constant(x) && dlp_dtype_size(type_of(x)) < 4;
    return (grows ? dlpi_graph_late_map : dlpi_graph_map)(g, &map);
}

static graph_value *convert(graph *g, dlp_op op, graph_value *x, const quantized_value *q, dlp_dtype dtype) {
    const dlp_shape shape = shape_of(x);
    const int32_t axis = dlpi_check_quantization(g, q, shape);
    if (!dlpi_graph_is_sound(g))
        return &g->stand_in;
    if (splits_blocks(q, shape, axis)) {
        dlp_shape split;
        dlpi_graph_check(g, dlp_shape_unsqueeze(shape, axis + 1, &split));
        split.dims[axis] /= split.dims[axis + 1] = q->block_size;
        x = dlpi_graph_reshape(g, dlpi_graph_late(g, x), split);
    }
    graph_value *scales = spread(g, q, q->scales, shape, axis);
    graph_value *zero_points = q->zero_points ? spread(g, q, q->zero_points, shape, axis)
                                              : dlpi_graph_scalar(g, dtype, q->zero_point);
    return dlpi_graph_reshape(g, apply(g, op, x, scales, zero_points), shape);
}

graph_value *dlpi_graph_dequantize(graph *g, quantized_value q) {
    graph_value *floats = convert(g, DLP_OP_DEQUANTIZE, q.integers, &q, type_of(q.integers));
    return q.scales ? cast_like(g, floats, q.scales) : floats;
}

graph_value *dlpi_graph_quantize(graph *g, graph_value *x, quantized_value q, dlp_dtype dtype) {
    dtype = q.zero_points ? type_of(q.zero_points) : dtype;
    if (!q.scales)
        dlpi_graph_check(g, INVALID("its result has no scale"));
    if (dlpi_dtype_is_float(dtype))
        dlpi_graph_check(g, INVALID("it quantises to %s, not to integers", dlp_dtype_name(dtype)));
    return convert(g, DLP_OP_QUANTIZE, dlpi_graph_cast(g, x, DLP_FLOAT32), &q, dtype);
}

quantized_value dlpi_graph_quantize_dynamically(graph *g, graph_value *x) {
    const dlp_ints axes = dlpi_axes_from(0, shape_of(x).rank);
    x = dlpi_graph_cast(g, x, DLP_FLOAT32);
    graph_value *least = dlpi_graph_reshape(g, dlpi_graph_reduce(g, DLP_REDUCE_MIN, x, axes), (dlp_shape){0});
    graph_value *most = dlpi_graph_reshape(g, dlpi_graph_reduce(g, DLP_REDUCE_MAX, x, axes), (dlp_shape){0});
    quantized_value q = {.scales =
                             FORMULA(g, "span = max(most, 0) - min(least, 0); span == 0 ? 1 : span / 255",
                                     TENSOR(least), TENSOR(most))};
    q.zero_points = dlpi_graph_quantize(g, FORMULA(g, "max(-least, 0)", TENSOR(least)), q, DLP_UINT8);
    q.integers = dlpi_graph_quantize(g, x, q, DLP_UINT8);
    return q;
}

graph_value *dlpi_graph_nibbles(graph *g, graph_value *bytes, int64_t length) {
    dlp_shape shape = shape_of(bytes);
    const int32_t half = shape.rank;
    if (!dlpi_dtype_is_byte(type_of(bytes)) || half == 0 || length < 0 ||
        length / 2 + length % 2 != shape.dims[half - 1])
        dlpi_graph_check(g, INVALID("%s%s does not hold rows of %" PRId64 " values of 4 bits",
                                    dlp_dtype_name(type_of(bytes)), dlp_shape_print(shape).text, length));
    graph_value *pair = dlpi_graph_unsqueeze(g, bytes, half);
    if (!dlpi_graph_is_sound(g))
        return &g->stand_in;
    const int32_t sign = type_of(bytes) == DLP_INT8 ? 8 : 0;
    graph_value *values =
        FORMULA(g, "whole = int(pair) & 255; ((index(half) == 0 ? whole & 15 : whole / 16) ^ sign) - sign",
                TENSOR(pair), WHOLE(half), WHOLE(sign), SHAPED(dlpi_line_shape(half + 1, half, 2)));
    shape.dims[half - 1] *= 2;
    values = dlpi_graph_reshape(g, cast_like(g, values, bytes), shape);
    return length % 2 ? dlpi_graph_slice_axis(g, values, half - 1, 0, length) : values;
}

graph_value *dlpi_call_move_channels(const operator_call *call, graph_value *x, bool back) {
    const int32_t last = shape_of(x).rank - 1;
    return dlpi_call_int(call, "channels_last", 0) && last > 1
               ? dlpi_graph_move_axis(call->g, x, back ? 1 : last, back ? last : 1)
               : x;
}
