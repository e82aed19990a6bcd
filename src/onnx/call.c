/* Calls handlers, and reads their attributes and known inputs for them. */
#include "onnx/operators.h"

#include "base/element.h"
#include "base/integer.h"
#include "graph/maps.h"

#include <string.h>

enum {
    MOST_FIXED_INPUTS = 5
};

void dlpi_onnx_lower(const onnx_network *network, const onnx_node *node, graph *g, graph_value **values) {
    g->source = node->label;
    const onnx_call call = {
        g,
        network,
        node,
        .inputs = dlpi_graph_keep(
            g, NULL, (size_t)max_i64(node->input_count, MOST_FIXED_INPUTS) * sizeof(graph_value *)),
        .outputs = dlpi_graph_keep(
            g, NULL, (size_t)max_i64(node->output_count, NODE_MAX_OUTPUTS) * sizeof(graph_value *)),
    };
    if (!call.inputs || !call.outputs)
        return;
    for (int32_t i = 0; i < node->input_count; i++) {
        const onnx_tensor *tensor = node->inputs[i] == ABSENT ? NULL : &network->tensors[node->inputs[i]];
        call.inputs[i] = !tensor            ? NULL
                         : tensor->constant ? dlpi_onnx_weight(tensor, g)
                                            : values[node->inputs[i]];
    }
    call.outputs[0] = node->op->lower(&call);
    for (int32_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] != ABSENT)
            values[node->outputs[i]] = call.outputs[i];
}

void dlpi_onnx_trace(const onnx_network *network, graph *g, graph_value **values) {
    for (int32_t i = 0; i < network->node_count && g->status == DLP_OK; i++)
        if (!network->nodes[i].removed)
            dlpi_onnx_lower(network, &network->nodes[i], g, values);
    g->source = NULL;
    for (int32_t i = 0; i < network->output_count; i++)
        if (network->tensors[network->outputs[i]].constant)
            values[network->outputs[i]] = dlpi_onnx_weight(&network->tensors[network->outputs[i]], g);
}

int64_t dlpi_call_int(const onnx_call *call, const char *name, int64_t fallback) {
    const Dlpi__Attribute *attribute = dlpi_onnx_attribute(call->node->stored, name);
    return attribute ? attribute->i : fallback;
}

float dlpi_call_float(const onnx_call *call, const char *name, float fallback) {
    const Dlpi__Attribute *attribute = dlpi_onnx_attribute(call->node->stored, name);
    return attribute ? attribute->f : fallback;
}

int32_t dlpi_call_choice(const onnx_call *call, const char *name) {
    const Dlpi__Attribute *attribute = dlpi_onnx_attribute(call->node->stored, name);
    return attribute ? dlpi_onnx_choice(dlpi_onnx_attribute_rule(call->node->op, name), attribute->s) : 0;
}

int32_t dlpi_call_axis(const onnx_call *call, int64_t axis, int32_t rank) {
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

static onnx_list read_list(const onnx_call *call, const char *name, int32_t input, dlp_dtype dtype) {
    const Dlpi__Attribute *attribute = name ? dlpi_onnx_attribute(call->node->stored, name) : NULL;
    graph_value *value = input == ABSENT ? NULL : call->inputs[input];
    if (attribute && value)
        dlpi_graph_check(call->g, INVALID("%s is given both as an attribute and as an input", name));
    if (attribute)
        return (onnx_list){true, (int32_t)(dtype == DLP_INT64 ? attribute->n_ints : attribute->n_floats),
                           attribute->ints, attribute->floats};
    if (!value)
        return (onnx_list){0};
    if (value->tensor.shape.rank > 1 || value_elements(value) > DLP_MAX_PIECES ||
        dlpi_dtype_is_float(value->tensor.dtype) != dlpi_dtype_is_float(dtype))
        dlpi_graph_check(call->g, INVALID("input %" PRId32 " is %s%s, but must be a list of %s", input,
                                          dlp_dtype_name(value->tensor.dtype),
                                          dlp_shape_print(value->tensor.shape).text,
                                          dtype == DLP_INT64 ? "integers" : "floats"));
    const void *known = dlpi_graph_data(call->g, dlpi_graph_cast(call->g, value, dtype));
    /* A copy, because a constant may leave the host. */
    const void *kept =
        dlpi_graph_keep(call->g, known, (size_t)(value_elements(value) * dlp_dtype_size(dtype)));
    return (onnx_list){true, kept ? (int32_t)value_elements(value) : 0, kept, kept};
}

onnx_list dlpi_call_ints(const onnx_call *call, const char *name, int32_t input) {
    return read_list(call, name, input, DLP_INT64);
}

onnx_list dlpi_call_floats(const onnx_call *call, const char *name, int32_t input) {
    return read_list(call, name, input, DLP_FLOAT32);
}

dlp_ints dlpi_call_short(const onnx_call *call, const char *name, int32_t input) {
    const onnx_list list = dlpi_call_ints(call, name, input);
    dlp_ints ints = {0};
    if (list.count > DLP_MAX_RANK)
        dlpi_graph_check(call->g,
                         FAIL(DLP_UNSUPPORTED, "%s has %" PRId32 " entries, but rank is limited to %d",
                              name ? name : "a list", list.count, DLP_MAX_RANK));
    for (; list.count <= DLP_MAX_RANK && ints.count < list.count; ints.count++)
        ints.values[ints.count] = list.ints[ints.count];
    return ints;
}

graph_value *dlpi_call_node(const onnx_call *call, graph_node node, size_t param_bytes, dlp_shape shape) {
    node.inputs = call->inputs;
    node.outputs[0] =
        node.outputs[0] ? node.outputs[0] : dlpi_graph_value(call->g, call->inputs[0]->tensor.dtype, shape);
    for (node.output_count = 1; node.output_count < NODE_MAX_OUTPUTS && node.outputs[node.output_count];
         node.output_count++)
        call->outputs[node.output_count] = node.outputs[node.output_count];
    return dlpi_graph_add(call->g, &node, param_bytes);
}
