/* Turns the model's nodes into a graph, for inputs whose shapes are known. */
#ifndef DLPRIM_MODEL_LOWER_LOWER_H
#define DLPRIM_MODEL_LOWER_LOWER_H

#include "model/graph/layers.h"
#include "model/lower/operator.h"

/* A weight, in the type that the file gave it. */
graph_value *dlpi_lower_weight(graph *g, const ir_value *weight);

/* Adds one node. `values` has a place for each of the model's, by number. The node's inputs are there, or are
 * weights, and its outputs are put there. */
void dlpi_lower_node(const ir_model *model, const ir_node *node, graph *g, graph_value **values);

/* Adds each in turn, but for those that would repeat an earlier one's work. */
void dlpi_lower_nodes(const ir_model *model, ir_node *const *nodes, int32_t count, graph *g,
                      graph_value **values);

/* What the passes that change weights share with operators/. */

/* The parameters that packing a layer's weights depends on. */
layer_params dlpi_packing_params(const ir_node *node);

/* Batch normalisation is (x - mean) * factor + bias. */
typedef struct batch_norm_terms {
    graph_value *mean, *factor, *bias;
} batch_norm_terms;

/* From the node's inputs after the first, in their order. */
batch_norm_terms dlpi_batch_norm_terms(graph *g, const ir_node *node, graph_value *const statistics[4]);
graph_value *dlpi_apply_batch_norm(graph *g, graph_value *input, batch_norm_terms terms);

#endif
