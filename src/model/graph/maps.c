#include "model/graph/maps.h"

#include "base/element.h"
#include "base/integer.h"

#include <string.h>

int32_t dlpi_term_operand_count(const dlp_term_definition *term) {
    return term->op <= DLP_OP_INDEX ? 0 : term->op <= DLP_OP_NOT ? 1 : term->op <= DLP_OP_XOR ? 2 : 3;
}

void dlpi_copy_expression(const dlp_expression *from, dlp_expression *to) {
    to->count = from->count;
    to->shape = from->shape;
    memcpy(to->terms, from->terms, (size_t)from->count * sizeof *from->terms);
}

bool dlpi_term_number(const dlp_term_definition *term, double *number) {
    if (term->op != DLP_OP_CONSTANT || !dlpi_dtype_is_float(term->dtype))
        return false;
    *number = dlpi_element_read(term->dtype, &term->bits);
    return true;
}

uint32_t dlpi_inputs_that_matter(const graph_node *map, operand_test *matters, bool result_matters) {
    const dlp_expression *expression = map->params;
    bool counts[DLP_MAX_EXPRESSION_TERMS] = {false};
    uint32_t inputs = 0;
    counts[expression->count - 1] = result_matters;
    for (dlp_term at = expression->count - 1; at >= 0; at--) {
        const dlp_term_definition *term = &expression->terms[at];
        for (int32_t i = 0; i < dlpi_term_operand_count(term); i++)
            counts[term->operands[i]] |= counts[at] || matters(term, i);
        inputs |= term->op == DLP_OP_INPUT && counts[at] ? 1U << term->index : 0;
    }
    return inputs;
}

bool dlpi_terms_equal(const dlp_term_definition *a, const dlp_term_definition *b) {
    return a->op == b->op && memcmp(a->operands, b->operands, sizeof a->operands) == 0 &&
           a->index == b->index && a->dtype == b->dtype && a->bits == b->bits &&
           a->activation.kind == b->activation.kind && a->activation.alpha == b->activation.alpha &&
           a->activation.beta == b->activation.beta;
}

dlp_term dlpi_map_term(map_builder *map, const dlp_term_definition *given) {
    dlp_term_definition term = *given;
    for (int32_t i = dlpi_term_operand_count(&term); i < COUNT_OF(term.operands); i++)
        term.operands[i] = -1;
    dlp_expression *expression = &map->expression;
    for (dlp_term i = 0; i < expression->count; i++)
        if (dlpi_terms_equal(&expression->terms[i], &term))
            return i;
    map->full |= expression->count == DLP_MAX_EXPRESSION_TERMS;
    if (map->full)
        return 0;
    expression->terms[expression->count] = term;
    return expression->count++;
}

dlp_term dlpi_map_operand(graph *g, map_builder *map, graph_value *value) {
    /* A mask or a table that planning has computed may be one element only by the chance of this size. */
    const bool may_grow = value->constant && !value->constant->device.buffer && value->tensor.shape.rank > 1;
    const void *known = value_elements(value) == 1 && !may_grow ? dlpi_graph_data(g, value) : NULL;
    if (known) {
        dlp_term_definition constant = {.op = DLP_OP_CONSTANT, .dtype = value->tensor.dtype};
        memcpy(&constant.bits, known, (size_t)dlp_dtype_size(constant.dtype));
        dlpi_graph_check(
            g, dlp_shape_broadcast(map->expression.shape, value->tensor.shape, &map->expression.shape));
        return dlpi_map_term(map, &constant);
    }
    int32_t input = 0;
    while (input < map->input_count && map->inputs[input] != value)
        input++;
    map->full |= input == DLP_MAX_EXPRESSION_INPUTS;
    if (map->full)
        return 0;
    map->inputs[input] = value;
    map->input_count += input == map->input_count;
    return dlpi_map_term(map, &(dlp_term_definition){.op = DLP_OP_INPUT, .index = input});
}

static graph_node map_node(graph *g, map_builder *map) {
    dlp_shape shapes[DLP_MAX_EXPRESSION_INPUTS];
    dlp_dtype dtypes[DLP_MAX_EXPRESSION_INPUTS];
    for (int32_t i = 0; i < map->input_count; i++) {
        shapes[i] = map->inputs[i]->tensor.shape;
        dtypes[i] = map->inputs[i]->tensor.dtype;
    }
    dlp_shape shape = {0};
    dlp_dtype dtype = DLP_FLOAT32;
    dlpi_graph_check(g, dlp_evaluate_shape(shapes, map->input_count, &map->expression, &shape));
    dlpi_graph_check(g, dlp_evaluate_dtype(dtypes, map->input_count, &map->expression, &dtype));
    return (graph_node){NODE_MAP, &map->expression, map->input_count, map->inputs,
                        .outputs = {dlpi_graph_value(g, dtype, shape)}};
}

graph_value *dlpi_graph_map(graph *g, map_builder *map) {
    const graph_node node = map_node(g, map);
    return dlpi_graph_add(g, &node);
}

graph_value *dlpi_graph_late_map(graph *g, map_builder *map) {
    const graph_node node = map_node(g, map);
    return dlpi_graph_add_unfolded(g, &node);
}

static graph_value *apply(graph *g, dlp_term_definition term, graph_value *const *operands) {
    map_builder map = {0};
    for (int32_t i = 0; i < dlpi_term_operand_count(&term); i++)
        term.operands[i] = dlpi_map_operand(g, &map, operands[i]);
    dlpi_map_term(&map, &term);
    return dlpi_graph_map(g, &map);
}

graph_value *dlpi_graph_unary(graph *g, dlp_op op, graph_value *a) {
    return apply(g, (dlp_term_definition){.op = op}, (graph_value *[]){a, a, a});
}

graph_value *dlpi_graph_binary(graph *g, dlp_op op, graph_value *a, graph_value *b) {
    return apply(g, (dlp_term_definition){.op = op}, (graph_value *[]){a, b, b});
}

graph_value *dlpi_graph_select(graph *g, graph_value *condition, graph_value *chosen,
                               graph_value *otherwise) {
    return apply(g, (dlp_term_definition){.op = DLP_OP_SELECT},
                 (graph_value *[]){condition, chosen, otherwise});
}

graph_value *dlpi_graph_activate(graph *g, graph_value *a, dlp_activation activation) {
    return apply(g, (dlp_term_definition){.op = DLP_OP_ACTIVATE, .activation = activation}, &a);
}

graph_value *dlpi_graph_cast(graph *g, graph_value *a, dlp_dtype dtype) {
    return a->tensor.dtype == dtype ? a
                                    : apply(g, (dlp_term_definition){.op = DLP_OP_CAST, .dtype = dtype}, &a);
}

graph_value *dlpi_graph_late_cast(graph *g, graph_value *a, dlp_dtype dtype) {
    map_builder map = {.input_count = 1, .inputs = {a}};
    const dlp_term input = dlpi_map_term(&map, &(dlp_term_definition){.op = DLP_OP_INPUT});
    dlpi_map_term(&map, &(dlp_term_definition){.op = DLP_OP_CAST, .operands = {input}, .dtype = dtype});
    return dlpi_graph_late_map(g, &map);
}
