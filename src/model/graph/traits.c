#include "model/graph/traits.h"

#include "model/graph/concat.h"
#include "model/graph/layers.h"
#include "model/graph/maps.h"
#include "model/graph/views.h"

#include <string.h>

/* Defines run_NAME, which calls dlp_NAME(context, ...). */
#define RUNNER(name, ...)                                                                                    \
    static dlp_status run_##name(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,     \
                                 dlp_tensor *outputs) {                                                      \
        return dlp_##name(context, __VA_ARGS__);                                                             \
    }

RUNNER(pad, inputs, node->params, outputs)
RUNNER(tile, inputs, node->params, outputs)
RUNNER(depth_to_space, inputs, node->params, outputs)
RUNNER(space_to_depth, inputs, node->params, outputs)
RUNNER(resize_axes, inputs, node->params, outputs)
RUNNER(reduce, inputs, node->params, outputs)
RUNNER(arg_max, inputs, node->params, outputs)
RUNNER(cumsum, inputs, node->params, outputs)
RUNNER(softmax, inputs, node->params, outputs)
RUNNER(gather, &inputs[0], &inputs[1], node->params, outputs)
RUNNER(gather_elements, &inputs[0], &inputs[1], node->params, outputs)
RUNNER(gather_nd, &inputs[0], &inputs[1], node->params, outputs)
RUNNER(scatter_nd, &inputs[0], &inputs[1], &inputs[2], node->params, outputs)
RUNNER(top_k, inputs, node->params, &outputs[0], &outputs[1])
RUNNER(suppress, &inputs[0], &inputs[1], node->params, outputs)
RUNNER(nonzero, inputs, node->params, outputs)

static dlp_status run_wide_matmul(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                                  dlp_tensor *outputs) {
    (void)node;
    return dlp_matmul(context, &inputs[0], &inputs[1], &(dlp_matmul_params){0}, outputs);
}

static dlp_status run_gather_sum(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                                 dlp_tensor *outputs) {
    (void)node;
    return dlp_gather_sum(context, &inputs[0], &inputs[1], &inputs[2], outputs);
}

static dlp_status run_recurrent(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                                dlp_tensor *outputs) {
    dlp_recurrent_params params = *(const dlp_recurrent_params *)node->params;
    params.lengths = optional_input(&inputs[4]);
    return dlp_recurrent(context, &inputs[0], &inputs[1], &inputs[2], &inputs[3], &params, &outputs[0],
                         &outputs[1]);
}

static dlp_status run_bit_cast(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                               dlp_tensor *outputs) {
    dlp_tensor bits = inputs[0];
    bits.dtype = node->outputs[0]->tensor.dtype;
    return dlp_copy(context, &bits, outputs);
}

static dlp_status run_map(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                          dlp_tensor *outputs) {
    return dlp_evaluate(context, inputs, node->input_count, node->params, outputs);
}

static dlp_status run_pool(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                           dlp_tensor *outputs) {
    dlp_pool_params params = *(const dlp_pool_params *)node->params;
    params.indices = node->output_count > 1 ? &outputs[1] : NULL;
    return dlp_pool(context, inputs, &params, outputs);
}

static dlp_status run_attention(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                                dlp_tensor *outputs) {
    dlp_attention_params params = *(const dlp_attention_params *)node->params;
    params.mask = optional_input(&inputs[3]);
    return dlp_attention(context, &inputs[0], &inputs[1], &inputs[2], &params, outputs);
}

static dlp_status run_layer_norm(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                                 dlp_tensor *outputs) {
    dlp_layer_norm_params params = *(const dlp_layer_norm_params *)node->params;
    params.scale = optional_input(&inputs[1]);
    params.bias = optional_input(&inputs[2]);
    params.mean = node->output_count > 1 ? &outputs[1] : NULL;
    params.inverse_deviation = node->output_count > 2 ? &outputs[2] : NULL;
    return dlp_layer_norm(context, inputs, &params, outputs);
}

static dlp_status run_rms_norm(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                               dlp_tensor *outputs) {
    dlp_rms_norm_params params = *(const dlp_rms_norm_params *)node->params;
    params.scale = optional_input(&inputs[1]);
    return dlp_rms_norm(context, inputs, &params, outputs);
}

static dlp_status run_group_norm(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                                 dlp_tensor *outputs) {
    dlp_group_norm_params params = *(const dlp_group_norm_params *)node->params;
    params.scale = &inputs[1];
    params.bias = &inputs[2];
    return dlp_group_norm(context, inputs, &params, outputs);
}

bool dlpi_pads_with(const graph_node *pad, double number) {
    const dlp_pad_params *params = pad->params;
    return (params->element ? dlpi_element_read(pad->outputs[0]->tensor.dtype, params->element)
                            : params->value) == number;
}

static bool same_bytes(const void *a, const void *b, int64_t bytes) {
    return a == b || bytes == 0 || (a && b && memcmp(a, b, (size_t)bytes) == 0);
}

bool dlpi_same_ints(const dlp_ints *a, const dlp_ints *b) {
    return a->count == b->count && same_bytes(a->values, b->values, a->count * (int64_t)sizeof(int64_t));
}

static bool same_terms(const graph_node *first, const graph_node *second) {
    const dlp_expression *a = first->params;
    const dlp_expression *b = second->params;
    bool same = a->count == b->count;
    for (int32_t i = 0; same && i < a->count; i++)
        same = dlpi_terms_equal(&a->terms[i], &b->terms[i]);
    return same;
}

static bool same_view(const graph_node *first, const graph_node *second) {
    const view_params *a = first->params;
    const view_params *b = second->params;
    return same_bytes(a->starts, b->starts, sizeof a->starts) &&
           same_bytes(a->steps, b->steps, sizeof a->steps);
}

static bool same_pad(const graph_node *first, const graph_node *second) {
    const dlp_pad_params *a = first->params;
    const dlp_pad_params *b = second->params;
    return dlpi_same_ints(&a->before, &b->before) &&
           same_bytes(a->element, b->element, dlp_dtype_size(first->outputs[0]->tensor.dtype));
}

static bool same_resize(const graph_node *first, const graph_node *second) {
    const dlp_resize_axes_params *a = first->params;
    const dlp_resize_axes_params *b = second->params;
    return a->scale_count == b->scale_count && a->roi_count == b->roi_count &&
           same_bytes(a->scales, b->scales, a->scale_count * (int64_t)sizeof(float)) &&
           same_bytes(a->roi, b->roi, a->roi_count * (int64_t)sizeof(float));
}

static bool same_axes(const graph_node *a, const graph_node *b) {
    return dlpi_same_ints(&((const dlp_reduce_params *)a->params)->axes,
                          &((const dlp_reduce_params *)b->params)->axes);
}

static bool same_axis(const graph_node *a, const graph_node *b) {
    return ((const dlp_cumsum_params *)a->params)->axis == ((const dlp_cumsum_params *)b->params)->axis;
}

const node_traits dlpi_node_traits[NODE_KINDS] = {
    [NODE_VIEW] = {"view", dlpi_run_view, sizeof(view_params), .is_view = true, .picks_elements = true,
                   .window = dlpi_view_window, .has_same_settings = same_view, .range = dlpi_range_of_first},
    [NODE_RESHAPE] = {"copy", dlpi_run_copy, 0, .is_view = true, .picks_elements = true,
                      .window = dlpi_reshape_window, .range = dlpi_range_of_first},
    [NODE_COPY] = {"copy", dlpi_run_copy, 0, LAYOUT_ROW_MAJOR, .window = dlpi_reshape_window,
                   .range = dlpi_range_of_first},
    [NODE_MAP] = {"elementwise", run_map, sizeof(dlp_expression), .broadcasts = true,
                  .window = dlpi_map_window, .has_same_settings = same_terms, .range = dlpi_map_range},
    [NODE_CONV] = {"conv", dlpi_run_layer, sizeof(layer_params), LAYOUT_CHANNELS_LAST, .is_layer = true,
                   .window = dlpi_conv_window, .range = dlpi_layer_range},
    [NODE_MATMUL] = {"matmul", dlpi_run_layer, sizeof(layer_params), LAYOUT_ROW_MAJOR, .is_layer = true,
                     .broadcasts = true, .window = dlpi_matmul_window, .range = dlpi_layer_range},
    [NODE_CONCAT] = {"concat", dlpi_run_concat, sizeof(dlp_concat_params), .window = dlpi_concat_window,
                     .range = dlpi_range_of_all},
    [NODE_POOL] = {"pool", run_pool, sizeof(dlp_pool_params), .has_tables = true, .window = dlpi_pool_window,
                   .range = dlpi_range_of_first},
    [NODE_PAD] = {"pad", run_pad, sizeof(dlp_pad_params), .has_tables = true, .window = dlpi_pad_window,
                  .has_same_settings = same_pad, .range = dlpi_pad_range},
    [NODE_TILE] = {"tile", run_tile, sizeof(dlp_tile_params), .has_tables = true, .window = dlpi_tile_window,
                   .range = dlpi_range_of_first},
    [NODE_DEPTH_TO_SPACE] = {"depth_to_space", run_depth_to_space, sizeof(dlp_blocks_params),
                             .has_tables = true, .window = dlpi_depth_to_space_window,
                             .range = dlpi_range_of_first},
    [NODE_SPACE_TO_DEPTH] = {"space_to_depth", run_space_to_depth, sizeof(dlp_blocks_params),
                             .has_tables = true, .window = dlpi_space_to_depth_window,
                             .range = dlpi_range_of_first},
    [NODE_RESIZE_AXES] = {"resize_axes", run_resize_axes, sizeof(dlp_resize_axes_params), .has_tables = true,
                          .window = dlpi_resize_window, .has_same_settings = same_resize,
                          .range = dlpi_resize_range},
    [NODE_GATHER] = {"gather", run_gather, sizeof(dlp_gather_params), LAYOUT_ROW_MAJOR,
                     .picks_elements = true, .has_tables = true, .window = dlpi_gather_window,
                     .range = dlpi_range_of_first},
    [NODE_GATHER_ELEMENTS] = {"gather_elements", run_gather_elements, sizeof(dlp_gather_params),
                              LAYOUT_ROW_MAJOR, .picks_elements = true, .has_tables = true,
                              .range = dlpi_range_of_first},
    [NODE_GATHER_ND] = {"gather_nd", run_gather_nd, sizeof(dlp_gather_nd_params), LAYOUT_ROW_MAJOR,
                        .picks_elements = true, .has_tables = true, .range = dlpi_range_of_first},
    [NODE_SCATTER_ND] = {"scatter_nd", run_scatter_nd, sizeof(dlp_scatter_nd_params), LAYOUT_ROW_MAJOR,
                         .has_tables = true, .range = dlpi_scatter_range},
    [NODE_REDUCE] = {"reduce", run_reduce, sizeof(dlp_reduce_params), .has_tables = true,
                     .window = dlpi_reduce_window, .has_same_settings = same_axes,
                     .range = dlpi_reduce_range},
    [NODE_ARG_MAX] = {"arg_max", run_arg_max, sizeof(dlp_arg_max_params), .has_tables = true,
                      .ranks_elements = true, .window = dlpi_arg_max_window, .range = dlpi_range_of_first},
    [NODE_CUMSUM] = {"cumsum", run_cumsum, sizeof(dlp_cumsum_params), .has_tables = true,
                     .window = dlpi_cumsum_window, .has_same_settings = same_axis,
                     .range = dlpi_range_of_sums},
    [NODE_TOP_K] = {"top_k", run_top_k, sizeof(dlp_top_k_params), .has_tables = true, .ranks_elements = true,
                    .window = dlpi_top_k_window, .range = dlpi_range_of_first},
    [NODE_SOFTMAX] = {"softmax", run_softmax, sizeof(dlp_softmax_params), .has_tables = true,
                      .window = dlpi_softmax_window, .range = dlpi_softmax_range, .normalises = true},
    [NODE_ATTENTION] = {"attention", run_attention, sizeof(dlp_attention_params), LAYOUT_ROW_MAJOR,
                        .broadcasts = true, .has_mask = true, .window = dlpi_attention_window,
                        .range = dlpi_attention_range},
    [NODE_LAYER_NORM] = {"layer_norm", run_layer_norm, sizeof(dlp_layer_norm_params), .has_tables = true,
                         .broadcasts = true, .window = dlpi_layer_norm_window, .range = dlpi_norm_range,
                         .normalises = true},
    [NODE_RMS_NORM] = {"rms_norm", run_rms_norm, sizeof(dlp_rms_norm_params), .has_tables = true,
                       .broadcasts = true, .window = dlpi_rms_norm_window, .range = dlpi_norm_range,
                       .normalises = true},
    [NODE_GROUP_NORM] = {"group_norm", run_group_norm, sizeof(dlp_group_norm_params), .has_tables = true,
                         .window = dlpi_group_norm_window, .range = dlpi_norm_range, .normalises = true},
    [NODE_BIT_CAST] = {"bit_cast", run_bit_cast, 0, .ranks_elements = true, .keeps_types = true,
                       .range = dlpi_range_of_sums},
    [NODE_GATHER_SUM] = {"gather_sum", run_gather_sum, 0, LAYOUT_ROW_MAJOR, .keeps_types = true,
                         .takes_dense = true, .range = dlpi_range_of_first},
    [NODE_SUPPRESS] = {"suppress", run_suppress, sizeof(dlp_suppress_params), LAYOUT_ROW_MAJOR,
                       .ranks_elements = true, .keeps_types = true, .takes_dense = true,
                       .range = dlpi_range_of_first},
    [NODE_NONZERO] = {"nonzero", run_nonzero, sizeof(dlp_nonzero_params), LAYOUT_ROW_MAJOR,
                      .keeps_types = true, .takes_dense = true, .range = dlpi_range_of_sums},
    [NODE_WIDE_MATMUL] = {"wide_matmul", run_wide_matmul, 0, LAYOUT_ROW_MAJOR, .keeps_types = true,
                          .takes_dense = true, .range = dlpi_range_of_sums},
    [NODE_RECURRENT] = {"recurrent", run_recurrent, sizeof(dlp_recurrent_params), LAYOUT_ROW_MAJOR,
                        .keeps_types = true, .takes_dense = true, .range = dlpi_unit_range},
};
