/* Conversions to and from integers, and the operators that are another one between two of those. The passes
 * then keep in integers whatever they can. */
#include "base/integer.h"
#include "model/lower/quantized.h"
#include "model/lower/shared.h"

#include <string.h>

static quantized_value with_attributes(const operator_call *call, quantized_value q) {
    q.axis = dlpi_call_int(call, "axis", 1);
    q.block_size = dlpi_call_int(call, "block_size", 0);
    return q;
}

/* A result of 4 bits takes a byte. */
static graph_value *lower_quantize(const operator_call *call) {
    graph *g = call->g;
    const int64_t element = dlpi_call_int(call, "output_dtype", 0);
    const bool is_nibble = element == ELEMENT_UINT4 || element == ELEMENT_INT4;
    dlp_dtype dtype = element == ELEMENT_INT4 ? DLP_INT8 : DLP_UINT8;
    if (element && !is_nibble)
        dtype = dlpi_call_type(call, "output_dtype", dtype);
    graph_value *y = dlpi_graph_quantize(g, call->inputs[0],
                                         with_attributes(call, dlpi_quantized_input(call, ABSENT, 1)), dtype);
    if (!is_nibble && !call->node->quantization.has_4_bit_type)
        return y;
    return FORMULA(g, type_of(y) == DLP_INT8 ? "max(min(y, 7), -8)" : "min(y, 15)", TENSOR(y));
}

static graph_value *lower_dequantize(const operator_call *call) {
    quantized_value q = with_attributes(call, dlpi_quantized_input(call, 0, 1));
    if (!dlpi_call_int(call, "output_dtype", 0))
        return dlpi_graph_dequantize(call->g, q);
    q.scales = as_real(call->g, q.scales);
    return dlpi_graph_cast(call->g, dlpi_graph_dequantize(call->g, q),
                           dlpi_call_type(call, "output_dtype", DLP_FLOAT32));
}

static graph_value *lower_dynamic_quantize(const operator_call *call) {
    const quantized_value q = dlpi_graph_quantize_dynamically(call->g, call->inputs[0]);
    call->outputs[1] = q.scales;
    call->outputs[2] = q.zero_points;
    return q.integers;
}

/* Where rows would share a byte, the bytes are one list, and the node has the shape. */
static graph_value *lower_nibbles(const operator_call *call) {
    graph *g = call->g;
    graph_value *bytes =
        call->node->quantization.stays_packed ? dlpi_graph_late(g, call->inputs[0]) : call->inputs[0];
    dlp_shape shape = shape_of(bytes);
    if (!dlpi_ir_attribute(call->node, "shape"))
        return dlpi_graph_nibbles(
            g, bytes,
            shape.rank > 0 ? saturating_add(shape.dims[shape.rank - 1], shape.dims[shape.rank - 1]) : 0);
    const dlp_ints dims = dlpi_call_short(call, "shape", ABSENT);
    dlpi_graph_check(g, dlp_shape_from_range(dims.values, dims.count, &shape));
    return dlpi_graph_reshape(g, dlpi_graph_nibbles(g, bytes, dlp_shape_total_size(shape)), shape);
}

/* With a `length`, each byte holds two of the last axis, and only what is gathered is unpacked if that can
 * be. */
static graph_value *gathered(graph *g, graph_value *table, graph_value *indices, int32_t axis,
                             int64_t length) {
    if (length > 0 && axis == shape_of(table).rank - 1)
        return dlpi_graph_gather(g, dlpi_graph_nibbles(g, dlpi_graph_late(g, table), length), indices, axis);
    table = dlpi_graph_gather(g, table, indices, axis);
    return length > 0 ? dlpi_graph_nibbles(g, table, length) : table;
}

static int64_t last_size(dlp_shape shape) {
    return shape.rank > 0 ? shape.dims[shape.rank - 1] : 0;
}

/* Dequantises only what it gathers. ONNX Runtime's own uint8 tables hold their zero points as they do their
 * values. */
static graph_value *lower_quantized_gather(const operator_call *call) {
    graph *g = call->g;
    const ir_quantization *how = &call->node->quantization;
    const bool is_joined = call->node->op == &dlpi_joined_gather;
    const int64_t own_bits = is_joined || how->has_4_bit_type ? 0 : dlpi_call_int(call, "bits", 4);
    quantized_value q = dlpi_quantized_input(call, 0, 2);
    q.axis = is_joined ? how->axis : dlpi_call_int(call, "quantize_axis", 1);
    q.block_size = is_joined ? how->block_size : dlpi_call_int(call, "block_size", 128);
    q.zero_point = own_bits ? 1 << (own_bits - 1) : 0;
    dlp_shape shape = shape_of(q.integers);
    const int32_t axis =
        dlpi_call_axis(call, dlpi_call_int(call, is_joined ? "axis" : "gather_axis", 0), shape.rank);
    const int64_t length =
        how->is_4_bit || own_bits == 4 ? saturating_add(last_size(shape), last_size(shape)) : 0;
    if (length > 0)
        shape.dims[shape.rank - 1] = length;
    const int64_t packed_points = own_bits == 4 && q.zero_points ? last_size(shape_of(q.scales)) : 0;
    quantized_value unpacked = q;
    if (packed_points > 0 && shape_of(q.zero_points).rank > 0 &&
        last_size(shape_of(q.zero_points)) == (packed_points + 1) / 2) {
        dlp_shape points = shape_of(q.zero_points);
        points.dims[points.rank - 1] = packed_points;
        unpacked.zero_points = dlpi_graph_value(g, type_of(q.zero_points), points);
    }
    const int32_t scaled = dlpi_check_quantization(g, &unpacked, shape);
    if (!dlpi_graph_is_sound(g))
        return &g->stand_in;

    graph_value *at = call->inputs[1];
    q.integers = gathered(g, q.integers, at, axis, length);
    q.axis = scaled == axis ? -1 : scaled + (scaled > axis ? shape_of(at).rank - 1 : 0);
    const int64_t block = min_i64(q.block_size, max_i64(shape.dims[scaled], 1));
    const int64_t size = shape.dims[axis];
    if (scaled == axis && block > 0)
        at = FORMULA(g, "(at < 0 ? long(at) + size : at) / block", TENSOR(at), WHOLE(size), WHOLE(block));
    graph_value **both[] = {&q.scales, &q.zero_points};
    for (int32_t i = 0; i < COUNT_OF(both); i++) {
        graph_value *each = *both[i];
        if (!each || (block == 0 && (scaled != axis || dlpi_is_single(each))))
            continue;
        if (block == 0)
            each = dlpi_graph_reshape(g, dlpi_graph_late(g, each), dlpi_line_shape(shape.rank, axis, size));
        *both[i] = gathered(g, each, at, axis, i == 1 ? packed_points : 0);
    }
    q.broadcasts = scaled == axis;
    q.block_size = scaled == axis ? 0 : block;
    return dlpi_graph_dequantize(g, q);
}

const model_operator dlpi_joined_gather = {"Gather", lower_quantized_gather, INPUTS(3, 4)};

/* The operator that the row is named after, on `count` operands that each come with a scale and a zero point,
 * from input `first` on. The variant is where the result's scale is. */
static graph_value *between_conversions(const operator_call *call, int32_t first, int32_t count) {
    graph *g = call->g;
    const int32_t result = call->node->op->variant;
    const int32_t kept = result > 0 ? first : 0;
    ir_model model = *call->model;
    ir_node node = *call->node;
    model.opset = dlpi_call_int(call, "opset", NEWEST_OPSET);
    node.domain = "";
    node.type += strlen("QLinear");
    node.op = dlpi_find_operator(&node);
    node.input_count = kept + count;
    operator_call inner = {
        g, &model, &node, .outputs = call->outputs,
        .inputs = dlpi_graph_keep(g, NULL, (size_t)(count + MOST_FIXED_OPERANDS) * sizeof(graph_value *))};
    if (!inner.inputs)
        return &g->stand_in;
    inner.inputs[0] = call->inputs[0];
    for (int32_t i = 0; i < count; i++) {
        const quantized_value q = dlpi_quantized_input(call, first + 3 * i, first + 3 * i + 1);
        if (!q.integers || !q.scales)
            return REFUSE(call, "operand %" PRId32 " or its scale is missing", i);
        inner.inputs[kept + i] = dlpi_call_move_channels(call, dlpi_graph_dequantize(g, q), false);
    }
    return dlpi_graph_quantize(g, dlpi_call_move_channels(call, node.op->lower(&inner), true),
                               dlpi_quantized_input(call, ABSENT, result), type_of(call->inputs[first]));
}

/* Each operand takes three inputs, so what is left over before the result's scale is Where's condition. */
static graph_value *lower_linear(const operator_call *call) {
    return between_conversions(call, call->node->op->variant % 3, call->node->op->variant / 3);
}

static graph_value *lower_linear_concat(const operator_call *call) {
    const int32_t count = call->node->input_count;
    return count % 3 == 2
               ? between_conversions(call, 2, count / 3)
               : REFUSE(call, "it has %" PRId32 " inputs, not two and then three for each piece", count);
}

#define CONVERSION "axis:i block_size:i output_dtype:i "
#define UNARY lower_linear, 3, INPUTS(2, 5)

const model_operator dlpi_quantization_operators[] = {
    {"DequantizeLinear", lower_dequantize, INPUTS(2, 3), .attributes = CONVERSION, .role = ROLE_DEQUANTIZE},
    {"DynamicQuantizeLinear", lower_dynamic_quantize, INPUTS(1, 1), .more_outputs = 2},
    {"QuantizeLinear", lower_quantize, INPUTS(2, 3), .attributes = CONVERSION "precision:i=0|1 saturate:i"},
    {ONNX_RUNTIME "DequantizeLinear", lower_dequantize, INPUTS(2, 3), .attributes = "axis:i",
     .role = ROLE_DEQUANTIZE},
    {ONNX_RUNTIME "GatherBlockQuantized", lower_quantized_gather, INPUTS(3, 4),
     .attributes = "bits:i=4|8 block_size:i gather_axis:i quantize_axis:i"},
    {ONNX_RUNTIME "QLinearAdd", lower_linear, 6, INPUTS(2, 8)},
    {ONNX_RUNTIME "QLinearAveragePool", UNARY,
     .attributes = WINDOW "ceil_mode:i channels_last:i count_include_pad:i"},
    {ONNX_RUNTIME "QLinearConcat", lower_linear_concat, 0, INPUTS(5, MANY), .attributes = "axis:i"},
    {ONNX_RUNTIME "QLinearGlobalAveragePool", UNARY, .attributes = "channels_last:i"},
    {ONNX_RUNTIME "QLinearLeakyRelu", UNARY, .attributes = "alpha:f"},
    {ONNX_RUNTIME "QLinearMul", lower_linear, 6, INPUTS(2, 8)},
    {ONNX_RUNTIME "QLinearReduceMean", UNARY, .attributes = "axes:I keepdims:i"},
    {ONNX_RUNTIME "QLinearSigmoid", UNARY},
    {ONNX_RUNTIME "QLinearSoftmax", UNARY, .attributes = "axis:i opset:i"},
    {ONNX_RUNTIME "QLinearWhere", lower_linear, 7, INPUTS(9, 9)},
    {ONNX_RUNTIME "QuantizeLinear", lower_quantize, INPUTS(2, 3), .attributes = "axis:i"},
    {OWN_DOMAIN "." NIBBLES, lower_nibbles, INPUTS(1, 1), .attributes = "shape:I", .role = ROLE_NIBBLES},
    {0},
};
