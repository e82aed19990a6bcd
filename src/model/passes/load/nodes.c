/* Adds the nodes that operators ask for before them, and removes those that do nothing. */
#include "model/passes/load/prepare.h"

#include "base/integer.h"

#include <string.h>

/* A node like `made`, with new outputs. Its inputs are set afterwards. */
static ir_node *add_node(ir_model *model, ir_node made) {
    made.inputs = dlpi_region_keep(&model->memory, NULL, MOST_FIXED_OPERANDS * sizeof(ir_value *));
    made.outputs = dlpi_region_keep(&model->memory, NULL, MOST_FIXED_OUTPUTS * sizeof(ir_value *));
    made.input_count = 0;
    made.output_count = 1 + made.op->more_outputs;
    ir_node *node = dlpi_region_keep(&model->memory, &made, sizeof made);
    for (int32_t i = 0; node && i < node->output_count; i++) {
        node->outputs[i] = dlpi_ir_new_value(model, node->graph);
        if (!node->outputs[i])
            return NULL;
        node->outputs[i]->producer = node;
    }
    if (node)
        model->nodes[model->node_count++] = node;
    return node;
}

static void add_forerunner(ir_model *model, ir_node *node) {
    ir_node made = *node;
    made.op = node->op->forerunner;
    made.attribute_count = made.op->attributes ? made.attribute_count : 0;
    ir_value **inputs = dlpi_region_keep(&model->memory, NULL, MOST_FIXED_OPERANDS * sizeof(ir_value *));
    ir_node *first = add_node(model, made);
    if (!first)
        return;
    for (int32_t i = 0; i < min_i64(node->input_count, made.op->most_inputs); i++)
        dlpi_ir_set_input(first, i, node->inputs[i]);
    node->inputs = memcpy(inputs, node->inputs, (size_t)node->input_count * sizeof(ir_value *));
    node->input_count = node->op->most_inputs;
    for (int32_t i = 0; i < first->output_count; i++)
        dlpi_ir_set_input(node, node->input_count, first->outputs[i]);
}

/* As a node of its own, it is folded once if the input is a weight. */
static void add_transpose(ir_model *model, ir_node *node, int32_t input) {
    static const int64_t order[] = {0, 2, 1};
    const ir_attribute perm = {"perm", ATTRIBUTE_INTS, .count = COUNT_OF(order), .ints = order};
    ir_node made = {"",
                    "Transpose",
                    node->label,
                    .graph = node->graph,
                    .attribute_count = 1,
                    .attributes = dlpi_region_keep(&model->memory, &perm, sizeof perm)};
    made.op = dlpi_find_operator(&made);
    ir_node *transpose = add_node(model, made);
    if (transpose) {
        dlpi_ir_set_input(transpose, 0, node->inputs[input]);
        dlpi_ir_set_input(node, input, transpose->outputs[0]);
    }
}

static void reorder_inputs(ir_model *model, ir_node *node) {
    ir_value **inputs = dlpi_region_keep(&model->memory, NULL, MOST_FIXED_OPERANDS * sizeof(ir_value *));
    if (!inputs)
        return;
    for (int32_t i = 0; i < node->input_count; i++)
        inputs[node->op->quantized_inputs[i]] = node->inputs[i];
    node->inputs = inputs;
    node->input_count = QUANTIZED_INPUTS;
}

dlp_status dlpi_add_forerunners(ir_model *model) {
    ir_node **nodes = model->nodes;
    const int32_t count = model->node_count;
    size_t room = (size_t)count;
    for (int32_t i = 0; i < count; i++)
        room += (size_t)((nodes[i]->op->forerunner != NULL) +
                         __builtin_popcount(nodes[i]->op->transposed_inputs));
    ir_node **longer = dlpi_region_keep(&model->memory, NULL, room * sizeof(ir_node *));
    TRY(dlpi_region_status(&model->memory));
    model->nodes = longer;
    model->node_count = 0;
    for (ir_node **node = nodes; node < nodes + count; node++) {
        const model_operator *op = (*node)->op;
        for (int32_t i = 0; i < (*node)->input_count; i++)
            if (dlpi_has_input_bit(op->transposed_inputs, i))
                add_transpose(model, *node, i);
        if (op->quantized_inputs)
            reorder_inputs(model, *node);
        if (op->forerunner && !(op->forerunner_unless && dlpi_ir_int(*node, op->forerunner_unless, 0)))
            add_forerunner(model, *node);
        model->nodes[model->node_count++] = *node;
    }
    return dlpi_region_status(&model->memory);
}

/* An Identity that is already done reads the first value of its chain. */
static ir_value *behind_identity(ir_value *value) {
    const ir_node *producer = value ? value->producer : NULL;
    return producer && producer->op->role == ROLE_IDENTITY ? producer->inputs[0] : value;
}

void dlpi_skip_identities(ir_model *model) {
    for (int32_t place = 0; place < model->node_count; place++) {
        ir_node *node = model->nodes[place];
        for (int32_t i = 0; i < node->input_count; i++)
            dlpi_ir_set_input(node, i, behind_identity(node->inputs[i]));
        for (const ir_attribute *attribute = node->attributes;
             attribute < node->attributes + node->attribute_count; attribute++) {
            for (int32_t i = 0; attribute->graph && i < attribute->graph->output_count; i++) {
                ir_value **output = &attribute->graph->outputs[i];
                (*output)->uses--;
                *output = behind_identity(*output);
                (*output)->uses++;
            }
        }
    }
    for (int32_t place = 0; place < model->node_count; place++) {
        ir_node *node = model->nodes[place];
        if (node->op->role == ROLE_IDENTITY && node->outputs[0]->uses == 0)
            dlpi_ir_remove(node);
    }
    dlpi_ir_sweep(model);
}
