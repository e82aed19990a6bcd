/* Fusion: chains of maps become one map, and what follows a layer becomes its epilogue. */
#include "model/passes/plan/passes.h"

#include "model/graph/conversions.h"
#include "model/graph/layers.h"
#include "model/graph/maps.h"
#include "model/graph/views.h"

/* A constant of this size is always folded. */
#define MOST_SHIFTED_CHANNELS 4096

/* Copies the terms that a node's result needs into `map`, with `inner`, if not NULL, in place of its output.
 */
// NOLINTNEXTLINE(misc-no-recursion): one level, for the inner node
static dlp_term copy_terms(graph *g, const graph_node *node, const graph_node *inner, map_builder *map) {
    const dlp_expression *expression = node->params;
    bool needed[DLP_MAX_EXPRESSION_TERMS] = {false};
    needed[expression->count - 1] = true;
    for (dlp_term term = expression->count - 1; term >= 0; term--)
        for (int32_t i = 0; needed[term] && i < dlpi_term_operand_count(&expression->terms[term]); i++)
            needed[expression->terms[term].operands[i]] = true;

    dlp_term copies[DLP_MAX_EXPRESSION_TERMS] = {0};
    for (dlp_term term = 0; term < expression->count; term++) {
        dlp_term_definition definition = expression->terms[term];
        for (int32_t i = 0; i < dlpi_term_operand_count(&definition); i++)
            definition.operands[i] = copies[definition.operands[i]];
        if (!needed[term])
            continue;
        if (definition.op != DLP_OP_INPUT)
            copies[term] = dlpi_map_term(map, &definition);
        else if (inner && node->inputs[definition.index] == inner->outputs[0])
            copies[term] = copy_terms(g, inner, NULL, map);
        else
            copies[term] = dlpi_map_operand(g, map, node->inputs[definition.index]);
    }
    return copies[expression->count - 1];
}

/* Rewrites a map without the terms that it has no use for, and with `inner` merged in. False if that does not
 * fit. */
static bool rebuild(graph *g, graph_node *node, graph_node *inner) {
    map_builder map = {.expression.shape = node->outputs[0]->tensor.shape};
    copy_terms(g, node, inner, &map);
    if (map.full)
        return false;
    graph_value **inputs =
        map.input_count > node->input_count ? dlpi_graph_keep(g, NULL, sizeof map.inputs) : node->inputs;
    if (!inputs)
        return false;
    for (int32_t i = 0; i < node->input_count; i++)
        dlpi_node_set_input(node, i, NULL);
    dlpi_copy_expression(&map.expression, node->params);
    node->inputs = inputs;
    for (node->input_count = 0; node->input_count < map.input_count; node->input_count++)
        dlpi_node_set_input(node, node->input_count, map.inputs[node->input_count]);
    if (inner)
        dlpi_join_sources(inner, node, node);
    if (inner && inner->outputs[0]->uses == 0)
        dlpi_graph_unlink(g, inner);
    return true;
}

/* The producer of a map's input, if the map takes its whole result, and nothing else
 * does. A smaller result stays apart, since it would be computed again for every element that it is broadcast
 * to. */
static graph_node *sole_producer(const graph_node *map, int32_t input) {
    const graph_value *value = map->inputs[input];
    const bool sole = value->producer && value->uses == 1 &&
                      dlp_shape_equal(value->tensor.shape, map->outputs[0]->tensor.shape);
    return sole ? value->producer : NULL;
}

/* Each user dequantises for itself, which costs less than reading floats. */
static void merge_maps(graph *g, graph_node *map) {
    for (int32_t i = 0; i < map->input_count; i++) {
        const graph_value *input = map->inputs[i];
        graph_node *inner = dlpi_is_conversion(input, DLP_OP_DEQUANTIZE, &(dlp_quantization){0})
                                ? input->producer
                                : sole_producer(map, i);
        if (inner && inner->kind == NODE_MAP && rebuild(g, map, inner))
            i = -1;
    }
}

/* The one term that uses `used`, once; else -1. */
static dlp_term sole_user(const dlp_expression *expression, dlp_term used) {
    dlp_term user = -1;
    int32_t count = 0;
    for (dlp_term term = used + 1; term < expression->count; term++) {
        for (int32_t i = 0; i < dlpi_term_operand_count(&expression->terms[term]); i++) {
            count += expression->terms[term].operands[i] == used;
            user = expression->terms[term].operands[i] == used ? term : user;
        }
    }
    return count == 1 ? user : -1;
}

static bool set_operand(graph_node *layer, int32_t slot, graph_value *value) {
    if (!value || layer->inputs[slot])
        return false;
    dlpi_node_set_input(layer, slot, value);
    return true;
}

static void set_output(graph_node *layer, dlp_quantization output) {
    ((layer_params *)layer->params)->quantized.output = output;
    layer->outputs[0]->tensor.dtype = output.dtype;
}

/* An integer layer can quantise its result. If that is all its epilogue but for a bias, it can also
 * dequantise it again, and go on. */
static bool take_conversion(graph_node *layer, const dlp_expression *expression, dlp_term own,
                            dlp_term user) {
    layer_params *params = layer->params;
    dlp_quantized_layer *stages = &params->quantized;
    dlp_quantization numbers;
    if (expression->terms[user].operands[0] != own)
        return false;
    if (dlpi_is_conversion_term(expression, user, DLP_OP_QUANTIZE, &numbers)) {
        set_output(layer, numbers);
        return true;
    }
    if (!dlpi_is_conversion_term(expression, user, DLP_OP_DEQUANTIZE, &numbers) ||
        !dlpi_same_numbers(&numbers, &stages->output) || stages->sums.dtype != DLP_FLOAT32 ||
        layer->inputs[LAYER_RESIDUAL] || params->activation.kind != DLP_IDENTITY)
        return false;
    stages->sums = numbers;
    set_output(layer, (dlp_quantization){0});
    return true;
}

/* A number that is added after a float32 convolution's activation, as a residual that has it for each
 * channel. */
static bool take_shift(graph *g, graph_node *layer, const dlp_term_definition *addend) {
    layer_params *params = layer->params;
    const dlp_tensor *output = &layer->outputs[0]->tensor;
    double number;
    if (layer->kind != NODE_CONV || dlpi_is_integer_layer(layer) || g->uses_fp16 ||
        output->dtype != DLP_FLOAT32 || params->activation.kind == DLP_IDENTITY ||
        layer->inputs[LAYER_RESIDUAL] || output->shape.dims[1] > MOST_SHIFTED_CHANNELS ||
        !dlpi_term_number(addend, &number))
        return false;
    dlp_shape shape = output->shape;
    for (int32_t axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = axis == 1 ? shape.dims[axis] : 1;
    params->residual_last = true;
    return set_operand(layer, LAYER_RESIDUAL,
                       dlpi_graph_broadcast(g, dlpi_graph_scalar(g, DLP_FLOAT32, number), shape));
}

static bool take_addend(graph *g, graph_node *layer, const graph_node *map, dlp_term addend) {
    const dlp_expression *expression = map->params;
    layer_params *params = layer->params;
    dlp_quantization numbers = {0};
    const bool is_quantized = dlpi_is_integer_layer(layer) &&
                              dlpi_is_conversion_term(expression, addend, DLP_OP_DEQUANTIZE, &numbers);
    const dlp_term_definition *term =
        &expression->terms[is_quantized ? expression->terms[addend].operands[0] : addend];
    if (term->op != DLP_OP_INPUT)
        return false;
    graph_value *operand = map->inputs[term->index];
    const bool activated = params->activation.kind != DLP_IDENTITY;
    if (!activated && !is_quantized && params->quantized.sums.dtype == DLP_FLOAT32 &&
        set_operand(layer, LAYER_BIAS,
                    dlpi_per_channel(g, layer->kind, params, layer->outputs[0]->tensor.shape, operand)))
        return true;
    if (!set_operand(layer, LAYER_RESIDUAL, operand))
        return false;
    params->residual_last = activated;
    params->matmul.beta = 1;
    params->quantized.residual = numbers;
    return true;
}

/* Makes the layer compute `user` in place of `own`, a term that it now computes, if an epilogue can. */
static bool take_term(graph *g, graph_node *layer, const graph_node *map, dlp_term own, dlp_term user) {
    const dlp_term_definition *terms = ((const dlp_expression *)map->params)->terms;
    const dlp_term_definition *term = &terms[user];
    const bool comes_first = term->operands[0] == own;
    const dlp_term_definition *other =
        &terms[dlpi_term_operand_count(term) == 2 ? term->operands[comes_first] : user];
    graph_value *operand = other->op == DLP_OP_INPUT ? map->inputs[other->index] : NULL;
    layer_params *params = layer->params;
    const dlp_shape shape = layer->outputs[0]->tensor.shape;

    if (dlpi_is_integer_layer(layer) && take_conversion(layer, map->params, own, user))
        return true;
    if (params->quantized.output.dtype != DLP_FLOAT32)
        return false;
    /* A shift is worth taking only if no map is left. */
    const bool is_last = user == ((const dlp_expression *)map->params)->count - 1;
    if (term->op == DLP_OP_ADD)
        return take_addend(g, layer, map, term->operands[comes_first]) ||
               (is_last && take_shift(g, layer, other));
    if (params->activation.kind != DLP_IDENTITY)
        return false;
    if (term->op == DLP_OP_ACTIVATE)
        params->activation = term->activation;
    else if (term->op == DLP_OP_PRELU && comes_first && operand &&
             set_operand(layer, LAYER_SLOPES, dlpi_per_channel(g, layer->kind, params, shape, operand)))
        params->activation.kind = DLP_LEAKY_RELU;
    return params->activation.kind != DLP_IDENTITY;
}

/* Returns whether the map changed. It is unlinked if nothing is left of it. */
static bool take_epilogue(graph *g, graph_node *layer, graph_node *map, int32_t input) {
    dlp_expression *expression = map->params;
    dlp_term start = 0;
    while (expression->terms[start].op != DLP_OP_INPUT || expression->terms[start].index != input)
        start++;
    dlp_term own = start;
    for (dlp_term user = sole_user(expression, own); user >= 0 && take_term(g, layer, map, own, user);
         user = sole_user(expression, own))
        own = user;
    /* Bytes are the cheaper way to hand the rest to the map. */
    if (own != start && own < expression->count - 1 && expression->terms[own].op == DLP_OP_DEQUANTIZE) {
        dlp_quantized_layer *stages = &((layer_params *)layer->params)->quantized;
        set_output(layer, stages->sums);
        stages->sums = (dlp_quantization){0};
        own = expression->terms[own].operands[0];
    }
    if (own == start)
        return false;

    /* A residual may not be ready until just before the map. */
    dlpi_graph_unlink(g, layer);
    dlpi_graph_link(g, layer, map);
    if (own == expression->count - 1) {
        dlpi_join_sources(layer, map, layer);
        layer->outputs[0] = map->outputs[0];
        layer->outputs[0]->producer = layer;
        dlpi_graph_unlink(g, map);
        map->input_count = 0;
    } else {
        expression->terms[own] = expression->terms[start];
        rebuild(g, map, NULL);
    }
    return true;
}

void dlpi_graph_fuse(graph *g) {
    for (graph_node *node = g->last; node; node = node->previous)
        if (node->kind == NODE_MAP)
            merge_maps(g, node);
    for (graph_node *node = g->first; node && dlpi_graph_is_sound(g); node = node->next) {
        for (int32_t i = 0; node->kind == NODE_MAP && i < node->input_count && dlpi_graph_is_sound(g); i++) {
            graph_node *layer = sole_producer(node, i);
            if (layer && traits_of(layer)->is_layer && take_epilogue(g, layer, node, i))
                i = -1;
        }
    }
}
