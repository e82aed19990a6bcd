/* Finds the nodes that have the same operator, attributes and constants. */
#include "model/passes/load/prepare.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* Larger constants are alike only if they are the same one. */
#define MOST_COMPARED_BYTES 256

#define ADD(bytes, field) dlpi_text_add_bytes(bytes, &(field), sizeof(field))

typedef struct signature {
    ir_node *node;
    text_builder bytes;
} signature;

static void add_string(text_builder *bytes, const char *text) {
    dlpi_text_add_bytes(bytes, text, strlen(text) + 1);
}

static void add_value(text_builder *bytes, const ir_value *value) {
    const model_constant *constant = value ? value->constant : NULL;
    const int64_t size = constant ? dlpi_constant_bytes(constant) : 0;
    const int32_t kind = !value ? -1 : !constant ? -2 : size > MOST_COMPARED_BYTES ? value->number : -3;
    ADD(bytes, kind);
    if (kind != -3)
        return;
    ADD(bytes, value->is_fp16);
    ADD(bytes, constant->dtype);
    ADD(bytes, constant->shape.rank);
    dlpi_text_add_bytes(bytes, constant->shape.dims, (size_t)constant->shape.rank * sizeof(int64_t));
    if (size > 0)
        dlpi_text_add_bytes(bytes, constant->stored ? constant->stored : constant->data, (size_t)size);
}

static void add_attribute(text_builder *bytes, const ir_attribute *attribute) {
    add_string(bytes, attribute->name);
    add_string(bytes, attribute->s ? attribute->s : "");
    add_value(bytes, attribute->tensor);
    ADD(bytes, attribute->type);
    ADD(bytes, attribute->f);
    ADD(bytes, attribute->i);
    ADD(bytes, attribute->count);
    for (int32_t i = 0; i < attribute->count; i++) {
        if (attribute->type == ATTRIBUTE_FLOATS)
            ADD(bytes, attribute->floats[i]);
        else if (attribute->type == ATTRIBUTE_INTS)
            ADD(bytes, attribute->ints[i]);
        else if (attribute->type == ATTRIBUTE_STRINGS)
            add_string(bytes, attribute->strings[i]);
    }
}

static signature sign(ir_node *node) {
    signature made = {node, {0}};
    const uintptr_t op = (uintptr_t)node->op;
    ADD(&made.bytes, op);
    const ir_quantization *how = &node->quantization;
    const int64_t quantization[] = {how->axis, how->block_size, how->transposes, how->has_4_bit_type};
    ADD(&made.bytes, quantization);
    ADD(&made.bytes, node->input_count);
    for (int32_t i = 0; i < node->input_count; i++)
        add_value(&made.bytes, node->inputs[i]);
    for (int32_t i = 0; i < node->attribute_count; i++)
        add_attribute(&made.bytes, &node->attributes[i]);
    return made;
}

static int by_bytes(const void *first, const void *second) {
    const text_builder *a = &((const signature *)first)->bytes;
    const text_builder *b = &((const signature *)second)->bytes;
    return a->length != b->length ? (a->length > b->length) - (a->length < b->length)
                                  : memcmp(a->text, b->text, a->length);
}

dlp_status dlpi_find_kin(ir_model *model) {
    signature *all = calloc((size_t)model->node_count + 1, sizeof *all);
    bool failed = !all;
    int32_t count = 0;
    for (int32_t i = 0; !failed && i < model->node_count; i++) {
        ir_node *node = model->nodes[i];
        if (dlpi_is_control(node) || node->weights.packed || node->output_count != 1 ||
            node->outputs[0]->uses == 0)
            continue;
        all[count] = sign(node);
        failed = all[count++].bytes.failed;
    }
    if (!failed)
        qsort(all, (size_t)count, sizeof *all, by_bytes);
    for (int32_t i = 1, first = 0; !failed && i < count; i++) {
        if (by_bytes(&all[first], &all[i]) == 0)
            all[first].node->kin = all[i].node->kin = first + 1;
        else
            first = i;
    }
    for (int32_t i = 0; i < count; i++)
        dlpi_text_free(&all[i].bytes);
    free(all);
    return failed ? NO_HOST_MEMORY("the model") : DLP_OK;
}
