#include "graph/passes.h"

#include "graph/maps.h"
#include "graph/products.h"

#include <math.h>
#include <string.h>

static void change_uses(const graph_node *node, int32_t change) {
    for (int32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            node->inputs[i]->uses += change;
}

void dlpi_graph_prune(graph *g) {
    for (graph_value *value = g->values; value; value = value->next)
        value->uses = 0;
    for (graph_node *node = g->last; node; node = node->previous) {
        bool needed = node->outputs[0]->storage == STORAGE_OUTPUT;
        for (int32_t i = 0; i < node->output_count; i++)
            needed |= node->outputs[i]->uses > 0;
        if (needed)
            change_uses(node, 1);
        else
            dlpi_graph_unlink(g, node);
    }
}

/* Puts the sources of `earlier` before those of `later`, as many as fit. */
static void join_sources(const graph_node *earlier, const graph_node *later, graph_node *result) {
    const char *joined[2 * NODE_MAX_SOURCES];
    int32_t count = 0;
    for (int32_t i = 0; i < earlier->source_count + later->source_count; i++) {
        const char *source =
            i < earlier->source_count ? earlier->sources[i] : later->sources[i - earlier->source_count];
        if (count == 0 || joined[count - 1] != source)
            joined[count++] = source;
    }
    result->source_count = count < NODE_MAX_SOURCES ? count : NODE_MAX_SOURCES;
    memcpy(result->sources, joined, (size_t)result->source_count * sizeof joined[0]);
}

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
    graph_value **inputs = map.full ? NULL : dlpi_graph_keep(g, map.inputs, sizeof map.inputs);
    if (!inputs)
        return false;
    change_uses(node, -1);
    *(dlp_expression *)node->params = map.expression;
    node->inputs = inputs;
    node->input_count = map.input_count;
    change_uses(node, 1);
    if (inner) {
        change_uses(inner, -1);
        join_sources(inner, node, node);
        dlpi_graph_unlink(g, inner);
    }
    return true;
}

/* The producer of a map's input, if it is of that kind and the map takes its whole result, and nothing else
 * does. A smaller result stays apart, since it would be computed again for every element that it is broadcast
 * to. */
static graph_node *sole_producer(const graph_node *map, int32_t input, node_kind kind) {
    const graph_value *value = map->inputs[input];
    const bool sole = value->producer && value->producer->kind == kind && value->uses == 1 &&
                      dlp_shape_equal(value->tensor.shape, map->outputs[0]->tensor.shape);
    return sole ? value->producer : NULL;
}

static void merge_maps(graph *g, graph_node *map) {
    for (int32_t i = 0; i < map->input_count; i++) {
        graph_node *inner = sole_producer(map, i, NODE_MAP);
        if (inner && rebuild(g, map, inner))
            i = -1;
    }
    dlpi_recognise_activations(map->params);
    rebuild(g, map, NULL);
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

static bool set_operand(graph_node *product, int32_t slot, graph_value *value) {
    if (!value || product->inputs[slot])
        return false;
    product->inputs[slot] = value;
    value->uses++;
    return true;
}

static bool take_scale(const graph *g, gemm_params *params, const graph_node *product,
                       const dlp_term_definition *term, const dlp_term_definition *other) {
    double number = 0;
    if (params->is_conv || product->inputs[GEMM_BIAS] || product->inputs[GEMM_RESIDUAL] ||
        !dlpi_term_number(other, &number))
        return false;
    if (g->narrows && (fabs(number) > FLOAT16_LARGEST_EXACT || fabs(number) < 1 / FLOAT16_LARGEST_EXACT))
        return false;
    const double alpha = params->matmul.scaled ? params->matmul.alpha : 1;
    params->matmul.alpha = (float)(term->op == DLP_OP_MUL ? alpha * number : alpha / number);
    params->matmul.beta = 1;
    params->matmul.scaled = true;
    return true;
}

/* Makes the product compute `user` in place of `own`, a term that it now computes, if an epilogue can. */
static bool take_term(graph *g, graph_node *product, const graph_node *map, dlp_term own, dlp_term user) {
    const dlp_term_definition *terms = ((const dlp_expression *)map->params)->terms;
    const dlp_term_definition *term = &terms[user];
    const bool comes_first = term->operands[0] == own;
    const dlp_term_definition *other =
        &terms[dlpi_term_operand_count(term) == 2 ? term->operands[comes_first] : user];
    graph_value *operand = other->op == DLP_OP_INPUT ? map->inputs[other->index] : NULL;
    gemm_params *params = product->params;
    const dlp_shape shape = product->outputs[0]->tensor.shape;
    const bool activated = params->activation.kind != DLP_IDENTITY;

    /* What a float16 product would round too far stays in the map, which computes in float32. */
    if (g->narrows && operand && dlpi_largest_size(g, operand) > FLOAT16_LARGEST_EXACT)
        return false;
    if (term->op == DLP_OP_ADD && operand) {
        if (!activated && set_operand(product, GEMM_BIAS, dlpi_per_channel(g, params, shape, operand)))
            return true;
        if (!set_operand(product, GEMM_RESIDUAL, operand))
            return false;
        params->residual_last = activated;
        params->matmul.beta = 1;
        return true;
    }
    if (activated)
        return false;
    if (term->op == DLP_OP_MUL || (term->op == DLP_OP_DIV && comes_first))
        return take_scale(g, params, product, term, other);
    if (term->op == DLP_OP_ACTIVATE)
        params->activation = term->activation;
    else if (term->op == DLP_OP_PRELU && comes_first && operand &&
             set_operand(product, GEMM_SLOPES, dlpi_per_channel(g, params, shape, operand)))
        params->activation.kind = DLP_LEAKY_RELU;
    return params->activation.kind != DLP_IDENTITY;
}

/* Returns whether the map changed. It is unlinked if nothing is left of it. */
static bool take_epilogue(graph *g, graph_node *product, graph_node *map, int32_t input) {
    dlp_expression *expression = map->params;
    dlp_term start = 0;
    while (expression->terms[start].op != DLP_OP_INPUT || expression->terms[start].index != input)
        start++;
    dlp_term own = start;
    for (dlp_term user = sole_user(expression, own); user >= 0 && take_term(g, product, map, own, user);
         user = sole_user(expression, own))
        own = user;
    if (own == start)
        return false;

    /* A residual may not be ready until just before the map. */
    dlpi_graph_unlink(g, product);
    dlpi_graph_link(g, product, map);
    if (own == expression->count - 1) {
        join_sources(product, map, product);
        product->outputs[0] = map->outputs[0];
        product->outputs[0]->producer = product;
        change_uses(map, -1);
        map->input_count = 0;
        dlpi_graph_unlink(g, map);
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
    for (graph_node *node = g->first; node && g->status == DLP_OK; node = node->next) {
        for (int32_t i = 0; node->kind == NODE_MAP && i < node->input_count && g->status == DLP_OK; i++) {
            graph_node *product = sole_producer(node, i, NODE_GEMM);
            if (product && take_epilogue(g, product, node, i))
                i = -1;
        }
    }
}
