/* Operators that fold along axes, and the normalisations. */
#include "model/lower/call.h"

#include "model/lower/composed.h"
#include "model/lower/lower.h"
#include "model/lower/shared.h"

#include <float.h>
#include <string.h>

SIMPLE_NODE(reduce, NODE_REDUCE, dlp_reduce_params)

static int32_t axis_attribute(const operator_call *call, int64_t fallback) {
    return dlpi_call_axis(call, dlpi_call_int(call, "axis", fallback), input_shape(call, 0).rank);
}

static bool is_float64(const operator_call *call) {
    return call->inputs[0]->tensor.dtype == DLP_FLOAT64;
}

static dlp_reduce_params read_reduce(const operator_call *call) {
    return (dlp_reduce_params){(dlp_reduce_op)call->node->op->variant, dlpi_call_short(call, "axes", 1),
                               dlpi_call_int(call, "keepdims", 1),
                               dlpi_call_int(call, "noop_with_empty_axes", 0)};
}

static graph_value *lower_reduce(const operator_call *call) {
    return reduce_node(call->g, call->inputs[0], read_reduce(call));
}

/* ReduceLogSum, and with the maximum as its variant ReduceLogSumExp. */
static graph_value *lower_log_sum(const operator_call *call) {
    graph *g = call->g;
    graph_value *x = as_real(g, call->inputs[0]);
    dlp_reduce_params params = read_reduce(call);
    const bool keeps_dims = params.keep_dims;
    graph_value *peak = NULL;
    if (params.op == DLP_REDUCE_MAX) {
        params.keep_dims = true;
        peak = reduce_node(g, x, params);
        peak = FORMULA(g, "peak - peak == 0 ? peak : 0", TENSOR(peak));
        x = FORMULA(g, "exp(x - peak)", TENSOR(x), TENSOR(peak));
    }
    graph_value *sum = reduce_node(
        g, x, (dlp_reduce_params){DLP_REDUCE_SUM, params.axes, keeps_dims, params.empty_means_none});
    peak = peak ? dlpi_graph_reshape(g, peak, shape_of(sum)) : NULL;
    return cast_like(g, FORMULA(g, "log(sum) + peak", TENSOR(sum), TENSOR(peak)), call->inputs[0]);
}

static graph_value *lower_arg_max(const operator_call *call) {
    return dlpi_graph_arg_max(
        call->g, call->inputs[0],
        (dlp_arg_max_params){axis_attribute(call, 0), dlpi_call_int(call, "keepdims", 1),
                             call->node->op->variant, dlpi_call_int(call, "select_last_index", 0)});
}

/* CumSum, and as its variant CumProd. */
static graph_value *lower_cumsum(const operator_call *call) {
    const int32_t axis = dlpi_call_axis(call, dlpi_call_int_input(call, 1, 0), input_shape(call, 0).rank);
    const dlp_cumsum_params params = {axis, dlpi_call_int(call, "exclusive", 0),
                                      dlpi_call_int(call, "reverse", 0)};
    return call->node->op->variant ? dlpi_composed_scan(call->g, DLP_OP_MUL, call->inputs[0], params)
                                   : dlpi_graph_cumsum(call->g, call->inputs[0], params);
}

/* The result is always sorted, which is one of the orders that sorted = 0 allows. */
static graph_value *lower_top_k(const operator_call *call) {
    const ir_attribute *k = dlpi_ir_attribute(call->node, "k");
    dlp_top_k_params params = {axis_attribute(call, -1), k ? k->i : dlpi_call_int_input(call, 1, -1),
                               !dlpi_call_int(call, "largest", 1)};
    dlp_shape shape = {0};
    dlpi_graph_check(call->g, dlp_top_k_shape(input_shape(call, 0), &params, &shape));
    const graph_node node = {NODE_TOP_K, &params, .input_count = 1,
                             .outputs = {NULL, dlpi_graph_value(call->g, DLP_INT64, shape)}};
    return dlpi_call_node(call, node, shape);
}

/* Before opset 13, all the axes from `axis` on sum to 1 together. */
static graph_value *lower_softmax(const operator_call *call) {
    const bool flattens = call->model->opset < 13;
    const int32_t axis = axis_attribute(call, flattens ? 1 : -1);
    return dlpi_graph_softmax(
        call->g, call->inputs[0],
        (dlp_softmax_params){dlpi_axes_from(axis, flattens ? input_shape(call, 0).rank : axis + 1),
                             call->node->op->variant});
}

#define USUAL_EPSILON 1e-5

static double epsilon_or(const ir_node *node, double usual) {
    const ir_attribute *given = dlpi_ir_attribute(node, "epsilon");
    return !given ? usual : given->f == 0 ? DBL_MIN : given->f;
}

static double epsilon_of(const ir_node *node) {
    return epsilon_or(node, USUAL_EPSILON);
}

graph_value *dlpi_call_norm(const operator_call *call, norm_call norm) {
    graph *g = call->g;
    graph_value *x = norm.x;
    graph_value *scale = norm.scale;
    graph_value *bias = norm.bias;
    dlp_shape statistics = shape_of(x);
    const dlp_ints axes = dlpi_axes_from(dlpi_call_axis(call, norm.axis, statistics.rank), statistics.rank);
    const double epsilon = epsilon_or(call->node, norm.usual_epsilon);
    graph_value *inputs[] = {x, scale, bias};
    if (type_of(x) == DLP_FLOAT64 || (norm.gives_statistics && !norm.centres)) {
        const composed_norm parts = dlpi_composed_norm(g, as_real(g, x), axes, norm.centres, epsilon);
        call->outputs[2] = dlpi_graph_cast(g, parts.inverse_deviation, DLP_FLOAT32);
        call->outputs[1] = norm.centres ? dlpi_graph_cast(g, parts.mean, DLP_FLOAT32)
                                        : dlpi_graph_filled(g, DLP_FLOAT32, shape_of(call->outputs[2]), 0);
        return dlpi_scale_and_shift(g, cast_like(g, parts.result, scale), scale, bias);
    }
    if (!norm.centres)
        return cast_like(g,
                         dlpi_graph_call(g, NODE_RMS_NORM, &(dlp_rms_norm_params){axes, .epsilon = epsilon},
                                         inputs, 2, statistics),
                         scale);
    graph_node node = {NODE_LAYER_NORM, &(dlp_layer_norm_params){axes, .epsilon = epsilon}, 3, inputs,
                       .outputs = {dlpi_graph_value(g, type_of(x), statistics)}};
    for (int32_t i = 0; i < axes.count; i++)
        statistics.dims[axes.values[i]] = 1;
    for (int32_t i = 1; norm.gives_statistics && i < NODE_MAX_OUTPUTS; i++)
        node.outputs[i] = call->outputs[i] = dlpi_graph_value(g, DLP_FLOAT32, statistics);
    return dlpi_graph_add(g, &node);
}

/* The variant centres. */
static graph_value *lower_norm(const operator_call *call) {
    const bool centres = call->node->op->variant;
    graph_value *result = dlpi_call_norm(
        call, (norm_call){call->inputs[0], call->inputs[1], call->inputs[2], dlpi_call_int(call, "axis", -1),
                          centres, dlpi_call_wants(call, 1) || dlpi_call_wants(call, 2), USUAL_EPSILON});
    call->outputs[1] = centres ? call->outputs[1] : call->outputs[2];
    return result;
}

static graph_value *lower_lp_norm(const operator_call *call) {
    graph_value *x = as_real(call->g, call->inputs[0]);
    graph_value *norm =
        dlpi_graph_reduce(call->g, dlpi_call_int(call, "p", 2) == 1 ? DLP_REDUCE_L1 : DLP_REDUCE_L2, x,
                          DLP_INTS(axis_attribute(call, -1)));
    return cast_like(call->g, FORMULA(call->g, "norm == 0 ? 0 : x / norm", TENSOR(x), TENSOR(norm)),
                     call->inputs[0]);
}

static graph_value *lower_mean_variance_norm(const operator_call *call) {
    graph *g = call->g;
    graph_value *x = call->inputs[0];
    const dlp_ints axes =
        dlpi_ir_attribute(call->node, "axes") ? dlpi_call_short(call, "axes", ABSENT) : DLP_INTS(0, 2, 3);
    graph_value *mean = dlpi_graph_reduce(g, DLP_REDUCE_MEAN, x, axes);
    graph_value *centred = FORMULA(g, "x - mean", TENSOR(x), TENSOR(mean));
    graph_value *variance =
        dlpi_graph_reduce(g, DLP_REDUCE_MEAN, FORMULA(g, "centred * centred", TENSOR(centred)), axes);
    return cast_like(
        g, FORMULA(g, "centred / (sqrt(variance) + 0.000000001)", TENSOR(centred), TENSOR(variance)), x);
}

static graph_value *lower_group_norm(const operator_call *call) {
    dlp_group_norm_params params = {dlpi_call_int(call, "num_groups", 0), .epsilon = epsilon_of(call->node)};
    if (call->node->op->variant && params.groups < 1)
        return REFUSE(call, "num_groups is %" PRId64, params.groups);
    if (is_float64(call))
        return dlpi_composed_group_norm(call->g, call->inputs[0], call->inputs[1], call->inputs[2], &params);
    return dlpi_call_node(call, (graph_node){NODE_GROUP_NORM, &params, .input_count = 3},
                          input_shape(call, 0));
}

batch_norm_terms dlpi_batch_norm_terms(graph *g, const ir_node *node, graph_value *const statistics[4]) {
    graph_value *wide[4];
    for (int32_t i = 0; i < 4; i++) {
        if ((statistics[i]->tensor.shape.rank != 1 && dlpi_ir_int(node, "spatial", 1)) ||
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

graph_value *dlpi_apply_batch_norm(graph *g, graph_value *input, batch_norm_terms terms) {
    graph_value *centred =
        dlpi_graph_binary(g, DLP_OP_SUB, dlpi_graph_cast(g, input, terms.mean->tensor.dtype), terms.mean);
    return dlpi_graph_binary(g, DLP_OP_ADD, dlpi_graph_binary(g, DLP_OP_MUL, centred, terms.factor),
                             terms.bias);
}

/* One that no convolution has taken in. As elementwise steps, it joins its neighbours. */
static graph_value *lower_batch_norm(const operator_call *call) {
    graph *g = call->g;
    const dlp_shape shape = input_shape(call, 0);
    dlp_shape per_channel = {shape.rank > 1 ? shape.rank - 1 : 0, {shape.dims[1], 1, 1, 1, 1, 1, 1}};
    /* Without `spatial`, each element of an item has statistics of its own. */
    if (!dlpi_call_int(call, "spatial", 1) && value_elements(call->inputs[1]) != shape.dims[1])
        memcpy(per_channel.dims, shape.dims + 1, (size_t)per_channel.rank * sizeof shape.dims[0]);
    batch_norm_terms terms = dlpi_batch_norm_terms(g, call->node, call->inputs + 1);
    terms.mean = dlpi_graph_reshape(g, terms.mean, per_channel);
    terms.factor = dlpi_graph_reshape(g, terms.factor, per_channel);
    terms.bias = dlpi_graph_reshape(g, terms.bias, per_channel);
    return dlpi_graph_cast(g, dlpi_apply_batch_norm(g, call->inputs[0], terms),
                           call->inputs[0]->tensor.dtype);
}

#define REDUCE "axes:I keepdims:i noop_with_empty_axes:i"
/* The momentum only counts in training. */
#define BATCH_NORM "epsilon:f momentum:f spatial:i=1|0 training_mode:i=0"

const model_operator dlpi_reduction_operators[] = {
    {"ArgMax", lower_arg_max, false, INPUTS(1, 1), .attributes = "axis:i keepdims:i select_last_index:i"},
    {"ArgMin", lower_arg_max, true, INPUTS(1, 1), .attributes = "axis:i keepdims:i select_last_index:i"},
    {"BatchNormalization", lower_batch_norm, INPUTS(5, 5), .attributes = BATCH_NORM, .role = ROLE_BATCH_NORM},
    {"CumProd", lower_cumsum, true, INPUTS(2, 2), .attributes = "exclusive:i reverse:i",
     .known_inputs = INPUT(1)},
    {"CumSum", lower_cumsum, false, INPUTS(2, 2), .attributes = "exclusive:i reverse:i",
     .known_inputs = INPUT(1)},
    {"GroupNormalization", lower_group_norm, true, INPUTS(3, 3),
     .attributes = "epsilon:f num_groups:i stash_type:i=1"},
    {"InstanceNormalization", lower_group_norm, false, INPUTS(3, 3), .attributes = "epsilon:f"},
    {"LayerNormalization", lower_norm, true, INPUTS(2, 3), .more_outputs = 2,
     .attributes = "axis:i epsilon:f stash_type:i=1"},
    {"LogSoftmax", lower_softmax, true, INPUTS(1, 1), .attributes = "axis:i"},
    {"LpNormalization", lower_lp_norm, INPUTS(1, 1), .attributes = "axis:i p:i=2|1"},
    {"MeanVarianceNormalization", lower_mean_variance_norm, INPUTS(1, 1), .attributes = "axes:I"},
    {"RMSNormalization", lower_norm, false, INPUTS(2, 2), .attributes = "axis:i epsilon:f stash_type:i=1"},
    {"ReduceL1", lower_reduce, DLP_REDUCE_L1, INPUTS(1, 2), .attributes = REDUCE, .known_inputs = INPUT(1)},
    {"ReduceL2", lower_reduce, DLP_REDUCE_L2, INPUTS(1, 2), .attributes = REDUCE, .known_inputs = INPUT(1)},
    {"ReduceLogSum", lower_log_sum, DLP_REDUCE_SUM, INPUTS(1, 2), .attributes = REDUCE,
     .known_inputs = INPUT(1)},
    {"ReduceLogSumExp", lower_log_sum, DLP_REDUCE_MAX, INPUTS(1, 2), .attributes = REDUCE,
     .known_inputs = INPUT(1)},
    {"ReduceMax", lower_reduce, DLP_REDUCE_MAX, INPUTS(1, 2), .attributes = REDUCE, .known_inputs = INPUT(1)},
    {"ReduceMean", lower_reduce, DLP_REDUCE_MEAN, INPUTS(1, 2), .attributes = REDUCE,
     .known_inputs = INPUT(1)},
    {"ReduceMin", lower_reduce, DLP_REDUCE_MIN, INPUTS(1, 2), .attributes = REDUCE, .known_inputs = INPUT(1)},
    {"ReduceProd", lower_reduce, DLP_REDUCE_PRODUCT, INPUTS(1, 2), .attributes = REDUCE,
     .known_inputs = INPUT(1)},
    {"ReduceSum", lower_reduce, DLP_REDUCE_SUM, INPUTS(1, 2), .attributes = REDUCE, .known_inputs = INPUT(1)},
    {"ReduceSumSquare", lower_reduce, DLP_REDUCE_SUM_SQUARE, INPUTS(1, 2), .attributes = REDUCE,
     .known_inputs = INPUT(1)},
    {"SimplifiedLayerNormalization", lower_norm, false, INPUTS(2, 2), .more_outputs = 1,
     .attributes = "axis:i epsilon:f stash_type:i=1"},
    {"Softmax", lower_softmax, false, INPUTS(1, 1), .attributes = "axis:i"},
    {"TopK", lower_top_k, INPUTS(1, 2), .more_outputs = 1, .attributes = "axis:i k:i largest:i sorted:i",
     .known_inputs = INPUT(1)},
    {0},
};
