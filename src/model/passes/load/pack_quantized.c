/* Packs quantised weights, where it is certain that the layer can then take its input. */
#include "model/passes/load/prepare.h"

#include "base/element.h"
#include "model/lower/quantized.h"

static bool is_single_byte(const ir_value *zero_point) {
    return dlpi_is_known_single(zero_point) &&
           (!zero_point->constant || dlpi_dtype_is_byte(zero_point->constant->dtype));
}

/* Packing is final, so the input must be known to have one scale and one zero point. A joined MatMul needs no
 * such proof, because its packed weights also take a dequantised input. */
static bool can_take_input(const ir_node *node) {
    const ir_value *scale = node->inputs[QUANTIZED_INPUT_SCALE];
    const ir_value *zero_point = node->inputs[QUANTIZED_INPUT_ZERO_POINT];
    const ir_value *bias = node->inputs[QUANTIZED_BIAS];
    if (node->op == &dlpi_joined_matmul)
        return true;
    return (!scale || dlpi_is_known_single(scale)) &&
           (zero_point ? is_single_byte(zero_point) : node->op != &dlpi_joined_conv) &&
           (!bias || node->op->role == ROLE_CONV || !scale ||
            (bias->constant && dlpi_is_bias_line(bias->constant->shape)));
}

static const dlp_tensor *wrap(graph *g, graph_value *value, dlp_tensor *tensor) {
    void *data = value ? (void *)dlpi_graph_data(g, value) : NULL;
    return data && dlpi_graph_check(
                       g, dlp_tensor_wrap(g->devices.host, type_of(value), shape_of(value), data, tensor))
               ? tensor
               : NULL;
}

static void pack(graph *g, const ir_model *model, ir_node *node, const layer_weights *weights) {
    const quantized_value *q = &weights->q;
    graph_value *scales = q->scales ? dlpi_graph_cast(g, q->scales, DLP_FLOAT32) : NULL;
    dlp_tensor tensors[3] = {0};
    const dlp_quantized_layer layer = {.weights = {.scale = 1,
                                                   .zero_point = q->zero_point,
                                                   .scales = wrap(g, scales, &tensors[1]),
                                                   .zero_points = wrap(g, q->zero_points, &tensors[2]),
                                                   .axis = (int32_t)q->axis,
                                                   .block_size = q->block_size,
                                                   .is_4_bit = q->is_4_bit}};
    layer_params params = dlpi_packing_params(node);
    params.conv.quantized = params.matmul.quantized = &layer;
    packed_weights made = {.shape = weights->bytes,
                           .magnitude = 1,
                           .is_quantized = true,
                           .suit_integers = weights->suit_integers};
    const int32_t last = made.shape.rank - 1;
    if (last >= 0 && dlpi_graph_is_sound(g) &&
        dlpi_graph_check(g, dlpi_constant_for_packing(&g->devices, q->integers->constant, tensors))) {
        dlp_tensor values;
        dlpi_apply_reshape(tensors, weights->bytes, &values);
        values.shape.dims[last] = weights->length / (q->is_4_bit ? 2 : 1);
        made.shape.dims[last] = weights->length;
        const dlp_status status =
            node->op->role == ROLE_CONV
                ? dlp_conv_pack(g->devices.device, &values, &params.conv, &made.packed)
                : dlp_matmul_pack(g->devices.device, &values, &params.matmul, &made.packed);
        dlpi_graph_check(g, status == DLP_UNSUPPORTED ? DLP_OK : status);
        dlpi_constant_evict(q->integers->constant);
    }
    const bool takes_floats = node->op->role == ROLE_MATMUL && !weights->suit_integers;
    made.is_fp16 = takes_floats && scales && made.packed && !node->inputs[QUANTIZED_INPUT_SCALE] &&
                   (model->options.precision == DLP_PRECISION_FP16 || type_of(q->scales) == DLP_FLOAT16);
    if (made.is_fp16)
        made.magnitude = dlpi_constant_magnitude(scales->constant) * (q->is_4_bit ? 8.0F : 128.0F);
    if (made.packed)
        node->weights = made;
    for (size_t i = 0; i < sizeof tensors / sizeof *tensors; i++)
        dlp_tensor_release(&tensors[i]);
}

bool dlpi_may_pack_quantized(const ir_node *node) {
    for (int32_t i = QUANTIZED_WEIGHT_SCALES; i <= QUANTIZED_WEIGHT_ZERO_POINTS; i++)
        if (node->inputs[i] && !node->inputs[i]->constant)
            return false;
    return !node->inputs[QUANTIZED_GROUPS] && can_take_input(node);
}

dlp_status dlpi_pack_quantized_node(const ir_model *model, const model_devices *devices, ir_node *node) {
    graph g;
    dlpi_graph_start(devices, &g);
    g.fold_allowance = INT64_MAX;
    graph_value *inputs[QUANTIZED_INPUTS] = {0};
    for (int32_t i = 0; i < QUANTIZED_INPUTS; i++)
        if (node->inputs[i] && node->inputs[i]->constant)
            inputs[i] = dlpi_graph_constant(&g, node->inputs[i]->constant);
    const layer_weights weights =
        dlpi_call_quantized_weights(&(operator_call){&g, model, node, .inputs = inputs});
    if (dlpi_graph_is_sound(&g) && weights.may_be_packed)
        pack(&g, model, node, &weights);
    dlpi_graph_free(&g);
    return dlpi_graph_status(&g);
}
