/* Operators whose work or size depends on the data. Each ends a segment of the plan. */
#include "model/lower/call.h"

#include "model/graph/maps.h"
#include "model/graph/views.h"

SIMPLE_NODE(reduce, NODE_REDUCE, dlp_reduce_params)
SIMPLE_NODE(cumsum, NODE_CUMSUM, dlp_cumsum_params)

/* Counts are int32, which every device has, unless there are too many elements. */
static dlp_dtype count_type(const graph_value *input) {
    return value_elements(input) < INT32_MAX ? DLP_INT32 : DLP_INT64;
}

/* In row-major order, 1 for each element that is not zero, and 0 for the others. */
static graph_value *nonzero_flags(graph *g, graph_value *input) {
    graph_value *flags = dlpi_graph_cast(g, dlpi_graph_cast(g, input, DLP_BOOL), count_type(input));
    return dlpi_graph_reshape(g, flags, DLP_SHAPE(value_elements(input)));
}

static graph_value *lower_count_nonzero(const operator_call *call) {
    return reduce_node(call->g, nonzero_flags(call->g, call->inputs[0]),
                       (dlp_reduce_params){.op = DLP_REDUCE_SUM});
}

/* The row-major positions of the `count` elements that are not zero. Each is scattered to its rank among
 * them, and all the others to a spare place at the end. */
static graph_value *nonzero_positions(graph *g, graph_value *input, int64_t count) {
    const dlp_dtype dtype = count_type(input);
    graph_value *flags = nonzero_flags(g, input);
    graph_value *ranks = cumsum_node(g, flags, (dlp_cumsum_params){.exclusive = true});
    graph_value *places = dlpi_graph_select(g, dlpi_graph_cast(g, flags, DLP_BOOL), ranks,
                                            dlpi_graph_scalar(g, dtype, (double)count));
    map_builder positions = {.expression.shape = flags->tensor.shape};
    dlp_term_index(&positions.expression, dtype, 0);
    /* As a constant, the positions would take their full size in every plan. */
    graph_value *operands[] = {dlpi_graph_broadcast(g, dlpi_graph_scalar(g, dtype, 0), DLP_SHAPE(count + 1)),
                               dlpi_graph_reshape(g, places, DLP_SHAPE(value_elements(input), 1)),
                               input->constant ? dlpi_graph_map(g, &positions)
                                               : dlpi_graph_late_map(g, &positions)};
    graph_value *listed =
        dlpi_graph_call(g, NODE_SCATTER_ND, &(dlp_scatter_nd_params){0}, operands, 3, DLP_SHAPE(count + 1));
    return dlpi_graph_slice_axis(g, listed, 0, 0, count);
}

static graph_value *lower_nonzero(const operator_call *call) {
    graph *g = call->g;
    const dlp_shape shape = input_shape(call, 0);
    const int64_t count = dlpi_call_short(call, NULL, 1).values[0];
    if (count == 0 || shape.rank == 0)
        return dlpi_graph_literal(g, DLP_INT64, DLP_SHAPE(shape.rank, count), NULL);
    graph_value *positions =
        dlpi_graph_reshape(g, nonzero_positions(g, call->inputs[0], count), DLP_SHAPE(1, count));
    /* Row `axis` of the result is position / stride % size. */
    int64_t strides[DLP_MAX_RANK];
    for (int64_t axis = shape.rank - 1, stride = 1; axis >= 0; stride *= shape.dims[axis--])
        strides[axis] = stride;
    const dlp_dtype dtype = positions->tensor.dtype;
    graph_value *by_stride =
        dlpi_graph_cast(g, dlpi_graph_literal(g, DLP_INT64, DLP_SHAPE(shape.rank, 1), strides), dtype);
    graph_value *by_size =
        dlpi_graph_cast(g, dlpi_graph_literal(g, DLP_INT64, DLP_SHAPE(shape.rank, 1), shape.dims), dtype);
    return dlpi_graph_cast(
        g, dlpi_graph_binary(g, DLP_OP_MOD, dlpi_graph_binary(g, DLP_OP_DIV, positions, by_stride), by_size),
        DLP_INT64);
}

static const model_operator count_nonzero = {"NonZero", lower_count_nonzero, INPUTS(1, 1),
                                             .role = ROLE_MEASURE};

const model_operator dlpi_control_operators[] = {
    {"If", INPUTS(1, 1), .more_outputs = MANY, .attributes = "then_branch:g else_branch:g", .role = ROLE_IF},
    {"Loop", INPUTS(0, MANY), .more_outputs = MANY, .attributes = "body:g", .role = ROLE_LOOP},
    {"NonZero", lower_nonzero, INPUTS(1, 1), .known_inputs = INPUT(1), .measure = &count_nonzero},
    {0},
};
