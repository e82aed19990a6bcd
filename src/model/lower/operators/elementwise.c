/* Operators that work on each element alone. Each becomes one or more maps, which fusion then joins. */
#include "model/lower/call.h"

#include "base/element.h"
#include "base/integer.h"
#include "model/graph/range.h"

#include <float.h>
#include <math.h>

#define MOST_MOVES 8

static graph_value *lower_unary(const operator_call *call) {
    return dlpi_graph_unary(call->g, (dlp_op)call->node->op->variant, call->inputs[0]);
}

/* The second operand, with 1s after its axes so that they line up with the first's from `axis` on. */
static graph_value *aligned_at(const operator_call *call, int64_t axis) {
    const int32_t rank = input_shape(call, 0).rank;
    dlp_shape shape = input_shape(call, 1);
    if (value_elements(call->inputs[1]) == 1)
        return dlpi_graph_reshape(call->g, call->inputs[1], (dlp_shape){0});
    const int32_t first = dlpi_call_axis(call, axis, rank);
    if (first + shape.rank > rank)
        return REFUSE(call, "%s does not fit %s from axis %" PRId64 " on", dlp_shape_print(shape).text,
                      dlp_shape_print(input_shape(call, 0)).text, axis);
    while (first + shape.rank < rank)
        shape.dims[shape.rank++] = 1;
    return dlpi_graph_reshape(call->g, call->inputs[1], shape);
}

/* Before opset 7, an attribute may say where the second operand lies. */
static graph_value *second_operand(const operator_call *call) {
    const ir_attribute *axis = dlpi_ir_attribute(call->node, "axis");
    if (axis && call->model->opset >= 7)
        return REFUSE(call, "attribute axis needs an opset before 7");
    return axis ? aligned_at(call, axis->i) : call->inputs[1];
}

static graph_value *lower_binary(const operator_call *call) {
    return dlpi_graph_binary(call->g, (dlp_op)call->node->op->variant, call->inputs[0], second_operand(call));
}

/* Before opset 7, a list of slopes has one for each channel. */
static graph_value *lower_prelu(const operator_call *call) {
    const bool by_channel =
        call->model->opset < 7 && input_shape(call, 1).rank == 1 && input_shape(call, 0).rank > 2;
    return dlpi_graph_binary(call->g, DLP_OP_PRELU, call->inputs[0],
                             by_channel ? aligned_at(call, 1) : call->inputs[1]);
}

/* The softmax whose elements `value` only moves, or NULL. */
static const graph_node *softmax_behind(const graph_value *value) {
    for (int32_t moves = 0; value->producer && moves <= MOST_MOVES; moves++) {
        const graph_node *node = value->producer;
        if (node->kind == NODE_SOFTMAX)
            return ((const dlp_softmax_params *)node->params)->log ? NULL : node;
        if (!traits_of(node)->picks_elements)
            break;
        value = node->inputs[0];
    }
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than MOST_MOVES
static graph_value *log_of_softmax(graph *g, const graph_value *value) {
    const graph_node *node = value->producer;
    graph_value *inputs[] = {node->inputs[0], node->inputs[node->input_count - 1]};
    dlp_softmax_params logarithmic = {.log = true};
    if (node->kind == NODE_SOFTMAX)
        logarithmic.axes = ((const dlp_softmax_params *)node->params)->axes;
    else
        inputs[0] = log_of_softmax(g, inputs[0]);
    return dlpi_graph_call(g, node->kind, node->kind == NODE_SOFTMAX ? &logarithmic : node->params, inputs,
                           node->input_count, value->tensor.shape);
}

/* A probability too small for its type still has a logarithm. */
static graph_value *lower_log(const operator_call *call) {
    graph_value *x = call->inputs[0];
    return softmax_behind(x) ? log_of_softmax(call->g, x) : dlpi_graph_unary(call->g, DLP_OP_LOG, x);
}

static graph_value *lower_fold_inputs(const operator_call *call) {
    graph_value *result = call->inputs[0];
    for (int32_t i = 1; i < call->node->input_count; i++)
        result = dlpi_graph_binary(call->g, (dlp_op)call->node->op->variant, result, call->inputs[i]);
    return result;
}

static graph_value *lower_mean(const operator_call *call) {
    graph_value *sum = lower_fold_inputs(call);
    return dlpi_graph_binary(call->g, DLP_OP_DIV, sum,
                             dlpi_graph_scalar(call->g, sum->tensor.dtype, call->node->input_count));
}

static graph_value *lower_mod(const operator_call *call) {
    return dlpi_graph_binary(call->g, dlpi_call_int(call, "fmod", 0) ? DLP_OP_FMOD : DLP_OP_MOD,
                             call->inputs[0], call->inputs[1]);
}

/* Whether the value is a known scalar, and which. */
static bool known_scalar(graph *g, graph_value *value, double *number) {
    const void *data = value->tensor.shape.rank == 0 ? dlpi_graph_data(g, value) : NULL;
    if (data)
        *number = dlpi_element_read(value->tensor.dtype, data);
    return data != NULL;
}

static graph_value *lower_pow(const operator_call *call) {
    double exponent = 0;
    const bool squares = known_scalar(call->g, call->inputs[1], &exponent) && exponent == 2;
    return dlpi_graph_binary(call->g, squares ? DLP_OP_MUL : DLP_OP_POW, call->inputs[0],
                             squares ? call->inputs[0] : second_operand(call));
}

static graph_value *lower_is_inf(const operator_call *call) {
    const bool negative = dlpi_call_int(call, "detect_negative", 1);
    const bool positive = dlpi_call_int(call, "detect_positive", 1);
    if (!negative && !positive)
        return dlpi_graph_broadcast(call->g, dlpi_graph_scalar(call->g, DLP_BOOL, 0), input_shape(call, 0));
    return dlpi_graph_unary(call->g,
                            !negative   ? DLP_OP_IS_POSITIVE_INF
                            : !positive ? DLP_OP_IS_NEGATIVE_INF
                                        : DLP_OP_IS_INF,
                            call->inputs[0]);
}

static graph_value *lower_activation(const operator_call *call) {
    static const dlp_activation defaults[DLP_GELU] = {
        [DLP_LEAKY_RELU] = {.alpha = 0.01F},
        [DLP_ELU] = {.alpha = 1},
        [DLP_SELU] = {.alpha = 1.67326319F, .beta = 1.05070102F},
        [DLP_HARD_SIGMOID] = {.alpha = 0.2F, .beta = 0.5F},
    };
    const dlp_activation_kind kind = (dlp_activation_kind)call->node->op->variant;
    const float alpha = dlpi_call_float(call, "alpha", defaults[kind].alpha);
    const float beta = dlpi_call_float(call, kind == DLP_SELU ? "gamma" : "beta", defaults[kind].beta);
    return dlpi_graph_activate(call->g, call->inputs[0], (dlp_activation){kind, alpha, beta});
}

static graph_value *lower_gelu(const operator_call *call) {
    return dlpi_graph_activate(
        call->g, call->inputs[0],
        (dlp_activation){.kind = dlpi_call_choice(call, "approximate") ? DLP_GELU_TANH : DLP_GELU});
}

static graph_value *lower_swish(const operator_call *call) {
    graph *g = call->g;
    graph_value *x = call->inputs[0];
    const float alpha = dlpi_call_float(call, "alpha", 1);
    graph_value *gate =
        alpha == 1 ? x : dlpi_graph_binary(g, DLP_OP_MUL, x, dlpi_graph_scalar(g, x->tensor.dtype, alpha));
    return dlpi_graph_binary(g, DLP_OP_MUL, x,
                             dlpi_graph_activate(g, gate, (dlp_activation){.kind = DLP_SIGMOID}));
}

static double largest_finite(dlp_dtype dtype) {
    return dtype == DLP_FLOAT64    ? DBL_MAX
           : dtype == DLP_FLOAT16  ? FLOAT16_LARGEST
           : dtype == DLP_BFLOAT16 ? 0x1.fep127
                                   : FLT_MAX;
}

static graph_value *lower_clip(const operator_call *call) {
    static const char *const names[] = {"min", "max"};
    graph *g = call->g;
    graph_value *result = call->inputs[0];
    graph_value *bounds[2];
    double known[] = {-INFINITY, INFINITY};
    /* An activation can join a convolution, but its bounds are float32. */
    bool is_activation = result->tensor.dtype == DLP_FLOAT32 || result->tensor.dtype == DLP_FLOAT16;
    for (int32_t i = 0; i < 2; i++) {
        const ir_attribute *attribute = dlpi_ir_attribute(call->node, names[i]);
        if (attribute && call->inputs[i + 1])
            return REFUSE(call, "%s is given both as an attribute and as an input", names[i]);
        bounds[i] =
            attribute ? dlpi_graph_scalar(g, result->tensor.dtype, attribute->f) : call->inputs[i + 1];
        /* An absent bound is the end of the type's range, so an infinity does not get through. */
        if (!bounds[i] && call->model->opset >= 6 && dlpi_dtype_is_float(result->tensor.dtype))
            bounds[i] = dlpi_graph_scalar(g, result->tensor.dtype,
                                          (2 * i - 1) * largest_finite(result->tensor.dtype));
        is_activation &= !bounds[i] || (known_scalar(g, bounds[i], &known[i]) && !isnan(known[i]));
    }
    if (is_activation && known[0] <= known[1])
        return dlpi_graph_activate(g, result, (dlp_activation){DLP_CLIP, (float)known[0], (float)known[1]});
    for (int32_t i = 0; i < 2; i++)
        result =
            bounds[i] ? dlpi_graph_binary(g, i == 0 ? DLP_OP_MAX : DLP_OP_MIN, result, bounds[i]) : result;
    return result;
}

static graph_value *lower_where(const operator_call *call) {
    return dlpi_graph_select(call->g, call->inputs[0], call->inputs[1], call->inputs[2]);
}

static graph_value *lower_cast(const operator_call *call) {
    if (!dlpi_ir_attribute(call->node, "to"))
        return REFUSE(call, "it has no attribute to");
    return dlpi_graph_cast(call->g, call->inputs[0], dlpi_call_type(call, "to", DLP_FLOAT32));
}

static graph_value *lower_bit_cast(const operator_call *call) {
    const dlp_dtype from = type_of(call->inputs[0]);
    const dlp_dtype to = dlpi_call_type(call, "to", from);
    if (dlp_dtype_size(to) != dlp_dtype_size(from))
        return REFUSE(call, "%s and %s differ in size", dlp_dtype_name(from), dlp_dtype_name(to));
    if (to == DLP_BOOL)
        return dlpi_graph_cast(call->g, call->inputs[0], to);
    const graph_node node = {NODE_BIT_CAST, .input_count = 1,
                             .outputs = {dlpi_graph_value(call->g, to, input_shape(call, 0))}};
    return dlpi_call_node(call, node, input_shape(call, 0));
}

/* A power that wraps to 0 gives 0 either way. */
static graph_value *lower_bit_shift(const operator_call *call) {
    graph_value *x = call->inputs[0];
    graph_value *bits = call->inputs[1];
    if (!dlpi_ir_attribute(call->node, "direction"))
        return REFUSE(call, "it has no direction");
    if (dlpi_dtype_is_float(type_of(x)) || dlpi_dtype_is_signed_integer(type_of(x)) ||
        type_of(bits) != type_of(x))
        return REFUSE(call, "it takes one unsigned type, not %s and %s", dlp_dtype_name(type_of(x)),
                      dlp_dtype_name(type_of(bits)));
    return FORMULA(call->g, dlpi_call_choice(call, "direction") ? "x / pow(2, bits)" : "x * pow(2, bits)",
                   TENSOR(x), TENSOR(bits));
}

static graph_value *lower_cast_like(const operator_call *call) {
    return dlpi_graph_cast(call->g, call->inputs[0], call->inputs[1]->tensor.dtype);
}

static graph_value *lower_trilu(const operator_call *call) {
    graph *g = call->g;
    graph_value *x = call->inputs[0];
    const int32_t rank = x->tensor.shape.rank;
    if (rank < 2 || (call->inputs[1] && value_elements(call->inputs[1]) != 1))
        return REFUSE(call, "it takes matrices and one diagonal, not %s",
                      dlp_shape_print(input_shape(call, rank >= 2)).text);
    graph_value *given = call->inputs[1] ? call->inputs[1] : dlpi_graph_scalar(g, DLP_INT64, 0);
    /* Every device counts faster in 32 bits. */
    const int64_t *dims = x->tensor.shape.dims + rank - 2;
    if (given->constant && type_of(given) == DLP_INT64 && dims[0] <= INT32_MAX && dims[1] <= INT32_MAX)
        given = dlpi_graph_scalar(g, DLP_INT32,
                                  (double)clamp_i64(dlpi_call_int_input(call, 1, 0), -INT32_MAX, INT32_MAX));
    const dlp_dtype counter = type_of(given) == DLP_INT32 ? DLP_INT32 : DLP_INT64;
    map_builder map = {0};
    dlp_expression *e = &map.expression;
    const dlp_term diagonal = dlp_term_binary(e, DLP_OP_SUB, dlp_term_index(e, counter, rank - 1),
                                              dlp_term_index(e, counter, rank - 2));
    const dlp_term k = dlpi_map_operand(g, &map, given);
    const dlp_term kept = dlp_term_binary(
        e, dlpi_call_int(call, "upper", 1) ? DLP_OP_GREATER_EQUAL : DLP_OP_LESS_EQUAL, diagonal, k);
    const dlp_term element = dlpi_map_operand(g, &map, x);
    dlp_term_ternary(e, DLP_OP_SELECT, kept, element, dlp_term_integer(e, x->tensor.dtype, 0));
    return dlpi_graph_map(g, &map);
}

/* A cast's saturate and round_mode only count for the 8-bit floats, which are refused. */
const model_operator dlpi_elementwise_operators[] = {
    {"Abs", lower_unary, DLP_OP_ABS, INPUTS(1, 1)},
    {"Add", lower_binary, DLP_OP_ADD, INPUTS(2, 2), .attributes = "axis:i"},
    {"And", lower_binary, DLP_OP_AND, INPUTS(2, 2), .attributes = "axis:i"},
    {"BitCast", lower_bit_cast, INPUTS(1, 1), .attributes = "to:i"},
    {"BitShift", lower_bit_shift, INPUTS(2, 2), .attributes = "direction:s=LEFT|RIGHT"},
    {"BitwiseAnd", lower_binary, DLP_OP_AND, INPUTS(2, 2)},
    {"BitwiseNot", lower_unary, DLP_OP_NOT, INPUTS(1, 1)},
    {"BitwiseOr", lower_binary, DLP_OP_OR, INPUTS(2, 2)},
    {"BitwiseXor", lower_binary, DLP_OP_XOR, INPUTS(2, 2)},
    {"Cast", lower_cast, INPUTS(1, 1), .attributes = "to:i saturate:i round_mode:s"},
    {"CastLike", lower_cast_like, INPUTS(2, 2), .attributes = "saturate:i round_mode:s",
     .unread_inputs = INPUT(1)},
    {"Ceil", lower_unary, DLP_OP_CEIL, INPUTS(1, 1)},
    {"Clip", lower_clip, INPUTS(1, 3), .attributes = "min:f max:f"},
    {"Cos", lower_unary, DLP_OP_COS, INPUTS(1, 1)},
    {"Div", lower_binary, DLP_OP_DIV, INPUTS(2, 2), .attributes = "axis:i"},
    {"Elu", lower_activation, DLP_ELU, INPUTS(1, 1), .attributes = "alpha:f"},
    {"Equal", lower_binary, DLP_OP_EQUAL, INPUTS(2, 2), .attributes = "axis:i"},
    {"Erf", lower_unary, DLP_OP_ERF, INPUTS(1, 1)},
    {"Exp", lower_unary, DLP_OP_EXP, INPUTS(1, 1)},
    {"Floor", lower_unary, DLP_OP_FLOOR, INPUTS(1, 1)},
    {"Gelu", lower_gelu, INPUTS(1, 1), .attributes = "approximate:s=none|tanh"},
    {"Greater", lower_binary, DLP_OP_GREATER, INPUTS(2, 2), .attributes = "axis:i"},
    {"GreaterOrEqual", lower_binary, DLP_OP_GREATER_EQUAL, INPUTS(2, 2)},
    {"HardSigmoid", lower_activation, DLP_HARD_SIGMOID, INPUTS(1, 1), .attributes = "alpha:f beta:f"},
    {"HardSwish", lower_activation, DLP_HARD_SWISH, INPUTS(1, 1)},
    {"IsInf", lower_is_inf, INPUTS(1, 1), .attributes = "detect_negative:i detect_positive:i"},
    {"IsNaN", lower_unary, DLP_OP_IS_NAN, INPUTS(1, 1)},
    {"LeakyRelu", lower_activation, DLP_LEAKY_RELU, INPUTS(1, 1), .attributes = "alpha:f"},
    {"Less", lower_binary, DLP_OP_LESS, INPUTS(2, 2), .attributes = "axis:i"},
    {"LessOrEqual", lower_binary, DLP_OP_LESS_EQUAL, INPUTS(2, 2)},
    {"Log", lower_log, INPUTS(1, 1)},
    {"Max", lower_fold_inputs, DLP_OP_MAX, INPUTS(1, MANY)},
    {"Mean", lower_mean, DLP_OP_ADD, INPUTS(1, MANY)},
    {"Min", lower_fold_inputs, DLP_OP_MIN, INPUTS(1, MANY)},
    {"Mish", lower_activation, DLP_MISH, INPUTS(1, 1)},
    {"Mod", lower_mod, INPUTS(2, 2), .attributes = "fmod:i=0|1"},
    {"Mul", lower_binary, DLP_OP_MUL, INPUTS(2, 2), .attributes = "axis:i"},
    {"Neg", lower_unary, DLP_OP_NEG, INPUTS(1, 1)},
    {"Not", lower_unary, DLP_OP_NOT, INPUTS(1, 1)},
    {"Or", lower_binary, DLP_OP_OR, INPUTS(2, 2), .attributes = "axis:i"},
    {"PRelu", lower_prelu, INPUTS(2, 2)},
    {"Pow", lower_pow, INPUTS(2, 2), .attributes = "axis:i"},
    {"Reciprocal", lower_unary, DLP_OP_RECIPROCAL, INPUTS(1, 1)},
    {"Relu", lower_activation, DLP_RELU, INPUTS(1, 1)},
    {"Round", lower_unary, DLP_OP_ROUND, INPUTS(1, 1)},
    {"Selu", lower_activation, DLP_SELU, INPUTS(1, 1), .attributes = "alpha:f gamma:f"},
    {"Sigmoid", lower_activation, DLP_SIGMOID, INPUTS(1, 1)},
    {"Sign", lower_unary, DLP_OP_SIGN, INPUTS(1, 1)},
    {"Sin", lower_unary, DLP_OP_SIN, INPUTS(1, 1)},
    {"Softplus", lower_activation, DLP_SOFTPLUS, INPUTS(1, 1)},
    {"Sqrt", lower_unary, DLP_OP_SQRT, INPUTS(1, 1)},
    {"Sub", lower_binary, DLP_OP_SUB, INPUTS(2, 2), .attributes = "axis:i"},
    {"Sum", lower_fold_inputs, DLP_OP_ADD, INPUTS(1, MANY)},
    {"Swish", lower_swish, INPUTS(1, 1), .attributes = "alpha:f"},
    {"Tanh", lower_activation, DLP_TANH, INPUTS(1, 1)},
    {"Trilu", lower_trilu, INPUTS(1, 2), .attributes = "upper:i"},
    {"Where", lower_where, INPUTS(3, 3)},
    {"Xor", lower_binary, DLP_OP_XOR, INPUTS(2, 2), .attributes = "axis:i"},
    {0},
};
