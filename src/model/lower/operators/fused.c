/* The operators that ONNX Runtime's optimiser makes of several. They are taken apart, and fusion joins them
 * anew. */
#include "model/lower/shared.h"

#include "base/integer.h"

/* `added` may be NULL. */
static graph_value *plus(graph *g, graph_value *x, graph_value *added) {
    return added ? dlpi_graph_binary(g, DLP_OP_ADD, x, added) : x;
}

#define ACTIVATIONS                                                                                          \
    "activation:s=|Relu|Clip|LeakyRelu|Sigmoid|HardSigmoid|Tanh|Elu|Selu|Softplus|HardSwish|Softsign|"       \
    "ThresholdedRelu "

static graph_value *activated(const operator_call *call, graph_value *x) {
    static const dlp_activation kinds[] = {
        {DLP_IDENTITY, 0, 0},       {DLP_RELU, 0, 0},      {DLP_CLIP, 0, 0},
        {DLP_LEAKY_RELU, 0.01F, 0}, {DLP_SIGMOID, 0, 0},   {DLP_HARD_SIGMOID, 0.2F, 0.5F},
        {DLP_TANH, 0, 0},           {DLP_ELU, 1, 0},       {DLP_SELU, 1.67326319F, 1.05070102F},
        {DLP_SOFTPLUS, 0, 0},       {DLP_HARD_SWISH, 0, 0}};
    static const char *const formulas[] = {"x / (1 + abs(x))", "x > alpha ? x : 0"};
    const int32_t choice = dlpi_call_choice(call, "activation");
    if (choice >= COUNT_OF(kinds)) {
        const float alpha = dlpi_call_float(call, "activation_alpha", 1);
        return cast_like(call->g,
                         FORMULA(call->g, formulas[choice - COUNT_OF(kinds)], TENSOR(x), REAL(alpha)), x);
    }
    dlp_activation activation = kinds[choice];
    const number_list listed = dlpi_call_floats(call, "activation_params", ABSENT);
    if (activation.kind == DLP_CLIP && listed.count != 2)
        return REFUSE(call, "its Clip has %" PRId32 " activation_params, not 2", listed.count);
    activation.alpha =
        listed.count > 0 ? listed.floats[0] : dlpi_call_float(call, "activation_alpha", activation.alpha);
    activation.beta =
        listed.count > 1
            ? listed.floats[1]
            : dlpi_call_float(call, activation.kind == DLP_SELU ? "activation_gamma" : "activation_beta",
                              activation.beta);
    return activation.kind == DLP_IDENTITY ? x : dlpi_graph_activate(call->g, x, activation);
}

static graph_value *lower_fused_conv(const operator_call *call) {
    return activated(
        call, plus(call->g, dlpi_call_conv(call, call->inputs[0], call->inputs[2], false), call->inputs[3]));
}

static graph_value *lower_fused_gemm(const operator_call *call) {
    return activated(call, dlpi_call_matmul(call, call->inputs[0], call->inputs[2]));
}

/* With transBatch, an operand's first axis belongs just before its last. */
static graph_value *lower_fused_matmul(const operator_call *call) {
    for (int32_t i = 0; i < 2; i++) {
        if (!dlpi_call_int(call, i == 0 ? "transBatchA" : "transBatchB", 0))
            continue;
        if (input_shape(call, i).rank < 3)
            return REFUSE(call, "transBatch needs an operand of rank 3 or more");
        call->inputs[i] = dlpi_graph_move_axis(call->g, call->inputs[i], 0, input_shape(call, i).rank - 2);
    }
    return dlpi_call_matmul(call, call->inputs[0], NULL);
}

static graph_value *gelu(const operator_call *call, graph_value *x) {
    return dlpi_graph_activate(call->g, x,
                               (dlp_activation){.kind = (dlp_activation_kind)call->node->op->variant});
}

static graph_value *lower_gelu(const operator_call *call) {
    return gelu(call, plus(call->g, call->inputs[0], call->inputs[1]));
}

static graph_value *lower_gemm_gelu(const operator_call *call) {
    return gelu(call, dlpi_call_matmul(call, call->inputs[0], call->inputs[2]));
}

static graph_value *lower_split_gelu(const operator_call *call) {
    graph *g = call->g;
    graph_value *x = plus(g, call->inputs[0], call->inputs[1]);
    const int64_t half = shape_of(x).dims[2] / 2;
    if (!dlpi_call_expect(call, 0, DLP_SHAPE(-1, -1, 2 * half)))
        return x;
    return dlpi_graph_binary(g, DLP_OP_MUL, dlpi_graph_slice_axis(g, x, 2, 0, half),
                             gelu(call, dlpi_graph_slice_axis(g, x, 2, half, half)));
}

static graph_value *lower_bias_add(const operator_call *call) {
    return plus(call->g, plus(call->g, call->inputs[0], call->inputs[1]), call->inputs[2]);
}

#define USUAL_EPSILON 1e-12

/* The variant centres, and so has a beta before its bias. */
static graph_value *lower_skip_norm(const operator_call *call) {
    const bool centres = call->node->op->variant;
    graph_value *sum = call->outputs[3] =
        plus(call->g, plus(call->g, call->inputs[0], call->inputs[3 + centres]), call->inputs[1]);
    return dlpi_call_norm(call,
                          (norm_call){sum, call->inputs[2], centres ? call->inputs[3] : NULL, -1, centres,
                                      dlpi_call_wants(call, 1) || dlpi_call_wants(call, 2), USUAL_EPSILON});
}

enum {
    EMBED_IDS,
    EMBED_SEGMENT_IDS,
    EMBED_WORDS,
    EMBED_POSITIONS,
    EMBED_SEGMENTS,
    EMBED_GAMMA,
    EMBED_BETA,
    EMBED_MASK,
    EMBED_POSITION_IDS
};

static graph_value *lower_embed_norm(const operator_call *call) {
    graph *g = call->g;
    graph_value *const *inputs = call->inputs;
    if (!inputs[EMBED_WORDS] || !inputs[EMBED_POSITIONS] || !inputs[EMBED_GAMMA] ||
        !inputs[EMBED_SEGMENT_IDS] != !inputs[EMBED_SEGMENTS])
        return REFUSE(call, "it lacks an embedding, its gamma or its segment_ids");
    const dlp_shape ids = input_shape(call, EMBED_IDS);
    dlpi_call_expect(call, EMBED_IDS, DLP_SHAPE(-1, -1));
    dlpi_call_expect(call, EMBED_MASK, ids);
    graph_value *positions =
        inputs[EMBED_POSITION_IDS] ? inputs[EMBED_POSITION_IDS] : dlpi_graph_count_up(g, ids.dims[1]);
    graph_value *sum = plus(g, dlpi_graph_gather(g, inputs[EMBED_WORDS], inputs[EMBED_IDS], 0),
                            dlpi_graph_gather(g, inputs[EMBED_POSITIONS], positions, 0));
    sum = plus(g, sum,
               inputs[EMBED_SEGMENTS]
                   ? dlpi_graph_gather(g, inputs[EMBED_SEGMENTS], inputs[EMBED_SEGMENT_IDS], 0)
                   : NULL);
    graph_value *result = dlpi_call_norm(
        call, (norm_call){sum, inputs[EMBED_GAMMA], inputs[EMBED_BETA], -1, true, false, USUAL_EPSILON});
    graph_value *mask = inputs[EMBED_MASK];
    graph_value *seen = FORMULA(g, mask ? "int(mask == 1)" : "0", TENSOR(mask), SHAPED(ids));
    call->outputs[1] = dlpi_graph_pick(g, dlpi_graph_reduce(g, DLP_REDUCE_SUM, seen, DLP_INTS(1)), 1, 0);
    call->outputs[2] = sum;
    return result;
}

#define TRANSPOSES "alpha:f transA:i transB:i "

const model_operator dlpi_fused_operators[] = {
    {ONNX_RUNTIME "BiasAdd", lower_bias_add, INPUTS(3, 3)},
    {ONNX_RUNTIME "BiasGelu", lower_gelu, DLP_GELU, INPUTS(2, 2)},
    {ONNX_RUNTIME "BiasSplitGelu", lower_split_gelu, DLP_GELU, INPUTS(2, 2)},
    {ONNX_RUNTIME "EmbedLayerNormalization", lower_embed_norm, INPUTS(1, 9), .more_outputs = 2,
     .attributes = "epsilon:f mask_index_type:i"},
    {ONNX_RUNTIME "FastGelu", lower_gelu, DLP_GELU_TANH, INPUTS(1, 2)},
    {ONNX_RUNTIME "FusedConv", lower_fused_conv, INPUTS(2, 4),
     .attributes = WINDOW ACTIVATIONS "activation_params:F group:i", .role = ROLE_CONV},
    {ONNX_RUNTIME "FusedGemm", lower_fused_gemm, INPUTS(2, 3), .role = ROLE_MATMUL,
     .attributes = TRANSPOSES ACTIVATIONS "activation_alpha:f activation_beta:f activation_gamma:f beta:f"},
    {ONNX_RUNTIME "FusedMatMul", lower_fused_matmul, INPUTS(2, 2),
     .attributes = TRANSPOSES "transBatchA:i transBatchB:i", .role = ROLE_MATMUL},
    {ONNX_RUNTIME "Gelu", lower_gelu, DLP_GELU, INPUTS(1, 1)},
    {ONNX_RUNTIME "GemmFastGelu", lower_gemm_gelu, DLP_GELU_TANH, INPUTS(2, 3), .role = ROLE_MATMUL},
    {ONNX_RUNTIME "SkipLayerNormalization", lower_skip_norm, true, INPUTS(3, 5), .more_outputs = 3,
     .attributes = "epsilon:f"},
    {ONNX_RUNTIME "SkipSimplifiedLayerNormalization", lower_skip_norm, false, INPUTS(3, 4), .more_outputs = 3,
     .attributes = "epsilon:f"},
    {ONNX_RUNTIME "TransposeMatMul", lower_fused_matmul, INPUTS(2, 2), .attributes = TRANSPOSES,
     .role = ROLE_MATMUL},
    {0},
};
