/* Stores float32 values as float16. Products lead, and the other nodes follow their inputs, so what is
 * computed from integers or shapes alone stays float32. Elementwise nodes change type for nothing, because
 * they compute in float32 between their loads and their store. Elsewhere a cast is added. */
#include "graph/passes.h"

#include "base/element.h"
#include "graph/idioms.h"
#include "graph/maps.h"
#include "graph/products.h"
#include "graph/views.h"

#include <math.h>

static bool is_wide(const graph_value *value) {
    return value && value->tensor.dtype == DLP_FLOAT32;
}

/* Whether it is only a float32 copy of its twin. */
static bool is_widened(const graph_value *value) {
    const graph_node *maker = value->producer;
    return is_wide(value) && maker && maker->input_count == 1 && maker->inputs[0] == value->twin;
}

static bool is_narrow(const graph_value *value) {
    return value->tensor.dtype == DLP_FLOAT16 || is_widened(value);
}

static bool is_narrow_gemm(const graph_node *node) {
    const packed_weights *weights = &((const gemm_params *)node->params)->weights;
    if (weights->packed)
        return weights->is_narrowed;
    return is_narrow(node->inputs[GEMM_INPUT]) && is_narrow(node->inputs[GEMM_WEIGHTS]);
}

/* Whether a node other than a map or a product gives results no larger than its inputs, or normalised ones.
 */
static bool keeps_range(const graph_node *node) {
    const dlp_reduce_params *reduce = node->params;
    switch (node->kind) {
    case NODE_CALL:
    case NODE_CUMSUM:
        return false;
    case NODE_COPY: /* to an output */
        return node->outputs[0]->may_be_narrow;
    case NODE_PAD:
        return dlpi_pads_with_zeros(node);
    case NODE_REDUCE:
        return reduce->op == DLP_REDUCE_MEAN || reduce->op == DLP_REDUCE_MAX || reduce->op == DLP_REDUCE_MIN;
    case NODE_LAYER_NORM: /* its statistics are always float32 */
        return node->output_count == 1;
    default:
        return true;
    }
}

/* A logarithm or a divisor cares about tiny values, and an integer about every digit. */
static void mark_delicate_inputs(const graph_node *map) {
    const dlp_expression *expression = map->params;
    bool is_delicate[DLP_MAX_EXPRESSION_TERMS] = {false};
    for (dlp_term at = expression->count - 1; at >= 0; at--) {
        const dlp_term_definition *term = &expression->terms[at];
        const bool needs_all = term->op == DLP_OP_LOG || term->op == DLP_OP_RECIPROCAL ||
                               (term->op == DLP_OP_CAST && !dlpi_dtype_is_float(term->dtype));
        for (int32_t i = 0; i < dlpi_term_operand_count(term); i++)
            is_delicate[term->operands[i]] |=
                is_delicate[at] || needs_all || (term->op == DLP_OP_DIV && i == 1);
        if (term->op == DLP_OP_INPUT)
            map->inputs[term->index]->has_wide_use |= is_delicate[at];
    }
}

/* Last to first, so that a view passes its own users' needs on. */
static void mark_needs(const graph *g) {
    for (const graph_node *node = g->last; node; node = node->previous) {
        const graph_value *output = node->outputs[0];
        const bool is_view = node->kind == NODE_VIEW || node->kind == NODE_RESHAPE;
        const bool is_gemm = node->kind == NODE_GEMM;
        if (node->kind == NODE_MAP)
            mark_delicate_inputs(node);
        for (int32_t i = 0; i < node->input_count; i++) {
            graph_value *input = node->inputs[i];
            if (!input)
                continue;
            if (is_gemm)
                input->narrow_uses += ((const gemm_params *)node->params)->weights.is_narrowed;
            else
                input->narrow_uses += is_view && output->narrow_uses == output->uses;
            input->has_wide_use |= is_view ? output->has_wide_use : !keeps_range(node) && is_wide(output);
            input->feeds_softmax |= node->kind == NODE_SOFTMAX ||
                                    (output->feeds_softmax && (is_view || (is_gemm && i == GEMM_RESIDUAL)));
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
    graph_value *twin = dlpi_graph_map(g, &map);
    if (twin->producer) {
        dlpi_graph_unlink(g, twin->producer);
        dlpi_graph_link(g, twin->producer, user);
    }
    return value->twin = twin;
}

/* Remembers that a node's result has changed type, which its users do not expect yet. */
static void narrow_result(graph_value *value) {
    value->tensor.dtype = DLP_FLOAT16;
    value->was_wide = true;
}

/* Converts the inputs that the node takes for float32. */
static void convert_inputs(graph *g, graph_node *node, dlp_dtype dtype) {
    for (int32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && (is_wide(node->inputs[i]) || node->inputs[i]->was_wide))
            node->inputs[i] = convert(g, node->inputs[i], dtype, node);
}

static bool can_narrow(graph *g, const graph_node *node) {
    if (node->kind == NODE_GEMM)
        return is_narrow_gemm(node);
    const bool computes = node->kind == NODE_SOFTMAX || node->kind == NODE_REDUCE;
    if (!keeps_range(node) || (computes && node->outputs[0]->has_wide_use))
        return false;
    bool has_narrow_leader = false;
    for (int32_t i = 0; i < node->input_count; i++) {
        const graph_value *input = node->inputs[i];
        const bool leads = i == 0 || node->kind == NODE_CONCAT;
        if (is_wide(input) && (input->constant ? dlpi_largest_size(g, input) > FLOAT16_LARGEST_EXACT
                                               : leads && !is_narrow(input)))
            return false;
        has_narrow_leader |= input && leads && is_narrow(input);
    }
    return has_narrow_leader;
}

static void narrow_node(graph *g, graph_node *node) {
    const bool narrows = can_narrow(g, node);
    convert_inputs(g, node, narrows ? DLP_FLOAT16 : DLP_FLOAT32);
    if (narrows && is_wide(node->outputs[0]))
        narrow_result(node->outputs[0]);
    if (narrows && node->kind == NODE_GEMM) {
        gemm_params *params = node->params;
        params->conv.half_arithmetic = params->matmul.half_arithmetic = true;
    }
}

/* Squares and exponentials outgrow float16 on their way to a sum, as in a norm that is spelt out. So may
 * whatever meets a huge number, or is scaled by a tiny one. */
static bool leaves_range(graph *g, const graph_node *map) {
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
        leaves |= dlpi_largest_size(g, map->inputs[i]) > FLOAT16_LARGEST_EXACT;
    return leaves;
}

static bool wants_narrow_result(graph *g, const graph_node *node) {
    const graph_value *output = node->outputs[0];
    bool has_narrow_input = false;
    for (int32_t i = 0; i < node->input_count; i++)
        has_narrow_input |= is_narrow(node->inputs[i]);
    return is_wide(output) && !output->feeds_softmax &&
           (output->narrow_uses == output->uses ||
            (has_narrow_input && !output->has_wide_use && !leaves_range(g, node)));
}

/* A map that only casts may have nothing left to do. Returns whether it has been dealt with. */
static bool settle_cast(graph *g, graph_node *node) {
    const dlp_expression *expression = node->params;
    if (expression->count != 2 || expression->terms[1].op != DLP_OP_CAST || node->input_count != 1)
        return false;
    graph_value *input = node->inputs[0];
    graph_value *output = node->outputs[0];
    if (!is_narrow(input) || !dlp_shape_equal(input->tensor.shape, output->tensor.shape))
        return false;
    if (is_wide(output) && !is_wide(input)) {
        output->twin = input;
        return true;
    }
    const view_params whole = dlpi_whole_view();
    void *params = output->tensor.dtype == DLP_FLOAT16 && !input->constant && !is_wide(input)
                       ? dlpi_graph_keep(g, &whole, sizeof whole)
                       : NULL;
    if (params) {
        node->kind = NODE_VIEW;
        node->params = params;
    }
    return params != NULL;
}

static void narrow_map(graph *g, graph_node *node) {
    dlp_expression *expression = node->params;
    const bool narrows = wants_narrow_result(g, node);
    map_builder map = {.expression.shape = expression->shape};
    dlp_term copies[DLP_MAX_EXPRESSION_TERMS] = {0};
    for (dlp_term term = 0; term < expression->count; term++) {
        dlp_term_definition definition = expression->terms[term];
        for (int32_t i = 0; i < dlpi_term_operand_count(&definition); i++)
            definition.operands[i] = copies[definition.operands[i]];
        copies[term] = dlpi_map_term(&map, &definition);
        if (definition.op == DLP_OP_INPUT &&
            (node->inputs[definition.index]->was_wide || is_widened(node->inputs[definition.index])))
            copies[term] = add_cast(&map, copies[term], DLP_FLOAT32);
    }
    if (narrows)
        add_cast(&map, copies[expression->count - 1], DLP_FLOAT16);
    if (map.full) {
        convert_inputs(g, node, DLP_FLOAT32);
        return;
    }
    *expression = map.expression;
    for (int32_t i = 0; i < node->input_count; i++)
        node->inputs[i] = is_widened(node->inputs[i]) ? node->inputs[i]->twin : node->inputs[i];
    if (narrows)
        narrow_result(node->outputs[0]);
}

void dlpi_graph_narrow_floats(graph *g) {
    mark_needs(g);
    for (graph_node *node = g->first; node && g->status == DLP_OK; node = node->next) {
        if (node->kind != NODE_MAP)
            narrow_node(g, node);
        else if (!settle_cast(g, node))
            narrow_map(g, node);
    }
    dlpi_graph_prune(g);
}
