#include "model/graph/windows.h"

#include "base/shape.h"
#include "base/window.h"
#include "model/graph/layers.h"
#include "model/graph/traits.h"
#include "model/graph/views.h"

#include <math.h>

/* A resize by p / q needs cuts at multiples of q. */
enum {
    MOST_RESIZE_PERIOD = 16
};

/* The entry of a list of axes that names the query's, or -1. */
static int32_t place_in(const window_query *query, const dlp_ints *axes) {
    for (int32_t i = 0; i < axes->count; i++)
        if ((axes->values[i] + query->from->rank) % query->from->rank == query->axis)
            return i;
    return -1;
}

static bool aligned_at_end(const window_query *query) {
    query->window->axis += query->to->rank - query->from->rank;
    return query->to->dims[query->window->axis] == query->from->dims[query->axis];
}

bool dlpi_map_window(const window_query *query) {
    const dlp_expression *expression = query->node->params;
    if (!aligned_at_end(query))
        return false;
    for (int32_t i = 0; i < expression->count; i++)
        if (expression->terms[i].op == DLP_OP_INDEX && expression->terms[i].index == query->window->axis)
            return false;
    return true;
}

bool dlpi_view_window(const window_query *query) {
    const view_params *view = query->node->params;
    for (int32_t axis = 0; axis < query->to->rank; axis++) {
        if (view->axes[axis] == query->axis) {
            *query->window = (axis_window){axis, 1, view->steps[axis], 1, -view->starts[query->axis]};
            return view->steps[axis] > 0 && view->steps[axis] <= query->from->dims[query->axis];
        }
    }
    return false;
}

bool dlpi_reshape_window(const window_query *query) {
    int64_t before = 1;
    for (int32_t axis = 0; axis < query->axis; axis++)
        before *= query->from->dims[axis];
    int64_t reached = 1;
    for (int32_t axis = 0; axis < query->to->rank; reached *= query->to->dims[axis++]) {
        query->window->axis = axis;
        if (reached == before && query->to->dims[axis] == query->from->dims[query->axis])
            return true;
    }
    return false;
}

bool dlpi_concat_window(const window_query *query) {
    return query->axis != ((const dlp_concat_params *)query->node->params)->axis;
}

static int64_t leading_pad(dlp_padding padding, int64_t given, int64_t overhang) {
    return padding == DLP_PADDING_AS_GIVEN ? given : padding_before(padding, overhang);
}

bool dlpi_conv_window(const window_query *query) {
    const layer_params *layer = query->node->params;
    const dlp_conv_params *conv = &layer->conv;
    const int32_t spatial = query->axis - 2;
    if (query->input != LAYER_INPUT || query->axis < 2)
        return (query->input == LAYER_INPUT || query->input == LAYER_GATES) && query->axis == 0;
    const int64_t stride = dlpi_ints_at(&conv->strides, spatial, 1);
    const int64_t extent =
        (layer->weights.shape.dims[query->axis] - 1) * dlpi_ints_at(&conv->dilations, spatial, 1) + 1;
    const int64_t size = query->from->dims[query->axis];
    const int64_t result = query->to->dims[query->axis];
    const int64_t overhang = conv->transposed ? window_overhang(size, stride, extent, result) +
                                                    dlpi_ints_at(&conv->output_padding, spatial, 0)
                                              : window_overhang(result, stride, extent, size);
    const int64_t pad = leading_pad(conv->padding, dlpi_ints_at(&conv->pad_before, spatial, 0), overhang);
    *query->window = conv->transposed ? (axis_window){query->axis, stride, 1, extent, extent - 1 - pad}
                                      : (axis_window){query->axis, 1, stride, extent, pad};
    return conv->output_size.count == 0;
}

bool dlpi_matmul_window(const window_query *query) {
    const layer_params *layer = query->node->params;
    const bool has_rows = query->input != LAYER_WEIGHTS && !layer->matmul.transpose_a;
    const bool all_matrices =
        query->node->inputs[LAYER_INPUT]->tensor.shape.rank >= 2 && layer->weights.shape.rank >= 2;
    return all_matrices && query->axis < query->from->rank - 2 + has_rows && aligned_at_end(query);
}

static bool has_rows_of_keys(const graph_node *node, int32_t input) {
    return node->kind == NODE_ATTENTION && input > 0 && !is_mask(node, input);
}

bool dlpi_attention_window(const window_query *query) {
    const bool has_rows = !has_rows_of_keys(query->node, query->input) &&
                          !((const dlp_attention_params *)query->node->params)->causal;
    return query->axis < query->from->rank - 2 + has_rows && aligned_at_end(query);
}

bool dlpi_pool_window(const window_query *query) {
    const dlp_pool_params *pool = query->node->params;
    const int32_t spatial = query->axis - 2;
    if (query->node->output_count > 1 || spatial < 0 || pool->kernel.count == 0)
        return query->node->output_count == 1 && spatial < 0;
    const int64_t stride = dlpi_ints_at(&pool->strides, spatial, 1);
    const int64_t extent =
        (pool->kernel.values[spatial] - 1) * dlpi_ints_at(&pool->dilations, spatial, 1) + 1;
    const int64_t overhang =
        window_overhang(query->to->dims[query->axis], stride, extent, query->from->dims[query->axis]);
    *query->window =
        (axis_window){query->axis, 1, stride, extent,
                      leading_pad(pool->padding, dlpi_ints_at(&pool->pad_before, spatial, 0), overhang)};
    return true;
}

bool dlpi_pad_window(const window_query *query) {
    const dlp_pad_params *pad = query->node->params;
    const int64_t before = pad->before.values[query->axis];
    const int64_t after = pad->after.values[query->axis];
    const bool adds = before > 0 || after > 0;
    /* A true edge is padded from the elements inside it, so the cut at the other end must stay well away from
     * them. */
    const bool reads_inside = adds && pad->mode != DLP_PAD_CONSTANT;
    const int64_t margin = reads_inside ? 2 * max_i64(before, after) + 1 : 0;
    query->window->lead = before + margin;
    query->window->extent = 1 + 2 * margin;
    return !adds || pad->mode != DLP_PAD_WRAP;
}

bool dlpi_tile_window(const window_query *query) {
    return query->from->dims[query->axis] == query->to->dims[query->axis];
}

bool dlpi_depth_to_space_window(const window_query *query) {
    const int64_t block = ((const dlp_blocks_params *)query->node->params)->block;
    if (query->axis >= 2)
        *query->window = (axis_window){query->axis, block, 1, block, block - 1};
    return query->axis != 1;
}

bool dlpi_space_to_depth_window(const window_query *query) {
    const int64_t block = ((const dlp_blocks_params *)query->node->params)->block;
    if (query->axis >= 2)
        *query->window = (axis_window){query->axis, 1, block, block, 0};
    return query->axis != 1;
}

bool dlpi_resize_window(const window_query *query) {
    const dlp_resize_axes_params *resize = query->node->params;
    const int32_t place = resize->axes.count > 0 ? place_in(query, &resize->axes) : query->axis;
    if (place < 0)
        return true;
    /* A ratio of sizes is exact; a given scale is a float, and only constant if it is exactly p / q. */
    const int64_t size = query->from->dims[query->axis];
    int64_t up = query->to->dims[query->axis] / gcd_i64(query->to->dims[query->axis], size);
    int64_t down = size / gcd_i64(query->to->dims[query->axis], size);
    if (resize->scale_count > 0) {
        const double scale = resize->scales[place];
        for (down = 1; down <= MOST_RESIZE_PERIOD && scale * (double)down != floor(scale * (double)down);)
            down *= 2;
        up = (int64_t)(scale * (double)down);
    }
    if (resize->coordinates == DLP_TF_CROP_AND_RESIZE || resize->aspect_policy != DLP_ASPECT_STRETCH ||
        down > MOST_RESIZE_PERIOD)
        return false;
    if (up == down)
        return true;
    const bool repeats = resize->mode == DLP_RESIZE_NEAREST && resize->coordinates == DLP_ASYMMETRIC &&
                         resize->rounding == DLP_ROUND_FLOOR && down == 1;
    const int64_t taps =
        (resize->mode == DLP_RESIZE_CUBIC ? 2 : 1) + (resize->coordinates == DLP_TF_HALF_PIXEL_FOR_NN);
    const int64_t radius = repeats ? 0 : resize->antialias ? taps * ceil_div(down, up) + 1 : taps;
    const int64_t lead = (radius + 1) * up - 1;
    *query->window = (axis_window){query->axis, up, down, lead + radius * up + down, lead};
    return resize->coordinates != DLP_ALIGN_CORNERS && resize->coordinates != DLP_HALF_PIXEL_SYMMETRIC;
}

/* An axis that is not folded moves up by those before it that are dropped. */
static bool beside_axes(const window_query *query, const dlp_ints *folded) {
    for (int32_t i = 0; query->to->rank < query->from->rank && i < folded->count; i++)
        query->window->axis -= (folded->values[i] + query->from->rank) % query->from->rank < query->axis;
    return query->input == 0 && folded->count > 0 && place_in(query, folded) < 0;
}

bool dlpi_reduce_window(const window_query *query) {
    return beside_axes(query, &((const dlp_reduce_params *)query->node->params)->axes);
}

bool dlpi_softmax_window(const window_query *query) {
    return beside_axes(query, &((const dlp_softmax_params *)query->node->params)->axes);
}

bool dlpi_layer_norm_window(const window_query *query) {
    return beside_axes(query, &((const dlp_layer_norm_params *)query->node->params)->axes);
}

bool dlpi_rms_norm_window(const window_query *query) {
    return beside_axes(query, &((const dlp_rms_norm_params *)query->node->params)->axes);
}

bool dlpi_arg_max_window(const window_query *query) {
    return beside_axes(query, &DLP_INTS(((const dlp_arg_max_params *)query->node->params)->axis));
}

bool dlpi_cumsum_window(const window_query *query) {
    return beside_axes(query, &DLP_INTS(((const dlp_cumsum_params *)query->node->params)->axis));
}

bool dlpi_top_k_window(const window_query *query) {
    return beside_axes(query, &DLP_INTS(((const dlp_top_k_params *)query->node->params)->axis));
}

bool dlpi_group_norm_window(const window_query *query) {
    return query->input == 0 && query->axis == 0;
}

bool dlpi_gather_window(const window_query *query) {
    const int32_t axis = ((const dlp_gather_params *)query->node->params)->axis;
    if (query->input == 1)
        query->window->axis += axis;
    else if (query->axis > axis)
        query->window->axis += query->to->rank - query->from->rank;
    return query->input == 1 || query->axis != axis;
}

bool dlpi_node_window(const graph_node *node, int32_t input, int32_t axis, axis_window *window) {
    window_rule *rule = traits_of(node)->window;
    *window = (axis_window){axis, 1, 1, 1, 0};
    const window_query query = {
        node, input, axis, &node->inputs[input]->tensor.shape, &node->outputs[0]->tensor.shape, window};
    return rule && value_elements(node->outputs[0]) > 0 && value_elements(node->inputs[input]) > 0 &&
           rule(&query);
}

bool dlpi_input_varies(const graph_node *node, int32_t input, int32_t output_axis) {
    const dlp_shape *shape = &node->inputs[input]->tensor.shape;
    const int32_t rank = node->outputs[0]->tensor.shape.rank;
    const int32_t axis = output_axis - (rank - shape->rank);
    if (((node->kind == NODE_MATMUL && input == LAYER_WEIGHTS) || has_rows_of_keys(node, input)) &&
        output_axis == rank - 2)
        return false;
    return node->kind == NODE_CONCAT || (traits_of(node)->broadcasts && axis >= 0 && shape->dims[axis] > 1);
}
