#include "model/passes/load/prepare.h"

#include "base/integer.h"
#include "model/lower/composed.h"

#include <stdlib.h>

/* The last node to pack a weight, and the scales and zero points that it had. Nodes that would pack it the
 * same way share one copy. */
typedef struct packer {
    const ir_node *node;
    const ir_value *scales, *zero_points;
} packer;

static bool packs_alike(const ir_node *a, const ir_node *b) {
    const layer_params first = dlpi_packing_params(a);
    const layer_params second = dlpi_packing_params(b);
    return a->op->role == b->op->role && a->op->is_quantized == b->op->is_quantized &&
           first.conv.groups == second.conv.groups && first.conv.transposed == second.conv.transposed &&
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

static dlp_status pack_node(ir_model *model, const model_devices *devices, ir_node *node, packer *last) {
    ir_value *weight = node->inputs[1];
    const ir_node *earlier = last->node;
    const float *unrounded = dlpi_keep_unrounded(model, weight->constant);
    TRY(dlpi_try_fp16_weight(model, devices, weight));
    node->shares_weights = earlier && packs_alike(earlier, node);
    if (node->shares_weights)
        node->weights = earlier->weights;
    else
        TRY(pack(model, devices, node, weight));
    if (!node->shares_weights && weight->is_fp16)
        node->weights.unrounded = unrounded;
    last->node = node;
    dlpi_ir_set_input(node, 1, NULL);
    return DLP_OK;
}

static bool reads_alike(const ir_node *a, const ir_node *b) {
    static const char *const names[] = {"K", "N", "bits", "block_size"};
    bool same = a->op == b->op && a->quantization.axis == b->quantization.axis &&
                a->quantization.block_size == b->quantization.block_size &&
                !a->inputs[QUANTIZED_INPUT_SCALE] == !b->inputs[QUANTIZED_INPUT_SCALE];
    for (int32_t i = 0; i < COUNT_OF(names); i++)
        same &= dlpi_ir_int(a, names[i], 0) == dlpi_ir_int(b, names[i], 0);
    return same && packs_alike(a, b);
}

static dlp_status pack_quantized(ir_model *model, const model_devices *devices, ir_node *node, packer *last) {
    const packer own = {node, node->inputs[QUANTIZED_WEIGHT_SCALES],
                        node->inputs[QUANTIZED_WEIGHT_ZERO_POINTS]};
    node->shares_weights = last->node && last->scales == own.scales && last->zero_points == own.zero_points &&
                           reads_alike(last->node, node);
    if (node->shares_weights)
        node->weights = last->node->weights;
    else
        TRY(dlpi_pack_quantized_node(model, devices, node));
    if (!node->weights.packed)
        return DLP_OK;
    *last = own;
    dlpi_ir_set_input(node, QUANTIZED_WEIGHTS, NULL);
    dlpi_ir_set_input(node, QUANTIZED_WEIGHT_SCALES, NULL);
    dlpi_ir_set_input(node, QUANTIZED_WEIGHT_ZERO_POINTS, NULL);
    return DLP_OK;
}

dlp_status dlpi_pack_weights(ir_model *model, const model_devices *devices) {
    packer *packers = calloc((size_t)model->value_count + 1, sizeof *packers);
    dlp_status status = packers ? DLP_OK : NO_HOST_MEMORY("the model");
    for (int32_t i = 0; status == DLP_OK && i < model->node_count; i++) {
        ir_node *node = model->nodes[i];
        if (!dlpi_is_layer(node) || !node->inputs[1]->constant)
            continue;
        packer *last = &packers[node->inputs[1]->number];
        if (node->op->is_quantized ? dlpi_may_pack_quantized(node)
                                   : !dlpi_needs_composing(node->inputs[1]->constant->dtype))
            status = dlpi_within(node->label, (node->op->is_quantized ? pack_quantized : pack_node)(
                                                  model, devices, node, last));
    }
    free(packers);
    return status;
}
