/* Convolutions and matrix products with quantised weights, in all their forms. Loading has put each node's
 * inputs in the order of QUANTIZED_INPUT and the rest. One that cannot work on integers works on floats. */
#include "base/element.h"
#include "base/integer.h"
#include "model/lower/lower.h"
#include "model/lower/quantized.h"
#include "model/lower/shared.h"

/* The variants of a matrix product. */
enum {
    AS_GIVEN,
    QUANTIZES_INPUT,
    N_BITS,
};

/* Scales and zero points may come as one list. */
static graph_value *by_block(const operator_call *call, const char *name, graph_value *each,
                             dlp_shape shape) {
    if (value_elements(each) == dlp_shape_total_size(shape))
        return dlpi_graph_reshape(call->g, each, shape);
    return REFUSE(call, "%s are %s, but its N, K and block_size need %s", name,
                  dlp_shape_print(shape_of(each)).text, dlp_shape_print(shape).text);
}

/* Each column's weights are a row of whole blocks. */
static layer_weights n_bits_weights(const operator_call *call, quantized_value q) {
    const int64_t columns = dlpi_call_int(call, "N", -1);
    const int64_t depth = dlpi_call_int(call, "K", -1);
    const int64_t block = dlpi_call_int(call, "block_size", 0);
    const int64_t bits = dlpi_call_int(call, "bits", 4);
    if (columns < 0 || columns > INT32_MAX || depth < 1 || depth > INT32_MAX || block < 1 ||
        block > INT32_MAX || block % 8 != 0 || !q.scales || type_of(q.integers) != DLP_UINT8)
        return (layer_weights){
            .q.integers = REFUSE(call,
                                 "it needs uint8 weights with scales, and an N, a K and a block_size that is "
                                 "a multiple of 8, but those are %" PRId64 ", %" PRId64 " and %" PRId64,
                                 columns, depth, block)};
    const int64_t blocks = ceil_div(depth, block);
    const dlp_shape bytes = DLP_SHAPE(columns, blocks * block * bits / 8);
    if (value_elements(q.integers) != dlp_shape_total_size(bytes))
        by_block(call, "the weights", q.integers, bytes);
    q.scales = by_block(call, "the scales", q.scales, DLP_SHAPE(columns, blocks));
    if (q.zero_points && type_of(q.zero_points) == DLP_UINT8 && bits == 4)
        q.zero_points = dlpi_graph_nibbles(
            call->g, by_block(call, "the zero points", q.zero_points, DLP_SHAPE(columns, (blocks + 1) / 2)),
            blocks);
    else if (q.zero_points)
        q.zero_points = by_block(call, "the zero points", q.zero_points, DLP_SHAPE(columns, blocks));
    q.axis = 1;
    q.block_size = block;
    q.zero_point = 1 << (bits - 1);
    q.is_4_bit = bits == 4;
    graph_value *groups = call->inputs[QUANTIZED_GROUPS];
    if (groups && dlpi_call_expect(call, QUANTIZED_GROUPS, DLP_SHAPE(depth))) {
        q.scales = dlpi_graph_gather(call->g, dlpi_graph_late(call->g, q.scales), groups, 1);
        q.zero_points = q.zero_points
                            ? dlpi_graph_gather(call->g, dlpi_graph_late(call->g, q.zero_points), groups, 1)
                            : NULL;
        q.block_size = 1;
    }
    return (layer_weights){q, bytes, depth, .may_be_packed = !groups && (bits == 8 || depth % 2 == 0)};
}

static layer_weights other_weights(const operator_call *call, quantized_value q) {
    const ir_node *node = call->node;
    const ir_quantization *how = &node->quantization;
    const dlp_shape bytes = shape_of(q.integers);
    const bool is_conv = node->op->role == ROLE_CONV;
    const int32_t outputs = is_conv ? 0 : bytes.rank - 1 - dlpi_packing_params(node).matmul.transpose_b;
    const bool is_joined = node->op == &dlpi_joined_conv || node->op == &dlpi_joined_matmul;
    q.axis = is_joined ? how->axis : outputs;
    q.block_size = how->block_size;
    q.broadcasts = !is_joined && !is_conv;
    q.is_4_bit = how->is_4_bit;
    const bool are_lists = (dlpi_is_single(q.scales) || shape_of(q.scales).rank == 1) &&
                           (dlpi_is_single(q.zero_points) || shape_of(q.zero_points).rank == 1);
    const bool by_output =
        (dlpi_is_single(q.scales) && dlpi_is_single(q.zero_points)) ||
        (are_lists && bytes.rank > 1 && (q.axis == outputs || q.axis == outputs - bytes.rank));
    const int64_t last = bytes.rank > 0 ? bytes.dims[bytes.rank - 1] : 0;
    const bool suit_integers = by_output && q.block_size == 0 && !q.is_4_bit;
    return (layer_weights){q, bytes, q.is_4_bit ? saturating_add(last, last) : last, suit_integers,
                           suit_integers || (is_joined && !is_conv)};
}

layer_weights dlpi_call_quantized_weights(const operator_call *call) {
    const quantized_value q = dlpi_quantized_input(call, QUANTIZED_WEIGHTS, QUANTIZED_WEIGHT_SCALES);
    const bool has_n_bits = call->node->op->role == ROLE_MATMUL && call->node->op->variant == N_BITS;
    layer_weights weights = has_n_bits ? n_bits_weights(call, q) : other_weights(call, q);
    dlp_shape shape = weights.bytes;
    if (shape.rank > 0)
        shape.dims[shape.rank - 1] = weights.length;
    /* A fault in the scales is that of the node which had them. */
    const char *source = call->g->source;
    call->g->source = call->node->quantization.label ? call->node->quantization.label : source;
    weights.q.axis = dlpi_check_quantization(call->g, &weights.q, shape);
    call->g->source = source;
    const bool are_bytes = dlpi_dtype_is_byte(type_of(q.integers)) &&
                           (!q.zero_points || dlpi_dtype_is_byte(type_of(q.zero_points)));
    weights.suit_integers &= are_bytes;
    weights.may_be_packed &= are_bytes;
    return weights;
}

static graph_value *dequantized_weights(graph *g, layer_weights weights) {
    quantized_value *q = &weights.q;
    const int32_t last = weights.bytes.rank - 1;
    if (q->is_4_bit || !dlp_shape_equal(weights.bytes, shape_of(q->integers)))
        q->integers = dlpi_graph_reshape(g, dlpi_graph_late(g, q->integers), weights.bytes);
    if (q->is_4_bit)
        q->integers = dlpi_graph_nibbles(g, q->integers, 2 * weights.bytes.dims[last]);
    if (last >= 0 && shape_of(q->integers).dims[last] > weights.length)
        q->integers = dlpi_graph_slice_axis(g, q->integers, last, 0, weights.length);
    return dlpi_graph_dequantize(g, *q);
}

/* What is known becomes a number. The rest become the layer's two operands. */
static void take_quantization(graph *g, const quantized_value *q, dlp_quantization *numbers,
                              graph_value **operands) {
    graph_value *both[] = {q->scales ? dlpi_graph_cast(g, q->scales, DLP_FLOAT32) : NULL, q->zero_points};
    double known[] = {1, 0};
    for (int32_t i = 0; i < COUNT_OF(both); i++) {
        const void *data = both[i] && dlpi_is_single(both[i]) ? dlpi_graph_data(g, both[i]) : NULL;
        known[i] = data ? dlpi_element_read(type_of(both[i]), data) : known[i];
        operands[i] = data ? NULL : both[i];
    }
    *numbers = (dlp_quantization){
        .scale = (float)known[0], .zero_point = (int32_t)known[1], .axis = (int32_t)q->axis};
}

bool dlpi_is_bias_line(dlp_shape shape) {
    return shape.rank == 0 || dlp_shape_total_size(shape) == shape.dims[shape.rank - 1];
}

static graph_value *call_layer(const operator_call *call, graph_value *x, graph_value *bias) {
    return call->node->op->role == ROLE_CONV ? dlpi_call_conv(call, x, bias, false)
                                             : dlpi_call_matmul(call, x, bias);
}

static graph_value *integer_layer(const operator_call *given, const quantized_value *x,
                                  const quantized_value *weights, graph_value *bias) {
    graph *g = given->g;
    integer_operands integers = {.layer.output.dtype = x->scales ? DLP_FLOAT32 : DLP_INT32};
    operator_call call = *given;
    call.integers = &integers;
    take_quantization(g, x, &integers.layer.input, &integers.inputs[LAYER_INPUT_SCALE]);
    take_quantization(g, weights, &integers.layer.weights, &integers.inputs[LAYER_WEIGHT_SCALES]);
    const bool is_whole = bias && type_of(bias) == DLP_INT32;
    integers.inputs[LAYER_BIAS] = is_whole ? bias : NULL;
    /* Fusion decides how the sums are rounded, and the reference must give the same bits. */
    g->optimise = true;
    return call_layer(&call, x->integers, bias && !is_whole ? dlpi_graph_cast(g, bias, DLP_FLOAT32) : NULL);
}

static graph_value *float_layer(const operator_call *call, const quantized_value *x,
                                const layer_weights *weights, graph_value *bias) {
    graph *g = call->g;
    graph_value *input =
        dlpi_dtype_is_float(type_of(x->integers)) ? x->integers : dlpi_graph_dequantize(g, *x);
    if (call->node->weights.packed && type_of(input) != DLP_FLOAT16)
        input = dlpi_graph_cast(g, input, DLP_FLOAT32);
    if (!call->node->weights.packed)
        call->inputs[QUANTIZED_WEIGHTS] = cast_like(g, dequantized_weights(g, *weights), input);
    if (bias && type_of(bias) == DLP_INT32) {
        graph_value *first = x->scales;
        graph_value *second = weights->q.scales;
        const float alpha = dlpi_call_float(call, "alpha", 1);
        bias = FORMULA(g, "bias * (alpha * first * second)", TENSOR(bias), REAL(alpha), TENSOR(first),
                       TENSOR(second));
    }
    return call_layer(call, input, bias ? cast_like(g, bias, input) : NULL);
}

static graph_value *lower_layer(const operator_call *call) {
    graph *g = call->g;
    const ir_node *node = call->node;
    const bool is_conv = node->op->role == ROLE_CONV;
    quantized_value x = dlpi_quantized_input(call, QUANTIZED_INPUT, QUANTIZED_INPUT_SCALE);
    const bool is_float = dlpi_dtype_is_float(type_of(x.integers));
    const dlp_dtype real = is_float ? type_of(x.integers) : x.scales ? type_of(x.scales) : DLP_INT32;
    if (is_float == (x.scales || (node->op->quantized_inputs && node->op->variant == AS_GIVEN)))
        return REFUSE(call, "its input is %s, not %s", dlp_dtype_name(type_of(x.integers)),
                      is_float ? "integers" : "floats");
    if (node->op->variant == QUANTIZES_INPUT)
        x = dlpi_graph_quantize_dynamically(g, x.integers);
    x.integers = dlpi_call_move_channels(call, x.integers, false);
    x.axis = is_conv ? 1 : -2;
    x.broadcasts = !is_conv;
    dlpi_check_quantization(g, &x, shape_of(x.integers));
    const layer_weights weights = node->weights.packed
                                      ? (layer_weights){.suit_integers = node->weights.suit_integers}
                                      : dlpi_call_quantized_weights(call);
    if (!dlpi_graph_is_sound(g))
        return &g->stand_in;
    graph_value *bias = call->inputs[QUANTIZED_BIAS];
    const bool takes_integers = weights.suit_integers && dlpi_dtype_is_byte(type_of(x.integers)) &&
                                dlpi_is_single(x.scales) && dlpi_is_single(x.zero_points) &&
                                (!x.zero_points || type_of(x.zero_points) == type_of(x.integers)) &&
                                (!bias || type_of(bias) != DLP_INT32 || dlpi_is_bias_line(shape_of(bias)));
    if (!takes_integers && node->weights.packed &&
        (is_conv || real == DLP_INT32 || (bias && type_of(bias) == DLP_INT32)))
        return REFUSE(call, "its input is %s, not int8 or uint8", dlp_dtype_name(type_of(x.integers)));
    graph_value *y =
        takes_integers ? integer_layer(call, &x, &weights.q, bias) : float_layer(call, &x, &weights, bias);
    quantized_value result = dlpi_quantized_input(call, ABSENT, QUANTIZED_OUTPUT_SCALE);
    result.axis = x.axis;
    result.broadcasts = x.broadcasts;
    y = result.scales ? dlpi_graph_quantize(g, y, result, type_of(x.integers)) : dlpi_graph_cast(g, y, real);
    return dlpi_call_move_channels(call, y, true);
}

const model_operator dlpi_joined_conv = {"Conv",
                                         lower_layer,
                                         INPUTS(2, QUANTIZED_INPUTS),
                                         .attributes = WINDOW,
                                         .role = ROLE_CONV,
                                         .is_quantized = true};
const model_operator dlpi_joined_matmul = {"MatMul", lower_layer, INPUTS(2, QUANTIZED_INPUTS),
                                           .role = ROLE_MATMUL, .is_quantized = true};

#define X QUANTIZED_INPUT
#define X_SCALE QUANTIZED_INPUT_SCALE
#define X_ZERO QUANTIZED_INPUT_ZERO_POINT
#define W QUANTIZED_WEIGHTS
#define W_SCALE QUANTIZED_WEIGHT_SCALES
#define W_ZERO QUANTIZED_WEIGHT_ZERO_POINTS
#define Y QUANTIZED_OUTPUT_SCALE, QUANTIZED_OUTPUT_ZERO_POINT
#define BIAS QUANTIZED_BIAS
#define ORDER(...)                                                                                           \
    .is_quantized = true, .quantized_inputs = (const uint8_t[]) {                                            \
        __VA_ARGS__                                                                                          \
    }
#define LINEAR_CONV INPUTS(8, 9), .role = ROLE_CONV, ORDER(X, X_SCALE, X_ZERO, W, W_SCALE, W_ZERO, Y, BIAS)

const model_operator dlpi_quantized_layer_operators[] = {
    {"ConvInteger", lower_layer, INPUTS(2, 4), .attributes = WINDOW "group:i", .role = ROLE_CONV,
     ORDER(X, W, X_ZERO, W_ZERO)},
    {"MatMulInteger", lower_layer, INPUTS(2, 4), .role = ROLE_MATMUL, ORDER(X, W, X_ZERO, W_ZERO)},
    {"QLinearConv", lower_layer, LINEAR_CONV, .attributes = WINDOW "group:i"},
    {"QLinearMatMul", lower_layer, INPUTS(8, 8), .role = ROLE_MATMUL,
     ORDER(X, X_SCALE, X_ZERO, W, W_SCALE, W_ZERO, Y)},
    {ONNX_RUNTIME "DynamicQuantizeMatMul", lower_layer, QUANTIZES_INPUT, INPUTS(3, 5), .role = ROLE_MATMUL,
     ORDER(X, W, W_SCALE, W_ZERO, BIAS)},
    {ONNX_RUNTIME "MatMulIntegerToFloat", lower_layer, INPUTS(4, 7), .role = ROLE_MATMUL,
     ORDER(X, W, X_SCALE, W_SCALE, X_ZERO, W_ZERO, BIAS)},
    {ONNX_RUNTIME "MatMulNBits", lower_layer, N_BITS, INPUTS(3, 6),
     .attributes = "K:i N:i accuracy_level:i bits:i=4|8 block_size:i", .role = ROLE_MATMUL,
     .has_transposed_weights = true, ORDER(X, W, W_SCALE, W_ZERO, QUANTIZED_GROUPS, BIAS)},
    {ONNX_RUNTIME "QGemm", lower_layer, INPUTS(6, 9), .attributes = "alpha:f transA:i transB:i",
     .role = ROLE_MATMUL, ORDER(X, X_SCALE, X_ZERO, W, W_SCALE, W_ZERO, BIAS, Y)},
    {ONNX_RUNTIME "QLinearConv", lower_layer, LINEAR_CONV, .attributes = WINDOW "channels_last:i group:i"},
    {0},
};
