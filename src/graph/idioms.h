/* What the pass over exporters' idioms shares with others. */
#ifndef DLPRIM_GRAPH_IDIOMS_H
#define DLPRIM_GRAPH_IDIOMS_H

#include "graph/graph.h"

/* Its inputs are the tensor, the scale and the bias. */
node_runner dlpi_run_layer_norm;

/* Whether a NODE_PAD's constant is 0, which it then is in any type. */
bool dlpi_pads_with_zeros(const graph_node *pad);

#endif
