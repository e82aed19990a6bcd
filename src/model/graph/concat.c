#include "model/graph/concat.h"

#include "base/integer.h"
#include "model/graph/views.h"

dlp_tensor dlpi_concat_slot(const dlp_tensor *output, int32_t axis, int64_t start, dlp_shape shape) {
    view_params view = dlpi_whole_view();
    view.starts[axis] = start;
    return dlpi_apply_view(output, &view, shape);
}

/* An input whose producer wrote it straight into the output is already there. */
dlp_status dlpi_run_concat(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                           dlp_tensor *outputs) {
    const dlp_concat_params *params = node->params;
    bool any_in_place = false;
    for (int32_t i = 0; i < node->input_count; i++)
        any_in_place |= node->inputs[i]->home == node->outputs[0];
    if (!any_in_place)
        return dlp_concat(context, inputs, params, outputs);
    int64_t start = 0;
    for (int32_t i = 0; i < node->input_count; start += inputs[i++].shape.dims[params->axis]) {
        dlp_tensor slot = dlpi_concat_slot(outputs, params->axis, start, inputs[i].shape);
        if (node->inputs[i]->home != node->outputs[0] || slot.offset != inputs[i].offset)
            TRY(dlp_copy(context, &inputs[i], &slot));
    }
    return DLP_OK;
}

/* How many of the inputs, from the first on, are the pieces of one value in their order, as after a split. */
static int32_t pieces_of_whole(graph_value *const *inputs, int32_t count, int32_t axis) {
    const graph_node *first = inputs[0]->producer;
    int64_t reached = 0;
    for (int32_t i = 0; i < count && inputs[i]->producer && inputs[i]->producer->kind == NODE_VIEW; i++) {
        const graph_node *node = inputs[i]->producer;
        const view_params *view = node->params;
        dlp_shape whole = node->inputs[0]->tensor.shape;
        const int64_t length = whole.dims[axis];
        whole.dims[axis] = inputs[i]->tensor.shape.dims[axis];
        bool is_next = node->inputs[0] == first->inputs[0] &&
                       dlp_shape_equal(whole, inputs[i]->tensor.shape) && view->starts[axis] == reached;
        for (int32_t other = 0; other < whole.rank; other++)
            is_next = is_next && view->axes[other] == other && view->steps[other] == 1;
        if (!is_next)
            break;
        reached += whole.dims[axis];
        if (reached == length)
            return i + 1;
    }
    return 0;
}

graph_value *dlpi_graph_concat(graph *g, graph_value *const *inputs, int32_t count, int32_t axis) {
    dlp_shape *shapes = dlpi_graph_keep(g, NULL, (size_t)count * sizeof *shapes);
    graph_value **joined = dlpi_graph_keep(g, NULL, (size_t)count * sizeof(graph_value *));
    if (!shapes || !joined)
        return &g->stand_in;
    for (int32_t i = 0; i < count; i++) {
        shapes[i] = inputs[i]->tensor.shape;
        if (inputs[i]->tensor.dtype != inputs[0]->tensor.dtype)
            dlpi_graph_check(g, INVALID("input %" PRId32 " is %s, but input 0 is %s", i,
                                        dlp_dtype_name(inputs[i]->tensor.dtype),
                                        dlp_dtype_name(inputs[0]->tensor.dtype)));
    }
    dlp_shape shape = {0};
    if (!dlpi_graph_check(
            g, dlp_concat_shape(shapes, &(dlp_concat_params){.axis = axis, .count = count}, &shape)))
        return &g->stand_in;
    dlp_concat_params params = {.axis = axis};
    for (int32_t i = 0; i < count;) {
        const int32_t pieces = g->optimise ? pieces_of_whole(inputs + i, count - i, axis) : 0;
        joined[params.count++] = pieces > 0 ? inputs[i]->producer->inputs[0] : inputs[i];
        i += (int32_t)max_i64(pieces, 1);
    }
    if (params.count == 1)
        return joined[0];
    return dlpi_graph_call(g, NODE_CONCAT, &params, joined, params.count, shape);
}
