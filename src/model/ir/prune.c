#include "model/ir/ir.h"

static void use_outputs(const ir_graph *scope) {
    for (int32_t i = 0; i < scope->output_count; i++)
        scope->outputs[i]->uses++;
}

static void use_operands(const ir_node *node) {
    for (int32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            node->inputs[i]->uses++;
    for (int32_t i = 0; i < node->attribute_count; i++) {
        if (node->attributes[i].tensor)
            node->attributes[i].tensor->uses++;
        if (node->attributes[i].graph)
            use_outputs(node->attributes[i].graph);
    }
}

void dlpi_ir_prune(ir_model *model) {
    use_outputs(model->main);
    for (int32_t place = model->node_count - 1; place >= 0; place--) {
        ir_node *node = model->nodes[place];
        node->is_removed = true;
        for (int32_t i = 0; i < node->output_count; i++)
            node->is_removed &= !node->outputs[i] || node->outputs[i]->uses == 0;
        if (!node->is_removed)
            use_operands(node);
    }
    dlpi_ir_sweep(model);
    for (ir_value *value = model->values; value; value = value->next) {
        if (value->uses == 0) {
            dlpi_constant_release(value->constant);
            value->constant = NULL;
        }
    }
}
