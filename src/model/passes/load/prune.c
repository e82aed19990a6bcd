#include "model/passes/load/prepare.h"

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

static dlp_status check_tensor_attributes(const ir_node *node) {
    for (int32_t i = 0; i < node->attribute_count; i++) {
        const ir_value *tensor = node->attributes[i].tensor;
        if (tensor && tensor->defect)
            return FAIL(tensor->defect_status, "%s: %s", node->label, tensor->defect);
    }
    return DLP_OK;
}

dlp_status dlpi_prune_model(ir_model *model) {
    use_outputs(model->main);
    for (int32_t place = model->node_count - 1; place >= 0; place--) {
        ir_node *node = model->nodes[place];
        node->is_removed = true;
        for (int32_t i = 0; i < node->output_count; i++)
            node->is_removed &= !node->outputs[i] || node->outputs[i]->uses == 0;
        if (node->is_removed)
            continue;
        use_operands(node);
        TRY(check_tensor_attributes(node));
    }
    dlpi_ir_sweep(model);
    const ir_value *first_defect = NULL;
    for (ir_value *value = model->values; value; value = value->next) {
        first_defect = value->uses > 0 && value->defect ? value : first_defect;
        if (value->uses == 0) {
            dlpi_constant_release(value->constant);
            value->constant = NULL;
        }
    }
    return first_defect ? FAIL(first_defect->defect_status, "weight '%s': %s",
                               dlpi_shown(first_defect->name).text, first_defect->defect)
                        : DLP_OK;
}
