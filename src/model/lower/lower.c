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

/* NULL where the node's kin stands for the input. */
static const graph_value *variable_input(const ir_node *node, int32_t input, graph_value *const *values) {
    return node->inputs[input] && !node->inputs[input]->constant ? values[node->inputs[input]->number] : NULL;
}

static uint32_t hash_of_work(const ir_node *node, graph_value *const *values) {
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (uint64_t)node->kin * golden;
    for (int32_t i = 0; i < node->input_count; i++) {
        const graph_value *input = variable_input(node, i, values);
        if (input && !dlpi_has_input_bit(node->op->unread_inputs, i))
            hash = (hash + (uint64_t)input->number) * golden;
        else
            for (int32_t axis = 0; input && axis < input->tensor.shape.rank; axis++)
                hash = (hash + (uint64_t)input->tensor.shape.dims[axis]) * golden;
    }
    return (uint32_t)(hash >> 32);
}

static bool does_same_work(const ir_node *node, const ir_node *other, graph_value *const *values) {
    bool same = node->kin == other->kin;
    for (int32_t i = 0; same && i < node->input_count; i++) {
        const graph_value *a = variable_input(node, i, values);
        const graph_value *b = variable_input(other, i, values);
        same =
            a == b || (dlpi_has_input_bit(node->op->unread_inputs, i) && a->tensor.dtype == b->tensor.dtype &&
                       dlp_shape_equal(a->tensor.shape, b->tensor.shape));
    }
    return same;
}

/* Exporters write the same arithmetic on shapes, and the same masks, again in each layer. */
void dlpi_lower_nodes(const ir_model *model, ir_node *const *nodes, int32_t count, graph *g,
                      graph_value **values) {
    size_t places = 4;
    while (places < 2 * (size_t)count)
        places *= 2;
    int32_t *earlier = dlpi_graph_keep(g, NULL, places * sizeof *earlier); /* counted from 1 */
    for (int32_t i = 0; i < count && dlpi_graph_is_sound(g); i++) {
        const ir_node *node = nodes[i];
        size_t place = node->kin ? hash_of_work(node, values) & (places - 1) : 0;
        while (node->kin && earlier[place] && !does_same_work(node, nodes[earlier[place] - 1], values))
            place = (place + 1) & (places - 1);
        if (node->kin && earlier[place]) {
            values[node->outputs[0]->number] = values[nodes[earlier[place] - 1]->outputs[0]->number];
            continue;
        }
        if (node->kin)
            earlier[place] = i + 1;
        dlpi_lower_node(model, node, g, values);
    }
}
