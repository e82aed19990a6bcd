/* Stores as float16 the weights that it can hold. A layer takes those whatever its other operands are, so all
 * else can wait for passes/plan/fp16.c. */
#include "model/passes/load/prepare.h"

#include "base/integer.h"
#include "model/graph/range.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Smaller constants, such as biases, keep their type until a plan has fused what it can with them. */
#define LEAST_CONVERTED_BYTES 65536

enum {
    FEW_WEIGHTS = 4096,
    MOST_UNROUNDED = 1 << 18,
    CHANCE_OF_TINY = 512, /* fewer than one trained weight in this many is */
};

/* Whether a picture may go through it beside its first layer, on its way round the network. */
static bool is_bypass(const ir_node *node) {
    static const char *const names[] = {"Add", "AveragePool", "Concat", "Resize", "Shape", "Upsample"};
    for (int32_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(node->op->name, names[i]) == 0)
            return true;
    return false;
}

void dlpi_find_handed_weights(ir_model *model) {
    for (int32_t place = 0; place < model->node_count; place++) {
        const ir_node *node = model->nodes[place];
        for (const ir_attribute *attribute = node->attributes;
             attribute < node->attributes + node->attribute_count; attribute++) {
            if (attribute->tensor)
                attribute->tensor->keeps_type = true;
            for (int32_t i = 0; attribute->graph && i < attribute->graph->output_count; i++)
                attribute->graph->outputs[i]->keeps_type = true;
        }
        for (int32_t i = 0; dlpi_is_control(node) && i < node->input_count; i++)
            if (node->inputs[i])
                node->inputs[i]->keeps_type = true;
    }
}

float dlpi_measure_weight(const ir_model *model, model_constant *weight) {
    return dlpi_range_is_measured(weight->dtype, model->options.precision == DLP_PRECISION_FP16)
               ? dlpi_constant_magnitude(weight)
               : 1;
}

/* Frequencies and filters made by hand are few. Tiny weights may be meant for huge features. */
const float *dlpi_keep_unrounded(ir_model *model, const model_constant *weight) {
    const int64_t count = dlp_shape_total_size(weight->shape);
    const uint8_t *bytes = weight->stored ? weight->stored : weight->data;
    if (model->options.precision != DLP_PRECISION_FP16 || weight->dtype != DLP_FLOAT32 || count == 0 ||
        count > MOST_UNROUNDED)
        return NULL;
    int64_t tiny = 0;
    for (int64_t i = 0; i < count; i++) {
        float value = 0;
        memcpy(&value, bytes + i * (int64_t)sizeof value, sizeof value);
        tiny += value != 0 && fabsf(value) < FLOAT16_LEAST_NORMAL / 8;
    }
    return count <= FEW_WEIGHTS || tiny > count / CHANCE_OF_TINY
               ? dlpi_region_keep(&model->memory, bytes, (size_t)count * sizeof(float))
               : NULL;
}

dlp_status dlpi_try_fp16_weight(const ir_model *model, const model_devices *devices, ir_value *weight) {
    if (model->options.precision != DLP_PRECISION_FP16 || weight->is_read_on_host || weight->keeps_type ||
        weight->constant->dtype != DLP_FLOAT32)
        return DLP_OK;
    if (dlpi_range_fit((value_range){dlpi_constant_magnitude(weight->constant), .spread = 1}) ==
        RANGE_OUTSIDE)
        return DLP_OK;
    model_constant *fp16 = NULL;
    TRY(dlpi_constant_to_fp16(devices, weight->constant, &fp16));
    dlpi_constant_release(weight->constant);
    weight->constant = fp16;
    weight->is_fp16 = true;
    return DLP_OK;
}

/* An input suits float16 if a float16 layer rounds it anyway, and its other uses do not mind. */
static dlp_status mark_ports(const ir_model *model) {
    struct {
        int32_t rounding, indifferent;
    } *uses = calloc((size_t)model->value_count + 1, sizeof *uses);
    if (!uses)
        return NO_HOST_MEMORY("the model");
    for (int32_t place = 0; place < model->node_count; place++) {
        const ir_node *node = model->nodes[place];
        for (int32_t i = 0; i < node->input_count; i++) {
            if (node->inputs[i] && node->weights.is_fp16)
                uses[node->inputs[i]->number].rounding++;
            else if (node->inputs[i])
                uses[node->inputs[i]->number].indifferent += is_bypass(node);
        }
    }
    for (int32_t port = 0; port < model->main->input_count; port++) {
        const ir_value *input = model->main->inputs[port];
        const int32_t rounding = uses[input->number].rounding;
        model->main->input_ports[port].suits_float16 =
            rounding > 0 && rounding + uses[input->number].indifferent == input->uses &&
            !input->is_read_on_host;
    }
    free(uses);
    return DLP_OK;
}

dlp_status dlpi_finish_fp16_weights(ir_model *model, const model_devices *devices) {
    for (ir_value *value = model->values; value; value = value->next) {
        if (value->constant && dlpi_constant_bytes(value->constant) >= LEAST_CONVERTED_BYTES)
            TRY(dlpi_try_fp16_weight(model, devices, value));
        /* Plans will ask, and by then the constant must not change. */
        if (value->constant)
            dlpi_measure_weight(model, value->constant);
    }
    return model->options.precision == DLP_PRECISION_FP16 ? mark_ports(model) : DLP_OK;
}
