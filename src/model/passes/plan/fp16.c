/* Chooses the type in which each value is stored. The model's own types only say what is allowed: its float16
 * values may be stored as float32, and with `uses_fp16` its float32 values as float16.
 *
 * Layers lead, and the other nodes follow their inputs, so what is computed from integers or shapes alone
 * stays float32. A map changes type for nothing, because it computes in float32 between its loads and its
 * store. Elsewhere a cast is added. Maps and layers check their results for overflow, and any other node that
 * could overflow works in float32. */
#include "model/passes/plan/passes.h"

#include "base/element.h"
#include "model/graph/layers.h"
#include "model/graph/maps.h"

#include <math.h>

#define MOST_WIDENED_ELEMENTS 4096
/* A root mean square below which float16 keeps under 8 bits. */
#define TINY_INPUT 0x1p-16

static bool is_fp16(const graph_value *value) {
    return value && value->tensor.dtype == DLP_FLOAT16;
}

static bool is_convertible(const graph_value *value) {
    return value && (value->tensor.dtype == DLP_FLOAT32 || is_fp16(value));
}

static bool may_be_fp16(const graph *g, const graph_value *value) {
    return value->was_fp16 || (value->was_fp32 && g->uses_fp16);
}

static bool needs_fp32(const graph_value *value) {
    return dlpi_range_fit(value->range) == RANGE_OUTSIDE || value->gain > 1 / FLOAT16_LEAST_NORMAL;
}

/* Whether it is only ever rounded to float16 and handed over, so that an infinity is the model's own result.
 */
static bool is_rounded_anyway(const graph_value *value) {
    return value->output_uses == value->uses && value->uses > 0;
}

/* As far as ranges can tell. */
static bool layer_suits_fp16(const graph *g, const graph_node *layer) {
    const packed_weights *weights = &((const layer_params *)layer->params)->weights;
    const graph_value *output = layer->outputs[0];
    bool suits = !g->is_wide && !dlpi_is_integer_layer(layer) && may_be_fp16(g, output) &&
                 (weights->is_fp16 || !weights->packed) && (!needs_fp32(output) || is_rounded_anyway(output));
    for (int32_t i = 0; i < layer->input_count; i++) {
        const graph_value *input = layer->inputs[i];
        suits &= !input || (i <= LAYER_WEIGHTS ? dlpi_range_fit(input->range) != RANGE_OUTSIDE
                                               : !dlpi_range_is_huge(input->range));
    }
    return suits;
}

/* A product of two computed values follows them, unless the model has it in float16. */
static bool leads_to_fp16(const graph *g, const graph_node *node) {
    return traits_of(node)->is_layer && layer_suits_fp16(g, node) &&
           (!node->inputs[LAYER_WEIGHTS] || node->outputs[0]->was_fp16);
}

/* Last to first, so that a view passes its own users on. */
static void count_fp16_uses(const graph *g) {
    for (const graph_node *node = g->last; node; node = node->previous) {
        const graph_value *output = node->outputs[0];
        const bool is_view = traits_of(node)->is_view;
        const bool is_layer = is_view ? output->layer_uses == output->uses : leads_to_fp16(g, node);
        const bool is_output =
            is_view ? is_rounded_anyway(output)
                    : output->storage == STORAGE_OUTPUT && output->was_fp16 && !output->may_be_fp32;
        for (int32_t i = 0; i < node->input_count; i++) {
            if (node->inputs[i]) {
                node->inputs[i]->layer_uses += is_layer;
                node->inputs[i]->output_uses += is_output;
            }
        }
    }
}

static dlp_term add_cast(map_builder *map, dlp_term term, dlp_dtype dtype) {
    return dlpi_map_term(map, &(dlp_term_definition){.op = DLP_OP_CAST, .operands = {term}, .dtype = dtype});
}

/* The value in `dtype`, ready before `user` runs. A large constant stays in its smaller type on the device.
 */
static graph_value *convert(graph *g, graph_value *value, dlp_dtype dtype, graph_node *user) {
    if (value->tensor.dtype == dtype)
        return value;
    g->cursor = user;
    if (!value->twin)
        value->twin = (is_fp16(value) && value_elements(value) > MOST_WIDENED_ELEMENTS
                           ? dlpi_graph_late_cast
                           : dlpi_graph_cast)(g, value, dtype);
    if (value->twin->producer && dtype == DLP_FLOAT16 && traits_of(user)->is_layer)
        value->twin->producer->checks_overflow = true;
    return value->twin;
}

static void convert_input(graph *g, graph_node *node, int32_t input, dlp_dtype dtype) {
    if (is_convertible(node->inputs[input]))
        dlpi_node_set_input(node, input, convert(g, node->inputs[input], dtype, node));
}

static bool is_view_of_input(const graph_value *value) {
    while (value->producer && traits_of(value->producer)->is_view)
        value = value->producer->inputs[0];
    return value->storage == STORAGE_INPUT;
}

/* Adds two nodes that overflow on purpose if all of the value is tiny, but not zero. */
static void check_underflow(graph *g, graph_value *value, graph_node *user) {
    g->cursor = user;
    graph_value *length =
        dlpi_graph_call(g, NODE_REDUCE, &(dlp_reduce_params){.op = DLP_REDUCE_L2}, &value, 1, (dlp_shape){0});
    map_builder map = {0};
    dlp_expression *terms = &map.expression;
    const dlp_term size = dlpi_map_operand(g, &map, length);
    const double scale = FLOAT16_LARGEST * TINY_INPUT * sqrt((double)value_elements(value));
    dlp_term_cast(terms, dlp_term_binary(terms, DLP_OP_DIV, dlp_term_float(terms, DLP_FLOAT32, scale), size),
                  DLP_FLOAT16);
    const graph_value *alarm = dlpi_graph_map(g, &map);
    if (alarm->producer)
        alarm->producer->checks_overflow = true;
}

static void convert_layer(graph *g, graph_node *layer) {
    const graph_value *weights = layer->inputs[LAYER_WEIGHTS];
    const bool takes_fp16 =
        leads_to_fp16(g, layer) ||
        (layer_suits_fp16(g, layer) && (is_fp16(layer->inputs[LAYER_INPUT]) || is_fp16(weights)));
    const dlp_dtype dtype = takes_fp16 ? DLP_FLOAT16 : DLP_FLOAT32;
    layer_params *params = layer->params;
    graph_value *input = layer->inputs[LAYER_INPUT];
    /* Nothing is known of an input's size. A bias would drown a tiny one in any type. */
    if (takes_fp16 && !is_fp16(input) && !input->twin && !layer->inputs[LAYER_BIAS] &&
        is_view_of_input(input))
        check_underflow(g, input, layer);
    if (!takes_fp16 && params->weights.unrounded) {
        dlpi_node_set_input(
            layer, LAYER_WEIGHTS,
            dlpi_graph_literal(g, DLP_FLOAT32, params->weights.shape, params->weights.unrounded));
        params->weights.packed = NULL;
    }
    for (int32_t i = 0; i < layer->input_count; i++)
        if (takes_fp16 || i != LAYER_WEIGHTS)
            convert_input(g, layer, i, dtype);
    if (!dlpi_is_integer_layer(layer))
        layer->outputs[0]->tensor.dtype = dtype;
    layer->checks_overflow = takes_fp16 && !is_rounded_anyway(layer->outputs[0]);
    params->conv.half_arithmetic = params->matmul.half_arithmetic = takes_fp16 && g->uses_fp16;
}

/* A cache that comes and goes in float16 is never widened, since only then can it stay in place. */
static bool updates_fp16_cache(const graph_node *node) {
    const graph_value *cache =
        node->kind == NODE_CONCAT || node->kind == NODE_SCATTER_ND ? node->inputs[0] : NULL;
    if (!cache)
        return false;
    if (node->kind == NODE_SCATTER_ND && cache->producer && cache->producer->kind == NODE_CONCAT &&
        is_fp16(cache))
        cache = cache->producer->inputs[0];
    return cache->storage == STORAGE_INPUT && is_fp16(cache) && node->outputs[0]->output_uses > 0;
}

static bool follows_into_fp16(const graph *g, const graph_node *node) {
    const graph_value *output = node->outputs[0];
    if (output->storage == STORAGE_OUTPUT)
        return output->may_be_fp32 || (output->may_be_fp16 && output->was_fp32 && g->uses_fp16)
                   ? is_fp16(node->inputs[0])
                   : output->was_fp16;
    if (updates_fp16_cache(node))
        return true;
    bool has_fp16_input = false;
    for (int32_t i = 0; i < node->input_count; i++) {
        const graph_value *input = is_mask(node, i) ? NULL : node->inputs[i];
        if (is_convertible(input) && !is_fp16(input) &&
            (!input->constant || dlpi_range_is_huge(input->range)))
            return false;
        has_fp16_input |= is_fp16(input) && (i == 0 || !traits_of(node)->normalises);
    }
    /* Moving float16 elements loses nothing, in any model. */
    if (!has_fp16_input || traits_of(node)->picks_elements || !is_convertible(output))
        return has_fp16_input;
    value_range range;
    return may_be_fp16(g, output) &&
           (is_rounded_anyway(output) ||
            (traits_of(node)->range(node, &range) && (!needs_fp32(output) || needs_fp32(node->inputs[0]))));
}

static void convert_other(graph *g, graph_node *node) {
    graph_value *output = node->outputs[0];
    const dlp_dtype dtype = follows_into_fp16(g, node) ? DLP_FLOAT16 : DLP_FLOAT32;
    for (int32_t i = 0; i < node->input_count && !is_mask(node, i); i++)
        convert_input(g, node, i, dtype);
    if (!is_convertible(output))
        return;
    dlp_pad_params *pad = node->params;
    if (node->kind == NODE_PAD && pad->element && dtype != output->tensor.dtype) {
        pad->value = dlpi_element_read(output->tensor.dtype, pad->element);
        pad->element = NULL;
    }
    output->tensor.dtype = dtype;
}

static bool is_cast_to(const dlp_term_definition *term, dlp_dtype dtype) {
    return (term->op == DLP_OP_CAST || term->op == DLP_OP_INDEX) && term->dtype == dtype;
}

/* A cast that would change no element is dropped. */
static bool becomes_alias(graph_node *map) {
    const dlp_expression *expression = map->params;
    graph_value *input = map->input_count == 1 ? map->inputs[0] : NULL;
    graph_value *output = map->outputs[0];
    if (expression->count != 2 || expression->terms[1].op != DLP_OP_CAST || !is_convertible(input) ||
        !is_convertible(output) || !dlp_shape_equal(input->tensor.shape, output->tensor.shape) ||
        (is_fp16(output) && !is_fp16(input)))
        return false;
    output->alias = input;
    return true;
}

/* Copies a map's terms so that they compute in float32. The model's own casts to float16 still round. */
static dlp_term widen_terms(const graph_node *node, map_builder *map) {
    const dlp_expression *expression = node->params;
    dlp_term copies[DLP_MAX_EXPRESSION_TERMS] = {0};
    for (dlp_term term = 0; term < expression->count; term++) {
        dlp_term_definition definition = expression->terms[term];
        for (int32_t i = 0; i < dlpi_term_operand_count(&definition); i++)
            definition.operands[i] = copies[definition.operands[i]];
        if (definition.op == DLP_OP_CONSTANT && definition.dtype == DLP_FLOAT16) {
            dlpi_element_write(DLP_FLOAT32, dlpi_element_read(DLP_FLOAT16, &definition.bits),
                               &definition.bits);
            definition.dtype = DLP_FLOAT32;
        }
        copies[term] = dlpi_map_term(map, &definition);
        if (definition.op == DLP_OP_INPUT
                ? is_fp16(node->inputs[definition.index])
                : is_cast_to(&definition, DLP_FLOAT16) && term < expression->count - 1)
            copies[term] = add_cast(map, copies[term], DLP_FLOAT32);
    }
    return copies[expression->count - 1];
}

static bool map_suits_fp16(const graph *g, const graph_node *map) {
    const graph_value *output = map->outputs[0];
    bool has_fp16_input = false;
    for (int32_t i = 0; i < map->input_count; i++)
        has_fp16_input |= is_fp16(map->inputs[i]);
    return !g->is_wide && may_be_fp16(g, output) &&
           (output->layer_uses == output->uses ||
            (has_fp16_input && !needs_fp32(output) && dlpi_range_fit(output->range) == RANGE_FITS));
}

/* Returns false if the casts do not fit in it. */
static bool convert_map(const graph *g, graph_node *node) {
    dlp_expression *expression = node->params;
    graph_value *output = node->outputs[0];
    const bool ends_in_fp16 = is_cast_to(&expression->terms[expression->count - 1], DLP_FLOAT16);
    const bool rounds = !ends_in_fp16 && (is_rounded_anyway(output) || map_suits_fp16(g, node));
    map_builder map = {.expression.shape = expression->shape};
    const dlp_term result = widen_terms(node, &map);
    if (map.full || map.expression.count == DLP_MAX_EXPRESSION_TERMS)
        return false;
    *expression = map.expression;
    if (rounds)
        dlp_term_cast(expression, result, DLP_FLOAT16);
    node->checks_overflow = rounds && !is_rounded_anyway(output);
    if (is_convertible(output))
        output->tensor.dtype = rounds || ends_in_fp16 ? DLP_FLOAT16 : DLP_FLOAT32;
    return true;
}

static void convert_node(graph *g, graph_node *node) {
    uint32_t fp16_inputs = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        const graph_value *input = node->inputs[i];
        fp16_inputs |= input && input->was_fp16 ? 1U << i % 32 : 0;
        if (input && input->alias)
            dlpi_node_set_input(node, i, input->alias);
    }
    if (traits_of(node)->is_layer)
        convert_layer(g, node);
    else if (node->kind != NODE_MAP && !traits_of(node)->keeps_types)
        convert_other(g, node);
    else if (node->kind != NODE_MAP || (!becomes_alias(node) && !convert_map(g, node)))
        for (int32_t i = 0; i < node->input_count; i++)
            convert_input(g, node, i, fp16_inputs >> i & 1 ? DLP_FLOAT16 : DLP_FLOAT32);
}

void dlpi_graph_use_fp16(graph *g) {
    for (graph_value *value = g->values; value; value = value->next) {
        value->was_fp16 = is_fp16(value);
        value->was_fp32 = value->tensor.dtype == DLP_FLOAT32;
        if (value->may_be_fp32 && value->storage == STORAGE_INPUT)
            value->tensor.dtype = DLP_FLOAT32;
    }
    count_fp16_uses(g);
    for (graph_node *node = g->first; node && dlpi_graph_is_sound(g); node = node->next)
        convert_node(g, node);
    dlpi_graph_prune(g);
}
