/* Elementwise nodes. Each starts as one operation, and fusion grows it. */
#ifndef DLPRIM_MODEL_GRAPH_MAPS_H
#define DLPRIM_MODEL_GRAPH_MAPS_H

#include "model/graph/graph.h"

typedef struct map_builder {
    dlp_expression expression;
    int32_t input_count;
    graph_value *inputs[DLP_MAX_EXPRESSION_INPUTS];
    bool full; /* something did not fit */
} map_builder;

/* The term for a value: an input, or a constant if it is one element that is known. */
dlp_term dlpi_map_operand(graph *g, map_builder *map, graph_value *value);

/* Adds a term, or finds an equal one. */
dlp_term dlpi_map_term(map_builder *map, const dlp_term_definition *given);
graph_value *dlpi_graph_map(graph *g, map_builder *map);

/* The same, but it is never folded. */
graph_value *dlpi_graph_late_map(graph *g, map_builder *map);

graph_value *dlpi_graph_unary(graph *g, dlp_op op, graph_value *a);
graph_value *dlpi_graph_binary(graph *g, dlp_op op, graph_value *a, graph_value *b);
graph_value *dlpi_graph_select(graph *g, graph_value *condition, graph_value *chosen, graph_value *otherwise);
graph_value *dlpi_graph_activate(graph *g, graph_value *a, dlp_activation activation);
graph_value *dlpi_graph_cast(graph *g, graph_value *a, dlp_dtype dtype);

/* A cast that is never folded, so that a constant is stored only in its own type. */
graph_value *dlpi_graph_late_cast(graph *g, graph_value *a, dlp_dtype dtype);

int32_t dlpi_term_operand_count(const dlp_term_definition *term);

/* Leaves the terms past its count as they are. */
void dlpi_copy_expression(const dlp_expression *from, dlp_expression *to);

/* Bit i is set if the map's input i reaches an operand that `matters`. `result_matters` counts its result as
 * one. */
typedef bool operand_test(const dlp_term_definition *term, int32_t operand);
uint32_t dlpi_inputs_that_matter(const graph_node *map, operand_test *matters, bool result_matters);

bool dlpi_terms_equal(const dlp_term_definition *a, const dlp_term_definition *b);

/* Whether a term is a constant of a float type, and which. */
bool dlpi_term_number(const dlp_term_definition *term, double *number);

#endif
