/* Convolutions, matrix products and pooling. */
#include "model/lower/call.h"
#include "model/lower/composed.h"
#include "model/lower/lower.h"

#include <string.h>

enum {
    AUTO_PAD_VALID = 3
};

typedef struct window_pads {
    dlp_padding rule;
    dlp_ints before, after;
} window_pads;

/* Exporters write pads of 0 beside an auto_pad. */
static window_pads read_pads(const operator_call *call) {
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

layer_params dlpi_packing_params(const ir_node *node) {
    return (layer_params){
        .conv = {.groups = dlpi_ir_int(node, "group", 1),
                 .transposed = node->op->role == ROLE_CONV && node->op->variant},
        .matmul.transpose_b = dlpi_ir_int(node, "transB", 0),
        .weights = node->weights,
    };
}

static dlp_shape weights_shape(const operator_call *call) {
    return call->node->weights.packed ? call->node->weights.shape : input_shape(call, 1);
}

static graph_value *lower_conv(const operator_call *call) {
    const dlp_shape weights = weights_shape(call);
    const dlp_ints kernel = dlpi_call_short(call, "kernel_shape", ABSENT);
    if (kernel.count > 0 &&
        (kernel.count != weights.rank - 2 ||
         memcmp(kernel.values, weights.dims + 2, (size_t)kernel.count * sizeof(int64_t)) != 0))
        return REFUSE(call, "kernel_shape does not fit the weights %s", dlp_shape_print(weights).text);
    layer_params params = dlpi_packing_params(call->node);
    if (params.conv.groups < 1)
        return REFUSE(call, "group is %" PRId64, params.conv.groups);
    const window_pads pads = read_pads(call);
    params.conv.algorithm = call->model->options.algorithm;
    params.conv.strides = dlpi_call_short(call, "strides", ABSENT);
    params.conv.dilations = dlpi_call_short(call, "dilations", ABSENT);
    params.conv.padding = pads.rule;
    params.conv.output_padding = dlpi_call_short(call, "output_padding", ABSENT);
    params.conv.output_size = dlpi_call_short(call, "output_shape", ABSENT);
    /* Some exporters list the batch and the channels too. */
    dlp_ints *size = &params.conv.output_size;
    if (size->count == weights.rank && size->count > 2) {
        size->count -= 2;
        memmove(size->values, size->values + 2, (size_t)size->count * sizeof size->values[0]);
    }
    if (size->count == 0) {
        params.conv.pad_before = pads.before;
        params.conv.pad_after = pads.after;
    }
    if (dlpi_needs_composing(call->inputs[0]->tensor.dtype) && call->inputs[1] && !params.conv.transposed)
        return dlpi_composed_conv(call->g, call->inputs[0], call->inputs[1], call->inputs[2], &params.conv);
    return dlpi_graph_layer(
        call->g, NODE_CONV, &params,
        (graph_value *[LAYER_OPERANDS]){call->inputs[0], call->inputs[1], call->inputs[2]});
}

/* MatMul, and as its variant Gemm. */
static graph_value *lower_matmul(const operator_call *call) {
    layer_params params = dlpi_packing_params(call->node);
    dlp_matmul_params *matmul = &params.matmul;
    params.weights.shape = weights_shape(call);
    if (call->node->op->variant && (input_shape(call, 0).rank != 2 || params.weights.shape.rank != 2))
        return REFUSE(call, "it takes two matrices, not %s and %s",
                      dlp_shape_print(input_shape(call, 0)).text, dlp_shape_print(params.weights.shape).text);
    matmul->transpose_a = dlpi_call_int(call, "transA", 0);
    matmul->alpha = dlpi_call_float(call, "alpha", 1);
    matmul->beta = dlpi_call_float(call, "beta", 1);
    matmul->scaled = matmul->alpha != 1 || matmul->beta != 1;
    if (dlpi_needs_composing(call->inputs[0]->tensor.dtype) && call->inputs[1])
        return dlpi_composed_gemm(call->g, call->inputs[0], call->inputs[1], call->inputs[2], matmul);

    graph_value *inputs[LAYER_OPERANDS] = {call->inputs[0], call->inputs[1]};
    dlp_shape shape = {0};
    if (call->inputs[2] && matmul->beta != 0 &&
        dlpi_graph_check(call->g,
                         dlp_matmul_shape(input_shape(call, 0), params.weights.shape, matmul, &shape))) {
        inputs[LAYER_BIAS] = matmul->beta == 1
                                 ? dlpi_per_channel(call->g, NODE_MATMUL, &params, shape, call->inputs[2])
                                 : NULL;
        inputs[LAYER_RESIDUAL] = inputs[LAYER_BIAS] ? NULL : call->inputs[2];
    }
    return dlpi_graph_layer(call->g, NODE_MATMUL, &params, inputs);
}

static graph_value *lower_pool(const operator_call *call) {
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
    const bool is_global = !call->node->op->attributes;
    if (!is_global && params.kernel.count == 0)
        return REFUSE(call, "it has no kernel_shape");
    dlp_shape shape = {0};
    dlpi_graph_check(call->g, dlp_pool_shape(input_shape(call, 0), &params, &shape));
    graph_node node = {NODE_POOL, &params, .input_count = 1};
    if (call->node->output_count > 1 && call->node->outputs[1] && call->node->outputs[1]->uses > 0)
        node.outputs[1] = dlpi_graph_value(call->g, DLP_INT64, shape);
    if (call->inputs[0]->tensor.dtype == DLP_FLOAT64 && !node.outputs[1])
        return dlpi_composed_pool(call->g, call->inputs[0], &params, shape);
    return dlpi_call_node(call, node, shape);
}

/* Choices are in the order of the library's enumerations. */
#define WINDOW "auto_pad:s=NOTSET|SAME_UPPER|SAME_LOWER|VALID dilations:I kernel_shape:I pads:I strides:I "

const model_operator dlpi_layer_operators[] = {
    {"AveragePool", lower_pool, DLP_POOL_AVERAGE, INPUTS(1, 1),
     .attributes = WINDOW "ceil_mode:i count_include_pad:i"},
    {"Conv", lower_conv, false, INPUTS(2, 3), .attributes = WINDOW "group:i", .role = ROLE_CONV},
    {"ConvTranspose", lower_conv, true, INPUTS(2, 3),
     .attributes = WINDOW "group:i output_padding:I output_shape:I", .role = ROLE_CONV},
    {"Gemm", lower_matmul, true, INPUTS(2, 3), .attributes = "alpha:f beta:f transA:i transB:i",
     .role = ROLE_MATMUL},
    {"GlobalAveragePool", lower_pool, DLP_POOL_AVERAGE, INPUTS(1, 1)},
    {"GlobalMaxPool", lower_pool, DLP_POOL_MAX, INPUTS(1, 1)},
    {"MatMul", lower_matmul, false, INPUTS(2, 2), .role = ROLE_MATMUL},
    {"MaxPool", lower_pool, DLP_POOL_MAX, INPUTS(1, 1), .more_outputs = 1,
     .attributes = WINDOW "ceil_mode:i storage_order:i=0|1"},
    {0},
};
