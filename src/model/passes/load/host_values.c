/* A lowering needs the elements of some inputs, such as a Reshape's target. Where those follow from shapes
 * and small inputs alone, the host works them out as it plans. Otherwise the device computes them, and they
 * are read back. */
#include "model/passes/load/prepare.h"

#define SMALL_ELEMENTS 64

/* Such an input's elements become part of a plan's key, so its size must be certain. */
static bool is_small(const dlp_port *port) {
    const int64_t elements = dlp_shape_total_size(port->shape);
    return elements >= 0 && elements <= SMALL_ELEMENTS;
}

static void set_input_origins(const ir_graph *scope) {
    for (int32_t i = 0; i < scope->input_count; i++)
        scope->inputs[i]->origin = is_small(&scope->input_ports[i]) ? FROM_SMALL_INPUTS : FROM_DEVICE;
    /* A Loop's body gets the trip's number, and a condition that is always true. */
    if (scope->owner && scope->owner->op->role == ROLE_LOOP) {
        scope->inputs[0]->origin = FROM_SMALL_INPUTS;
        scope->inputs[1]->origin = FROM_SHAPES;
    }
}

static value_origin origin_of_results(const ir_node *node) {
    /* Packed weights are on the device. */
    if (dlpi_is_control(node) || (dlpi_is_layer(node) && node->inputs[1]->constant))
        return FROM_DEVICE;
    value_origin origin = FROM_SHAPES;
    for (int32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !dlpi_has_input_bit(node->op->unread_inputs, i) &&
            node->inputs[i]->origin > origin)
            origin = node->inputs[i]->origin;
    /* Many inputs give one count, so a plan for each count serves better than one for each input. */
    return node->op->role == ROLE_MEASURE && origin != FROM_SHAPES ? FROM_DEVICE : origin;
}

/* A condition that depends on an input is left to the device, or each value of that input would need its own
 * plan. */
static void mark_condition(ir_value *condition) {
    if (condition && condition->origin == FROM_SHAPES)
        condition->is_read_on_host = true;
}

static void mark_inputs(const ir_node *node) {
    if (dlpi_is_control(node)) {
        for (int32_t i = 0; i < node->input_count; i++)
            mark_condition(dlpi_has_input_bit(node->op->known_inputs, i) ? node->inputs[i] : NULL);
        if (node->op->role == ROLE_LOOP)
            mark_condition(dlpi_ir_attribute(node, "body")->graph->outputs[0]);
        return;
    }
    bool runs_on_host = false;
    for (int32_t i = 0; i < node->output_count; i++)
        runs_on_host |=
            node->outputs[i] && node->outputs[i]->is_read_on_host && node->outputs[i]->origin != FROM_DEVICE;
    for (int32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            node->inputs[i]->is_read_on_host |=
                dlpi_has_input_bit(node->op->known_inputs, i) ||
                (runs_on_host && !dlpi_has_input_bit(node->op->unread_inputs, i));
}

void dlpi_find_host_values(ir_model *model) {
    set_input_origins(model->main);
    for (int32_t place = 0; place < model->node_count; place++)
        if (dlpi_ir_attribute(model->nodes[place], "body"))
            set_input_origins(dlpi_ir_attribute(model->nodes[place], "body")->graph);
    for (int32_t place = 0; place < model->node_count; place++) {
        const ir_node *node = model->nodes[place];
        const value_origin origin = origin_of_results(node);
        for (int32_t i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                node->outputs[i]->origin = origin;
    }
    for (int32_t place = model->node_count - 1; place >= 0; place--)
        mark_inputs(model->nodes[place]);
}
