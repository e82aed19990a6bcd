/* Runs of nodes that exporters write for what one node can do. Each row of the table at the end has a
 * formula, and the function that builds what replaces it. */
#include "model/passes/plan/passes.h"

#include "base/integer.h"
#include "model/graph/layers.h"
#include "model/graph/maps.h"
#include "model/passes/plan/pattern.h"

#include <math.h>
#include <string.h>

static graph_value *activation(graph *g, const match *found) {
    return dlpi_graph_activate(g, found->values[X],
                               (dlp_activation){.kind = (dlp_activation_kind)found->variant});
}

/* NULL unless a NODE_REDUCE takes the mean over some axes and keeps them. */
static const dlp_ints *mean_axes(const graph_value *mean) {
    const dlp_reduce_params *params = mean->producer->params;
    return params->op == DLP_REDUCE_MEAN && params->keep_dims && params->axes.count > 0 ? &params->axes
                                                                                        : NULL;
}

static graph_value *layer_norm(graph *g, const match *found) {
    graph_value *x = found->values[X];
    const dlp_ints *axes = mean_axes(found->values[C]);
    const double epsilon = found->numbers[Y];
    for (pattern_name mean = A; axes && mean <= B; mean++)
        if (!mean_axes(found->values[mean]) || !dlpi_same_ints(mean_axes(found->values[mean]), axes))
            return NULL;
    if (!axes || !(epsilon > 0 && isfinite(epsilon)) ||
        (x->tensor.dtype != DLP_FLOAT32 && x->tensor.dtype != DLP_FLOAT16))
        return NULL;
    return dlpi_graph_call(g, NODE_LAYER_NORM, &(dlp_layer_norm_params){*axes, .epsilon = epsilon},
                           (graph_value *[]){x, NULL, NULL}, 3, x->tensor.shape);
}

enum {
    NORM_SCALE = 1,
    NORM_BIAS = 2
};

/* The variant is the norm's input that the constant becomes. */
static graph_value *norm_with_weights(graph *g, const match *found) {
    const graph_node *norm = found->values[Y]->producer;
    const dlp_shape shape = found->values[Y]->tensor.shape;
    dlp_shape joint;
    if (found->values[Y]->uses > 1 || norm->inputs[found->variant] || norm->inputs[NORM_BIAS] ||
        dlp_shape_broadcast(shape, found->values[A]->tensor.shape, &joint) != DLP_OK ||
        !dlp_shape_equal(joint, shape))
        return NULL;
    graph_value *inputs[] = {norm->inputs[0], norm->inputs[NORM_SCALE], NULL};
    inputs[found->variant] = found->values[A];
    return dlpi_graph_call(g, NODE_LAYER_NORM, norm->params, inputs, 3, shape);
}

/* The layer Y again, with these parameters, and with X as its operand `which`. */
static graph_value *changed_layer(graph *g, const match *found, const layer_params *params, int32_t which) {
    const graph_node *layer = found->values[Y]->producer;
    graph_value *inputs[LAYER_OPERANDS];
    memcpy(inputs, layer->inputs, sizeof inputs);
    inputs[which] = found->values[X];
    return dlpi_graph_layer(g, layer->kind, params, inputs);
}

/* Attention scales its queries or keys first. The variant is the operand that is scaled. */
static graph_value *scaled_matmul(graph *g, const match *found) {
    const graph_value *x = found->values[X];
    const double factor = found->numbers[A];
    /* A sum that is scaled last must not overflow sooner by much. */
    if (found->values[Z]->uses > 1 || !(fabs(factor) > 1e-3 && fabs(factor) < 1e3))
        return NULL;
    /* Fusion gives the scale to a map before it at no cost, and an input's cast to float16 is such a map. */
    if (x->producer ? x->producer->kind == NODE_MAP && x->uses == 1 : g->uses_fp16)
        return NULL;
    layer_params params = *(const layer_params *)found->values[Y]->producer->params;
    dlp_matmul_params *matmul = &params.matmul;
    matmul->alpha = (float)(factor * (matmul->scaled ? matmul->alpha : 1));
    matmul->beta = matmul->scaled ? matmul->beta : 1;
    matmul->scaled = true;
    return changed_layer(g, found, &params, found->variant);
}

/* TensorFlow's uneven padding comes as a node of its own. */
static graph_value *padded_conv(graph *g, const match *found) {
    layer_params params = *(const layer_params *)found->values[Y]->producer->params;
    dlp_conv_params *conv = &params.conv;
    const dlp_pad_params *pad = found->values[Z]->producer->params;
    if (pad->mode != DLP_PAD_CONSTANT || !dlpi_pads_with_zeros(found->values[Z]->producer) ||
        conv->transposed || conv->padding != DLP_PADDING_AS_GIVEN || value_elements(found->values[X]) == 0)
        return NULL;
    conv->pad_before.count = conv->pad_after.count = pad->before.count - 2;
    for (int32_t axis = 0; axis < pad->before.count; axis++) {
        const int64_t before = pad->before.values[axis];
        const int64_t after = pad->after.values[axis];
        if (before < 0 || after < 0 || (axis < 2 && before + after > 0))
            return NULL;
        if (axis >= 2) {
            conv->pad_before.values[axis - 2] += before;
            conv->pad_after.values[axis - 2] += after;
        }
    }
    dlp_shape shape;
    if (dlp_conv_shape(found->values[X]->tensor.shape, params.weights.shape, conv, &shape) != DLP_OK)
        return NULL;
    return changed_layer(g, found, &params, LAYER_INPUT);
}

#define CENTRED(mean) OP(SUB, ANY(X), NODE(mean, REDUCE, ANY(X)))
#define SCALED NAMED_OP(Z, MUL, ANY(X), NUMBER(A))
#define GELU_CUBIC PRODUCT(0.7978845608, OP(ADD, ANY(X), PRODUCT(0.044715, ANY(X), ANY(X), ANY(X))))

static const rewrite rewrites[] = {
    {PRODUCT(1, ANY(X), ACTIVATION(SIGMOID, ANY(X))), activation, DLP_SILU},
    {PRODUCT(1, ANY(X), ACTIVATION(TANH, ACTIVATION(SOFTPLUS, ANY(X)))), activation, DLP_MISH},
    {PRODUCT(1, ANY(X), ACTIVATION_WITH(HARD_SIGMOID, 1.0 / 6, 0.5, ANY(X))), activation, DLP_HARD_SWISH},
    {PRODUCT(1.0 / 6, ANY(X), ACTIVATION_WITH(CLIP, 0, 6, OP(ADD, ANY(X), EQUAL(3)))), activation,
     DLP_HARD_SWISH},
    {PRODUCT(0.5, ANY(X), OP(ADD, EQUAL(1), OP(ERF, PRODUCT(0.7071067812, ANY(X))))), activation, DLP_GELU},
    {PRODUCT(0.5, ANY(X), OP(ADD, EQUAL(1), ACTIVATION(TANH, GELU_CUBIC))), activation, DLP_GELU_TANH},
    /* As every exporter writes it before opset 17. */
    {OP(DIV, CENTRED(A), OP(SQRT, OP(ADD, NODE(C, REDUCE, PRODUCT(1, CENTRED(B), CENTRED(B))), NUMBER(Y)))),
     layer_norm, 0},
    {OP(MUL, NODE(Y, LAYER_NORM, NULL), CONSTANT(A)), norm_with_weights, NORM_SCALE},
    {OP(ADD, NODE(Y, LAYER_NORM, NULL), CONSTANT(A)), norm_with_weights, NORM_BIAS},
    {NODE(Y, MATMUL, SCALED), scaled_matmul, LAYER_INPUT},
    {NODE(Y, MATMUL, NULL, SCALED), scaled_matmul, LAYER_WEIGHTS},
    {NODE(Y, CONV, NODE(Z, PAD, ANY(X))), padded_conv, 0},
};

void dlpi_graph_rewrite(graph *g) {
    dlpi_apply_rewrites(g, rewrites, COUNT_OF(rewrites));
}
