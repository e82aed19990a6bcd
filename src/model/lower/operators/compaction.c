/* Operators whose size depends on the data. A forerunner counts their results on the device, and the host
 * reads only that count. */
#include "model/lower/call.h"

#include "base/integer.h"

/* In row-major order, 1 for each element that is not zero, and 0 for the others. */
static graph_value *nonzero_flags(graph *g, graph_value *input) {
    graph_value *flags = dlpi_graph_cast(g, dlpi_graph_cast(g, input, DLP_BOOL), DLP_INT32);
    return dlpi_graph_reshape(g, flags, DLP_SHAPE(value_elements(input)));
}

static graph_value *count_nonzero(graph *g, graph_value *input) {
    dlp_shape positions;
    dlpi_graph_check(g, dlp_nonzero_shape(shape_of(input), &(dlp_nonzero_params){0}, &positions));
    return dlpi_graph_reduce(g, DLP_REDUCE_SUM, nonzero_flags(g, input), DLP_INTS(0));
}

static int64_t read_count(const operator_call *call) {
    return dlpi_call_int_input(call, call->node->op->most_inputs, 0);
}

/* A list of `size`, which has values[i] at places[i]. */
static graph_value *placed(graph *g, graph_value *values, graph_value *places, int64_t size) {
    return dlpi_graph_scatter_nd(g, dlpi_graph_filled(g, type_of(values), DLP_SHAPE(size), 0),
                                 dlpi_graph_unsqueeze(g, places, 1), values, DLP_SCATTER_REPLACE);
}

/* The row-major positions of the `count` elements that are not zero. */
static graph_value *nonzero_positions(graph *g, graph_value *input, int64_t count) {
    if (count == 0 || count == value_elements(input))
        return dlpi_graph_cast(g, dlpi_graph_count_up(g, count), DLP_INT32);
    graph_value *flags = dlpi_graph_cast(g, input, DLP_BOOL);
    return dlpi_graph_add(g, &(graph_node){NODE_NONZERO, &(dlp_nonzero_params){.max_count = count}, 1, &flags,
                                           .outputs = {dlpi_graph_value(g, DLP_INT32, DLP_SHAPE(count))}});
}

static graph_value *lower_count_nonzero(const operator_call *call) {
    return count_nonzero(call->g, call->inputs[0]);
}

static graph_value *lower_nonzero(const operator_call *call) {
    graph *g = call->g;
    const dlp_shape shape = input_shape(call, 0);
    const int64_t count = read_count(call);
    if (count == 0 || shape.rank == 0)
        return dlpi_graph_literal(g, DLP_INT64, DLP_SHAPE(shape.rank, count), NULL);
    graph_value *position = dlpi_graph_unsqueeze(g, nonzero_positions(g, call->inputs[0], count), 0);
    int64_t strides[DLP_MAX_RANK];
    for (int32_t axis = 0; axis < shape.rank; axis++)
        strides[axis] = dlpi_span(call->inputs[0], axis + 1, shape.rank);
    graph_value *stride =
        cast_like(g, dlpi_graph_literal(g, DLP_INT64, DLP_SHAPE(shape.rank, 1), strides), position);
    graph_value *size =
        cast_like(g, dlpi_graph_literal(g, DLP_INT64, DLP_SHAPE(shape.rank, 1), shape.dims), position);
    return FORMULA(g, shape.rank == 1 ? "long(position)" : "long(position / stride % size)", TENSOR(position),
                   TENSOR(stride), TENSOR(size));
}

/* The input, which is flattened unless the node has an axis. */
static graph_value *along_axis(const operator_call *call, int32_t *axis) {
    const ir_attribute *given = dlpi_ir_attribute(call->node, "axis");
    graph_value *x = call->inputs[0];
    *axis = given ? dlpi_call_axis(call, given->i, shape_of(x).rank) : 0;
    return given ? x : dlpi_graph_reshape(call->g, x, DLP_SHAPE(value_elements(x)));
}

/* What lies past the end of the axis does not count. */
static graph_value *compress_condition(const operator_call *call) {
    int32_t axis = 0;
    const dlp_shape shape = shape_of(along_axis(call, &axis));
    dlpi_call_expect(call, 1, DLP_SHAPE(-1));
    return dlpi_graph_slice_axis(call->g, call->inputs[1], 0, 0,
                                 min_i64(value_elements(call->inputs[1]), shape.dims[axis]));
}

static graph_value *lower_count_condition(const operator_call *call) {
    return count_nonzero(call->g, compress_condition(call));
}

static graph_value *lower_compress(const operator_call *call) {
    int32_t axis = 0;
    graph_value *x = along_axis(call, &axis);
    return dlpi_graph_gather(call->g, x,
                             nonzero_positions(call->g, compress_condition(call), read_count(call)), axis);
}

/* Its other outputs are the order that sorts the slices, and whether each of those differs from the one
 * before. */
static graph_value *lower_count_unique(const operator_call *call) {
    graph *g = call->g;
    int32_t axis = 0;
    graph_value *x = along_axis(call, &axis);
    x = dlpi_graph_move_axis(g, x, axis, 0);
    const int64_t count = shape_of(x).dims[0];
    const int64_t columns = dlpi_span(x, 1, DLP_MAX_RANK);
    if (columns > MANY)
        dlpi_graph_check(g, FAIL(DLP_UNSUPPORTED, "its slices have %" PRId64 " elements, but the limit is %d",
                                 columns, MANY));
    graph_value *rows = dlpi_graph_reshape(g, x, DLP_SHAPE(count, columns));
    graph_value *order = dlpi_graph_cast(g, dlpi_graph_count_up(g, count), DLP_INT64);
    for (int64_t column = columns - 1; column >= 0 && dlpi_graph_is_sound(g); column--) {
        graph_value *keys = dlpi_graph_gather(g, dlpi_graph_pick(g, rows, 1, column), order, 0);
        order = dlpi_graph_gather(g, order, dlpi_graph_sort(g, keys), 0);
    }
    rows = dlpi_graph_gather(g, rows, order, 0);
    graph_value *before = count > 0 ? dlpi_graph_pad_axis(g, rows, 0, 1, -1, 0) : rows;
    graph_value *differs = dlpi_graph_reduce(
        g, DLP_REDUCE_MAX, dlpi_graph_binary(g, DLP_OP_NOT_EQUAL, rows, before), DLP_INTS(1));
    call->outputs[1] = order;
    call->outputs[2] = dlpi_graph_pick(
        g, FORMULA(g, "differs | index(0) == 0", TENSOR(differs), SHAPED(DLP_SHAPE(count, 1))), 1, 0);
    return count_nonzero(g, call->outputs[2]);
}

static graph_value *lower_unique(const operator_call *call) {
    graph *g = call->g;
    const int64_t count = read_count(call);
    graph_value *order = call->inputs[2];
    graph_value *is_first = call->inputs[3];
    const int64_t length = value_elements(order);
    graph_value *starts = nonzero_positions(g, is_first, count);
    graph_value *ends = count > 0 ? dlpi_graph_pad_axis(g, starts, 0, -1, 1, (double)length) : starts;
    graph_value *counts = FORMULA(g, "long(ends - starts)", TENSOR(ends), TENSOR(starts));
    graph_value *firsts = dlpi_graph_gather(g, order, starts, 0);
    graph_value *seen = dlpi_graph_cumsum(g, nonzero_flags(g, is_first), (dlp_cumsum_params){0});
    graph_value *inverse = placed(g, FORMULA(g, "long(seen - 1)", TENSOR(seen)), order, length);
    if (!dlpi_call_int(call, "sorted", 1)) {
        graph_value *by_appearance = dlpi_graph_sort(g, firsts);
        firsts = dlpi_graph_gather(g, firsts, by_appearance, 0);
        counts = dlpi_graph_gather(g, counts, by_appearance, 0);
        inverse = dlpi_graph_gather(
            g, placed(g, cast_like(g, dlpi_graph_count_up(g, count), inverse), by_appearance, count), inverse,
            0);
    }
    call->outputs[1] = firsts;
    call->outputs[2] = inverse;
    call->outputs[3] = counts;
    int32_t axis = 0;
    graph_value *x = along_axis(call, &axis);
    return dlpi_graph_gather(g, x, firsts, axis);
}

static graph_value *corners_of(graph *g, graph_value *boxes) {
    graph_value *centre = dlpi_graph_slice_axis(g, boxes, 2, 0, 2);
    graph_value *size = dlpi_graph_slice_axis(g, boxes, 2, 2, 2);
    return dlpi_graph_join(g, FORMULA(g, "centre - size / 2", TENSOR(centre), TENSOR(size)),
                           FORMULA(g, "centre + size / 2", TENSOR(centre), TENSOR(size)), 2);
}

/* Its other output is the result of dlp_suppress. */
static graph_value *lower_count_kept(const operator_call *call) {
    graph *g = call->g;
    dlp_suppress_params params = {max_i64(dlpi_call_int_input(call, 2, 0), 0),
                                  dlpi_call_float_input(call, 3, 0), call->inputs[4] != NULL,
                                  .score_threshold = dlpi_call_float_input(call, 4, 0)};
    graph_value *inputs[] = {dlpi_graph_cast(g, call->inputs[0], DLP_FLOAT32),
                             dlpi_graph_cast(g, call->inputs[1], DLP_FLOAT32)};
    dlp_shape shape = {0};
    if (dlpi_graph_check(g,
                         dlp_suppress_shape(input_shape(call, 0), input_shape(call, 1), &params, &shape)) &&
        dlpi_call_int(call, "center_point_box", 0))
        inputs[0] = corners_of(g, inputs[0]);
    graph_value *kept = call->outputs[1] =
        dlpi_graph_add(g, &(graph_node){NODE_SUPPRESS, &params, 2, inputs,
                                        .outputs = {dlpi_graph_value(g, DLP_INT32, shape)}});
    return count_nonzero(g, FORMULA(g, "kept >= 0", TENSOR(kept)));
}

static graph_value *lower_suppression(const operator_call *call) {
    graph *g = call->g;
    graph_value *kept = call->inputs[6];
    const int64_t count = read_count(call);
    const int64_t classes = shape_of(kept).dims[1];
    const int64_t places = shape_of(kept).dims[2];
    graph_value *at =
        dlpi_graph_unsqueeze(g, nonzero_positions(g, FORMULA(g, "kept >= 0", TENSOR(kept)), count), 1);
    graph_value *box =
        dlpi_graph_gather(g, dlpi_graph_reshape(g, kept, DLP_SHAPE(value_elements(kept))), at, 0);
    return FORMULA(
        g, "list = at / places; long(index(1) == 0 ? list / classes : index(1) == 1 ? list % classes : box)",
        TENSOR(at), TENSOR(box), WHOLE(places), WHOLE(classes), SHAPED(DLP_SHAPE(count, 3)));
}

const model_operator dlpi_compaction_operators[] = {
    {"Compress", lower_compress, INPUTS(2, 2), .attributes = "axis:i", .known_inputs = INPUT(2),
     MEASURED_BY(lower_count_condition, INPUTS(2, 2), .attributes = "axis:i", .unread_inputs = INPUT(0))},
    {"NonMaxSuppression", lower_suppression, INPUTS(2, 5), .attributes = "center_point_box:i=0|1",
     .known_inputs = INPUT(5),
     MEASURED_BY(lower_count_kept, INPUTS(2, 5), .more_outputs = 1, .attributes = "center_point_box:i",
                 .known_inputs = INPUT(2) | INPUT(3) | INPUT(4))},
    {"NonZero", lower_nonzero, INPUTS(1, 1), .known_inputs = INPUT(1),
     MEASURED_BY(lower_count_nonzero, INPUTS(1, 1))},
    {"Unique", lower_unique, INPUTS(1, 1), .more_outputs = 3, .attributes = "axis:i sorted:i=1|0",
     .known_inputs = INPUT(1),
     MEASURED_BY(lower_count_unique, INPUTS(1, 1), .more_outputs = 2, .attributes = "axis:i")},
    {0},
};
