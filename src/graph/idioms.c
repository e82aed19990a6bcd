/* Runs of nodes that exporters write for what one node can do. Elementwise nodes still hold one operation
 * each. */
#include "graph/idioms.h"

#include "graph/maps.h"
#include "graph/passes.h"
#include "graph/products.h"

#include <math.h>
#include <string.h>

/* The node that makes `value`, if it is one such operation that broadcasts no constant of its own. */
static graph_node *made_by(const graph_value *value, dlp_op op) {
    graph_node *node = value ? value->producer : NULL;
    const dlp_expression *expression = node && node->kind == NODE_MAP ? node->params : NULL;
    if (!expression || expression->terms[expression->count - 1].op != op)
        return NULL;
    for (dlp_term term = 0; term < expression->count - 1; term++)
        if (dlpi_term_operand_count(&expression->terms[term]) > 0)
            return NULL;
    for (int32_t i = 0; i < node->input_count; i++)
        if (dlp_shape_equal(node->inputs[i]->tensor.shape, value->tensor.shape))
            return node;
    return NULL;
}

static const dlp_term_definition *operand_term(const graph_node *map, int32_t which) {
    const dlp_expression *expression = map->params;
    return &expression->terms[expression->terms[expression->count - 1].operands[which]];
}

/* NULL for a number, and for no node. */
static graph_value *operand(const graph_node *map, int32_t which) {
    return map && operand_term(map, which)->op == DLP_OP_INPUT ? map->inputs[operand_term(map, which)->index]
                                                               : NULL;
}

/* For an operation on one value and one number, in either order: gives the value. */
static graph_value *beside_number(const graph_node *map, double *number) {
    for (int32_t i = 0; map && i < 2; i++)
        if (dlpi_term_number(operand_term(map, i), number))
            return operand(map, 1 - i);
    return NULL;
}

static const dlp_reduce_params *mean_of(const graph_value *mean, graph_value **input) {
    const graph_node *node = mean ? mean->producer : NULL;
    const dlp_reduce_params *params = node && node->kind == NODE_REDUCE ? node->params : NULL;
    if (!params || params->op != DLP_REDUCE_MEAN || !params->keep_dims || params->axes.count == 0)
        return NULL;
    *input = node->inputs[0];
    return params;
}

static bool same_axes(const dlp_ints *a, const dlp_ints *b) {
    return a->count == b->count && memcmp(a->values, b->values, (size_t)a->count * sizeof *a->values) == 0;
}

/* x, if `centred` is x - mean(x) over `axes`. */
static graph_value *uncentred(const graph_value *centred, const dlp_ints *axes) {
    const graph_node *difference = made_by(centred, DLP_OP_SUB);
    graph_value *x = NULL;
    const dlp_reduce_params *mean = mean_of(operand(difference, 1), &x);
    return mean && x == operand(difference, 0) && same_axes(&mean->axes, axes) ? x : NULL;
}

static graph_value *base_of_square(const graph_value *square) {
    const graph_node *power = made_by(square, DLP_OP_POW);
    const graph_node *product = made_by(square, DLP_OP_MUL);
    double exponent = 0;
    if (power && dlpi_term_number(operand_term(power, 1), &exponent) && exponent == 2)
        return operand(power, 0);
    return operand(product, 0) == operand(product, 1) ? operand(product, 0) : NULL;
}

dlp_status dlpi_run_layer_norm(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                               dlp_tensor *outputs) {
    dlp_layer_norm_params params = *(const dlp_layer_norm_params *)node->params;
    params.scale = optional_input(&inputs[1]);
    params.bias = optional_input(&inputs[2]);
    params.mean = node->output_count > 1 ? &outputs[1] : NULL;
    params.inverse_deviation = node->output_count > 2 ? &outputs[2] : NULL;
    return dlp_layer_norm(context, inputs, &params, outputs);
}

static void become_layer_norm(graph *g, graph_node *node, const dlp_layer_norm_params *params,
                              graph_value *const *inputs) {
    void *kept = dlpi_graph_keep(g, params, sizeof *params);
    graph_value **kept_inputs = dlpi_graph_keep(g, inputs, 3 * sizeof(graph_value *));
    if (!kept || !kept_inputs)
        return;
    node->operation = "layer_norm";
    node->run = dlpi_run_layer_norm;
    node->kind = NODE_LAYER_NORM;
    node->params = kept;
    node->inputs = kept_inputs;
    node->input_count = 3;
}

/* (x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon), as every exporter writes it before opset 17. */
static void find_layer_norm(graph *g, graph_node *node) {
    const graph_node *quotient = made_by(node->outputs[0], DLP_OP_DIV);
    const graph_node *root = made_by(operand(quotient, 1), DLP_OP_SQRT);
    dlp_layer_norm_params params = {0};
    graph_value *square = NULL;
    const dlp_reduce_params *variance =
        mean_of(beside_number(made_by(operand(root, 0), DLP_OP_ADD), &params.epsilon), &square);
    graph_value *x = variance ? uncentred(operand(quotient, 0), &variance->axes) : NULL;
    if (!x || x != uncentred(base_of_square(square), &variance->axes) ||
        !(params.epsilon > 0 && isfinite(params.epsilon)) ||
        (x->tensor.dtype != DLP_FLOAT32 && x->tensor.dtype != DLP_FLOAT16) ||
        !dlp_shape_equal(x->tensor.shape, node->outputs[0]->tensor.shape))
        return;
    params.axes = variance->axes;
    become_layer_norm(g, node, &params, (graph_value *[]){x, NULL, NULL});
}

/* A constant factor and then a constant term join the norm before them. */
static void find_norm_weights(graph *g, graph_node *node) {
    const int32_t slot = made_by(node->outputs[0], DLP_OP_MUL)   ? 1
                         : made_by(node->outputs[0], DLP_OP_ADD) ? 2
                                                                 : 0;
    for (int32_t i = 0; slot > 0 && node->kind == NODE_MAP && node->input_count == 2 && i < 2; i++) {
        const graph_value *normed = node->inputs[i];
        const graph_node *norm = normed->producer;
        if (!norm || norm->kind != NODE_LAYER_NORM || norm->output_count > 1 || normed->uses > 1 ||
            norm->inputs[slot] || norm->inputs[2] || !node->inputs[1 - i]->constant ||
            !dlp_shape_equal(normed->tensor.shape, node->outputs[0]->tensor.shape))
            continue;
        graph_value *inputs[] = {norm->inputs[0], norm->inputs[1], NULL};
        inputs[slot] = node->inputs[1 - i];
        become_layer_norm(g, node, norm->params, inputs);
    }
}

/* Attention scales its queries or keys first. */
static void take_input_scales(graph_node *node) {
    gemm_params *params = node->params;
    for (int32_t i = GEMM_INPUT; i <= GEMM_WEIGHTS; i++) {
        double factor = 0;
        graph_value *unscaled = beside_number(made_by(node->inputs[i], DLP_OP_MUL), &factor);
        const float alpha = (float)(factor * (params->matmul.scaled ? params->matmul.alpha : 1));
        /* A sum that is scaled last must not overflow sooner by much. */
        if (!unscaled || node->inputs[i]->uses > 1 || !(fabs(factor) > 1e-3 && fabs(factor) < 1e3))
            continue;
        /* A map takes the scale at no cost, and it may be part of an activation, as GELU's half is. */
        if (unscaled->producer && unscaled->producer->kind == NODE_MAP && unscaled->uses == 1)
            continue;
        node->inputs[i] = unscaled;
        params->matmul.beta = params->matmul.scaled ? params->matmul.beta : 1;
        params->matmul.alpha = alpha;
        params->matmul.scaled = true;
    }
}

bool dlpi_pads_with_zeros(const graph_node *pad) {
    const dlp_pad_params *params = pad->params;
    const size_t bytes = (size_t)dlp_dtype_size(pad->outputs[0]->tensor.dtype);
    return params->value == 0 && (!params->element || memcmp(params->element, &(uint64_t){0}, bytes) == 0);
}

/* TensorFlow's uneven padding comes as a node of its own. */
static void take_padding(graph_node *node) {
    dlp_conv_params *conv = &((gemm_params *)node->params)->conv;
    const graph_node *maker = node->inputs[GEMM_INPUT]->producer;
    const dlp_pad_params *pad = maker && maker->kind == NODE_PAD ? maker->params : NULL;
    if (!pad || pad->mode != DLP_PAD_CONSTANT || !dlpi_pads_with_zeros(maker) || conv->transposed ||
        conv->padding != DLP_PADDING_AS_GIVEN || value_elements(maker->inputs[0]) == 0)
        return;
    dlp_conv_params wider = *conv;
    wider.pad_before.count = wider.pad_after.count = pad->before.count - 2;
    for (int32_t axis = 0; axis < pad->before.count; axis++) {
        const int64_t before = pad->before.values[axis];
        const int64_t after = pad->after.values[axis];
        if (before < 0 || after < 0 || (axis < 2 && before + after > 0))
            return;
        if (axis >= 2) {
            wider.pad_before.values[axis - 2] += before;
            wider.pad_after.values[axis - 2] += after;
        }
    }
    dlp_shape shape;
    if (dlp_conv_shape(maker->inputs[0]->tensor.shape, ((gemm_params *)node->params)->weights.shape, &wider,
                       &shape) != DLP_OK)
        return;
    *conv = wider;
    node->inputs[GEMM_INPUT] = maker->inputs[0];
}

void dlpi_graph_shorten_idioms(graph *g) {
    for (graph_node *node = g->first; node && g->status == DLP_OK; node = node->next) {
        if (node->kind == NODE_MAP) {
            find_layer_norm(g, node);
            find_norm_weights(g, node);
        } else if (node->kind == NODE_GEMM) {
            (((const gemm_params *)node->params)->is_conv ? take_padding : take_input_scales)(node);
        }
    }
    dlpi_graph_prune(g);
}
