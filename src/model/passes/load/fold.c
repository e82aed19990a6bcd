/* Work on constants alone, which the host does once. */
#include "model/passes/load/prepare.h"

#include <stdlib.h>

#define LEAST_ALLOWANCE (1 << 22)

bool dlpi_is_constant_from(const ir_node *node, int32_t first) {
    for (int32_t i = first; i < node->input_count; i++)
        if (node->inputs[i] && !node->inputs[i]->constant)
            return false;
    return true;
}

static bool is_needed(const ir_value *output) {
    return output && output->uses > 0;
}

static dlp_status fold_node(const ir_model *model, const model_devices *devices, ir_node *node,
                            graph_value **values, int64_t *allowance) {
    graph g;
    dlpi_graph_start(devices, &g);
    g.fold_allowance = *allowance;
    dlpi_lower_node(model, node, &g, values);
    bool is_folded = dlpi_graph_is_sound(&g);
    for (int32_t i = 0; is_folded && i < node->output_count; i++)
        is_folded = !is_needed(node->outputs[i]) || values[node->outputs[i]->number]->constant;
    for (int32_t i = 0; is_folded && i < node->output_count; i++) {
        ir_value *output = node->outputs[i];
        if (is_needed(output)) {
            output->constant = dlpi_constant_hold(values[output->number]->constant);
            output->producer = NULL;
        }
    }
    if (is_folded) {
        dlpi_ir_remove(node);
        *allowance = g.fold_allowance;
    }
    dlpi_graph_free(&g);
    /* A subgraph may never run, so its faults wait until it does. */
    return node->graph->owner && g.memory.status != DLP_OUT_OF_MEMORY ? DLP_OK : dlpi_graph_status(&g);
}

static bool is_ready(const ir_node *node, bool is_joined) {
    const bool waits = node->op->role == ROLE_DEQUANTIZE || node->op->role == ROLE_NIBBLES;
    return !dlpi_is_control(node) && (is_joined || !waits) && dlpi_is_constant_from(node, 0);
}

dlp_status dlpi_fold_constants(ir_model *model, const model_devices *devices, bool is_joined) {
    /* Enough to join or tile each weight once, and to make some masks and tables. */
    int64_t allowance = LEAST_ALLOWANCE;
    for (const ir_value *value = model->values; value; value = value->next)
        allowance += value->constant ? dlp_shape_total_size(value->constant->shape) : 0;
    graph_value **values = calloc((size_t)model->value_count + 1, sizeof(graph_value *));
    dlp_status status = values ? DLP_OK : NO_HOST_MEMORY("the model");
    for (int32_t i = 0; status == DLP_OK && i < model->node_count; i++)
        if (is_ready(model->nodes[i], is_joined))
            status = fold_node(model, devices, model->nodes[i], values, &allowance);
    free(values);
    dlpi_ir_sweep(model);
    return status;
}
