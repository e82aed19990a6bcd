#include "graph/maps.h"

#include "base/element.h"
#include "base/integer.h"

#include <math.h>
#include <string.h>

int32_t dlpi_term_operand_count(const dlp_term_definition *term) {
    return term->op <= DLP_OP_INDEX ? 0 : term->op <= DLP_OP_NOT ? 1 : term->op <= DLP_OP_XOR ? 2 : 3;
}

bool dlpi_term_number(const dlp_term_definition *term, double *number) {
    if (term->op != DLP_OP_CONSTANT || !dlpi_dtype_is_float(term->dtype))
        return false;
    *number = dlpi_element_read(term->dtype, &term->bits);
    return true;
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
    const void *known = value_elements(value) == 1 ? dlpi_graph_data(g, value) : NULL;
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

static dlp_status run_map(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                          dlp_tensor *outputs) {
    return dlp_evaluate(context, inputs, node->input_count, node->params, outputs);
}

graph_value *dlpi_graph_map(graph *g, map_builder *map) {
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
    const graph_node node = {"elementwise",
                             run_map,
                             NODE_MAP,
                             .params = &map->expression,
                             .input_count = map->input_count,
                             .inputs = map->inputs,
                             .output_count = 1,
                             .outputs = {dlpi_graph_value(g, dtype, shape)}};
    return dlpi_graph_add(g, &node, sizeof map->expression);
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
    graph_value *result = dlpi_graph_cast(g, dlpi_graph_value(g, a->tensor.dtype, a->tensor.shape), dtype);
    if (result->producer)
        result->producer->inputs[0] = a;
    return result;
}

float dlpi_largest_size(graph *g, const graph_value *value) {
    const float *values = value->tensor.dtype == DLP_FLOAT32 ? dlpi_graph_data(g, value) : NULL;
    const int64_t count = values ? value_elements(value) : 0;
    /* Sizes are compared as bits, which makes a vector loop. */
    int32_t largest = 0;
#pragma omp simd reduction(max : largest)
    for (int64_t i = 0; i < count; i++) {
        int32_t bits;
        memcpy(&bits, values + i, sizeof bits);
        largest = (bits & INT32_MAX) > largest ? bits & INT32_MAX : largest;
    }
    float size;
    memcpy(&size, &largest, sizeof size);
    return isnan(size) ? INFINITY : size;
}
