/* The calls from which lowerings compose their operators. Each takes every type that some lowering gives it.
 */
#ifndef DLPRIM_MODEL_LOWER_NODES_H
#define DLPRIM_MODEL_LOWER_NODES_H

#include "model/graph/concat.h"
#include "model/graph/maps.h"
#include "model/graph/views.h"
#include "model/lower/formula.h"

static inline dlp_shape shape_of(const graph_value *value) {
    return value->tensor.shape;
}

static inline dlp_dtype type_of(const graph_value *value) {
    return value->tensor.dtype;
}

static inline graph_value *cast_like(graph *g, graph_value *value, const graph_value *model) {
    return dlpi_graph_cast(g, value, type_of(model));
}

/* In the type in which a formula would compute. */
static inline graph_value *as_real(graph *g, graph_value *value) {
    return type_of(value) == DLP_FLOAT64 ? value : dlpi_graph_cast(g, value, DLP_FLOAT32);
}

/* The product of the sizes from axis `first` up to `end`. */
int64_t dlpi_span(const graph_value *value, int32_t first, int32_t end);

/* 1s, but for one axis. */
dlp_shape dlpi_line_shape(int32_t rank, int32_t axis, int64_t size);

graph_value *dlpi_graph_filled(graph *g, dlp_dtype dtype, dlp_shape shape, double value);
/* 0, 1, 2 and so on. */
graph_value *dlpi_graph_count_up(graph *g, int64_t count);

graph_value *dlpi_graph_unsqueeze(graph *g, graph_value *x, int32_t axis);
/* One place along an axis, which the result lacks. */
graph_value *dlpi_graph_pick(graph *g, graph_value *x, int32_t axis, int64_t place);
graph_value *dlpi_graph_move_axis(graph *g, graph_value *x, int32_t from, int32_t to);
graph_value *dlpi_graph_flip(graph *g, graph_value *x, int32_t axis);
graph_value *dlpi_graph_join(graph *g, graph_value *first, graph_value *second, int32_t axis);

graph_value *dlpi_graph_pad(graph *g, graph_value *x, dlp_pad_params params);
/* A negative pad removes elements. */
graph_value *dlpi_graph_pad_axis(graph *g, graph_value *x, int32_t axis, int64_t before, int64_t after,
                                 double value);

/* The axes stay, with size 1. */
graph_value *dlpi_graph_reduce(graph *g, dlp_reduce_op op, graph_value *x, dlp_ints axes);
graph_value *dlpi_graph_arg_max(graph *g, graph_value *x, dlp_arg_max_params params);
graph_value *dlpi_graph_cumsum(graph *g, graph_value *x, dlp_cumsum_params params);
graph_value *dlpi_graph_softmax(graph *g, graph_value *x, dlp_softmax_params params);
graph_value *dlpi_graph_pool(graph *g, graph_value *x, const dlp_pool_params *params);
graph_value *dlpi_graph_matmul(graph *g, graph_value *a, graph_value *b);
/* The indices that sort a list, with equal elements in their order. */
graph_value *dlpi_graph_sort(graph *g, graph_value *list);

graph_value *dlpi_graph_gather(graph *g, graph_value *x, graph_value *indices, int32_t axis);
graph_value *dlpi_graph_gather_elements(graph *g, graph_value *x, graph_value *indices, int32_t axis);
graph_value *dlpi_graph_gather_nd(graph *g, graph_value *x, graph_value *indices, int32_t batch_dims);
graph_value *dlpi_graph_scatter_nd(graph *g, graph_value *x, graph_value *indices, graph_value *updates,
                                   dlp_scatter_op op);

/* Multiplies complex numbers, whose two parts lie along `axis`, by cosine + i * sine. */
graph_value *dlpi_graph_rotate(graph *g, graph_value *x, int32_t axis, graph_value *cosine,
                               graph_value *sine);

#endif
