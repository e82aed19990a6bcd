/* Runs of nodes that exporters write for what one node can do. Each row of the table at the end has a
 * formula, and the function that builds what replaces it. */
#include "model/passes/plan/passes.h"

#include "base/integer.h"
#include "model/graph/concat.h"
#include "model/graph/layers.h"
#include "model/graph/maps.h"
#include "model/graph/views.h"
#include "model/passes/plan/attention.h"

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

/* C is the mean of the squares. In a layer norm, A and B are the means that centre X. */
static graph_value *norm(graph *g, const match *found) {
    graph_value *x = found->values[X];
    const dlp_ints *axes = mean_axes(found->values[C]);
    const double epsilon = found->numbers[Y];
    for (pattern_name mean = A; axes && mean <= B && found->values[mean]; mean++)
        if (!mean_axes(found->values[mean]) || !dlpi_same_ints(mean_axes(found->values[mean]), axes))
            return NULL;
    if (!axes || !(epsilon > 0 && isfinite(epsilon)) ||
        (x->tensor.dtype != DLP_FLOAT32 && x->tensor.dtype != DLP_FLOAT16))
        return NULL;
    graph_value *inputs[] = {x, NULL, NULL};
    return found->values[A]
               ? dlpi_graph_call(g, NODE_LAYER_NORM, &(dlp_layer_norm_params){*axes, .epsilon = epsilon},
                                 inputs, 3, x->tensor.shape)
               : dlpi_graph_call(g, NODE_RMS_NORM, &(dlp_rms_norm_params){*axes, .epsilon = epsilon}, inputs,
                                 2, x->tensor.shape);
}

enum {
    NORM_SCALE = 1,
    NORM_BIAS = 2
};

/* The variant is the norm's input that the constant becomes. */
static graph_value *norm_with_weights(graph *g, const match *found) {
    const graph_node *plain = found->values[Y]->producer;
    const dlp_shape shape = found->values[Y]->tensor.shape;
    dlp_shape joint;
    if (found->values[Y]->uses > 1 || plain->inputs[found->variant] ||
        plain->inputs[plain->input_count - 1] ||
        dlp_shape_broadcast(shape, found->values[A]->tensor.shape, &joint) != DLP_OK ||
        !dlp_shape_equal(joint, shape))
        return NULL;
    graph_value *inputs[] = {plain->inputs[0], plain->inputs[NORM_SCALE], NULL};
    inputs[found->variant] = found->values[A];
    return dlpi_graph_call(g, plain->kind, plain->params, inputs, plain->input_count, shape);
}

/* The layer Y again, with these parameters, and with X as its operand `which`. */
static graph_value *changed_layer(graph *g, const match *found, const layer_params *params, int32_t which) {
    const graph_node *layer = found->values[Y]->producer;
    graph_value *inputs[LAYER_OPERANDS];
    memcpy(inputs, layer->inputs, sizeof inputs);
    inputs[which] = found->values[X];
    return dlpi_graph_layer(g, layer->kind, params, inputs);
}

static layer_params scaled_by(const graph_node *product, double factor) {
    layer_params params = *(const layer_params *)product->params;
    dlp_matmul_params *matmul = &params.matmul;
    matmul->alpha = (float)(factor * (matmul->scaled ? matmul->alpha : 1));
    matmul->beta = matmul->scaled ? matmul->beta : 1;
    matmul->scaled = true;
    return params;
}

/* The variant is the power of the number. */
static graph_value *scaled_result(graph *g, const match *found) {
    const graph_node *product = found->values[Y]->producer;
    if (found->values[Y]->uses > 1 || !dlpi_only_multiplies(product))
        return NULL;
    const layer_params params = scaled_by(product, pow(found->numbers[A], found->variant));
    return isnormal(params.matmul.alpha) ? dlpi_graph_layer(g, NODE_MATMUL, &params, product->inputs) : NULL;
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
    const layer_params params = scaled_by(found->values[Y]->producer, factor);
    return isnormal(params.matmul.alpha) ? changed_layer(g, found, &params, found->variant) : NULL;
}

/* TensorFlow's uneven padding comes as a node of its own. */
static graph_value *padded_conv(graph *g, const match *found) {
    layer_params params = *(const layer_params *)found->values[Y]->producer->params;
    dlp_conv_params *conv = &params.conv;
    const dlp_pad_params *pad = found->values[Z]->producer->params;
    if (pad->mode != DLP_PAD_CONSTANT ||
        !dlpi_pads_with(found->values[Z]->producer, params.quantized.input.zero_point) ||
        found->values[Y]->producer->inputs[LAYER_INPUT_ZERO_POINT] || conv->transposed ||
        conv->padding != DLP_PADDING_AS_GIVEN || value_elements(found->values[X]) == 0)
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

/* With more outputs, the weights are usually larger than the picture. The rule cannot look at that, or new
 * sizes would need new programs. */
#define MOST_GATED_OUTPUTS 64

/* A sigmoid keeps the weights within their range. */
static bool is_gate(const graph_value *value) {
    if (!value->producer || value->producer->kind != NODE_MAP)
        return false;
    const dlp_expression *expression = value->producer->params;
    const dlp_term_definition *last = &expression->terms[expression->count - 1];
    return last->op == DLP_OP_ACTIVATE &&
           (last->activation.kind == DLP_SIGMOID || last->activation.kind == DLP_HARD_SIGMOID);
}

/* Squeeze-and-excitation scales a whole picture, of which only one pointwise convolution makes use. The
 * variant names the gates. */
static graph_value *gated_conv(graph *g, const match *found) {
    const graph_node *conv = found->values[Y]->producer;
    const layer_params *params = conv->params;
    const dlp_shape *weights = &params->weights.shape;
    const dlp_shape *picture = &found->values[Z]->tensor.shape;
    graph_value *gates = found->values[found->variant];
    graph_value *inputs[LAYER_OPERANDS];
    memcpy(inputs, conv->inputs, sizeof inputs);
    inputs[LAYER_INPUT] = found->values[A + B - found->variant];
    dlp_shape wanted = *picture;
    for (int32_t axis = 2; axis < wanted.rank; axis++)
        wanted.dims[axis] = 1;
    if (found->values[Z]->uses > 1 || inputs[LAYER_GATES] || !is_gate(gates) ||
        !dlp_shape_equal(gates->tensor.shape, wanted) ||
        !dlp_shape_equal(inputs[LAYER_INPUT]->tensor.shape, *picture) || !params->weights.packed ||
        params->weights.unrounded || params->conv.transposed ||
        dlp_shape_size_no_batch(*weights) != picture->dims[1] || params->conv.groups > 1 ||
        weights->dims[0] > MOST_GATED_OUTPUTS)
        return NULL;
    inputs[LAYER_GATES] = dlpi_graph_reshape(g, gates, DLP_SHAPE(wanted.dims[0], wanted.dims[1]));
    return dlpi_graph_layer(g, NODE_CONV, params, inputs);
}

/* Whether the places, in their order, are those of a box inside `whole`, from its first corner to its last.
 */
static bool lists_box(const int64_t *places, int64_t count, const dlp_shape *whole, dlp_shape *box) {
    const int32_t rank = whole->rank;
    const int64_t *last = places + (count - 1) * rank;
    int64_t at[DLP_MAX_RANK];
    *box = *whole;
    for (int32_t axis = 0; axis < rank; axis++) {
        if (places[axis] < 0 || last[axis] < places[axis] || last[axis] >= whole->dims[axis])
            return false;
        box->dims[axis] = last[axis] - places[axis] + 1;
        at[axis] = places[axis];
    }
    for (const int64_t *place = places; place <= last; place += rank) {
        if (memcmp(place, at, (size_t)rank * sizeof *at) != 0)
            return false;
        for (int32_t axis = rank - 1; axis >= 0 && ++at[axis] > last[axis]; axis--)
            at[axis] = places[axis];
    }
    return dlp_shape_total_size(*box) == count;
}

/* PyTorch writes an assignment to a slice as a scatter that lists every element. */
static graph_value *assigned_slice(graph *g, const match *found) {
    const graph_node *scatter = found->values[Y]->producer;
    const dlp_shape whole = found->values[X]->tensor.shape;
    const dlp_tensor *indices = &found->values[A]->tensor;
    const int64_t count = value_elements(found->values[Z]);
    if (((const dlp_scatter_nd_params *)scatter->params)->op != DLP_SCATTER_REPLACE || count == 0 ||
        whole.rank == 0 || indices->dtype != DLP_INT64 ||
        indices->shape.dims[indices->shape.rank - 1] != whole.rank ||
        found->values[Z]->tensor.dtype != found->values[X]->tensor.dtype)
        return NULL;
    const int64_t *corner = dlpi_graph_data(g, found->values[A]);
    dlp_shape box;
    if (!corner || !lists_box(corner, count, &whole, &box))
        return NULL;
    view_params around = dlpi_whole_view();
    memcpy(around.starts, corner, (size_t)whole.rank * sizeof *corner);
    graph_value *patch = dlpi_graph_reshape(g, found->values[Z], box);
    for (int32_t axis = whole.rank - 1; axis >= 0; axis--) {
        const int64_t end = corner[axis] + box.dims[axis];
        const int64_t starts[] = {0, corner[axis], end, whole.dims[axis]};
        graph_value *pieces[3];
        int32_t piece_count = 0;
        for (int32_t i = 0; i < 3; i++) {
            around.starts[axis] = starts[i];
            box.dims[axis] = starts[i + 1] - starts[i];
            if (box.dims[axis] > 0)
                pieces[piece_count++] = i == 1 ? patch : dlpi_graph_view(g, found->values[X], &around, box);
        }
        patch = dlpi_graph_concat(g, pieces, piece_count, axis);
        around.starts[axis] = 0;
        box.dims[axis] = whole.dims[axis];
    }
    return patch;
}

#define CENTRED(mean) OP(SUB, ANY(X), NODE(mean, REDUCE, ANY(X)))
#define ROOT_MEAN_SQUARE(x) OP(SQRT, OP(ADD, NODE(C, REDUCE, PRODUCT(1, x, x)), NUMBER(Y)))
#define SCORES NODE(X, MATMUL, NULL)
#define ADDED(scores) OP(ADD, scores, &mask)
#define RESHAPED(x) NODE(UNNAMED, RESHAPE, x)
#define REPEATED RESHAPED(NODE(UNNAMED, VIEW, NULL))
#define SCALED NAMED_OP(Z, MUL, ANY(X), NUMBER(A))
#define GELU_CUBIC PRODUCT(0.7978845608, OP(ADD, ANY(X), PRODUCT(0.044715, ANY(X), ANY(X), ANY(X))))

static const pattern mask = ONE_OF(ANY(B), NUMBER(A));
static const pattern scores = ONE_OF(SCORES, OP(CAST, SCORES));
static const pattern filled =
    ONE_OF(&scores, OP(SELECT, ANY(C), SCORES, NUMBER(C)), OP(SELECT, ANY(C), NUMBER(C), SCORES));
static const pattern masked = ONE_OF(&filled, ADDED(&filled), RESHAPED(ADDED(RESHAPED(SCORES))));
static const pattern shares = ONE_OF(NODE(Z, SOFTMAX, &masked), NODE(Z, SOFTMAX, OP(CAST, &masked)));
static const pattern guarded = ONE_OF(&shares, OP(SELECT, OP(IS_NAN, ANY(Z)), EQUAL(0), &shares));
static const pattern cast_shares = ONE_OF(&guarded, OP(CAST, &guarded));
static const pattern inverse_root =
    ONE_OF(OP(DIV, EQUAL(1), ROOT_MEAN_SQUARE(ANY(X))), OP(RECIPROCAL, ROOT_MEAN_SQUARE(ANY(X))));

static const rewrite rewrites[] = {
    {PRODUCT(1, ANY(X), ACTIVATION(SIGMOID, ANY(X))), activation, DLP_SILU},
    {PRODUCT(1, ANY(X), ACTIVATION(TANH, ACTIVATION(SOFTPLUS, ANY(X)))), activation, DLP_MISH},
    {PRODUCT(1, ANY(X), ACTIVATION_WITH(HARD_SIGMOID, 1.0 / 6, 0.5, ANY(X))), activation, DLP_HARD_SWISH},
    {PRODUCT(1.0 / 6, ANY(X), ACTIVATION_WITH(CLIP, 0, 6, OP(ADD, ANY(X), EQUAL(3)))), activation,
     DLP_HARD_SWISH},
    {PRODUCT(0.5, ANY(X), OP(ADD, EQUAL(1), OP(ERF, PRODUCT(0.7071067812, ANY(X))))), activation, DLP_GELU},
    {PRODUCT(0.5, ANY(X), OP(ADD, EQUAL(1), ACTIVATION(TANH, GELU_CUBIC))), activation, DLP_GELU_TANH},
    /* As every exporter writes it before opset 17. */
    {OP(DIV, CENTRED(A), ROOT_MEAN_SQUARE(CENTRED(B))), norm, 0},
    {OP(DIV, ANY(X), ROOT_MEAN_SQUARE(ANY(X))), norm, 0},
    {OP(MUL, ANY(X), &inverse_root), norm, 0},
    {OP(MUL, NODE(Y, RMS_NORM, NULL), CONSTANT(A)), norm_with_weights, NORM_SCALE},
    {OP(MUL, NODE(Y, LAYER_NORM, NULL), CONSTANT(A)), norm_with_weights, NORM_SCALE},
    {OP(ADD, NODE(Y, LAYER_NORM, NULL), CONSTANT(A)), norm_with_weights, NORM_BIAS},
    {NODE(Y, MATMUL, SCALED), scaled_matmul, LAYER_INPUT},
    {NODE(Y, MATMUL, NULL, SCALED), scaled_matmul, LAYER_WEIGHTS},
    {OP(MUL, NODE(Y, MATMUL, NULL), NUMBER(A)), scaled_result, 1},
    {OP(DIV, NODE(Y, MATMUL, NULL), NUMBER(A)), scaled_result, -1},
    {NODE(Y, MATMUL, &cast_shares), dlpi_rewrite_attention, 0},
    {NODE(Y, ATTENTION, NULL, REPEATED, REPEATED), dlpi_rewrite_repeated_heads, 0},
    {NODE(Y, CONV, NAMED_OP(Z, MUL, ANY(A), ANY(B))), gated_conv, A},
    {NODE(Y, CONV, NAMED_OP(Z, MUL, ANY(A), ANY(B))), gated_conv, B},
    {NODE(Y, CONV, NODE(Z, PAD, ANY(X))), padded_conv, 0},
    {NODE(Y, SCATTER_ND, ANY(X), CONSTANT(A), ANY(Z)), assigned_slice, 0},
};

void dlpi_graph_rewrite(graph *g) {
    dlpi_apply_rewrites(g, rewrites, COUNT_OF(rewrites));
}
