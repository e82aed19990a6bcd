/* Layout. Convolutions write channels last, most other nodes follow their input, and views cost nothing, so a
 * network stays in the fast layout from its first layer to its last. */
#include "model/passes/plan/passes.h"

#include "base/integer.h"
#include "model/graph/axis_order.h"
#include "model/graph/concat.h"
#include "model/graph/layers.h"
#include "model/graph/views.h"

/* A shorter run is written too slowly through a concat's strides. */
enum {
    LEAST_RUN_BYTES = 32,
    /* Fewer output channels do not fill a vector, and fewer pixels in a line do not fill enough of them. */
    LEAST_INTERLEAVED = 8,
    LEAST_PLANAR_LINE = 12,
    /* A copy has fast loops for pixels of so many channels, and repays its launch at this size. */
    MOST_SPLIT_CHANNELS = 4,
    LEAST_SPLIT_ELEMENTS = 4096,
};

/* Where strides tie, an axis of size 1 is the inner. One that repeats says nothing, and keeps its place. */
static axis_order order_of(const dlp_tensor *tensor) {
    axis_order order = row_major();
    for (int32_t axis = 1; axis < tensor->shape.rank; axis++) {
        const int64_t stride = abs_i64(tensor->strides[axis]);
        int32_t place = axis;
        for (; place > 0 && stride != 0; place--) {
            const int32_t before = order.axes[place - 1];
            const int64_t other = abs_i64(tensor->strides[before]);
            if (other == 0 || other > stride ||
                (other == stride && (tensor->shape.dims[before] > 1 || tensor->shape.dims[axis] == 1)))
                break;
            order.axes[place] = before;
        }
        order.axes[place] = axis;
    }
    return order;
}

static void give_layout(graph_value *value, axis_order order) {
    if (!value->has_layout)
        value->tensor = dense_in_order(&value->tensor, order);
    value->has_layout = true;
    value->root = value;
}

static axis_order chosen_order(const graph_node *node, int32_t rank) {
    const layout_rule rule = traits_of(node)->layout;
    if (rule != LAYOUT_FOLLOW)
        return rule == LAYOUT_CHANNELS_LAST ? channels_last(rank) : row_major();
    /* The caller's layout leads only where the graph has none of its own. */
    const graph_value *leader = NULL;
    for (int32_t i = 0; i < node->input_count; i++) {
        const graph_value *input = node->inputs[i];
        if (input && !input->constant && input->tensor.shape.rank == rank &&
            (!leader || value_elements(input) > value_elements(leader) ||
             (value_elements(input) == value_elements(leader) && leader->root->storage == STORAGE_INPUT)))
            leader = input;
    }
    return leader ? order_of(&leader->tensor) : row_major();
}

/* A reshape that has to copy keeps the channels last if they were, as in a channel shuffle. */
static axis_order order_after_reshape(const dlp_tensor *input, const dlp_tensor *output) {
    const int32_t rank = output->shape.rank;
    const dlp_tensor candidate = dense_in_order(output, channels_last(rank));
    dlp_tensor seen;
    if (rank < 4 || input->shape.rank < rank || !dlpi_apply_reshape(&candidate, input->shape, &seen))
        return row_major();
    const int32_t innermost = order_of(input).axes[input->shape.rank - 1];
    return seen.strides[innermost] < output->shape.dims[1] ? channels_last(rank) : row_major();
}

/* A matrix product or an attention that is permuted and then reshaped, as heads are, is written in the
 * permuted order.
 */
static void lay_out_for_reshape(const graph_node *reshape) {
    const graph_node *permute = reshape->inputs[0]->producer;
    if (!permute || permute->kind != NODE_VIEW)
        return;
    graph_value *source = permute->inputs[0];
    const view_params *view = permute->params;
    const int32_t rank = source->tensor.shape.rank;
    if (!source->producer ||
        (source->producer->kind != NODE_MATMUL && source->producer->kind != NODE_ATTENTION) || rank == 0 ||
        rank != reshape->inputs[0]->tensor.shape.rank || view->axes[rank - 1] != rank - 1)
        return;
    axis_order order = row_major();
    for (int32_t i = 0; i < rank; i++) {
        if (view->axes[i] < 0)
            return;
        order.axes[i] = view->axes[i];
    }
    give_layout(source, order);
}

/* A convolution would make this copy itself, but outside the arena. Of the caller's input it makes the best
 * it can. */
static void feed_channels_last(graph *g, graph_node *conv) {
    graph_value *input = conv->inputs[LAYER_INPUT];
    if (input->constant || input->root->storage == STORAGE_INPUT || input->tensor.strides[1] == 1 ||
        input->tensor.shape.dims[1] == 1)
        return;
    if (!input->channels_last) {
        g->cursor = conv;
        input->channels_last = dlpi_graph_copy(g, input);
        give_layout(input->channels_last, channels_last(input->tensor.shape.rank));
    }
    dlpi_node_set_input(conv, LAYER_INPUT, input->channels_last);
}

/* The CPU runs its vectors along the pixels where a group has few outputs. Planes then stay planes, and a
 * result of few channels becomes them. */
static bool prefers_planes(const graph *g, const graph_node *conv) {
    const dlp_tensor *input = &conv->inputs[LAYER_INPUT]->tensor;
    const dlp_shape *output = &conv->outputs[0]->tensor.shape;
    const int32_t last = output->rank - 1;
    const int64_t groups = max_i64(((const layer_params *)conv->params)->conv.groups, 1);
    return dlp_context_device(g->devices.device)->backend == DLP_BACKEND_CPU &&
           !dlpi_is_integer_layer(conv) && output->dims[1] / groups < LEAST_INTERLEAVED &&
           output->dims[last] >= LEAST_PLANAR_LINE &&
           (output->dims[1] < LEAST_INTERLEAVED || input->strides[last] == 1);
}

static void make_input_dense(graph *g, graph_node *node, int32_t which) {
    graph_value *input = node->inputs[which];
    g->cursor = node;
    input->dense = input->dense ? input->dense : dlpi_graph_copy(g, input);
    give_layout(input->dense, row_major());
    dlpi_node_set_input(node, which, input->dense);
}

static void feed_dense(graph *g, graph_node *node) {
    for (int32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !node->inputs[i]->constant && !dlp_tensor_is_dense(&node->inputs[i]->tensor))
            make_input_dense(g, node, i);
}

static bool fills_result(const graph_node *node, int32_t which) {
    const graph_value *input = node->inputs[which];
    return input && !input->constant && dlp_shape_equal(input->tensor.shape, node->outputs[0]->tensor.shape);
}

/* Where short pixels meet planes, the CPU's map would take them an element at a time. A copy to planes is
 * several times as fast. */
static void feed_planes(graph *g, graph_node *map) {
    const dlp_shape *shape = &map->outputs[0]->tensor.shape;
    if (dlp_context_device(g->devices.device)->backend != DLP_BACKEND_CPU || shape->rank < 3 ||
        shape->dims[1] < 2 || shape->dims[1] > MOST_SPLIT_CHANNELS ||
        value_elements(map->outputs[0]) < LEAST_SPLIT_ELEMENTS)
        return;
    bool has_planes = false;
    for (int32_t i = 0; i < map->input_count; i++)
        has_planes |= fills_result(map, i) && dlp_tensor_is_dense(&map->inputs[i]->tensor);
    for (int32_t i = 0; has_planes && i < map->input_count; i++)
        if (fills_result(map, i) && map->inputs[i]->tensor.strides[1] == 1 &&
            !dlp_tensor_is_dense(&map->inputs[i]->tensor))
            make_input_dense(g, map, i);
}

/* Returns false for a node that runs. A reshape that cannot be a view becomes one of those. */
static bool place_view(graph_node *node) {
    if (!traits_of(node)->is_view)
        return false;
    const graph_value *input = node->inputs[0];
    graph_value *output = node->outputs[0];
    dlp_tensor view;
    if (node->kind == NODE_VIEW) {
        view = dlpi_apply_view(&input->tensor, node->params, output->tensor.shape);
    } else if (!dlpi_apply_reshape(&input->tensor, output->tensor.shape, &view)) {
        node->kind = NODE_COPY;
        give_layout(output, order_after_reshape(&input->tensor, &output->tensor));
        return false;
    }
    output->tensor = view;
    output->root = input->root;
    return true;
}

/* A view needs a root, which a constant is not. Such views are those that were too large to fold, and those
 * of a weight whose cast the float16 pass has dropped. */
static void root_views_of_constants(graph *g) {
    for (graph_node *node = g->first; node && dlpi_graph_is_sound(g); node = node->next) {
        if (!traits_of(node)->is_view || !node->inputs[0]->constant)
            continue;
        g->cursor = node;
        if (dlpi_graph_fold(g, node)) {
            node->outputs[0]->producer = NULL;
            dlpi_graph_unlink(g, node);
        } else {
            dlpi_node_set_input(node, 0, dlpi_graph_copy(g, node->inputs[0]));
        }
    }
}

static void choose_layouts(graph *g) {
    for (const graph_node *node = g->first; node; node = node->next)
        if (node->kind == NODE_RESHAPE)
            lay_out_for_reshape(node);
    for (graph_node *node = g->first; node; node = node->next) {
        if (place_view(node))
            continue;
        if (node->kind == NODE_CONV && prefers_planes(g, node))
            give_layout(node->outputs[0], row_major());
        else if (node->kind == NODE_CONV)
            feed_channels_last(g, node);
        else if (node->kind == NODE_MAP)
            feed_planes(g, node);
        if (traits_of(node)->takes_dense)
            feed_dense(g, node);
        for (int32_t i = 0; i < node->output_count; i++)
            give_layout(node->outputs[i], chosen_order(node, node->outputs[i]->tensor.shape.rank));
    }
}

static bool can_move(const graph_value *value) {
    return value->producer && value->root == value && value->storage == STORAGE_ARENA && !value->home &&
           value_elements(value) > 0;
}

/* An output that is all of a node's result, in row-major order, needs no copy. Nor does state. */
static void adopt_output(graph *g, graph_node *copy) {
    graph_value *input = copy->inputs[0];
    graph_value *output = copy->outputs[0];
    if (input->home == output) {
        for (graph_value *above = output; input && input->home == above;) {
            input->root = output;
            above = input;
            input = input->producer ? input->producer->inputs[0] : NULL;
        }
    } else if (!input->constant && !output->is_write_only && can_move(input->root) &&
               value_elements(input->root) == value_elements(input) && dlp_tensor_is_dense(&input->tensor) &&
               dlp_tensor_is_dense(&output->tensor)) {
        input->root->home = output;
        input->root->root = output;
    } else {
        return;
    }
    dlpi_graph_unlink(g, copy);
}

/* Whether the value keeps its layout in the slot, in runs that are long enough. */
static bool suits_slot(const dlp_tensor *value, const dlp_tensor *slot) {
    const axis_order order = order_of(slot);
    const dlp_tensor dense = dense_in_order(value, order);
    int64_t run = 1;
    for (int32_t i = value->shape.rank - 1; i >= 0; i--) {
        const int32_t axis = order.axes[i];
        if (value->shape.dims[axis] > 1 && value->strides[axis] != dense.strides[axis])
            return false;
        run *= slot->strides[axis] == run ? value->shape.dims[axis] : 1;
    }
    return run * dlp_dtype_size(value->dtype) >= LEAST_RUN_BYTES;
}

static void adopt_pieces(graph *g, graph_node *concat) {
    graph_value *output = concat->outputs[0];
    const int32_t axis = ((const dlp_concat_params *)concat->params)->axis;
    int64_t start = 0;
    int32_t adopted = 0;
    for (int32_t i = 0; i < concat->input_count; start += concat->inputs[i++]->tensor.shape.dims[axis]) {
        graph_value *piece = concat->inputs[i];
        const dlp_tensor slot = dlpi_concat_slot(&output->tensor, axis, start, piece->tensor.shape);
        /* A copy that reshapes must be able to see its result in the other shape. */
        dlp_tensor seen;
        if (!can_move(piece) || !suits_slot(&piece->tensor, &slot) ||
            (piece->producer->kind == NODE_COPY &&
             !dlpi_apply_reshape(&slot, piece->producer->inputs[0]->tensor.shape, &seen)))
            continue;
        piece->tensor = slot;
        piece->home = output;
        piece->root = output->root;
        adopted++;
    }
    if (adopted == concat->input_count)
        dlpi_graph_unlink(g, concat);
}

void dlpi_graph_lay_out(graph *g) {
    root_views_of_constants(g);
    if (!dlpi_graph_is_sound(g))
        return;
    choose_layouts(g);
    /* Last to first, so that a concat has found its own place before its pieces do. */
    for (graph_node *node = g->last; node && g->optimise; node = node->previous) {
        if (node->outputs[0]->storage == STORAGE_OUTPUT)
            adopt_output(g, node);
        else if (node->kind == NODE_CONCAT)
            adopt_pieces(g, node);
    }
    /* Views of what has moved move with it. */
    for (graph_node *node = g->first; node; node = node->next)
        if (place_view(node))
            dlpi_graph_unlink(g, node);
}
