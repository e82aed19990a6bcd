/* Convolutions, matrix products and pooling. */
#include "onnx/operators.h"

#include <string.h>

enum {
    AUTO_PAD_VALID = 3
};

typedef struct window_pads {
    dlp_padding rule;
    dlp_ints before, after;
} window_pads;

/* Exporters write pads of 0 beside an auto_pad. */
static window_pads read_pads(const onnx_call *call) {
    const int32_t rule = dlpi_call_choice(call, "auto_pad");
    const dlp_ints list = dlpi_call_short(call, "pads", ABSENT);
    window_pads pads = {.rule = rule == AUTO_PAD_VALID ? DLP_PADDING_AS_GIVEN : (dlp_padding)rule};
    if (list.count % 2 != 0)
        dlpi_graph_check(call->g, INVALID("pads has %" PRId32 " entries, not two for each axis", list.count));
    for (int32_t i = 0; i < list.count; i++) {
        dlp_ints *side = i < list.count / 2 ? &pads.before : &pads.after;
        if (rule == 0)
            side->values[side->count++] = list.values[i];
        else if (list.values[i] != 0)
            dlpi_graph_check(call->g, INVALID("both pads and auto_pad are given"));
    }
    return pads;
}

gemm_params dlpi_onnx_packing(const onnx_node *node) {
    const onnx_call call = {.node = node};
    const bool is_conv = node->op->lower == dlpi_onnx_conv;
    return (gemm_params){
        .is_conv = is_conv,
        .conv = {.groups = dlpi_call_int(&call, "group", 1), .transposed = is_conv && node->op->variant},
        .matmul.transpose_b = dlpi_call_int(&call, "transB", 0),
        .weights = node->weights,
    };
}

static dlp_shape weights_shape(const onnx_call *call) {
    return call->node->weights.packed ? call->node->weights.shape : input_shape(call, 1);
}

graph_value *dlpi_onnx_conv(const onnx_call *call) {
    const dlp_shape weights = weights_shape(call);
    const dlp_ints kernel = dlpi_call_short(call, "kernel_shape", ABSENT);
    if (kernel.count > 0 &&
        (kernel.count != weights.rank - 2 ||
         memcmp(kernel.values, weights.dims + 2, (size_t)kernel.count * sizeof(int64_t)) != 0))
        return REFUSE(call, "kernel_shape does not fit the weights %s", dlp_shape_print(weights).text);
    gemm_params params = dlpi_onnx_packing(call->node);
    if (params.conv.groups < 1)
        return REFUSE(call, "group is %" PRId64, params.conv.groups);
    const window_pads pads = read_pads(call);
    params.conv.algorithm = call->network->options.algorithm;
    params.conv.strides = dlpi_call_short(call, "strides", ABSENT);
    params.conv.dilations = dlpi_call_short(call, "dilations", ABSENT);
    params.conv.padding = pads.rule;
    params.conv.output_padding = dlpi_call_short(call, "output_padding", ABSENT);
    params.conv.output_size = dlpi_call_short(call, "output_shape", ABSENT);
    if (params.conv.output_size.count == 0) {
        params.conv.pad_before = pads.before;
        params.conv.pad_after = pads.after;
    }
    return dlpi_graph_gemm(call->g, &params,
                           (graph_value *[GEMM_INPUTS]){call->inputs[0], call->inputs[1], call->inputs[2]});
}

/* MatMul, and as its variant Gemm. */
graph_value *dlpi_onnx_matmul(const onnx_call *call) {
    gemm_params params = dlpi_onnx_packing(call->node);
    dlp_matmul_params *matmul = &params.matmul;
    params.weights.shape = weights_shape(call);
    if (call->node->op->variant && (input_shape(call, 0).rank != 2 || params.weights.shape.rank != 2))
        return REFUSE(call, "it takes two matrices, not %s and %s",
                      dlp_shape_print(input_shape(call, 0)).text, dlp_shape_print(params.weights.shape).text);
    matmul->transpose_a = dlpi_call_int(call, "transA", 0);
    matmul->alpha = dlpi_call_float(call, "alpha", 1);
    matmul->beta = dlpi_call_float(call, "beta", 1);
    matmul->scaled = matmul->alpha != 1 || matmul->beta != 1;

    graph_value *inputs[GEMM_INPUTS] = {call->inputs[0], call->inputs[1]};
    dlp_shape shape = {0};
    if (call->inputs[2] && matmul->beta != 0 &&
        dlpi_graph_check(call->g,
                         dlp_matmul_shape(input_shape(call, 0), params.weights.shape, matmul, &shape))) {
        inputs[GEMM_BIAS] =
            matmul->beta == 1 ? dlpi_per_channel(call->g, &params, shape, call->inputs[2]) : NULL;
        inputs[GEMM_RESIDUAL] = inputs[GEMM_BIAS] ? NULL : call->inputs[2];
    }
    return dlpi_graph_gemm(call->g, &params, inputs);
}

static dlp_status run_pool(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                           dlp_tensor *outputs) {
    dlp_pool_params params = *(const dlp_pool_params *)node->params;
    params.indices = node->output_count > 1 ? &outputs[1] : NULL;
    return dlp_pool(context, inputs, &params, outputs);
}

graph_value *dlpi_onnx_pool(const onnx_call *call) {
    const window_pads pads = read_pads(call);
    dlp_pool_params params = {
        .op = (dlp_pool_op)call->node->op->variant,
        .kernel = dlpi_call_short(call, "kernel_shape", ABSENT),
        .strides = dlpi_call_short(call, "strides", ABSENT),
        .dilations = dlpi_call_short(call, "dilations", ABSENT),
        .pad_before = pads.before,
        .pad_after = pads.after,
        .padding = pads.rule,
        .ceil_mode = dlpi_call_int(call, "ceil_mode", 0),
        .count_padding = dlpi_call_int(call, "count_include_pad", 0),
        .column_major = dlpi_call_int(call, "storage_order", 0),
    };
    const bool is_global = !*call->node->op->attributes;
    if (!is_global && params.kernel.count == 0)
        return REFUSE(call, "it has no kernel_shape");
    dlp_shape shape = {0};
    dlpi_graph_check(call->g, dlp_pool_shape(input_shape(call, 0), &params, &shape));
    graph_node node = {"pool", run_pool, NODE_POOL, .params = &params, .input_count = 1};
    if (call->node->output_count > 1 && call->node->outputs[1] != ABSENT)
        node.outputs[1] = dlpi_graph_value(call->g, DLP_INT64, shape);
    return dlpi_call_node(call, node, sizeof params, shape);
}
