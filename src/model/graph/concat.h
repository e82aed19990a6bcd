/* The node that joins values, which may be written straight into it. */
#ifndef DLPRIM_MODEL_GRAPH_CONCAT_H
#define DLPRIM_MODEL_GRAPH_CONCAT_H

#include "model/graph/traits.h"

graph_value *dlpi_graph_concat(graph *g, graph_value *const *inputs, int32_t count, int32_t axis);

node_runner dlpi_run_concat;

/* The part of a concat's output that starts at `start` along `axis`. */
dlp_tensor dlpi_concat_slot(const dlp_tensor *output, int32_t axis, int64_t start, dlp_shape shape);

#endif
