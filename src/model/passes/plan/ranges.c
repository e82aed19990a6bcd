/* The range analysis. Going forwards, it finds how large each value should be. Going backwards, it finds each
 * one's gain: magnitudes down to 1 / gain still matter to its users, as they all do to a logarithm. */
#include "model/passes/plan/passes.h"

#include "base/element.h"
#include "model/graph/layers.h"
#include "model/graph/maps.h"

#include <math.h>

static void raise_gain(double *gain, double least) {
    *gain = fmax(*gain, least);
}

/* 0 for a term that is computed. */
static double known_size(const graph_node *map, dlp_term term) {
    const dlp_term_definition *definition = &((const dlp_expression *)map->params)->terms[term];
    double number = 0;
    if (definition->op == DLP_OP_INPUT && map->inputs[definition->index]->constant)
        return map->inputs[definition->index]->range.size;
    return dlpi_term_number(definition, &number) ? fabs(number) : 0;
}

static double gain_before(dlp_activation activation, double gain) {
    const dlp_activation_kind kind = activation.kind;
    if (kind == DLP_SIGMOID || kind == DLP_HARD_SIGMOID || kind == DLP_SOFTPLUS)
        return 1;
    return kind == DLP_CLIP && activation.alpha > 0 ? fmin(gain, 1 / activation.alpha) : gain;
}

/* The gain that a term with this one passes to an operand. */
static double operand_gain(const graph_node *map, const dlp_term_definition *term, int32_t operand,
                           const value_range *ranges, double gain) {
    const bool is_binary = dlpi_term_operand_count(term) == 2;
    const double other = is_binary ? known_size(map, term->operands[!operand]) : 0;
    switch (term->op) {
    /* An angle and a whole number need every digit, however large they are. */
    case DLP_OP_SIN:
    case DLP_OP_COS:
    case DLP_OP_LOG:
    case DLP_OP_RECIPROCAL:
        return INFINITY;
    case DLP_OP_CAST:
        return dlpi_dtype_is_float(term->dtype) ? gain : INFINITY;
    case DLP_OP_DIV:
        return operand == 1 ? INFINITY : gain / (other > 0 ? other : ranges[term->operands[1]].floor);
    case DLP_OP_MUL:
        return term->operands[0] == term->operands[1] ? sqrt(gain) : other > 0 ? gain * other : gain;
    case DLP_OP_POW: {
        double exponent = 0;
        dlpi_term_number(&((const dlp_expression *)map->params)->terms[term->operands[1]], &exponent);
        return operand == 1 ? 1 : exponent > 0 ? pow(gain, 1 / exponent) : INFINITY;
    }
    case DLP_OP_SQRT:
        return gain * gain;
    /* An epsilon hides all that is smaller. */
    case DLP_OP_ADD:
    case DLP_OP_MAX:
        return other > 0 ? fmin(gain, 1 / other) : gain;
    /* A variance or a distance that is spelt with squares cancels most of their digits. */
    case DLP_OP_SUB:
        return other == 0 && (ranges[term->operands[0]].is_square || ranges[term->operands[1]].is_square)
                   ? INFINITY
                   : gain;
    case DLP_OP_ACTIVATE:
        return gain_before(term->activation, gain);
    case DLP_OP_EXP:
        return 1;
    default:
        return gain;
    }
}

static void pass_gain_through_map(const graph_node *map, double gain) {
    const dlp_expression *expression = map->params;
    double gains[DLP_MAX_EXPRESSION_TERMS] = {0};
    value_range ranges[DLP_MAX_EXPRESSION_TERMS] = {{0}};
    dlpi_term_ranges(map, ranges);
    gains[expression->count - 1] = gain;
    for (dlp_term at = expression->count - 1; at >= 0; at--) {
        const dlp_term_definition *term = &expression->terms[at];
        for (int32_t i = 0; i < dlpi_term_operand_count(term); i++)
            raise_gain(&gains[term->operands[i]], operand_gain(map, term, i, ranges, fmax(gains[at], 1)));
        if (term->op == DLP_OP_INPUT)
            raise_gain(&map->inputs[term->index]->gain, gains[at]);
    }
}

/* A bias hides all that is smaller, as an epsilon does. */
static void pass_gain_through_layer(const graph_node *layer, double gain) {
    const graph_value *bias = layer->inputs[LAYER_BIAS];
    gain = gain_before(((const layer_params *)layer->params)->activation, fmax(gain, 1));
    gain = bias ? fmin(gain, 1 / bias->range.size) : gain;
    for (int32_t i = 0; i < layer->input_count; i++)
        if (layer->inputs[i])
            raise_gain(&layer->inputs[i]->gain, i == LAYER_INPUT ? gain * dlpi_layer_gain(layer) : gain);
}

static void pass_gain(const graph_node *node) {
    const node_traits *traits = traits_of(node);
    const double gain = node->outputs[0]->gain;
    if (node->kind == NODE_MAP)
        pass_gain_through_map(node, gain);
    else if (traits->is_layer)
        pass_gain_through_layer(node, gain);
    for (int32_t i = 0;
         node->kind != NODE_MAP && !traits->is_layer && !traits->normalises && i < node->input_count; i++)
        if (node->inputs[i])
            raise_gain(&node->inputs[i]->gain, traits->ranks_elements ? INFINITY : gain);
}

static void find_softmax_feeders(const graph *g) {
    for (const graph_node *node = g->last; node; node = node->previous) {
        const node_traits *traits = traits_of(node);
        const bool feeds = traits->normalises ? node->kind == NODE_SOFTMAX : node->outputs[0]->feeds_softmax;
        for (int32_t i = 0; i < node->input_count; i++)
            if (node->inputs[i])
                node->inputs[i]->feeds_softmax |=
                    traits->has_mask ? is_mask(node, i) : feeds && (!traits->is_layer || i == LAYER_RESIDUAL);
    }
}

/* An input that reaches a softmax through no layer is likely to be a mask, which is all but infinite. */
static value_range source_range(const graph *g, graph_value *value) {
    const dlp_dtype dtype = value->tensor.dtype;
    if (value->constant && dlpi_range_is_measured(dtype, g->uses_fp16))
        return (value_range){dlpi_constant_magnitude(value->constant), .spread = 1};
    return value->storage == STORAGE_INPUT && value->feeds_softmax && dlpi_dtype_is_float(dtype)
               ? (value_range){INFINITY, .spread = 1}
               : ORDINARY_RANGE;
}

void dlpi_graph_find_ranges(graph *g) {
    find_softmax_feeders(g);
    for (graph_value *value = g->values; value; value = value->next)
        value->range = source_range(g, value);
    for (const graph_node *node = g->first; node; node = node->next)
        traits_of(node)->range(node, &node->outputs[0]->range);
    for (const graph_node *node = g->last; node; node = node->previous)
        pass_gain(node);
}
