#include "model/lower/nodes.h"

#include "model/graph/layers.h"
#include "model/lower/call.h"
#include "model/lower/composed.h"

SIMPLE_NODE(pad, NODE_PAD, dlp_pad_params)
SIMPLE_NODE(reduce, NODE_REDUCE, dlp_reduce_params)
SIMPLE_NODE(cumsum, NODE_CUMSUM, dlp_cumsum_params)
SIMPLE_NODE(softmax, NODE_SOFTMAX, dlp_softmax_params)

int64_t dlpi_span(const graph_value *value, int32_t first, int32_t end) {
    int64_t size = 1;
    for (int32_t axis = first; axis < end && axis < value->tensor.shape.rank; axis++)
        size *= value->tensor.shape.dims[axis];
    return size;
}

dlp_shape dlpi_line_shape(int32_t rank, int32_t axis, int64_t size) {
    dlp_shape shape = {rank, {1, 1, 1, 1, 1, 1, 1, 1}};
    shape.dims[axis] = size;
    return shape;
}

graph_value *dlpi_graph_filled(graph *g, dlp_dtype dtype, dlp_shape shape, double value) {
    return dlpi_graph_broadcast(g, dlpi_graph_scalar(g, dtype, value), shape);
}

graph_value *dlpi_graph_count_up(graph *g, int64_t count) {
    return FORMULA(g, "index(0)", SHAPED(DLP_SHAPE(count)));
}

graph_value *dlpi_graph_unsqueeze(graph *g, graph_value *x, int32_t axis) {
    dlp_shape shape = {0};
    dlpi_graph_check(g, dlp_shape_unsqueeze(shape_of(x), axis, &shape));
    return dlpi_graph_reshape(g, x, shape);
}

graph_value *dlpi_graph_pick(graph *g, graph_value *x, int32_t axis, int64_t place) {
    dlp_shape shape = {0};
    x = dlpi_graph_slice_axis(g, x, axis, place, 1);
    dlpi_graph_check(g, dlp_shape_squeeze(shape_of(x), DLP_INTS(axis), &shape));
    return dlpi_graph_reshape(g, x, shape);
}

graph_value *dlpi_graph_move_axis(graph *g, graph_value *x, int32_t from, int32_t to) {
    dlp_ints order = {.count = shape_of(x).rank};
    for (int32_t axis = 0, next = 0; axis < order.count; axis++) {
        next += axis != to && next == from;
        order.values[axis] = axis == to ? from : next++;
    }
    return from == to ? x : dlpi_graph_permute(g, x, order);
}

graph_value *dlpi_graph_flip(graph *g, graph_value *x, int32_t axis) {
    view_params view = dlpi_whole_view();
    view.starts[axis] = shape_of(x).dims[axis] - 1;
    view.steps[axis] = -1;
    return dlpi_graph_view(g, x, &view, shape_of(x));
}

graph_value *dlpi_graph_join(graph *g, graph_value *first, graph_value *second, int32_t axis) {
    return dlpi_graph_concat(g, (graph_value *[]){first, second}, 2, axis);
}

graph_value *dlpi_graph_pad(graph *g, graph_value *x, dlp_pad_params params) {
    return pad_node(g, x, params);
}

graph_value *dlpi_graph_pad_axis(graph *g, graph_value *x, int32_t axis, int64_t before, int64_t after,
                                 double value) {
    dlp_pad_params params = {{.count = shape_of(x).rank}, {.count = shape_of(x).rank}, .value = value};
    params.before.values[axis] = before;
    params.after.values[axis] = after;
    return before == 0 && after == 0 ? x : pad_node(g, x, params);
}

graph_value *dlpi_graph_reduce(graph *g, dlp_reduce_op op, graph_value *x, dlp_ints axes) {
    return reduce_node(g, x, (dlp_reduce_params){op, axes, .keep_dims = true, .empty_means_none = true});
}

graph_value *dlpi_graph_arg_max(graph *g, graph_value *x, dlp_arg_max_params params) {
    dlp_shape shape = {0};
    dlpi_graph_check(g, dlp_arg_max_shape(shape_of(x), &params, &shape));
    return dlpi_graph_add(
        g, &(graph_node){NODE_ARG_MAX, &params, 1, &x, .outputs = {dlpi_graph_value(g, DLP_INT64, shape)}});
}

graph_value *dlpi_graph_cumsum(graph *g, graph_value *x, dlp_cumsum_params params) {
    return cumsum_node(g, x, params);
}

graph_value *dlpi_graph_softmax(graph *g, graph_value *x, dlp_softmax_params params) {
    return (type_of(x) == DLP_FLOAT64 ? dlpi_composed_softmax : softmax_node)(g, x, params);
}

graph_value *dlpi_graph_pool(graph *g, graph_value *x, const dlp_pool_params *params) {
    dlp_shape shape = {0};
    dlpi_graph_check(g, dlp_pool_shape(shape_of(x), params, &shape));
    return type_of(x) == DLP_FLOAT64 ? dlpi_composed_pool(g, x, params, shape)
                                     : dlpi_graph_call(g, NODE_POOL, params, &x, 1, shape);
}

graph_value *dlpi_graph_matmul(graph *g, graph_value *a, graph_value *b) {
    if (dlpi_needs_composing(type_of(a)))
        return dlpi_composed_gemm(g, a, b, NULL, &(dlp_matmul_params){.alpha = 1});
    return dlpi_graph_layer(g, NODE_MATMUL, &(layer_params){0}, (graph_value *[LAYER_OPERANDS]){a, b});
}

graph_value *dlpi_graph_sort(graph *g, graph_value *list) {
    const graph_node node = {NODE_TOP_K, &(dlp_top_k_params){0, value_elements(list), true}, 1, &list,
                             .outputs = {dlpi_graph_value(g, type_of(list), shape_of(list)),
                                         dlpi_graph_value(g, DLP_INT64, shape_of(list))}};
    dlpi_graph_add(g, &node);
    return node.outputs[1];
}

#define GATHER_NODE(name, kind, params_type, setting)                                                        \
    graph_value *dlpi_graph_##name(graph *g, graph_value *x, graph_value *indices, int32_t setting) {        \
        dlp_shape shape = {0};                                                                               \
        const params_type params = {setting};                                                                \
        dlpi_graph_check(g, dlp_##name##_shape(shape_of(x), shape_of(indices), &params, &shape));            \
        return dlpi_graph_call(g, kind, &params, (graph_value *[]){x, indices}, 2, shape);                   \
    }

GATHER_NODE(gather, NODE_GATHER, dlp_gather_params, axis)
GATHER_NODE(gather_elements, NODE_GATHER_ELEMENTS, dlp_gather_params, axis)
GATHER_NODE(gather_nd, NODE_GATHER_ND, dlp_gather_nd_params, batch_dims)

graph_value *dlpi_graph_scatter_nd(graph *g, graph_value *x, graph_value *indices, graph_value *updates,
                                   dlp_scatter_op op) {
    const dlp_scatter_nd_params params = {op};
    dlp_shape shape = {0};
    dlpi_graph_check(
        g, dlp_scatter_nd_shape(shape_of(x), shape_of(indices), shape_of(updates), &params, &shape));
    return dlpi_graph_call(g, NODE_SCATTER_ND, &params, (graph_value *[]){x, indices, updates}, 3, shape);
}

graph_value *dlpi_graph_rotate(graph *g, graph_value *x, int32_t axis, graph_value *cosine,
                               graph_value *sine) {
    graph_value *swapped = dlpi_graph_flip(g, x, axis);
    graph_value *sign =
        FORMULA(g, "2.0 * index(axis) - 1", WHOLE(axis), SHAPED(dlpi_line_shape(shape_of(x).rank, axis, 2)));
    return cast_like(g,
                     FORMULA(g, "x * cosine + swapped * sine * sign", TENSOR(x), TENSOR(cosine),
                             TENSOR(swapped), TENSOR(sine), TENSOR(sign)),
                     x);
}
