/* Operators that read or write at indices which come from a tensor. */
#include "model/lower/call.h"

#include "base/integer.h"
#include "model/lower/shared.h"

static int32_t axis_attribute(const operator_call *call, const char *name, int64_t fallback) {
    return dlpi_call_axis(call, dlpi_call_int(call, name, fallback), input_shape(call, 0).rank);
}

/* One known index is a view. */
static graph_value *lower_gather(const operator_call *call) {
    const int32_t axis = axis_attribute(call, "axis", 0);
    graph_value *indices = call->inputs[1];
    if (!indices->constant || value_elements(indices) != 1 || shape_of(indices).rank > 1)
        return dlpi_graph_gather(call->g, call->inputs[0], indices, axis);
    const int64_t index = dlpi_call_int_input(call, 1, 0);
    const int64_t size = input_shape(call, 0).dims[axis];
    if (index < -size || index >= size)
        return REFUSE(call, "index %" PRId64 " is out of range for axis %" PRId32 " of size %" PRId64, index,
                      axis, size);
    const int64_t place = index < 0 ? index + size : index;
    return shape_of(indices).rank == 0 ? dlpi_graph_pick(call->g, call->inputs[0], axis, place)
                                       : dlpi_graph_slice_axis(call->g, call->inputs[0], axis, place, 1);
}

static graph_value *lower_gather_elements(const operator_call *call) {
    return dlpi_graph_gather_elements(call->g, call->inputs[0], call->inputs[1],
                                      axis_attribute(call, "axis", 0));
}

static graph_value *lower_gather_nd(const operator_call *call) {
    return dlpi_graph_gather_nd(
        call->g, call->inputs[0], call->inputs[1],
        (int32_t)clamp_i64(dlpi_call_int(call, "batch_dims", 0), INT32_MIN, INT32_MAX));
}

static graph_value *lower_scatter_nd(const operator_call *call) {
    return dlpi_graph_scatter_nd(call->g, call->inputs[0], call->inputs[1], call->inputs[2],
                                 (dlp_scatter_op)dlpi_call_choice(call, "reduction"));
}

/* The axes up to the last one along which the value may vary. */
static int32_t varying_rank(const graph_value *value) {
    const graph_node *producer = value->producer;
    const view_params *view = producer && producer->kind == NODE_VIEW ? producer->params : NULL;
    int32_t rank = shape_of(value).rank;
    while (rank > 0 && (shape_of(value).dims[rank - 1] == 1 || (view && view->axes[rank - 1] < 0)))
        rank--;
    return rank;
}

/* Exporters repeat an index along the last axes to move whole rows, and those then stay rows. */
static graph_value *scatter_along(graph *g, graph_value *x, graph_value *indices, graph_value *updates,
                                  int32_t axis, dlp_scatter_op op) {
    dlp_shape listed = shape_of(indices);
    const int32_t varying = (int32_t)max_i64(varying_rank(indices), axis + 1);
    for (; listed.rank > varying && listed.dims[listed.rank - 1] == shape_of(x).dims[listed.rank - 1];
         listed.rank--)
        indices = dlpi_graph_pick(g, indices, listed.rank - 1, 0);
    if (listed.rank == DLP_MAX_RANK)
        dlpi_graph_check(g,
                         FAIL(DLP_UNSUPPORTED, "its indices vary along more than %d axes", DLP_MAX_RANK - 1));
    if (!dlpi_graph_is_sound(g))
        return x;
    const int32_t depth = listed.rank;
    listed.dims[listed.rank++] = 1;
    graph_value *coordinates[DLP_MAX_RANK];
    for (int32_t other = 0; other < depth; other++) {
        graph_value *line = other == axis
                                ? dlpi_graph_reshape(g, indices, listed)
                                : dlpi_graph_reshape(g, dlpi_graph_count_up(g, listed.dims[other]),
                                                     dlpi_line_shape(listed.rank, other, listed.dims[other]));
        coordinates[other] = dlpi_graph_broadcast(g, cast_like(g, line, indices), listed);
    }
    return dlpi_graph_scatter_nd(
        g, x, depth == 1 ? coordinates[0] : dlpi_graph_concat(g, coordinates, depth, depth), updates, op);
}

static graph_value *lower_scatter_elements(const operator_call *call) {
    const int32_t axis = axis_attribute(call, "axis", 0);
    dlp_shape shape = {0};
    if (!dlpi_graph_check(call->g, dlp_gather_elements_shape(input_shape(call, 0), input_shape(call, 1),
                                                             &(dlp_gather_params){axis}, &shape)) ||
        !dlpi_call_expect(call, 2, shape) || dlp_shape_total_size(shape) == 0)
        return call->inputs[0];
    return scatter_along(call->g, call->inputs[0], call->inputs[1], call->inputs[2], axis,
                         (dlp_scatter_op)dlpi_call_choice(call, "reduction"));
}

graph_value *dlpi_write_cache(graph *g, graph_value *cache, graph_value *update, graph_value *starts,
                              int32_t axis, bool wraps) {
    const dlp_shape shape = shape_of(update);
    const int64_t room = shape_of(cache).dims[axis];
    if (!dlpi_graph_is_sound(g) || value_elements(update) == 0)
        return cache;
    starts = starts ? dlpi_graph_reshape(g, starts, dlpi_line_shape(shape.rank, 0, shape.dims[0])) : NULL;
    /* A negative start must not count from the end. */
    graph_value *places = FORMULA(
        g, wraps ? "(index(axis) + starts) % room" : "at = index(axis) + starts; at < 0 ? at - room : at",
        TENSOR(starts), WHOLE(axis), WHOLE(room),
        SHAPED(dlpi_line_shape(shape.rank, axis, shape.dims[axis])));
    /* As a view that is not folded, it shows along which axes it repeats. */
    places = places->constant ? dlpi_graph_copy(g, places) : places;
    return scatter_along(g, cache, dlpi_graph_broadcast(g, places, shape), update, axis, DLP_SCATTER_REPLACE);
}

static graph_value *lower_tensor_scatter(const operator_call *call) {
    const int32_t axis = axis_attribute(call, "axis", -2);
    dlp_shape shape = input_shape(call, 0);
    shape.dims[axis] = min_i64(input_shape(call, 1).dims[axis], shape.dims[axis]);
    if (axis == 0)
        return REFUSE(call, "its axis must not be that of the batch");
    dlpi_call_expect(call, 1, shape);
    dlpi_call_expect(call, 2, DLP_SHAPE(shape.dims[0]));
    return dlpi_write_cache(call->g, call->inputs[0], call->inputs[1], call->inputs[2], axis,
                            dlpi_call_choice(call, "mode"));
}

/* ONNX's tests count the indices through the smallest output, and ONNX Runtime through the one that is asked
 * for. */
static graph_value *lower_max_unpool(const operator_call *call) {
    graph *g = call->g;
    graph_value *x = call->inputs[0];
    dlp_shape shape = shape_of(x);
    const dlp_ints kernel = dlpi_call_short(call, "kernel_shape", ABSENT);
    const dlp_ints strides = dlpi_call_short(call, "strides", ABSENT);
    const dlp_ints pads = dlpi_call_short(call, "pads", ABSENT);
    const dlp_ints asked = dlpi_call_short(call, NULL, 2);
    if (kernel.count != shape.rank - 2 || (strides.count && strides.count != kernel.count) ||
        (pads.count && pads.count != 2 * kernel.count))
        return REFUSE(call, "its kernel_shape, strides or pads do not fit %s", dlp_shape_print(shape).text);
    for (int32_t i = 0; i < kernel.count; i++) {
        const double size =
            (double)(shape.dims[2 + i] - 1) * (strides.count ? (double)strides.values[i] : 1) +
            (double)kernel.values[i] -
            (pads.count ? (double)pads.values[i] + (double)pads.values[kernel.count + i] : 0);
        shape.dims[2 + i] = size >= 0 && size < 0x1p53 ? (int64_t)size : -1;
    }
    dlp_shape given = shape;
    dlpi_graph_check(g, dlp_shape_from_range(shape.dims, shape.rank, &shape));
    if (asked.count > 0 && dlpi_graph_check(g, dlp_shape_from_range(asked.values, asked.count, &given)) &&
        !dlp_shape_equal(given, shape))
        dlpi_graph_check(g, FAIL(DLP_UNSUPPORTED,
                                 "its indices may count through its output_shape %s or through %s, and "
                                 "engines differ on which",
                                 dlp_shape_print(given).text, dlp_shape_print(shape).text));
    if (!dlpi_call_expect(call, 1, shape_of(x)))
        return x;
    graph_value *flat =
        dlpi_graph_scatter_nd(g, dlpi_graph_filled(g, type_of(x), DLP_SHAPE(dlp_shape_total_size(shape)), 0),
                              dlpi_graph_reshape(g, call->inputs[1], DLP_SHAPE(value_elements(x), 1)),
                              dlpi_graph_reshape(g, x, DLP_SHAPE(value_elements(x))), DLP_SCATTER_REPLACE);
    return dlpi_graph_reshape(g, flat, shape);
}

static graph_value *lower_reverse_sequence(const operator_call *call) {
    graph *g = call->g;
    const dlp_shape shape = input_shape(call, 0);
    const int32_t batch = axis_attribute(call, "batch_axis", 1);
    const int32_t time = axis_attribute(call, "time_axis", 0);
    if (batch == time)
        return REFUSE(call, "batch_axis and time_axis are the same");
    dlpi_call_expect(call, 1, DLP_SHAPE(shape.dims[batch]));
    graph_value *length =
        dlpi_graph_reshape(g, call->inputs[1], dlpi_line_shape(shape.rank, batch, shape.dims[batch]));
    graph_value *from = FORMULA(g, "t = index(time); t < length ? length - 1 - t : t", TENSOR(length),
                                WHOLE(time), SHAPED(dlpi_line_shape(shape.rank, time, shape.dims[time])));
    return dlpi_graph_gather_elements(g, call->inputs[0], dlpi_graph_broadcast(g, from, shape), time);
}

/* `chosen` has size 1 along the axis. */
static graph_value *is_chosen(graph *g, graph_value *chosen, int32_t axis, int64_t depth) {
    /* A place out of range stays so, and then fits the narrower type in which devices count faster. */
    graph_value *place = FORMULA(g, "at = long(chosen); min(max(at < 0 ? at + depth : at, -1), depth)",
                                 TENSOR(chosen), WHOLE(depth));
    place = dlpi_graph_cast(g, place, depth <= INT32_MAX ? DLP_INT32 : DLP_INT64);
    return FORMULA(g, "index(axis) == place", TENSOR(place), WHOLE(axis),
                   SHAPED(dlpi_line_shape(shape_of(chosen).rank, axis, depth)));
}

static graph_value *lower_one_hot(const operator_call *call) {
    graph *g = call->g;
    const int32_t axis = dlpi_call_axis(call, dlpi_call_int(call, "axis", -1), input_shape(call, 0).rank + 1);
    call->inputs[1] = dlpi_graph_cast(g, call->inputs[1], DLP_INT64);
    const int64_t depth = dlpi_call_int_input(call, 1, 0);
    graph_value *chosen = dlpi_graph_unsqueeze(g, call->inputs[0], axis);
    if (!dlpi_call_expect(call, 2, DLP_SHAPE(2)))
        return &g->stand_in;
    return dlpi_graph_select(g, is_chosen(g, chosen, axis, depth), dlpi_graph_pick(g, call->inputs[2], 0, 1),
                             dlpi_graph_pick(g, call->inputs[2], 0, 0));
}

/* Before opset 13, all the axes from `axis` on have one maximum together. */
static graph_value *lower_hardmax(const operator_call *call) {
    graph *g = call->g;
    graph_value *x = call->inputs[0];
    const bool flattens = call->model->opset < 13;
    const int32_t axis = axis_attribute(call, "axis", flattens ? 1 : -1);
    const int32_t end = flattens ? DLP_MAX_RANK : axis + 1;
    const dlp_shape rows =
        DLP_SHAPE(dlpi_span(x, 0, axis), dlpi_span(x, axis, end), dlpi_span(x, end, DLP_MAX_RANK));
    if (value_elements(x) == 0)
        return x;
    graph_value *best =
        dlpi_graph_arg_max(g, dlpi_graph_reshape(g, x, rows), (dlp_arg_max_params){1, .keep_dims = true});
    return dlpi_graph_reshape(g, cast_like(g, is_chosen(g, best, 1, rows.dims[1]), x), shape_of(x));
}

#define REDUCTION "reduction:s=none|add|mul|max|min"

const model_operator dlpi_indexing_operators[] = {
    {"Gather", lower_gather, INPUTS(2, 2), .attributes = "axis:i"},
    {"GatherElements", lower_gather_elements, INPUTS(2, 2), .attributes = "axis:i"},
    {"GatherND", lower_gather_nd, INPUTS(2, 2), .attributes = "batch_dims:i"},
    {"Hardmax", lower_hardmax, INPUTS(1, 1), .attributes = "axis:i"},
    {"MaxUnpool", lower_max_unpool, INPUTS(2, 3), .attributes = "kernel_shape:I pads:I strides:I",
     .known_inputs = INPUT(2)},
    {"OneHot", lower_one_hot, INPUTS(3, 3), .attributes = "axis:i", .known_inputs = INPUT(1)},
    {"ReverseSequence", lower_reverse_sequence, INPUTS(2, 2), .attributes = "batch_axis:i time_axis:i"},
    {"Scatter", lower_scatter_elements, INPUTS(3, 3), .attributes = "axis:i"},
    {"ScatterElements", lower_scatter_elements, INPUTS(3, 3), .attributes = "axis:i " REDUCTION},
    {"ScatterND", lower_scatter_nd, INPUTS(3, 3), .attributes = REDUCTION},
    {"TensorScatter", lower_tensor_scatter, INPUTS(2, 3), .attributes = "axis:i mode:s=linear|circular"},
    {0},
};
