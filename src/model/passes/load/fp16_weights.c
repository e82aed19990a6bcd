/* Stores a model's weights as float16. passes/plan/fp16.c does the rest. */
#include "model/passes/load/prepare.h"

#include "model/graph/maps.h"

#include <stdlib.h>
#include <string.h>

/* Smaller constants, such as biases, keep their type until a plan has fused what it can with them. */
#define LEAST_CONVERTED_BYTES 65536

static bool is_one_of(const ir_node *node, const char *const *names) {
    while (*names && strcmp(node->op->name, *names) != 0)
        names++;
    return *names != NULL;
}

/* A logarithm's argument comes through these as it is, or with an epsilon. */
static const char *const range_passers[] = {"Add",    "Clip", "Conv",    "Gemm",      "Identity",
                                            "MatMul", "Max",  "Reshape", "Transpose", NULL};

/* What a picture may go through beside its first layer, on its way round the network. */
static const char *const bypasses[] = {"Add", "AveragePool", "Concat", "Resize", "Shape", "Upsample", NULL};

static bool has_huge_bias(const ir_node *layer) {
    model_constant *bias = dlpi_ir_constant_input(layer, 2);
    return bias && bias->dtype == DLP_FLOAT32 && dlpi_constant_magnitude(bias) > FLOAT16_LARGEST_EXACT;
}

/* The executor hands these on as they are, with no graph in which to convert them back. */
static void keep_as_they_are(const ir_node *node) {
    for (const ir_attribute *attribute = node->attributes;
         attribute < node->attributes + node->attribute_count; attribute++) {
        if (attribute->tensor)
            attribute->tensor->needs_fp32 = true;
        for (int32_t i = 0; attribute->graph && i < attribute->graph->output_count; i++)
            attribute->graph->outputs[i]->needs_fp32 |= attribute->graph->outputs[i]->constant != NULL;
    }
}

/* A subgraph's results are the node's. What a Loop carries may go anywhere on a later trip. */
static void pass_needs_inwards(const ir_node *control) {
    for (int32_t k = 0; k < control->attribute_count; k++) {
        const ir_graph *inner = control->attributes[k].graph;
        const int32_t first = inner->output_count - control->output_count;
        for (int32_t i = 0; i < control->output_count; i++)
            inner->outputs[first + i]->needs_fp32 |=
                2 + i < inner->input_count || (control->outputs[i] && control->outputs[i]->needs_fp32);
    }
    for (int32_t i = 2; i < control->input_count; i++)
        control->inputs[i]->needs_fp32 = true;
}

void dlpi_mark_fp32_weights(ir_model *model) {
    for (int32_t place = model->node_count - 1; place >= 0; place--) {
        const ir_node *node = model->nodes[place];
        keep_as_they_are(node);
        if (dlpi_is_control(node))
            pass_needs_inwards(node);
        if (!node->outputs[0])
            continue;
        const bool needs_fp32 = strcmp(node->op->name, "Log") == 0 ||
                                (node->outputs[0]->needs_fp32 && is_one_of(node, range_passers));
        if (dlpi_is_layer(node)) {
            node->inputs[1]->needs_fp32 |= needs_fp32 || has_huge_bias(node);
            continue;
        }
        for (int32_t i = 0; i < node->input_count; i++)
            if (node->inputs[i])
                node->inputs[i]->needs_fp32 |= needs_fp32;
    }
}

dlp_status dlpi_try_fp16_weight(const ir_model *model, const model_devices *devices, ir_value *weight) {
    if (model->options.precision != DLP_PRECISION_FP16 || weight->is_read_on_host || weight->needs_fp32 ||
        weight->constant->dtype != DLP_FLOAT32)
        return DLP_OK;
    const float size = dlpi_constant_magnitude(weight->constant);
    if (size > FLOAT16_LARGEST_EXACT || (size > 0 && size < FLOAT16_LEAST_NORMAL))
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
                uses[node->inputs[i]->number].indifferent += is_one_of(node, bypasses);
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
        if (value->constant && value->constant->dtype == DLP_FLOAT32)
            dlpi_constant_magnitude(value->constant);
    }
    return mark_ports(model);
}
