#include "model/graph/views.h"

view_params dlpi_whole_view(void) {
    return (view_params){.axes = {0, 1, 2, 3, 4, 5, 6, 7}, .steps = {1, 1, 1, 1, 1, 1, 1, 1}};
}

dlp_tensor dlpi_apply_view(const dlp_tensor *input, const view_params *view, dlp_shape shape) {
    dlp_tensor result = {
        .buffer = input->buffer, .offset = input->offset, .dtype = input->dtype, .shape = shape};
    if (dlp_shape_total_size(shape) == 0)
        return result;
    for (int32_t axis = 0; axis < input->shape.rank; axis++)
        result.offset += view->starts[axis] * input->strides[axis] * dlp_dtype_size(input->dtype);
    for (int32_t axis = 0; axis < shape.rank; axis++)
        if (view->axes[axis] >= 0)
            result.strides[axis] =
                input->strides[view->axes[axis]] * (shape.dims[axis] > 1 ? view->steps[axis] : 1);
    return result;
}

bool dlpi_apply_reshape(const dlp_tensor *input, dlp_shape shape, dlp_tensor *result) {
    *result =
        (dlp_tensor){.buffer = input->buffer, .offset = input->offset, .dtype = input->dtype, .shape = shape};
    if (dlp_shape_total_size(shape) == 0)
        return true;
    /* From the inside out, `left` elements `stride` apart are ready to be dealt to the new axes. */
    int64_t left = 1;
    int64_t stride = 1;
    int32_t from = input->shape.rank;
    for (int32_t axis = shape.rank - 1; axis >= 0; axis--) {
        while (left % shape.dims[axis] != 0) {
            if (input->shape.dims[--from] == 1)
                continue;
            if (left == 1)
                stride = input->strides[from];
            if (input->strides[from] != stride * left)
                return false;
            left *= input->shape.dims[from];
        }
        result->strides[axis] = stride;
        stride *= shape.dims[axis];
        left /= shape.dims[axis];
    }
    return true;
}

dlp_status dlpi_run_view(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                         dlp_tensor *outputs) {
    const dlp_tensor view = dlpi_apply_view(inputs, node->params, node->outputs[0]->tensor.shape);
    return dlp_copy(context, &view, outputs);
}

graph_value *dlpi_graph_view(graph *g, graph_value *input, const view_params *view, dlp_shape shape) {
    return dlpi_graph_call(g, NODE_VIEW, view, &input, 1, shape);
}

graph_value *dlpi_graph_slice_axis(graph *g, graph_value *input, int32_t axis, int64_t start, int64_t size) {
    view_params view = dlpi_whole_view();
    dlp_shape shape = input->tensor.shape;
    view.starts[axis] = start;
    shape.dims[axis] = size;
    return dlpi_graph_view(g, input, &view, shape);
}

graph_value *dlpi_graph_permute(graph *g, graph_value *input, dlp_ints order) {
    dlp_shape shape = {0};
    view_params view = dlpi_whole_view();
    dlpi_graph_check(g, dlp_permute_shape(input->tensor.shape, &(dlp_permute_params){order}, &shape));
    for (int32_t axis = 0; axis < shape.rank; axis++)
        view.axes[axis] =
            order.count ? (int32_t)(order.values[axis] + shape.rank) % shape.rank : shape.rank - 1 - axis;
    return dlpi_graph_view(g, input, &view, shape);
}

graph_value *dlpi_graph_broadcast(graph *g, graph_value *input, dlp_shape shape) {
    const dlp_shape *own = &input->tensor.shape;
    if (!dlpi_graph_check(g, dlp_broadcast_shape(*own, &(dlp_broadcast_params){shape}, &shape)) ||
        dlp_shape_equal(*own, shape))
        return input;
    view_params view = dlpi_whole_view();
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        const int32_t from = axis - (shape.rank - own->rank);
        view.axes[axis] = from >= 0 && own->dims[from] == shape.dims[axis] ? from : -1;
    }
    return dlpi_graph_view(g, input, &view, shape);
}

/* The output's layout was chosen so that it can be seen in the input's shape. */
dlp_status dlpi_run_copy(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                         dlp_tensor *outputs) {
    if (!outputs->buffer)
        TRY(dlp_tensor_create(context, inputs->dtype, node->outputs[0]->tensor.shape, NULL, outputs));
    dlp_tensor target;
    dlpi_apply_reshape(outputs, inputs->shape, &target);
    return dlp_copy(context, inputs, &target);
}

graph_value *dlpi_graph_reshape(graph *g, graph_value *input, dlp_shape shape) {
    if (dlp_shape_equal(input->tensor.shape, shape))
        return input;
    graph_value *result = dlpi_graph_value(g, input->tensor.dtype, shape);
    if (value_elements(result) != value_elements(input))
        dlpi_graph_check(g, INVALID("%s cannot be reshaped to %s", dlp_shape_print(input->tensor.shape).text,
                                    dlp_shape_print(shape).text));
    return dlpi_graph_add(g, &(graph_node){NODE_RESHAPE, NULL, 1, &input, .outputs = {result}});
}

graph_value *dlpi_graph_copy(graph *g, graph_value *input) {
    graph_value *result = dlpi_graph_value(g, input->tensor.dtype, input->tensor.shape);
    return dlpi_graph_add_unfolded(g, &(graph_node){NODE_COPY, NULL, 1, &input, .outputs = {result}});
}

graph_value *dlpi_graph_output(graph *g, graph_value *value, const dlp_tensor *given, int32_t port) {
    graph_value *output = dlpi_graph_copy(g, value);
    output->storage = STORAGE_OUTPUT;
    output->port = port;
    output->has_layout =
        given->buffer && dlp_shape_equal(given->shape, value->tensor.shape) && !dlp_tensor_is_dense(given);
    for (int32_t axis = 0; output->has_layout && axis < given->shape.rank; axis++)
        output->tensor.strides[axis] = given->shape.dims[axis] > 1 ? given->strides[axis] : 0;
    return output;
}
