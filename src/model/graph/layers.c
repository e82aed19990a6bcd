#include "model/graph/layers.h"

#include "base/integer.h"
#include "model/graph/views.h"

#include <string.h>

dlp_status dlpi_run_layer(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                          dlp_tensor *outputs) {
    layer_params params = *(const layer_params *)node->params;
    params.conv.epilogue = params.matmul.epilogue = (dlp_epilogue){
        .bias = optional_input(&inputs[LAYER_BIAS]),
        .residual = optional_input(&inputs[LAYER_RESIDUAL]),
        .residual_last = params.residual_last,
        .activation = params.activation,
        .slopes = optional_input(&inputs[LAYER_SLOPES]),
    };
    params.conv.gates = optional_input(&inputs[LAYER_GATES]);
    params.quantized.input.scales = optional_input(&inputs[LAYER_INPUT_SCALE]);
    params.quantized.input.zero_points = optional_input(&inputs[LAYER_INPUT_ZERO_POINT]);
    params.quantized.weights.scales = optional_input(&inputs[LAYER_WEIGHT_SCALES]);
    params.quantized.weights.zero_points = optional_input(&inputs[LAYER_WEIGHT_ZERO_POINTS]);
    params.conv.quantized = params.matmul.quantized = dlpi_is_integer_layer(node) ? &params.quantized : NULL;
    const dlp_weights *packed = params.weights.packed;
    if (node->kind == NODE_CONV)
        return packed ? dlp_conv_packed(context, inputs, packed, &params.conv, outputs)
                      : dlp_conv(context, inputs, &inputs[LAYER_WEIGHTS], &params.conv, outputs);
    return packed ? dlp_matmul_packed(context, inputs, packed, &params.matmul, outputs)
                  : dlp_matmul(context, inputs, &inputs[LAYER_WEIGHTS], &params.matmul, outputs);
}

const char *dlpi_node_operation(const graph_node *node) {
    if (dlpi_is_integer_layer(node))
        return node->kind == NODE_CONV ? "integer conv" : "integer matmul";
    return node->kind == NODE_MATMUL && ((const layer_params *)node->params)->weights.is_quantized
               ? "quantised matmul"
               : traits_of(node)->operation;
}

double dlpi_node_flops(const graph_node *node) {
    if (node->kind == NODE_ATTENTION) {
        const dlp_shape *key = &node->inputs[1]->tensor.shape;
        const dlp_shape *output = &node->outputs[0]->tensor.shape;
        const double width = (double)max_i64(output->dims[output->rank - 1], 1);
        return 2.0 * (double)dlp_shape_total_size(*output) / width * (double)key->dims[key->rank - 2] *
               ((double)key->dims[key->rank - 1] + width);
    }
    if (!traits_of(node)->is_layer)
        return 0;
    const layer_params *params = node->params;
    const dlp_shape *input = &node->inputs[LAYER_INPUT]->tensor.shape;
    const dlp_shape *output = &node->outputs[0]->tensor.shape;
    if (node->kind == NODE_CONV)
        return 2.0 * (double)dlp_shape_total_size(params->conv.transposed ? *input : *output) *
               (double)dlp_shape_size_no_batch(params->weights.shape);
    const int64_t depth = input->dims[input->rank - 1 - (params->matmul.transpose_a && input->rank > 1)];
    return 2.0 * (double)dlp_shape_total_size(*output) * (double)depth;
}

graph_value *dlpi_graph_layer(graph *g, node_kind kind, const layer_params *params,
                              graph_value *inputs[LAYER_OPERANDS]) {
    const dlp_tensor *input = &inputs[LAYER_INPUT]->tensor;
    const dlp_shape weights =
        params->weights.packed ? params->weights.shape : inputs[LAYER_WEIGHTS]->tensor.shape;
    dlp_shape shape = {0};
    if (!dlpi_graph_check(g, kind == NODE_CONV
                                 ? dlp_conv_shape(input->shape, weights, &params->conv, &shape)
                                 : dlp_matmul_shape(input->shape, weights, &params->matmul, &shape)))
        return &g->stand_in;
    layer_params kept = *params;
    kept.weights.shape = weights;
    const dlp_dtype dtype = dlpi_dtype_is_byte(input->dtype) ? params->quantized.output.dtype : input->dtype;
    return dlpi_graph_add(g, &(graph_node){kind, &kept, LAYER_OPERANDS, inputs,
                                           .outputs = {dlpi_graph_value(g, dtype, shape)}});
}

static bool may_take_scratch(const dlp_device_info *device, const graph_node *node) {
    const layer_params *params = node->params;
    const dlp_shape *weights = node->kind == NODE_CONV ? &params->weights.shape : NULL;
    return weights && !dlpi_is_integer_layer(node) && params->conv.algorithm != DLP_CONV_DIRECT &&
           (node->outputs[0]->tensor.dtype == DLP_FLOAT32 ||
            !(device->usual_paths & DLP_PATH_TENSOR_CORES)) &&
           weights->dims[1] > 1 && weights->dims[weights->rank - 1] > 1;
}

void dlpi_graph_allow_scratch(graph *g) {
    const dlp_device_info *device = dlp_context_device(g->devices.device);
    if (device->backend != DLP_BACKEND_OPENCL || strcmp(device->schedule, "cpu") == 0)
        return;
    const int64_t small = 2 * min_i64(g->arena_bytes, 4 << 20);
    const int64_t allowed = clamp_i64(max_i64(g->arena_bytes / 2, small), 1, 64 << 20);
    for (const graph_node *node = g->first; node; node = node->next) {
        if (!may_take_scratch(device, node))
            continue;
        dlp_conv_params *conv = &((layer_params *)node->params)->conv;
        conv->max_scratch_bytes = g->scratch_bytes = allowed;
        conv->keep_transform = !g->is_piece;
    }
}

graph_value *dlpi_per_channel(graph *g, node_kind kind, const layer_params *params, dlp_shape output,
                              graph_value *value) {
    const dlp_shape *shape = &value->tensor.shape;
    const int32_t axis = kind == NODE_CONV ? 1 : output.rank - 1;
    const int32_t own = axis - (output.rank - shape->rank);
    if (!value->constant || params->weights.shape.rank < 2 || own < 0 || shape->rank > output.rank ||
        shape->dims[own] != output.dims[axis] || value_elements(value) != output.dims[axis])
        return NULL;
    return dlpi_graph_reshape(g, value, DLP_SHAPE(output.dims[axis]));
}
