#include "onnx/operators.h"

#include "base/element.h"
#include "graph/maps.h"
#include "graph/views.h"
#include "onnx/tensor.h"

#include <math.h>

graph_value *dlpi_onnx_unary(const onnx_call *call) {
    return dlpi_graph_unary(call->g, (dlp_op)call->node->op->variant, call->inputs[0]);
}

graph_value *dlpi_onnx_fold_inputs(const onnx_call *call) {
    graph_value *result = call->inputs[0];
    for (int32_t i = 1; i < call->node->input_count; i++)
        result = dlpi_graph_binary(call->g, (dlp_op)call->node->op->variant, result, call->inputs[i]);
    return result;
}

graph_value *dlpi_onnx_mean(const onnx_call *call) {
    graph_value *sum = dlpi_onnx_fold_inputs(call);
    return dlpi_graph_binary(call->g, DLP_OP_DIV, sum,
                             dlpi_graph_scalar(call->g, sum->tensor.dtype, call->node->input_count));
}

graph_value *dlpi_onnx_mod(const onnx_call *call) {
    return dlpi_graph_binary(call->g, dlpi_call_int(call, "fmod", 0) ? DLP_OP_FMOD : DLP_OP_MOD,
                             call->inputs[0], call->inputs[1]);
}

/* Whether the value is a known scalar, and which. */
static bool known_scalar(graph *g, const graph_value *value, double *number) {
    const void *data = value->tensor.shape.rank == 0 ? dlpi_graph_data(g, value) : NULL;
    if (data)
        *number = dlpi_element_read(value->tensor.dtype, data);
    return data != NULL;
}

graph_value *dlpi_onnx_pow(const onnx_call *call) {
    double exponent = 0;
    const bool squares = known_scalar(call->g, call->inputs[1], &exponent) && exponent == 2;
    return dlpi_graph_binary(call->g, squares ? DLP_OP_MUL : DLP_OP_POW, call->inputs[0],
                             call->inputs[!squares]);
}

graph_value *dlpi_onnx_is_inf(const onnx_call *call) {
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

graph_value *dlpi_onnx_activation(const onnx_call *call) {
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

graph_value *dlpi_onnx_gelu(const onnx_call *call) {
    return dlpi_graph_activate(
        call->g, call->inputs[0],
        (dlp_activation){.kind = dlpi_call_choice(call, "approximate") ? DLP_GELU_TANH : DLP_GELU});
}

graph_value *dlpi_onnx_swish(const onnx_call *call) {
    graph *g = call->g;
    graph_value *x = call->inputs[0];
    const float alpha = dlpi_call_float(call, "alpha", 1);
    graph_value *gate =
        alpha == 1 ? x : dlpi_graph_binary(g, DLP_OP_MUL, x, dlpi_graph_scalar(g, x->tensor.dtype, alpha));
    return dlpi_graph_binary(g, DLP_OP_MUL, x,
                             dlpi_graph_activate(g, gate, (dlp_activation){.kind = DLP_SIGMOID}));
}

graph_value *dlpi_onnx_clip(const onnx_call *call) {
    static const char *const names[] = {"min", "max"};
    graph *g = call->g;
    graph_value *result = call->inputs[0];
    graph_value *bounds[2];
    double known[] = {-INFINITY, INFINITY};
    /* An activation can join a convolution, but its bounds are float32. */
    bool is_activation = result->tensor.dtype == DLP_FLOAT32 || result->tensor.dtype == DLP_FLOAT16;
    for (int32_t i = 0; i < 2; i++) {
        const Dlpi__Attribute *attribute = dlpi_onnx_attribute(call->node->stored, names[i]);
        if (attribute && call->inputs[i + 1])
            return REFUSE(call, "%s is given both as an attribute and as an input", names[i]);
        bounds[i] =
            attribute ? dlpi_graph_scalar(g, result->tensor.dtype, attribute->f) : call->inputs[i + 1];
        is_activation &= !bounds[i] || (known_scalar(g, bounds[i], &known[i]) && !isnan(known[i]));
    }
    if (is_activation && known[0] <= known[1])
        return dlpi_graph_activate(g, result, (dlp_activation){DLP_CLIP, (float)known[0], (float)known[1]});
    for (int32_t i = 0; i < 2; i++)
        result =
            bounds[i] ? dlpi_graph_binary(g, i == 0 ? DLP_OP_MAX : DLP_OP_MIN, result, bounds[i]) : result;
    return result;
}

graph_value *dlpi_onnx_where(const onnx_call *call) {
    return dlpi_graph_select(call->g, call->inputs[0], call->inputs[1], call->inputs[2]);
}

graph_value *dlpi_onnx_cast(const onnx_call *call) {
    dlp_dtype dtype = DLP_FLOAT32;
    dlpi_graph_check(call->g, dlpi_within("to", dlpi_onnx_dtype(dlpi_call_int(call, "to", 0), &dtype)));
    return dlpi_graph_cast(call->g, call->inputs[0], dtype);
}

graph_value *dlpi_onnx_cast_like(const onnx_call *call) {
    return dlpi_graph_cast(call->g, call->inputs[0], call->inputs[1]->tensor.dtype);
}

graph_value *dlpi_onnx_trilu(const onnx_call *call) {
    graph *g = call->g;
    graph_value *x = call->inputs[0];
    const int32_t rank = x->tensor.shape.rank;
    if (rank < 2 || (call->inputs[1] && value_elements(call->inputs[1]) != 1))
        return REFUSE(call, "it takes matrices and one diagonal, not %s",
                      dlp_shape_print(input_shape(call, rank >= 2)).text);
    map_builder map = {0};
    dlp_expression *e = &map.expression;
    const dlp_term diagonal = dlp_term_binary(e, DLP_OP_SUB, dlp_term_index(e, DLP_INT64, rank - 1),
                                              dlp_term_index(e, DLP_INT64, rank - 2));
    const dlp_term k =
        dlpi_map_operand(g, &map, call->inputs[1] ? call->inputs[1] : dlpi_graph_scalar(g, DLP_INT64, 0));
    const dlp_term kept = dlp_term_binary(
        e, dlpi_call_int(call, "upper", 1) ? DLP_OP_GREATER_EQUAL : DLP_OP_LESS_EQUAL, diagonal, k);
    const dlp_term element = dlpi_map_operand(g, &map, x);
    dlp_term_ternary(e, DLP_OP_SELECT, kept, element, dlp_term_integer(e, x->tensor.dtype, 0));
    return dlpi_graph_map(g, &map);
}
