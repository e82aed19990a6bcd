/* Stores float32 values as float16. Layers lead, and the other nodes follow their inputs, so what is
 * computed from integers or shapes alone stays float32. Elementwise nodes change type for nothing, because
 * they compute in float32 between their loads and their store. Elsewhere a cast is added. */
#include "model/passes/plan/passes.h"

#include "base/element.h"
#include "model/graph/layers.h"
#include "model/graph/maps.h"
#include "model/graph/views.h"

#include <math.h>

static bool is_fp32(const graph_value *value) {
    return value && value->tensor.dtype == DLP_FLOAT32;
}

/* Whether it is only a float32 copy of its twin. */
static bool is_fp32_copy(const graph_value *value) {
    const graph_node *maker = value->producer;
    return is_fp32(value) && maker && maker->input_count == 1 && maker->inputs[0] == value->twin;
}

static bool is_fp16(const graph_value *value) {
    return value->tensor.dtype == DLP_FLOAT16 || is_fp32_copy(value);
}

static bool is_fp16_layer(const graph_node *node) {
    const packed_weights *weights = &((const layer_params *)node->params)->weights;
    if (weights->packed)
        return weights->is_fp16;
    return is_fp16(node->inputs[LAYER_INPUT]) && is_fp16(node->inputs[LAYER_WEIGHTS]);
}

static bool keeps_range(const graph_node *node) {
    return traits_of(node)->keeps_range && traits_of(node)->keeps_range(node);
}

/* A logarithm or a divisor cares about tiny values, and an integer about every digit. */
static bool is_delicate(const dlp_term_definition *term, int32_t operand) {
    return term->op == DLP_OP_LOG || term->op == DLP_OP_RECIPROCAL ||
           (term->op == DLP_OP_DIV && operand == 1) ||
           (term->op == DLP_OP_CAST && !dlpi_dtype_is_float(term->dtype));
}

static void mark_delicate_inputs(const graph_node *map) {
    const uint32_t inputs = dlpi_inputs_that_matter(map, is_delicate, false);
    for (int32_t i = 0; i < map->input_count; i++)
        map->inputs[i]->needs_fp32 |= inputs >> i & 1;
}

/* Last to first, so that a view passes its own users' needs on. */
static void mark_needs(const graph *g) {
    for (const graph_node *node = g->last; node; node = node->previous) {
        const graph_value *output = node->outputs[0];
        const bool is_view = traits_of(node)->is_view;
        const bool is_layer = traits_of(node)->is_layer;
        if (node->kind == NODE_MAP)
            mark_delicate_inputs(node);
        for (int32_t i = 0; i < node->input_count; i++) {
            graph_value *input = node->inputs[i];
            if (!input)
                continue;
            if (is_layer)
                input->fp16_uses += ((const layer_params *)node->params)->weights.is_fp16;
            else
                input->fp16_uses += is_view && output->fp16_uses == output->uses;
            input->needs_fp32 |= is_view ? output->needs_fp32 : !keeps_range(node) && is_fp32(output);
            input->feeds_softmax |= node->kind == NODE_SOFTMAX ||
                                    (output->feeds_softmax && (is_view || (is_layer && i == LAYER_RESIDUAL)));
        }
    }
}

static dlp_term add_cast(map_builder *map, dlp_term term, dlp_dtype dtype) {
    return dlpi_map_term(map, &(dlp_term_definition){.op = DLP_OP_CAST, .operands = {term}, .dtype = dtype});
}

/* The value in `dtype`, ready before `user` runs. */
static graph_value *convert(graph *g, graph_value *value, dlp_dtype dtype, graph_node *user) {
    if (value->tensor.dtype == dtype)
        return value;
    if (value->twin)
        return value->twin;
    map_builder map = {0};
    const dlp_term term = dlpi_map_operand(g, &map, value);
    /* A mask's huge negative number must not become infinite, or a row that is all masked would give NaNs. */
    const dlp_term_definition bounded = {
        .op = DLP_OP_ACTIVATE, .operands = {term}, .activation = {DLP_CLIP, -FLOAT16_LARGEST, INFINITY}};
    add_cast(&map, dtype == DLP_FLOAT16 && value->feeds_softmax ? dlpi_map_term(&map, &bounded) : term,
             dtype);
    g->cursor = user;
    return value->twin = dlpi_graph_map(g, &map);
}

/* Remembers that a node's result has changed type, which its users do not expect yet. */
static void make_result_fp16(graph_value *value) {
    value->tensor.dtype = DLP_FLOAT16;
    value->was_fp32 = true;
}

/* Converts the inputs that the node takes for float32. */
static void convert_inputs(graph *g, graph_node *node, dlp_dtype dtype) {
    for (int32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && (is_fp32(node->inputs[i]) || node->inputs[i]->was_fp32))
            dlpi_node_set_input(node, i, convert(g, node->inputs[i], dtype, node));
}

static bool can_take_fp16(const graph_node *node) {
    if (traits_of(node)->is_layer)
        return is_fp16_layer(node);
    const bool computes = node->kind == NODE_SOFTMAX || node->kind == NODE_REDUCE;
    if (!keeps_range(node) || (computes && node->outputs[0]->needs_fp32))
        return false;
    bool has_fp16_leader = false;
    for (int32_t i = 0; i < node->input_count; i++) {
        const graph_value *input = node->inputs[i];
        const bool leads = i == 0 || node->kind == NODE_CONCAT;
        if (is_fp32(input) &&
            (input->constant ? dlpi_magnitude(input) > FLOAT16_LARGEST_EXACT : leads && !is_fp16(input)))
            return false;
        has_fp16_leader |= input && leads && is_fp16(input);
    }
    return has_fp16_leader;
}

static void convert_node(graph *g, graph_node *node) {
    const bool takes_fp16 = can_take_fp16(node);
    convert_inputs(g, node, takes_fp16 ? DLP_FLOAT16 : DLP_FLOAT32);
    if (takes_fp16 && is_fp32(node->outputs[0]))
        make_result_fp16(node->outputs[0]);
    if (takes_fp16 && traits_of(node)->is_layer) {
        layer_params *params = node->params;
        params->conv.half_arithmetic = params->matmul.half_arithmetic = true;
    }
}

/* Squares and exponentials outgrow float16 on their way to a sum, as in a norm that is spelt out. So may
 * whatever meets a huge number, or is scaled by a tiny one. */
static bool leaves_range(const graph_node *map) {
    const dlp_expression *expression = map->params;
    const dlp_term_definition *last = &expression->terms[expression->count - 1];
    bool leaves = last->op == DLP_OP_POW || last->op == DLP_OP_EXP || last->op == DLP_OP_RECIPROCAL ||
                  (last->op == DLP_OP_MUL && last->operands[0] == last->operands[1]);
    for (const dlp_term_definition *term = expression->terms; term <= last; term++) {
        for (int32_t i = 0; i < dlpi_term_operand_count(term); i++) {
            const bool scales = term->op == DLP_OP_MUL || term->op == DLP_OP_DIV;
            double number = 0;
            leaves |= dlpi_term_number(&expression->terms[term->operands[i]], &number) && number != 0 &&
                      (fabs(number) > FLOAT16_LARGEST_EXACT ||
                       (scales && fabs(number) < 1 / FLOAT16_LARGEST_EXACT));
        }
    }
    for (int32_t i = 0; i < map->input_count; i++)
        leaves |= dlpi_magnitude(map->inputs[i]) > FLOAT16_LARGEST_EXACT;
    return leaves;
}

static bool wants_fp16_result(const graph_node *node) {
    const graph_value *output = node->outputs[0];
    bool has_fp16_input = false;
    for (int32_t i = 0; i < node->input_count; i++)
        has_fp16_input |= is_fp16(node->inputs[i]);
    return is_fp32(output) && !output->feeds_softmax &&
           (output->fp16_uses == output->uses ||
            (has_fp16_input && !output->needs_fp32 && !leaves_range(node)));
}

/* A map that only casts may have nothing left to do. Returns whether it has been dealt with. */
static bool settle_cast(graph *g, graph_node *node) {
    const dlp_expression *expression = node->params;
    if (expression->count != 2 || expression->terms[1].op != DLP_OP_CAST || node->input_count != 1)
        return false;
    graph_value *input = node->inputs[0];
    graph_value *output = node->outputs[0];
    if (!is_fp16(input) || !dlp_shape_equal(input->tensor.shape, output->tensor.shape))
        return false;
    if (is_fp32(output) && !is_fp32(input)) {
        output->twin = input;
        return true;
    }
    const view_params whole = dlpi_whole_view();
    void *params = output->tensor.dtype == DLP_FLOAT16 && !input->constant && !is_fp32(input)
                       ? dlpi_graph_keep(g, &whole, sizeof whole)
                       : NULL;
    if (params) {
        node->kind = NODE_VIEW;
        node->params = params;
    }
    return params != NULL;
}

static void convert_map(graph *g, graph_node *node) {
    dlp_expression *expression = node->params;
    const bool takes_fp16 = wants_fp16_result(node);
    map_builder map = {.expression.shape = expression->shape};
    dlp_term copies[DLP_MAX_EXPRESSION_TERMS] = {0};
    for (dlp_term term = 0; term < expression->count; term++) {
        dlp_term_definition definition = expression->terms[term];
        for (int32_t i = 0; i < dlpi_term_operand_count(&definition); i++)
            definition.operands[i] = copies[definition.operands[i]];
        copies[term] = dlpi_map_term(&map, &definition);
        if (definition.op == DLP_OP_INPUT &&
            (node->inputs[definition.index]->was_fp32 || is_fp32_copy(node->inputs[definition.index])))
            copies[term] = add_cast(&map, copies[term], DLP_FLOAT32);
    }
    if (takes_fp16)
        add_cast(&map, copies[expression->count - 1], DLP_FLOAT16);
    if (map.full) {
        convert_inputs(g, node, DLP_FLOAT32);
        return;
    }
    *expression = map.expression;
    for (int32_t i = 0; i < node->input_count; i++)
        if (is_fp32_copy(node->inputs[i]))
            dlpi_node_set_input(node, i, node->inputs[i]->twin);
    if (takes_fp16)
        make_result_fp16(node->outputs[0]);
}

void dlpi_graph_use_fp16(graph *g) {
    mark_needs(g);
    for (graph_node *node = g->first; node && dlpi_graph_is_sound(g); node = node->next) {
        if (node->kind != NODE_MAP)
            convert_node(g, node);
        else if (!settle_cast(g, node))
            convert_map(g, node);
    }
    dlpi_graph_prune(g);
}
