/* Operators whose results are known as soon as the shapes are. */
#include "model/lower/call.h"

#include "base/element.h"
#include "base/integer.h"

#include <math.h>

static graph_value *lower_constant(const operator_call *call) {
    if (call->node->attribute_count != 1)
        return REFUSE(call, "it has %" PRId32 " values, not one", call->node->attribute_count);
    const ir_attribute *value = call->node->attributes + 0;
    switch (value->type) {
    case ATTRIBUTE_FLOAT:
        return dlpi_graph_literal(call->g, DLP_FLOAT32, (dlp_shape){0}, &value->f);
    case ATTRIBUTE_INT:
        return dlpi_graph_literal(call->g, DLP_INT64, (dlp_shape){0}, &value->i);
    case ATTRIBUTE_FLOATS:
        return dlpi_graph_literal(call->g, DLP_FLOAT32, DLP_SHAPE(value->count), value->floats);
    case ATTRIBUTE_INTS:
        return dlpi_graph_literal(call->g, DLP_INT64, DLP_SHAPE(value->count), value->ints);
    default:
        return dlpi_graph_constant(call->g, value->tensor->constant);
    }
}

static graph_value *lower_constant_of_shape(const operator_call *call) {
    graph *g = call->g;
    const ir_attribute *given = dlpi_ir_attribute(call->node, "value");
    graph_value *element =
        given ? dlpi_graph_reshape(g, dlpi_graph_constant(g, given->tensor->constant), (dlp_shape){0})
              : dlpi_graph_scalar(g, DLP_FLOAT32, 0);
    const dlp_ints dims = dlpi_call_short(call, NULL, 0);
    dlp_shape shape = {0};
    dlpi_graph_check(g, dlp_shape_from_range(dims.values, dims.count, &shape));
    return dlpi_graph_broadcast(g, element, shape);
}

/* -1 if there is no end, or it is too far. */
static int64_t range_length(const operator_call *call) {
    if (dlpi_dtype_is_float(call->inputs[0]->tensor.dtype)) {
        double ends[3] = {0};
        for (int32_t i = 0; i < 3; i++) {
            const void *data = dlpi_graph_data(call->g, call->inputs[i]);
            ends[i] = data ? dlpi_element_read(call->inputs[i]->tensor.dtype, data) : 0;
        }
        const double length = ceil((ends[1] - ends[0]) / ends[2]);
        return ends[2] != 0 && length < (double)INT64_MAX ? (int64_t)fmax(length, 0) : -1;
    }
    const int64_t step = max_i64(dlpi_call_short(call, NULL, 2).values[0], -INT64_MAX);
    const int64_t start = dlpi_call_short(call, NULL, 0).values[0];
    const int64_t limit = dlpi_call_short(call, NULL, 1).values[0];
    const int64_t distance = step > 0 ? saturating_sub(limit, start) : saturating_sub(start, limit);
    return step == 0 || distance == INT64_MAX ? -1 : ceil_div(max_i64(distance, 0), abs_i64(step));
}

static graph_value *lower_range(const operator_call *call) {
    for (int32_t i = 0; i < 3; i++)
        if (value_elements(call->inputs[i]) != 1 || input_shape(call, i).rank > 1)
            return REFUSE(call, "input %" PRId32 " is %s, not a scalar", i,
                          dlp_shape_print(input_shape(call, i)).text);
    const int64_t length = range_length(call);
    if (length < 0)
        return REFUSE(call, "its start, limit and delta give no finite length");
    map_builder map = {.expression.shape = DLP_SHAPE(length)};
    dlp_expression *e = &map.expression;
    const dlp_term delta = dlpi_map_operand(call->g, &map, call->inputs[2]);
    const dlp_term start = dlpi_map_operand(call->g, &map, call->inputs[0]);
    dlp_term_binary(
        e, DLP_OP_ADD, start,
        dlp_term_binary(e, DLP_OP_MUL, dlp_term_index(e, call->inputs[0]->tensor.dtype, 0), delta));
    return dlpi_graph_map(call->g, &map);
}

static int64_t clamped_axis(int64_t axis, int32_t rank) {
    return clamp_i64(axis < 0 ? axis + rank : axis, 0, rank);
}

static graph_value *lower_shape(const operator_call *call) {
    const dlp_shape shape = input_shape(call, 0);
    const int64_t start = clamped_axis(dlpi_call_int(call, "start", 0), shape.rank);
    const int64_t end = clamped_axis(dlpi_call_int(call, "end", shape.rank), shape.rank);
    return dlpi_graph_literal(call->g, DLP_INT64, DLP_SHAPE(max_i64(end - start, 0)), shape.dims + start);
}

static graph_value *lower_size(const operator_call *call) {
    return dlpi_graph_literal(call->g, DLP_INT64, (dlp_shape){0},
                              &(int64_t){value_elements(call->inputs[0])});
}

static graph_value *lower_eye_like(const operator_call *call) {
    const int64_t k = clamp_i64(dlpi_call_int(call, "k", 0), -(INT64_C(1) << 53), INT64_C(1) << 53);
    if (!dlpi_call_expect(call, 0, DLP_SHAPE(-1, -1)))
        return call->inputs[0];
    return dlpi_graph_cast(
        call->g, FORMULA(call->g, "index(1) - index(0) == k", WHOLE(k), SHAPED(input_shape(call, 0))),
        dlpi_call_type(call, "dtype", type_of(call->inputs[0])));
}

const model_operator dlpi_source_operators[] = {
    {"Constant", lower_constant, INPUTS(0, 0),
     .attributes = "value:t value_float:f value_floats:F value_int:i value_ints:I"},
    {"ConstantOfShape", lower_constant_of_shape, INPUTS(1, 1), .attributes = "value:t",
     .known_inputs = INPUT(0)},
    {"EyeLike", lower_eye_like, INPUTS(1, 1), .attributes = "dtype:i k:i", .unread_inputs = INPUT(0)},
    {"Range", lower_range, INPUTS(3, 3), .known_inputs = INPUT(0) | INPUT(1) | INPUT(2)},
    {"Shape", lower_shape, INPUTS(1, 1), .attributes = "start:i end:i", .unread_inputs = INPUT(0)},
    {"Size", lower_size, INPUTS(1, 1), .unread_inputs = INPUT(0)},
    {0},
};
