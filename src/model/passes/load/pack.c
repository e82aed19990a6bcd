#include "model/passes/load/prepare.h"

#include "model/lower/composed.h"

#include <stdlib.h>

static bool packs_alike(const ir_node *a, const ir_node *b) {
    const layer_params first = dlpi_packing_params(a);
    const layer_params second = dlpi_packing_params(b);
    return a->op->role == b->op->role && first.conv.groups == second.conv.groups &&
           first.conv.transposed == second.conv.transposed &&
           first.matmul.transpose_b == second.matmul.transpose_b;
}

static dlp_status pack(const ir_model *model, const model_devices *devices, ir_node *node,
                       const ir_value *weight) {
    const layer_params params = dlpi_packing_params(node);
    dlp_weights **packed = &node->weights.packed;
    dlp_tensor values;
    node->weights = (packed_weights){
        NULL, weight->constant->shape, dlpi_measure_weight(model, weight->constant),
        weight->constant->dtype == DLP_FLOAT16, .is_coarse = dlpi_constant_is_coarse(weight->constant)};
    TRY(dlpi_constant_for_packing(devices, weight->constant, &values));
    const dlp_status status = node->op->role == ROLE_CONV
                                  ? dlp_conv_pack(devices->device, &values, &params.conv, packed)
                                  : dlp_matmul_pack(devices->device, &values, &params.matmul, packed);
    dlp_tensor_release(&values);
    dlpi_constant_evict(weight->constant);
    return status;
}

/* Nodes that would pack a weight the same way share one copy. `packers` has each weight's last. */
static dlp_status pack_node(ir_model *model, const model_devices *devices, ir_node *node,
                            const ir_node **packers) {
    ir_value *weight = node->inputs[1];
    const ir_node *earlier = packers[weight->number];
    const float *unrounded = dlpi_keep_unrounded(model, weight->constant);
    TRY(dlpi_try_fp16_weight(model, devices, weight));
    node->shares_weights = earlier && packs_alike(earlier, node);
    if (node->shares_weights)
        node->weights = earlier->weights;
    else
        TRY(pack(model, devices, node, weight));
    if (!node->shares_weights && weight->is_fp16)
        node->weights.unrounded = unrounded;
    packers[weight->number] = node;
    dlpi_ir_set_input(node, 1, NULL);
    return DLP_OK;
}

dlp_status dlpi_pack_weights(ir_model *model, const model_devices *devices) {
    const ir_node **packers = calloc((size_t)model->value_count + 1, sizeof(ir_node *));
    dlp_status status = packers ? DLP_OK : NO_HOST_MEMORY("the model");
    for (int32_t i = 0; status == DLP_OK && i < model->node_count; i++) {
        ir_node *node = model->nodes[i];
        if (dlpi_is_layer(node) && node->inputs[1]->constant &&
            !dlpi_needs_composing(node->inputs[1]->constant->dtype))
            status = dlpi_within(node->label, pack_node(model, devices, node, packers));
    }
    free(packers);
    return status;
}
