#include "model/lower/lower.h"

#include "base/integer.h"
#include "model/graph/maps.h"

graph_value *dlpi_lower_weight(graph *g, const ir_value *weight) {
    graph_value *value = dlpi_graph_constant(g, weight->constant);
    return weight->is_fp16 ? dlpi_graph_late_cast(g, value, DLP_FLOAT32) : value;
}

void dlpi_lower_node(const ir_model *model, const ir_node *node, graph *g, graph_value **values) {
    g->source = node->label;
    const operator_call call = {
        g,
        model,
        node,
        .inputs = dlpi_graph_keep(
            g, NULL, (size_t)max_i64(node->input_count, MOST_FIXED_OPERANDS) * sizeof(graph_value *)),
        .outputs = dlpi_graph_keep(
            g, NULL, (size_t)max_i64(node->output_count, MOST_FIXED_OUTPUTS) * sizeof(graph_value *)),
    };
    if (!call.inputs || !call.outputs)
        return;
    for (int32_t i = 0; i < node->input_count; i++) {
        const ir_value *input = node->inputs[i];
        call.inputs[i] = !input            ? NULL
                         : input->constant ? dlpi_lower_weight(g, input)
                                           : values[input->number];
        if (input && dlpi_has_input_bit(node->op->known_inputs, i) && !call.inputs[i]->constant)
            dlpi_graph_check(
                g, FAIL(DLP_UNSUPPORTED,
                        "input %" PRId32
                        " decides a shape, but comes from a constant that is too large to compute beforehand",
                        i));
    }
    call.outputs[0] = node->op->lower(&call);
    for (int32_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->uses > 0)
            values[node->outputs[i]->number] = call.outputs[i];
    g->source = NULL;
}
