/* Convolutions, matrix products and pooling. */
#include "base/window.h"
#include "model/lower/composed.h"
#include "model/lower/lower.h"
#include "model/lower/shared.h"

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
        .matmul.transpose_b = dlpi_ir_int(node, "transB", node->op->has_transposed_weights)
                                  ? !node->quantization.transposes
                                  : node->quantization.transposes,
        .weights = node->weights,
    };
}

dlp_shape dlpi_call_weights_shape(const operator_call *call) {
    return call->node->weights.packed ? call->node->weights.shape : input_shape(call, 1);
}

static bool is_composed(const operator_call *call, const graph_value *x) {
    return dlpi_needs_composing(type_of(x)) && call->inputs[1] && !call->integers;
}

static graph_value *add_layer(const operator_call *call, node_kind kind, layer_params *params,
                              graph_value **inputs) {
    for (int32_t i = 0; call->integers && i < LAYER_OPERANDS; i++)
        inputs[i] = inputs[i] ? inputs[i] : call->integers->inputs[i];
    if (call->integers)
        params->quantized = call->integers->layer;
    return dlpi_graph_layer(call->g, kind, params, inputs);
}

graph_value *dlpi_call_conv(const operator_call *call, graph_value *x, graph_value *bias, bool is_sampled) {
    const dlp_shape weights = dlpi_call_weights_shape(call);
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
    if (is_sampled) {
        params.conv.strides.count = params.conv.dilations.count = 0;
        for (int32_t axis = 2; axis < weights.rank; axis++)
            params.conv.strides.values[params.conv.strides.count++] = weights.dims[axis];
    } else if (size->count == 0) {
        params.conv.pad_before = pads.before;
        params.conv.pad_after = pads.after;
    }
    if (is_composed(call, x) && !params.conv.transposed)
        return dlpi_composed_conv(call->g, x, call->inputs[1], bias, &params.conv);
    return add_layer(call, NODE_CONV, &params, (graph_value *[LAYER_OPERANDS]){x, call->inputs[1], bias});
}

static graph_value *lower_conv(const operator_call *call) {
    return dlpi_call_conv(call, call->inputs[0], call->inputs[2], false);
}

graph_value *dlpi_call_matmul(const operator_call *call, graph_value *x, graph_value *addend) {
    layer_params params = dlpi_packing_params(call->node);
    dlp_matmul_params *matmul = &params.matmul;
    params.weights.shape = dlpi_call_weights_shape(call);
    matmul->transpose_a = dlpi_call_int(call, "transA", 0);
    matmul->alpha = dlpi_call_float(call, "alpha", 1);
    matmul->beta = dlpi_call_float(call, "beta", 1);
    matmul->scaled = matmul->alpha != 1 || matmul->beta != 1;
    if (is_composed(call, x))
        return dlpi_composed_gemm(call->g, x, call->inputs[1], addend, matmul);

    graph_value *inputs[LAYER_OPERANDS] = {x, call->inputs[1]};
    dlp_shape shape = {0};
    if (addend && matmul->beta != 0 &&
        dlpi_graph_check(call->g, dlp_matmul_shape(shape_of(x), params.weights.shape, matmul, &shape))) {
        inputs[LAYER_BIAS] =
            matmul->beta == 1 ? dlpi_per_channel(call->g, NODE_MATMUL, &params, shape, addend) : NULL;
        inputs[LAYER_RESIDUAL] = inputs[LAYER_BIAS] ? NULL : addend;
    }
    return add_layer(call, NODE_MATMUL, &params, inputs);
}

/* MatMul, and as its variant Gemm. */
static graph_value *lower_matmul(const operator_call *call) {
    const dlp_shape weights = dlpi_call_weights_shape(call);
    if (call->node->op->variant && (input_shape(call, 0).rank != 2 || weights.rank != 2))
        return REFUSE(call, "it takes two matrices, not %s and %s",
                      dlp_shape_print(input_shape(call, 0)).text, dlp_shape_print(weights).text);
    return dlpi_call_matmul(call, call->inputs[0], call->inputs[2]);
}

static dlp_pool_params read_pool(const operator_call *call) {
    const window_pads pads = read_pads(call);
    const dlp_pool_params params = {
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
    if (params.kernel.count == 0 &&
        dlpi_attribute_rule(call->node->op, "kernel_shape").type != ATTRIBUTE_NONE)
        dlpi_graph_check(call->g, INVALID("it has no kernel_shape"));
    return params;
}

static graph_value *lower_pool(const operator_call *call) {
    dlp_pool_params params = read_pool(call);
    if (!dlpi_call_wants(call, 1))
        return dlpi_graph_pool(call->g, call->inputs[0], &params);
    dlp_shape shape = {0};
    dlpi_graph_check(call->g, dlp_pool_shape(input_shape(call, 0), &params, &shape));
    const graph_node node = {NODE_POOL, &params, .input_count = 1,
                             .outputs = {NULL, dlpi_graph_value(call->g, DLP_INT64, shape)}};
    return dlpi_call_node(call, node, shape);
}

static graph_value *lower_nhwc_pool(const operator_call *call) {
    const dlp_pool_params params = read_pool(call);
    const int32_t last = input_shape(call, 0).rank - 1;
    if (last < 2)
        return REFUSE(call, "its input is %s", dlp_shape_print(input_shape(call, 0)).text);
    graph_value *planes = dlpi_graph_move_axis(call->g, call->inputs[0], last, 1);
    return dlpi_graph_move_axis(call->g, dlpi_graph_pool(call->g, planes, &params), 1, last);
}

/* An average is a sum once every window counts whole. */
static graph_value *lower_lp_pool(const operator_call *call) {
    graph_value *x = call->inputs[0];
    dlp_pool_params params = read_pool(call);
    const double p = (double)dlpi_call_int(call, "p", 2);
    dlp_shape shape = {0};
    if (p < 1)
        return REFUSE(call, "p is %g", p);
    if (!dlpi_graph_check(call->g, dlp_pool_shape(shape_of(x), &params, &shape)))
        return x;
    double taps = params.kernel.count == 0 ? (double)dlpi_span(x, 2, DLP_MAX_RANK) : 1;
    for (int32_t i = 0; i < params.kernel.count; i++) {
        const int64_t extent =
            (params.kernel.values[i] - 1) * (params.dilations.count ? params.dilations.values[i] : 1) + 1;
        const int64_t overhang =
            window_overhang(shape.dims[2 + i], params.strides.count ? params.strides.values[i] : 1, extent,
                            shape_of(x).dims[2 + i]);
        taps *= (double)params.kernel.values[i];
        if (params.ceil_mode && params.padding == DLP_PADDING_AS_GIVEN) {
            params.pad_after.count = params.kernel.count;
            params.pad_after.values[i] = max_i64(overhang - params.pad_before.values[i], 0);
        }
    }
    params.count_padding = true;
    graph_value *mean = dlpi_graph_pool(
        call->g, FORMULA(call->g, p == 2 ? "x * x" : "pow(abs(x), p)", TENSOR(x), REAL(p)), &params);
    return cast_like(call->g,
                     FORMULA(call->g, p == 2 ? "sqrt(mean * taps)" : "pow(mean * taps, 1 / p)", TENSOR(mean),
                             REAL(taps), REAL(p)),
                     x);
}

/* It pools along the channels. */
static graph_value *lower_lrn(const operator_call *call) {
    graph *g = call->g;
    graph_value *x = call->inputs[0];
    const int64_t size = dlpi_call_int(call, "size", 0);
    const float alpha = dlpi_call_float(call, "alpha", 1e-4F);
    const float beta = dlpi_call_float(call, "beta", 0.75F);
    const float bias = dlpi_call_float(call, "bias", 1);
    if (size < 1 || shape_of(x).rank < 2)
        return REFUSE(call, "size is %" PRId64 ", and its input is %s", size,
                      dlp_shape_print(shape_of(x)).text);
    if (value_elements(x) == 0)
        return x;
    const dlp_pool_params params = {DLP_POOL_AVERAGE, DLP_INTS(size, 1),
                                    .pad_before = DLP_INTS((size - 1) / 2, 0),
                                    .pad_after = DLP_INTS(size / 2, 0), .count_padding = true};
    const dlp_shape planes =
        DLP_SHAPE(shape_of(x).dims[0], 1, shape_of(x).dims[1], dlpi_span(x, 2, DLP_MAX_RANK));
    graph_value *mean =
        dlpi_graph_pool(g, dlpi_graph_reshape(g, FORMULA(g, "x * x", TENSOR(x)), planes), &params);
    mean = dlpi_graph_reshape(g, mean, shape_of(x));
    return cast_like(g,
                     FORMULA(g, "x * exp(-beta * log(bias + alpha * mean))", TENSOR(x), TENSOR(mean),
                             REAL(alpha), REAL(beta), REAL(bias)),
                     x);
}

const model_operator dlpi_layer_operators[] = {
    {"AveragePool", lower_pool, DLP_POOL_AVERAGE, INPUTS(1, 1),
     .attributes = WINDOW "ceil_mode:i count_include_pad:i"},
    {"Conv", lower_conv, false, INPUTS(2, 3), .attributes = WINDOW "group:i", .role = ROLE_CONV,
     .takes_batch_norm = true},
    {"ConvTranspose", lower_conv, true, INPUTS(2, 3),
     .attributes = WINDOW "group:i output_padding:I output_shape:I", .role = ROLE_CONV,
     .takes_batch_norm = true},
    {"Gemm", lower_matmul, true, INPUTS(2, 3), .attributes = "alpha:f beta:f transA:i transB:i",
     .role = ROLE_MATMUL},
    {"GlobalAveragePool", lower_pool, DLP_POOL_AVERAGE, INPUTS(1, 1)},
    {"GlobalLpPool", lower_lp_pool, DLP_POOL_AVERAGE, INPUTS(1, 1), .attributes = "p:i"},
    {"GlobalMaxPool", lower_pool, DLP_POOL_MAX, INPUTS(1, 1)},
    {"LRN", lower_lrn, INPUTS(1, 1), .attributes = "alpha:f beta:f bias:f size:i"},
    {"LpPool", lower_lp_pool, DLP_POOL_AVERAGE, INPUTS(1, 1), .attributes = WINDOW "ceil_mode:i p:i"},
    {"MatMul", lower_matmul, false, INPUTS(2, 2), .role = ROLE_MATMUL},
    {"MaxPool", lower_pool, DLP_POOL_MAX, INPUTS(1, 1), .more_outputs = 1,
     .attributes = WINDOW "ceil_mode:i storage_order:i=0|1"},
    {ONNX_RUNTIME "NhwcMaxPool", lower_nhwc_pool, DLP_POOL_MAX, INPUTS(1, 1),
     .attributes = WINDOW "ceil_mode:i"},
    {0},
};
