/* How far along one axis each node looks. */
#ifndef DLPRIM_MODEL_GRAPH_WINDOWS_H
#define DLPRIM_MODEL_GRAPH_WINDOWS_H

#include "model/graph/graph.h"

/* Every local node is this along an axis: put `up` - 1 gaps between the input's elements, and let output o
 * read `extent` places from o * down - lead. */
typedef struct axis_window {
    int32_t axis; /* of the output */
    int64_t up, down, extent, lead;
} axis_window;

/* The window starts as that of an element that stays in its place. */
typedef struct window_query {
    const graph_node *node;
    int32_t input, axis;
    const dlp_shape *from, *to;
    axis_window *window;
} window_query;

typedef bool window_rule(const window_query *query);

window_rule dlpi_map_window, dlpi_view_window, dlpi_reshape_window, dlpi_concat_window, dlpi_conv_window,
    dlpi_matmul_window, dlpi_pool_window, dlpi_pad_window, dlpi_tile_window, dlpi_depth_to_space_window,
    dlpi_space_to_depth_window, dlpi_resize_window, dlpi_reduce_window, dlpi_softmax_window,
    dlpi_layer_norm_window, dlpi_rms_norm_window, dlpi_arg_max_window, dlpi_cumsum_window, dlpi_top_k_window,
    dlpi_group_norm_window, dlpi_gather_window, dlpi_attention_window;

/* False if the node mixes all of that axis of that input, or treats its elements differently by position. */
bool dlpi_node_window(const graph_node *node, int32_t input, int32_t axis, axis_window *window);

/* Whether an input that is not cut differs along an axis of the output, so that a piece would need a part of
 * it. */
bool dlpi_input_varies(const graph_node *node, int32_t input, int32_t output_axis);

#endif
