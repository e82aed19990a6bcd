/* Nodes that only change how a value is indexed, and those that copy one. */
#ifndef DLPRIM_MODEL_GRAPH_VIEWS_H
#define DLPRIM_MODEL_GRAPH_VIEWS_H

#include "model/graph/traits.h"

/* The result's axis i steps through the input's axis axes[i], or repeats where that is -1. */
typedef struct view_params {
    int64_t starts[DLP_MAX_RANK]; /* for each of the input's axes */
    int32_t axes[DLP_MAX_RANK];
    int64_t steps[DLP_MAX_RANK];
} view_params;

/* The view that takes everything as it is. */
view_params dlpi_whole_view(void);

/* The view must lie inside the input. */
graph_value *dlpi_graph_view(graph *g, graph_value *input, const view_params *view, dlp_shape shape);
graph_value *dlpi_graph_slice_axis(graph *g, graph_value *input, int32_t axis, int64_t start, int64_t size);

graph_value *dlpi_graph_permute(graph *g, graph_value *input, dlp_ints order);
graph_value *dlpi_graph_broadcast(graph *g, graph_value *input, dlp_shape shape);
graph_value *dlpi_graph_reshape(graph *g, graph_value *input, dlp_shape shape);

/* A copy that is never folded. */
graph_value *dlpi_graph_copy(graph *g, graph_value *input);

/* Makes `value` the output at `port`, with the strides of `given` unless that is zeroed. */
graph_value *dlpi_graph_output(graph *g, graph_value *value, const dlp_tensor *given, int32_t port);

node_runner dlpi_run_view, dlpi_run_copy;

/* The same arithmetic on tensors, which need no buffer. Reshaping fails where it would take a copy. */
dlp_tensor dlpi_apply_view(const dlp_tensor *input, const view_params *view, dlp_shape shape);
bool dlpi_apply_reshape(const dlp_tensor *input, dlp_shape shape, dlp_tensor *result);

#endif
