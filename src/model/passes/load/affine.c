/* Batch norms, scales and shifts beside a layer go into its weights and bias. */
#include "model/passes/load/prepare.h"

#include "model/graph/maps.h"
#include "model/graph/views.h"

#include <string.h>

/* Beyond this or its inverse, the weights might leave the range that the sums kept to. */
#define MOST_FACTOR 1e6F
/* A large shift before a layer may cancel most of its input, which the sums would do less exactly. */
#define MOST_EARLY_SHIFT 16.0F

static void replace_input(ir_model *model, ir_node *node, int32_t input, const graph_value *value) {
    ir_value *weight = dlpi_ir_new_value(model, node->graph);
    if (!weight)
        return;
    weight->constant = dlpi_constant_hold(value->constant);
    dlpi_ir_set_input(node, input, weight);
}

/* `first` gives the result of `second`, which was its only reader. */
static void absorb(ir_node *first, ir_node *second) {
    first->outputs[0] = second->outputs[0];
    first->outputs[0]->producer = first;
    dlpi_ir_remove(second);
}

static dlp_status finish(const ir_model *model, graph *g) {
    dlpi_graph_free(g);
    return g->memory.status == DLP_OUT_OF_MEMORY ? dlpi_graph_status(g) : dlpi_region_status(&model->memory);
}

/* Each output channel's weights, times its factor. */
static graph_value *scale_weights(graph *g, const ir_node *conv, graph_value *weights, graph_value *factors) {
    const dlp_shape shape = weights->tensor.shape;
    const int64_t groups = dlpi_ir_int(conv, "group", 1);
    const bool transposed = conv->op->variant;
    dlp_shape grouped = {0};
    dlp_shape per_channel = {0};
    dlpi_graph_check(g, dlp_shape_reshape(shape,
                                          transposed
                                              ? DLP_INTS(groups, shape.dims[0] / groups, shape.dims[1], -1)
                                              : DLP_INTS(0, -1),
                                          &grouped));
    dlpi_graph_check(
        g, dlp_shape_reshape(factors->tensor.shape,
                             transposed ? DLP_INTS(groups, 1, shape.dims[1], 1) : DLP_INTS(shape.dims[0], 1),
                             &per_channel));
    graph_value *wide = dlpi_graph_cast(g, dlpi_graph_reshape(g, weights, grouped), factors->tensor.dtype);
    graph_value *scaled = dlpi_graph_binary(g, DLP_OP_MUL, wide, dlpi_graph_reshape(g, factors, per_channel));
    return dlpi_graph_reshape(g, dlpi_graph_cast(g, scaled, weights->tensor.dtype), shape);
}

/* Whatever does not fit is left for the nodes themselves to refuse. */
static dlp_status fold_batch_norm(ir_model *model, const model_devices *devices, ir_node *conv,
                                  ir_node *norm) {
    graph g;
    dlpi_graph_start(devices, &g);
    graph_value *statistics[4];
    for (int32_t i = 0; i < 4; i++)
        statistics[i] = dlpi_graph_constant(&g, dlpi_ir_constant_input(norm, i + 1));
    model_constant *own_bias = dlpi_ir_constant_input(conv, 2);
    graph_value *weights = dlpi_graph_constant(&g, dlpi_ir_constant_input(conv, 1));
    graph_value *bias = own_bias ? dlpi_graph_constant(&g, own_bias) : dlpi_graph_scalar(&g, DLP_FLOAT32, 0);

    const batch_norm_terms terms = dlpi_batch_norm_terms(&g, norm, statistics);
    weights = scale_weights(&g, conv, weights, terms.factor);
    bias = dlpi_graph_cast(&g, dlpi_apply_batch_norm(&g, bias, terms), weights->tensor.dtype);
    if (dlpi_graph_is_sound(&g) && weights->constant && bias->constant) {
        replace_input(model, conv, 1, weights);
        replace_input(model, conv, 2, bias);
        absorb(conv, norm);
    }
    return finish(model, &g);
}

dlp_status dlpi_fold_batch_norms(ir_model *model, const model_devices *devices) {
    for (int32_t i = 0; i < model->node_count; i++) {
        ir_node *norm = model->nodes[i];
        if (norm->op->role != ROLE_BATCH_NORM || !dlpi_is_constant_from(norm, 1) ||
            !dlpi_ir_int(norm, "spatial", 1))
            continue;
        ir_node *conv = norm->inputs[0]->producer;
        if (conv && conv->op->takes_batch_norm && conv->graph == norm->graph && norm->inputs[0]->uses == 1 &&
            dlpi_is_constant_from(conv, 1) && dlpi_ir_int(conv, "group", 1) > 0)
            TRY(fold_batch_norm(model, devices, conv, norm));
    }
    dlpi_ir_sweep(model);
    return DLP_OK;
}

/* A Mul or an Add of a value and a float32 constant. */
typedef struct affine_step {
    ir_node *node; /* NULL if it is anything else */
    bool scales;
    int32_t varying; /* which input the value is */
    model_constant *operand;
} affine_step;

static affine_step step_of(ir_node *node) {
    const bool scales = node && strcmp(node->type, "Mul") == 0;
    if (!node || !(scales || strcmp(node->type, "Add") == 0) || dlpi_ir_attribute(node, "axis"))
        return (affine_step){0};
    const int32_t varying = node->inputs[0]->constant != NULL;
    model_constant *operand = node->inputs[!varying]->constant;
    if (!operand || operand->dtype != DLP_FLOAT32 || node->inputs[varying]->constant)
        return (affine_step){0};
    return (affine_step){node, scales, varying, operand};
}

static bool is_moderate(affine_step step, float most_shift) {
    const float size = dlpi_constant_magnitude(step.operand);
    return step.scales ? size >= 1 / MOST_FACTOR && size <= MOST_FACTOR : size <= most_shift;
}

/* The node that makes an input, if nothing else reads that. */
static ir_node *sole_producer(const ir_node *node, int32_t input) {
    ir_node *producer = node->inputs[input]->producer;
    return producer && producer->graph == node->graph && node->inputs[input]->uses == 1 ? producer : NULL;
}

/* NULL unless they are float32 and its own. A copy of shared weights would cost memory. */
static model_constant *own_weights(const ir_node *layer) {
    model_constant *weights = dlpi_ir_constant_input(layer, 1);
    return weights && weights->dtype == DLP_FLOAT32 && layer->inputs[1]->uses == 1 ? weights : NULL;
}

/* 0 unless it is a convolution whose weights and bias can change. */
static int64_t output_channels(const ir_node *conv) {
    const model_constant *weights = conv && conv->op->takes_batch_norm ? own_weights(conv) : NULL;
    if (!weights || weights->shape.rank < 3 || !dlpi_is_constant_from(conv, 1))
        return 0;
    const int64_t groups = dlpi_ir_int(conv, "group", 1);
    if (groups < 1 || groups > weights->shape.dims[0] || dlp_shape_total_size(weights->shape) == 0)
        return 0;
    const int64_t channels = conv->op->variant ? groups * weights->shape.dims[1] : weights->shape.dims[0];
    const model_constant *bias = dlpi_ir_constant_input(conv, 2);
    return !bias || (bias->dtype == DLP_FLOAT32 && dlp_shape_equal(bias->shape, DLP_SHAPE(channels)))
               ? channels
               : 0;
}

/* Whether it is one number, or one for each channel, against a result of that rank. */
static bool goes_by_channel(dlp_shape shape, int32_t rank, int64_t channels) {
    const int32_t axis = shape.rank - (rank - 1);
    const int64_t count = dlp_shape_total_size(shape);
    return shape.rank <= rank &&
           (count == 1 || (count == channels && axis >= 0 && shape.dims[axis] == count));
}

static dlp_status fold_after_conv(ir_model *model, const model_devices *devices, affine_step step) {
    ir_node *conv = sole_producer(step.node, step.varying);
    const int64_t channels = output_channels(conv);
    if (channels == 0 || !goes_by_channel(step.operand->shape, own_weights(conv)->shape.rank, channels) ||
        !is_moderate(step, MOST_FACTOR))
        return DLP_OK;
    graph g;
    dlpi_graph_start(devices, &g);
    graph_value *terms = dlpi_graph_reshape(&g, dlpi_graph_constant(&g, step.operand),
                                            DLP_SHAPE(dlp_shape_total_size(step.operand->shape)));
    terms = dlpi_graph_broadcast(&g, terms, DLP_SHAPE(channels));
    model_constant *own_bias = dlpi_ir_constant_input(conv, 2);
    graph_value *bias = own_bias ? dlpi_graph_constant(&g, own_bias) : dlpi_graph_scalar(&g, DLP_FLOAT32, 0);
    bias = dlpi_graph_binary(&g, step.scales ? DLP_OP_MUL : DLP_OP_ADD, bias, terms);
    const graph_value *weights =
        step.scales ? scale_weights(&g, conv, dlpi_graph_constant(&g, own_weights(conv)), terms) : NULL;
    if (dlpi_graph_is_sound(&g) && bias->constant && (!weights || weights->constant)) {
        if (weights)
            replace_input(model, conv, 1, weights);
        replace_input(model, conv, 2, bias);
        absorb(conv, step.node);
    }
    return finish(model, &g);
}

/* A factor for each column, after a product and perhaps its bias. A single number costs a product nothing. */
static dlp_status fold_after_matmul(ir_model *model, const model_devices *devices, affine_step step) {
    ir_node *last = sole_producer(step.node, step.varying);
    const affine_step shift = step_of(last);
    ir_node *product = shift.node && !shift.scales ? sole_producer(last, shift.varying) : last;
    const bool is_plain = product && strcmp(product->type, "MatMul") == 0 && !product->op->is_quantized;
    model_constant *own = is_plain ? own_weights(product) : NULL;
    if (!step.scales || !own || own->shape.rank != 2 ||
        !dlp_shape_equal(step.operand->shape, DLP_SHAPE(own->shape.dims[1])) || !is_moderate(step, 0))
        return DLP_OK;
    graph g;
    dlpi_graph_start(devices, &g);
    graph_value *factors = dlpi_graph_constant(&g, step.operand);
    const graph_value *weights = dlpi_graph_binary(&g, DLP_OP_MUL, dlpi_graph_constant(&g, own), factors);
    const graph_value *bias =
        shift.node ? dlpi_graph_binary(&g, DLP_OP_MUL, dlpi_graph_constant(&g, shift.operand), factors)
                   : NULL;
    if (dlpi_graph_is_sound(&g) && weights->constant && (!bias || bias->constant)) {
        replace_input(model, product, 1, weights);
        if (bias)
            replace_input(model, last, !shift.varying, bias);
        absorb(last, step.node);
    }
    return finish(model, &g);
}

static bool may_pad(const ir_node *conv) {
    const ir_attribute *pads = dlpi_ir_attribute(conv, "pads");
    const ir_attribute *rule = dlpi_ir_attribute(conv, "auto_pad");
    bool pads_some = rule && strncmp(rule->s, "SAME", 4) == 0;
    for (int32_t i = 0; pads && i < pads->count; i++)
        pads_some |= pads->ints[i] != 0;
    return pads_some;
}

/* The step by one number that makes a node's input. */
static affine_step uniform_step_before(const ir_node *node, int32_t input) {
    const affine_step step = step_of(sole_producer(node, input));
    return step.node && step.operand->shape.rank <= 1 && dlp_shape_total_size(step.operand->shape) == 1 &&
                   is_moderate(step, MOST_EARLY_SHIFT)
               ? step
               : (affine_step){0};
}

/* Removes a step whose only reader is that input of a node. */
static void bypass(affine_step step, ir_node *reader, int32_t input) {
    dlpi_ir_set_input(reader, input, step.node->inputs[step.varying]);
    dlpi_ir_remove(step.node);
}

/* What the weights make of a shift of all their input, added to the bias. */
static graph_value *shifted_bias(graph *g, const ir_node *conv, graph_value *shift) {
    graph_value *weights = dlpi_graph_constant(g, own_weights(conv));
    const int64_t channels = weights->tensor.shape.dims[0];
    graph_value *rows =
        dlpi_graph_reshape(g, weights, DLP_SHAPE(channels, value_elements(weights) / channels));
    graph_value *sums =
        dlpi_graph_call(g, NODE_REDUCE, &(dlp_reduce_params){DLP_REDUCE_SUM, .axes = DLP_INTS(1)}, &rows, 1,
                        DLP_SHAPE(channels));
    graph_value *added = dlpi_graph_binary(g, DLP_OP_MUL, sums, shift);
    model_constant *bias = dlpi_ir_constant_input(conv, 2);
    return bias ? dlpi_graph_binary(g, DLP_OP_ADD, added, dlpi_graph_constant(g, bias)) : added;
}

/* A shift, and any scale before it. A shift before padding has to stay, since it leaves the padding as it is.
 * A scale alone may end an activation's formula, which planning has yet to recognise. */
static dlp_status fold_before_conv(ir_model *model, const model_devices *devices, ir_node *conv) {
    const affine_step shift =
        output_channels(conv) > 0 && !conv->op->variant ? uniform_step_before(conv, 0) : (affine_step){0};
    if (!shift.node || shift.scales)
        return DLP_OK;
    const affine_step scale = uniform_step_before(shift.node, shift.varying);
    const bool stays = may_pad(conv);
    if (stays && !scale.scales)
        return DLP_OK;
    graph g;
    dlpi_graph_start(devices, &g);
    graph_value *addend = dlpi_graph_constant(&g, shift.operand);
    graph_value *factor = scale.scales ? dlpi_graph_constant(&g, scale.operand) : NULL;
    const graph_value *moved =
        stays ? dlpi_graph_binary(&g, DLP_OP_DIV, addend, factor) : shifted_bias(&g, conv, addend);
    const graph_value *weights =
        factor ? dlpi_graph_binary(&g, DLP_OP_MUL, dlpi_graph_constant(&g, own_weights(conv)), factor) : NULL;
    if (!dlpi_graph_is_sound(&g) || !moved->constant || (weights && !weights->constant))
        return finish(model, &g);
    if (weights) {
        replace_input(model, conv, 1, weights);
        bypass(scale, shift.node, shift.varying);
    }
    if (stays) {
        replace_input(model, shift.node, !shift.varying, moved);
    } else {
        replace_input(model, conv, 2, moved);
        bypass(shift, conv, 0);
    }
    return finish(model, &g);
}

dlp_status dlpi_fold_affine_steps(ir_model *model, const model_devices *devices) {
    for (int32_t i = 0; i < model->node_count; i++) {
        ir_node *node = model->nodes[i];
        const affine_step step = step_of(node);
        TRY(step.node ? fold_after_conv(model, devices, step) : fold_before_conv(model, devices, node));
        if (step.node && !node->is_removed)
            TRY(fold_after_matmul(model, devices, step));
    }
    dlpi_ir_sweep(model);
    return DLP_OK;
}
