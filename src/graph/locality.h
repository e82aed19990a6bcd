/* How far along one axis each node looks. */
#ifndef DLPRIM_GRAPH_LOCALITY_H
#define DLPRIM_GRAPH_LOCALITY_H

#include "graph/graph.h"

/* Every local node is this along an axis: put `up` - 1 gaps between the input's elements, and let output o
 * read `extent` places from o * down - lead. */
typedef struct axis_window {
    int32_t axis; /* of the output */
    int64_t up, down, extent, lead;
} axis_window;

/* False if the node mixes all of that axis of that input, or treats its elements differently by position. */
bool dlpi_node_window(const graph_node *node, int32_t input, int32_t axis, axis_window *window);

/* Whether an input that is not cut differs along an axis of the output, so that a piece would need a part of
 * it. */
bool dlpi_input_varies(const graph_node *node, int32_t input, int32_t output_axis);

#endif
