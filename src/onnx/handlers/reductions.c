/* Operators that fold along axes, and the normalisations. */
#include "onnx/operators.h"

#include "graph/idioms.h"
#include "graph/maps.h"
#include "graph/views.h"

#include <float.h>

SIMPLE_NODE(reduce, NODE_REDUCE, dlp_reduce_params)
SIMPLE_NODE(cumsum, NODE_CUMSUM, dlp_cumsum_params)
SIMPLE_NODE(softmax, NODE_SOFTMAX, dlp_softmax_params)

static int32_t axis_attribute(const onnx_call *call, int64_t fallback) {
    return dlpi_call_axis(call, dlpi_call_int(call, "axis", fallback), input_shape(call, 0).rank);
}

graph_value *dlpi_onnx_reduce(const onnx_call *call) {
    return reduce_node(call, (dlp_reduce_params){(dlp_reduce_op)call->node->op->variant,
                                                 dlpi_call_short(call, "axes", 1),
                                                 dlpi_call_int(call, "keepdims", 1),
                                                 dlpi_call_int(call, "noop_with_empty_axes", 0)});
}

static dlp_status run_arg_max(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                              dlp_tensor *outputs) {
    return dlp_arg_max(context, inputs, node->params, outputs);
}

graph_value *dlpi_onnx_arg_max(const onnx_call *call) {
    dlp_arg_max_params params = {axis_attribute(call, 0), dlpi_call_int(call, "keepdims", 1),
                                 call->node->op->variant, dlpi_call_int(call, "select_last_index", 0)};
    dlp_shape shape = {0};
    dlpi_graph_check(call->g, dlp_arg_max_shape(input_shape(call, 0), &params, &shape));
    const graph_node node = {"arg_max",        run_arg_max,
                             NODE_ARG_MAX,     .params = &params,
                             .input_count = 1, .outputs = {dlpi_graph_value(call->g, DLP_INT64, shape)}};
    return dlpi_call_node(call, node, sizeof params, shape);
}

static int64_t scalar_input(const onnx_call *call, int32_t input) {
    const dlp_ints list = dlpi_call_short(call, NULL, input);
    if (list.count != 1)
        dlpi_graph_check(call->g,
                         INVALID("input %" PRId32 " has %" PRId32 " elements, not one", input, list.count));
    return list.values[0];
}

graph_value *dlpi_onnx_cumsum(const onnx_call *call) {
    const int32_t axis = dlpi_call_axis(call, scalar_input(call, 1), input_shape(call, 0).rank);
    return cumsum_node(call, (dlp_cumsum_params){axis, dlpi_call_int(call, "exclusive", 0),
                                                 dlpi_call_int(call, "reverse", 0)});
}

static dlp_status run_top_k(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                            dlp_tensor *outputs) {
    return dlp_top_k(context, inputs, node->params, &outputs[0], &outputs[1]);
}

/* The result is always sorted, which is one of the orders that sorted = 0 allows. */
graph_value *dlpi_onnx_top_k(const onnx_call *call) {
    const Dlpi__Attribute *k = dlpi_onnx_attribute(call->node->stored, "k");
    dlp_top_k_params params = {axis_attribute(call, -1), k ? k->i : scalar_input(call, 1),
                               !dlpi_call_int(call, "largest", 1)};
    dlp_shape shape = {0};
    dlpi_graph_check(call->g, dlp_top_k_shape(input_shape(call, 0), &params, &shape));
    const graph_node node = {
        "top_k",           run_top_k,        NODE_TOP_K,
        .params = &params, .input_count = 1, .outputs = {NULL, dlpi_graph_value(call->g, DLP_INT64, shape)}};
    return dlpi_call_node(call, node, sizeof params, shape);
}

/* Before opset 13, all the axes from `axis` on sum to 1 together. */
graph_value *dlpi_onnx_softmax(const onnx_call *call) {
    const bool flattens = call->network->opset < 13;
    const int32_t axis = axis_attribute(call, flattens ? 1 : -1);
    return softmax_node(
        call, (dlp_softmax_params){dlpi_axes_from(axis, flattens ? input_shape(call, 0).rank : axis + 1),
                                   call->node->op->variant});
}

static double epsilon_of(const Dlpi__Node *node) {
    const Dlpi__Attribute *given = dlpi_onnx_attribute(node, "epsilon");
    return !given ? 1e-5 : given->f == 0 ? DBL_MIN : given->f;
}

graph_value *dlpi_onnx_layer_norm(const onnx_call *call) {
    dlp_shape statistics = input_shape(call, 0);
    dlp_layer_norm_params params = {dlpi_axes_from(axis_attribute(call, -1), statistics.rank),
                                    .epsilon = epsilon_of(call->node->stored)};
    for (int32_t i = 0; i < params.axes.count; i++)
        statistics.dims[params.axes.values[i]] = 1;
    graph_node node = {"layer_norm", dlpi_run_layer_norm, NODE_LAYER_NORM, .params = &params,
                       .input_count = 3};
    for (int32_t i = 1; i < call->node->output_count && i < NODE_MAX_OUTPUTS; i++)
        node.outputs[i] = dlpi_graph_value(call->g, DLP_FLOAT32, statistics);
    return dlpi_call_node(call, node, sizeof params, input_shape(call, 0));
}

static dlp_status run_rms_norm(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                               dlp_tensor *outputs) {
    dlp_rms_norm_params params = *(const dlp_rms_norm_params *)node->params;
    params.scale = &inputs[1];
    return dlp_rms_norm(context, inputs, &params, outputs);
}

graph_value *dlpi_onnx_rms_norm(const onnx_call *call) {
    dlp_rms_norm_params params = {dlpi_axes_from(axis_attribute(call, -1), input_shape(call, 0).rank),
                                  .epsilon = epsilon_of(call->node->stored)};
    graph_value *result = dlpi_call_node(
        call, (graph_node){"rms_norm", run_rms_norm, NODE_RMS_NORM, .params = &params, .input_count = 2},
        sizeof params, input_shape(call, 0));
    return dlpi_graph_cast(call->g, result, call->inputs[1]->tensor.dtype);
}

static dlp_status run_group_norm(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                                 dlp_tensor *outputs) {
    dlp_group_norm_params params = *(const dlp_group_norm_params *)node->params;
    params.scale = &inputs[1];
    params.bias = &inputs[2];
    return dlp_group_norm(context, inputs, &params, outputs);
}

graph_value *dlpi_onnx_group_norm(const onnx_call *call) {
    dlp_group_norm_params params = {dlpi_call_int(call, "num_groups", 0),
                                    .epsilon = epsilon_of(call->node->stored)};
    if (call->node->op->variant && params.groups < 1)
        return REFUSE(call, "num_groups is %" PRId64, params.groups);
    return dlpi_call_node(
        call,
        (graph_node){"group_norm", run_group_norm, NODE_GROUP_NORM, .params = &params, .input_count = 3},
        sizeof params, input_shape(call, 0));
}

batch_norm_terms dlpi_onnx_batch_norm_terms(graph *g, const Dlpi__Node *node,
                                            graph_value *const statistics[4]) {
    graph_value *wide[4];
    for (int32_t i = 0; i < 4; i++) {
        if (statistics[i]->tensor.shape.rank != 1 ||
            !dlp_shape_equal(statistics[i]->tensor.shape, statistics[0]->tensor.shape))
            dlpi_graph_check(g, INVALID("input %" PRId32 " is %s, not one value per channel", i + 1,
                                        dlp_shape_print(statistics[i]->tensor.shape).text));
        wide[i] = dlpi_graph_cast(g, statistics[i],
                                  statistics[0]->tensor.dtype == DLP_FLOAT64 ? DLP_FLOAT64 : DLP_FLOAT32);
    }
    graph_value *variance = dlpi_graph_binary(g, DLP_OP_ADD, wide[3],
                                              dlpi_graph_scalar(g, wide[3]->tensor.dtype, epsilon_of(node)));
    return (batch_norm_terms){
        wide[2], dlpi_graph_binary(g, DLP_OP_DIV, wide[0], dlpi_graph_unary(g, DLP_OP_SQRT, variance)),
        wide[1]};
}

graph_value *dlpi_onnx_apply_batch_norm(graph *g, graph_value *input, batch_norm_terms terms) {
    graph_value *centred =
        dlpi_graph_binary(g, DLP_OP_SUB, dlpi_graph_cast(g, input, terms.mean->tensor.dtype), terms.mean);
    return dlpi_graph_binary(g, DLP_OP_ADD, dlpi_graph_binary(g, DLP_OP_MUL, centred, terms.factor),
                             terms.bias);
}

/* One that no convolution has taken in. As elementwise steps, it joins its neighbours. */
graph_value *dlpi_onnx_batch_norm(const onnx_call *call) {
    graph *g = call->g;
    const dlp_shape shape = input_shape(call, 0);
    dlp_shape per_channel = {shape.rank > 1 ? shape.rank - 1 : 0, {shape.dims[1], 1, 1, 1, 1, 1, 1}};
    batch_norm_terms terms = dlpi_onnx_batch_norm_terms(g, call->node->stored, call->inputs + 1);
    terms.mean = dlpi_graph_reshape(g, terms.mean, per_channel);
    terms.factor = dlpi_graph_reshape(g, terms.factor, per_channel);
    terms.bias = dlpi_graph_reshape(g, terms.bias, per_channel);
    return dlpi_graph_cast(g, dlpi_onnx_apply_batch_norm(g, call->inputs[0], terms),
                           call->inputs[0]->tensor.dtype);
}
