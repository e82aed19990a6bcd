/* Gives each layer and gather the integers behind its DequantizeLinear, before folding could turn weights
 * into floats. */
#include "model/passes/load/prepare.h"

#include "base/element.h"
#include "model/lower/quantized.h"

#include <string.h>

static bool is(const ir_node *node, const char *type) {
    return node && strcmp(node->type, type) == 0;
}

static ir_value *input_of(const ir_node *node, int32_t input) {
    return input < node->input_count ? node->inputs[input] : NULL;
}

static ir_node *maker_with_role(const ir_value *value, operator_role role) {
    return value && value->producer && value->producer->op->role == role ? value->producer : NULL;
}

static bool is_among(const ir_node *node, const char *const *types) {
    while (*types && !is(node, *types))
        types++;
    return *types != NULL;
}

static bool only_moves(const ir_node *node) {
    return is_among(node,
                    (const char *const[]){"Flatten", "Reshape", "Squeeze", "Transpose", "Unsqueeze", NULL});
}

static bool is_float32(const model_constant *constant) {
    return constant && constant->dtype == DLP_FLOAT32;
}

/* One whose result has the type of its scale. */
static ir_node *dequantizer_of(const ir_value *value) {
    ir_node *node = maker_with_role(value, ROLE_DEQUANTIZE);
    const int64_t element = node ? dlpi_ir_int(node, "output_dtype", 0) : 0;
    return element == 0 || (element == ELEMENT_FLOAT32 && is_float32(node->inputs[1]->constant)) ? node
                                                                                                 : NULL;
}

static bool is_weight(const ir_value *value) {
    return value->constant || maker_with_role(value, ROLE_NIBBLES);
}

bool dlpi_is_known_single(const ir_value *value) {
    if (value->constant)
        return dlp_shape_total_size(value->constant->shape) == 1;
    return is(value->producer, "DynamicQuantizeLinear") && value != value->producer->outputs[0];
}

static bool goes_by_tensor(const ir_node *dequantize) {
    return dequantize && dlpi_is_known_single(dequantize->inputs[1]) &&
           !dlpi_ir_int(dequantize, "block_size", 0);
}

/* Reads 4-bit values where they lie, if each row has whole bytes. */
static void take_nibbles(ir_node *node, int32_t input) {
    const ir_node *nibbles = maker_with_role(node->inputs[input], ROLE_NIBBLES);
    node->quantization.has_4_bit_type = node->inputs[input]->has_4_bit_type;
    node->quantization.is_4_bit = nibbles && !dlpi_ir_attribute(nibbles, "shape");
    if (node->quantization.is_4_bit)
        dlpi_ir_set_input(node, input, nibbles->inputs[0]);
}

static void take_scales(ir_node *node, const ir_node *dequantize, int32_t scales) {
    dlpi_ir_set_input(node, scales, dequantize->inputs[1]);
    dlpi_ir_set_input(node, scales + 1, input_of(dequantize, 2));
}

static bool become(ir_model *model, ir_node *node, const model_operator *op, const ir_node *dequantize) {
    ir_value **inputs = dlpi_region_keep(&model->memory, NULL, MOST_FIXED_OPERANDS * sizeof(ir_value *));
    if (!inputs)
        return false;
    node->inputs = memcpy(inputs, node->inputs, (size_t)node->input_count * sizeof(ir_value *));
    node->input_count = op->most_inputs;
    node->op = op;
    node->quantization =
        (ir_quantization){dlpi_ir_int(dequantize, "axis", 1), dlpi_ir_int(dequantize, "block_size", 0),
                          .label = dequantize->label};
    return true;
}

/* PyTorch dequantises a linear layer's weights, and then transposes them. */
static bool transposes_weights(const ir_node *node) {
    const ir_node *dequantize = is(node, "Transpose") ? dequantizer_of(node->inputs[0]) : NULL;
    const ir_node *nibbles = dequantize ? maker_with_role(dequantize->inputs[0], ROLE_NIBBLES) : NULL;
    const model_constant *weights = dequantize ? (nibbles ? nibbles : dequantize)->inputs[0]->constant : NULL;
    const ir_attribute *order = weights ? dlpi_ir_attribute(node, "perm") : NULL;
    return weights && weights->shape.rank == 2 &&
           (!order || (order->count == 2 && order->ints[0] == 1 && order->ints[1] == 0));
}

static bool keeps_order_of_bytes(const ir_node *dequantize) {
    const model_constant *scale = dequantize->inputs[1]->constant;
    const model_constant *zero_point = dlpi_ir_constant_input(dequantize, 2);
    float value = 0;
    if (is_float32(scale))
        memcpy(&value, scale->stored ? scale->stored : scale->data, sizeof value);
    return value > 0 && zero_point && dlpi_dtype_is_byte(zero_point->dtype);
}

/* The first of the nodes between a layer and a DequantizeLinear by tensor, if only the layer needs those and
 * they can work on the integers instead. It may be the layer itself. */
static ir_node *first_on_integers(ir_node *layer) {
    bool pools = false;
    ir_node *node = layer;
    for (ir_node *maker = node->inputs[0]->producer; (only_moves(maker) || is(maker, "MaxPool")) &&
                                                     maker->output_count == 1 && node->inputs[0]->uses == 1;
         maker = node->inputs[0]->producer) {
        pools |= is(maker, "MaxPool");
        node = maker;
    }
    const ir_node *dequantize = dequantizer_of(node->inputs[0]);
    return goes_by_tensor(dequantize) && (!pools || keeps_order_of_bytes(dequantize)) ? node : NULL;
}

static void join_layer(ir_model *model, ir_node *node) {
    const bool is_conv = is(node, "Conv");
    const bool transposes = !is_conv && transposes_weights(node->inputs[1]->producer);
    const ir_node *weights =
        dequantizer_of(transposes ? node->inputs[1]->producer->inputs[0] : node->inputs[1]);
    ir_node *first = weights ? first_on_integers(node) : NULL;
    if (!weights || !(is_weight(weights->inputs[0]) ? first || !is_conv : first && goes_by_tensor(weights)) ||
        !become(model, node, is_conv ? &dlpi_joined_conv : &dlpi_joined_matmul, weights))
        return;
    node->quantization.transposes = transposes;
    take_scales(node, weights, QUANTIZED_WEIGHT_SCALES);
    dlpi_ir_set_input(node, QUANTIZED_WEIGHTS, weights->inputs[0]);
    if (!is_conv)
        take_nibbles(node, QUANTIZED_WEIGHTS);
    if (!first)
        return;
    const ir_node *input = first->inputs[0]->producer;
    take_scales(node, input, QUANTIZED_INPUT_SCALE);
    dlpi_ir_set_input(first, 0, input->inputs[0]);
}

static void join_gather(ir_model *model, ir_node *node) {
    const ir_node *table = dequantizer_of(node->inputs[0]);
    if (!table || !is_weight(table->inputs[0]) || !become(model, node, &dlpi_joined_gather, table))
        return;
    take_scales(node, table, 2);
    dlpi_ir_set_input(node, 0, table->inputs[0]);
    take_nibbles(node, 0);
}

/* Whether constant float32 scales broadcast along a layer's columns, or are one number. */
static bool scales_columns(const ir_node *layer, const model_constant *scales) {
    const model_constant *weights = layer->inputs[QUANTIZED_WEIGHTS]->constant;
    if (!is_float32(scales) || !weights || scales->shape.rank > 1 || weights->shape.rank < 2)
        return false;
    const int64_t count = dlp_shape_total_size(scales->shape);
    return count == 1 ||
           (layer->op->role == ROLE_MATMUL && count == weights->shape.dims[weights->shape.rank - 1]);
}

/* Dynamic quantisation writes a layer as Mul(Cast(sums), Mul(the input's scale, the weights' scales)). */
static void join_scaling(ir_node *product, int32_t side) {
    const ir_node *cast = product->inputs[side]->producer;
    const ir_node *scales = product->inputs[!side]->producer;
    ir_node *layer =
        is(cast, "Cast") && dlpi_ir_int(cast, "to", 0) == ELEMENT_FLOAT32 ? cast->inputs[0]->producer : NULL;
    if (!(is(layer, "MatMulInteger") || is(layer, "ConvInteger")) || !is(scales, "Mul") ||
        layer->graph != product->graph || layer->inputs[QUANTIZED_INPUT_SCALE] || cast->inputs[0]->uses > 1 ||
        product->inputs[side]->uses > 1)
        return;
    const ir_node *quantize = layer->inputs[QUANTIZED_INPUT]->producer;
    const bool comes_second = scales->inputs[0]->constant != NULL;
    if (!is(quantize, "DynamicQuantizeLinear") || quantize->output_count < 2 ||
        scales->inputs[comes_second] != quantize->outputs[1] ||
        !scales_columns(layer, scales->inputs[!comes_second]->constant))
        return;
    dlpi_ir_set_input(layer, QUANTIZED_INPUT_SCALE, scales->inputs[comes_second]);
    dlpi_ir_set_input(layer, QUANTIZED_WEIGHT_SCALES, scales->inputs[!comes_second]);
    layer->outputs[0] = product->outputs[0];
    layer->outputs[0]->producer = layer;
    dlpi_ir_remove(product);
}

/* Its 4-bit integers are not folded into bytes, and its scales are too small for float16. */
static void keep_as_stored(const ir_node *node, int32_t scales) {
    ir_node *nibbles = maker_with_role(node->inputs[0], ROLE_NIBBLES);
    if (nibbles)
        nibbles->quantization.stays_packed = true;
    node->inputs[scales]->keeps_type = true;
}

static void join(ir_model *model, ir_node *node) {
    if (is(node, "Conv") || is(node, "Gemm") || is(node, "MatMul")) {
        join_layer(model, node);
    } else if (is(node, "Gather")) {
        join_gather(model, node);
    } else if (is(node, "Mul")) {
        for (int32_t side = 0; side < 2 && !node->is_removed; side++)
            join_scaling(node, side);
    } else if (is(node, "DequantizeLinear")) {
        keep_as_stored(node, 1);
    } else if (is(node, "GatherBlockQuantized")) {
        keep_as_stored(node, 2);
        take_nibbles(node, 0);
    }
}

static bool gives_4_bits(const ir_graph *scope) {
    bool gives = false;
    for (int32_t i = 0; scope && i < scope->output_count; i++)
        gives |= scope->outputs[i]->has_4_bit_type;
    return gives;
}

/* A value of 4 bits is held in a byte, so only the nodes for which that makes no difference may read it. */
static dlp_status follow_4_bits(ir_node *node) {
    static const char *const readers[] = {
        "Cast", "DequantizeLinear", "GatherBlockQuantized", "QuantizeLinear", "Shape", "Size", NULL};
    bool reads = false;
    for (int32_t i = is(node, "CastLike"); i < node->input_count; i++)
        reads |= node->inputs[i] && node->inputs[i]->has_4_bit_type;
    for (int32_t i = 0; i < node->attribute_count; i++)
        reads |= gives_4_bits(node->attributes[i].graph);
    if (reads && !only_moves(node) && !is_among(node, readers))
        return FAIL(DLP_UNSUPPORTED, "it does not take integers of 4 bits");
    const int64_t element = dlpi_ir_int(node, "output_dtype", 0);
    const bool quantizes =
        is(node, "QuantizeLinear") && (reads || element == ELEMENT_INT4 || element == ELEMENT_UINT4);
    node->quantization.has_4_bit_type = quantizes;
    if (node->outputs[0])
        node->outputs[0]->has_4_bit_type =
            quantizes || node->op->role == ROLE_NIBBLES || (reads && only_moves(node));
    return DLP_OK;
}

dlp_status dlpi_join_quantized(ir_model *model) {
    for (int32_t i = 0; i < model->node_count; i++)
        TRY(dlpi_within(model->nodes[i]->label, follow_4_bits(model->nodes[i])));
    if (gives_4_bits(model->main))
        return FAIL(DLP_UNSUPPORTED, "an output has integers of 4 bits");
    for (int32_t i = 0; i < model->node_count; i++)
        join(model, model->nodes[i]);
    for (int32_t i = model->node_count - 1; i >= 0; i--) {
        ir_node *node = model->nodes[i];
        if (!node->is_removed && !dlpi_is_control(node) && node->output_count == 1 &&
            node->outputs[0]->uses == 0)
            dlpi_ir_remove(node);
    }
    dlpi_ir_sweep(model);
    return dlpi_region_status(&model->memory);
}
