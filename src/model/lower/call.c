#include "model/lower/call.h"

#include "base/element.h"
#include "base/text.h"

int64_t dlpi_call_int(const operator_call *call, const char *name, int64_t fallback) {
    return dlpi_ir_int(call->node, name, fallback);
}

float dlpi_call_float(const operator_call *call, const char *name, float fallback) {
    const ir_attribute *attribute = dlpi_ir_attribute(call->node, name);
    return attribute ? attribute->f : fallback;
}

int32_t dlpi_call_choice(const operator_call *call, const char *name) {
    const ir_attribute *attribute = dlpi_ir_attribute(call->node, name);
    return attribute ? dlpi_attribute_choice(dlpi_attribute_rule(call->node->op, name), attribute->s) : 0;
}

int32_t dlpi_call_axis(const operator_call *call, int64_t axis, int32_t rank) {
    if (axis >= -rank && axis < rank)
        return (int32_t)(axis < 0 ? axis + rank : axis);
    dlpi_graph_check(call->g, INVALID("axis %" PRId64 " is out of range for rank %" PRId32, axis, rank));
    return 0;
}

dlp_ints dlpi_axes_from(int32_t first, int32_t rank) {
    dlp_ints axes = {0};
    for (int32_t axis = first; axis < rank; axis++)
        axes.values[axes.count++] = axis;
    return axes;
}

static number_list read_list(const operator_call *call, const char *name, int32_t input, dlp_dtype dtype) {
    const ir_attribute *attribute = name ? dlpi_ir_attribute(call->node, name) : NULL;
    graph_value *value = input == ABSENT ? NULL : call->inputs[input];
    if (attribute && value)
        dlpi_graph_check(call->g, INVALID("%s is given both as an attribute and as an input", name));
    if (attribute)
        return (number_list){true, attribute->count, attribute->ints, attribute->floats};
    if (!value)
        return (number_list){0};
    if (value->tensor.shape.rank > 1 || value_elements(value) > DLP_MAX_PIECES ||
        /* The first opsets give sizes in the type of the data. */
        (dlpi_dtype_is_float(value->tensor.dtype) != dlpi_dtype_is_float(dtype) && call->model->opset >= 6))
        dlpi_graph_check(call->g, INVALID("input %" PRId32 " is %s%s, but must be a list of %s", input,
                                          dlp_dtype_name(value->tensor.dtype),
                                          dlp_shape_print(value->tensor.shape).text,
                                          dtype == DLP_INT64 ? "integers" : "floats"));
    const void *known = dlpi_graph_data(call->g, dlpi_graph_cast(call->g, value, dtype));
    return (number_list){true, known ? (int32_t)value_elements(value) : 0, known, known};
}

number_list dlpi_call_ints(const operator_call *call, const char *name, int32_t input) {
    return read_list(call, name, input, DLP_INT64);
}

number_list dlpi_call_floats(const operator_call *call, const char *name, int32_t input) {
    return read_list(call, name, input, DLP_FLOAT32);
}

dlp_ints dlpi_call_short(const operator_call *call, const char *name, int32_t input) {
    const number_list list = dlpi_call_ints(call, name, input);
    dlp_ints ints = {0};
    if (list.count > DLP_MAX_RANK)
        dlpi_graph_check(call->g,
                         FAIL(DLP_UNSUPPORTED, "%s has %" PRId32 " entries, but rank is limited to %d",
                              name ? name : "a list", list.count, DLP_MAX_RANK));
    for (; list.count <= DLP_MAX_RANK && ints.count < list.count; ints.count++)
        ints.values[ints.count] = list.ints[ints.count];
    return ints;
}

static bool is_single(const operator_call *call, int32_t input, number_list list) {
    if (list.given && list.count != 1)
        dlpi_graph_check(call->g,
                         INVALID("input %" PRId32 " has %" PRId32 " elements, not one", input, list.count));
    return list.count == 1;
}

int64_t dlpi_call_int_input(const operator_call *call, int32_t input, int64_t fallback) {
    const number_list list = dlpi_call_ints(call, NULL, input);
    return is_single(call, input, list) ? list.ints[0] : fallback;
}

float dlpi_call_float_input(const operator_call *call, int32_t input, float fallback) {
    const number_list list = dlpi_call_floats(call, NULL, input);
    return is_single(call, input, list) ? list.floats[0] : fallback;
}

dlp_dtype dlpi_call_type(const operator_call *call, const char *name, dlp_dtype fallback) {
    const ir_attribute *attribute = dlpi_ir_attribute(call->node, name);
    if (attribute)
        dlpi_graph_check(call->g, dlpi_within(name, dlpi_element_type(attribute->i, &fallback)));
    return fallback;
}

bool dlpi_call_wants(const operator_call *call, int32_t output) {
    const ir_node *node = call->node;
    return output < node->output_count && node->outputs[output] && node->outputs[output]->uses > 0;
}

bool dlpi_call_expect(const operator_call *call, int32_t input, dlp_shape shape) {
    const dlp_shape own = call->inputs[input] ? input_shape(call, input) : shape;
    char wanted[256] = "";
    bool fits = own.rank == shape.rank;
    for (int32_t axis = 0; axis < shape.rank; axis++)
        fits &= shape.dims[axis] < 0 || shape.dims[axis] == own.dims[axis];
    for (int32_t axis = 0; !fits && axis < shape.rank; axis++) {
        if (shape.dims[axis] < 0)
            dlpi_append(wanted, sizeof wanted, ",?");
        else
            dlpi_append(wanted, sizeof wanted, ",%" PRId64, shape.dims[axis]);
    }
    return dlpi_graph_check(call->g, fits ? DLP_OK
                                          : INVALID("input %" PRId32 " is %s, but must be (%s)", input,
                                                    dlp_shape_print(own).text, wanted + 1));
}

graph_value *dlpi_call_node(const operator_call *call, graph_node node, dlp_shape shape) {
    node.inputs = call->inputs;
    node.outputs[0] =
        node.outputs[0] ? node.outputs[0] : dlpi_graph_value(call->g, call->inputs[0]->tensor.dtype, shape);
    for (int32_t i = 1; i < NODE_MAX_OUTPUTS; i++)
        call->outputs[i] = node.outputs[i];
    return dlpi_graph_add(call->g, &node);
}
