#include "model/ir/ir.h"

#include <assert.h>
#include <string.h>

ir_value *dlpi_ir_new_value(ir_model *model, ir_graph *graph) {
    const ir_value made = {"", model->value_count++, graph, .slot = -1, .next = model->values};
    ir_value *value = dlpi_region_keep(&model->memory, &made, sizeof made);
    model->values = value ? value : model->values;
    return value;
}

const ir_attribute *dlpi_ir_attribute(const ir_node *node, const char *name) {
    for (int32_t i = 0; i < node->attribute_count; i++)
        if (strcmp(node->attributes[i].name, name) == 0)
            return &node->attributes[i];
    return NULL;
}

int64_t dlpi_ir_int(const ir_node *node, const char *name, int64_t fallback) {
    const ir_attribute *attribute = dlpi_ir_attribute(node, name);
    return attribute ? attribute->i : fallback;
}

model_constant *dlpi_ir_constant_input(const ir_node *node, int32_t input) {
    return input < node->input_count && node->inputs[input] ? node->inputs[input]->constant : NULL;
}

static void drop_use(ir_value *value) {
    assert(!value || value->uses > 0);
    if (value && --value->uses == 0) {
        dlpi_constant_release(value->constant);
        value->constant = NULL;
    }
}

void dlpi_ir_set_input(ir_node *node, int32_t input, ir_value *value) {
    assert(input <= node->input_count);
    if (value)
        value->uses++;
    if (input == node->input_count)
        node->input_count++;
    else
        drop_use(node->inputs[input]);
    node->inputs[input] = value;
}

void dlpi_ir_remove(ir_node *node) {
    for (int32_t i = 0; i < node->input_count; i++)
        dlpi_ir_set_input(node, i, NULL);
    for (int32_t i = 0; i < node->attribute_count; i++)
        drop_use(node->attributes[i].tensor);
    node->is_removed = true;
}

void dlpi_ir_sweep(ir_model *model) {
    int32_t kept = 0;
    for (int32_t i = 0; i < model->node_count; i++)
        if (!model->nodes[i]->is_removed)
            model->nodes[kept++] = model->nodes[i];
    model->node_count = kept;
}

void dlpi_ir_free(ir_model *model) {
    for (int32_t i = 0; i < model->node_count; i++)
        if (!model->nodes[i]->shares_weights)
            dlp_weights_release(model->nodes[i]->weights.packed);
    for (const ir_value *value = model->values; value; value = value->next)
        dlpi_constant_release(value->constant);
    dlpi_region_free(&model->memory);
}

dlp_status dlpi_element_type(int64_t element, dlp_dtype *dtype) {
    static const int32_t codes[DLP_DTYPE_COUNT] = {
        [DLP_FLOAT32] = 1, [DLP_UINT8] = 2,   [DLP_INT8] = 3,      [DLP_UINT16] = 4,   [DLP_INT16] = 5,
        [DLP_INT32] = 6,   [DLP_INT64] = 7,   [DLP_BOOL] = 9,      [DLP_FLOAT16] = 10, [DLP_FLOAT64] = 11,
        [DLP_UINT32] = 12, [DLP_UINT64] = 13, [DLP_BFLOAT16] = 16,
    };
    for (int32_t i = 0; i < DLP_DTYPE_COUNT; i++) {
        if (codes[i] == element) {
            *dtype = (dlp_dtype)i;
            return DLP_OK;
        }
    }
    const char *kind = element == 8                     ? " (string)"
                       : element == 14 || element == 15 ? " (complex)"
                       : element == ELEMENT_UINT4 || element == ELEMENT_INT4
                           ? " (of 4 bits, which only weights and QuantizeLinear may give)"
                       : element > 16 ? " (of 8 bits or fewer)"
                                      : "";
    return FAIL(DLP_UNSUPPORTED, "element type %" PRId64 "%s", element, kind);
}

shown_name dlpi_shown(const char *name) {
    shown_name shown = {""};
    const size_t length = name ? strlen(name) : 0;
    /* Exporters put what tells names apart at the end. */
    const size_t skipped = length < sizeof shown.text ? 0 : length - (sizeof shown.text - 1);
    for (size_t i = 0; i < length - skipped; i++) {
        const char letter = name[skipped + i];
        shown.text[i] = (char)(skipped > 0 && i < 3 ? '.' : letter >= ' ' && letter <= '~' ? letter : '?');
    }
    return shown;
}
