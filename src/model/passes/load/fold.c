/* Work on constants alone, which the host does once. */
#include "model/passes/load/prepare.h"

#include "model/graph/maps.h"
#include "model/graph/views.h"

#include <stdlib.h>

#define LEAST_ALLOWANCE (1 << 22)

static bool is_constant_from(const ir_node *node, int32_t first) {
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
    return !dlpi_is_control(node) && (is_joined || !waits) && is_constant_from(node, 0);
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

static void replace_input(ir_model *model, ir_node *node, int32_t input, const graph_value *value) {
    ir_value *weight = dlpi_ir_new_value(model, node->graph);
    if (!weight)
        return;
    weight->constant = dlpi_constant_hold(value->constant);
    dlpi_ir_set_input(node, input, weight);
}

/* Each output channel's weights, times its factor. */
static graph_value *scale_weights(graph *g, const ir_node *conv, graph_value *weights, graph_value *factors) {
    const dlp_shape shape = weights->tensor.shape;
    const int64_t groups = dlpi_ir_int(conv, "group", 1);
    const bool transposed = conv->op->variant;
    dlp_shape grouped = {0};
    dlp_shape per_channel = {0};
    dlpi_graph_check(g, dlp_shape_reshape(shape,
                                          transposed
                                              ? DLP_INTS(groups, shape.dims[0] / groups, shape.dims[1], -1)
                                              : DLP_INTS(0, -1),
                                          &grouped));
    dlpi_graph_check(
        g, dlp_shape_reshape(factors->tensor.shape,
                             transposed ? DLP_INTS(groups, 1, shape.dims[1], 1) : DLP_INTS(shape.dims[0], 1),
                             &per_channel));
    graph_value *wide = dlpi_graph_cast(g, dlpi_graph_reshape(g, weights, grouped), factors->tensor.dtype);
    graph_value *scaled = dlpi_graph_binary(g, DLP_OP_MUL, wide, dlpi_graph_reshape(g, factors, per_channel));
    return dlpi_graph_reshape(g, dlpi_graph_cast(g, scaled, weights->tensor.dtype), shape);
}

/* Whatever does not fit is left for the nodes themselves to refuse. */
static dlp_status fold_batch_norm(ir_model *model, const model_devices *devices, ir_node *conv,
                                  ir_node *norm) {
    graph g;
    dlpi_graph_start(devices, &g);
    graph_value *statistics[4];
    for (int32_t i = 0; i < 4; i++)
        statistics[i] = dlpi_graph_constant(&g, dlpi_ir_constant_input(norm, i + 1));
    model_constant *own_bias = dlpi_ir_constant_input(conv, 2);
    graph_value *weights = dlpi_graph_constant(&g, dlpi_ir_constant_input(conv, 1));
    graph_value *bias = own_bias ? dlpi_graph_constant(&g, own_bias) : dlpi_graph_scalar(&g, DLP_FLOAT32, 0);

    const batch_norm_terms terms = dlpi_batch_norm_terms(&g, norm, statistics);
    weights = scale_weights(&g, conv, weights, terms.factor);
    bias = dlpi_graph_cast(&g, dlpi_apply_batch_norm(&g, bias, terms), weights->tensor.dtype);
    if (dlpi_graph_is_sound(&g) && weights->constant && bias->constant) {
        replace_input(model, conv, 1, weights);
        replace_input(model, conv, 2, bias);
        conv->outputs[0] = norm->outputs[0];
        conv->outputs[0]->producer = conv;
        dlpi_ir_remove(norm);
    }
    dlpi_graph_free(&g);
    return g.memory.status == DLP_OUT_OF_MEMORY ? dlpi_graph_status(&g) : dlpi_region_status(&model->memory);
}

dlp_status dlpi_fold_batch_norms(ir_model *model, const model_devices *devices) {
    for (int32_t i = 0; i < model->node_count; i++) {
        ir_node *norm = model->nodes[i];
        if (norm->op->role != ROLE_BATCH_NORM || !is_constant_from(norm, 1) ||
            !dlpi_ir_int(norm, "spatial", 1))
            continue;
        ir_node *conv = norm->inputs[0]->producer;
        if (conv && conv->op->takes_batch_norm && conv->graph == norm->graph && norm->inputs[0]->uses == 1 &&
            is_constant_from(conv, 1) && dlpi_ir_int(conv, "group", 1) > 0)
            TRY(fold_batch_norm(model, devices, conv, norm));
    }
    dlpi_ir_sweep(model);
    return DLP_OK;
}
