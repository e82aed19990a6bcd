/* Finds everything in a file that is not supported, so that one message can list it all. */
#include "onnx/network.h"

#include "base/text.h"
#include "onnx/operators.h"
#include "onnx/tensor.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct complaints {
    char text[DLPI_MESSAGE_BYTES - 512]; /* "; a; b;", which leaves room for prefixes */
    bool overflowed;
} complaints;

DLPI_PRINTF(2, 3) static void complain(complaints *list, const char *format, ...) {
    char item[256] = "; ";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item + 2, sizeof item - 3, format, arguments);
    va_end(arguments);
    dlpi_append(item, sizeof item, ";");
    if (strstr(list->text, item))
        return;
    if (strlen(list->text) + strlen(item) < sizeof list->text)
        dlpi_append(list->text, sizeof list->text, "%s", item + 1);
    else
        list->overflowed = true;
}

static void check_element(complaints *list, int64_t element) {
    dlp_dtype dtype = DLP_FLOAT32;
    if (dlpi_onnx_dtype(element, &dtype) != DLP_OK)
        complain(list, "%s", dlp_last_error());
}

static void check_attribute(complaints *list, const onnx_operator *op, const Dlpi__Attribute *attribute) {
    const char *name = attribute->name ? attribute->name : "";
    const attribute_rule rule = dlpi_onnx_attribute_rule(op, name);
    char number[24];
    snprintf(number, sizeof number, "%" PRId64, attribute->i);
    const char *value = rule.type == ATTRIBUTE_STRING ? attribute->s : number;
    if (rule.type == ATTRIBUTE_NONE)
        complain(list, "attribute %s of %s", dlpi_shown(name).text, op->name);
    else if (attribute->type != (int32_t)rule.type || (rule.type == ATTRIBUTE_TENSOR && !attribute->t))
        complain(list, "attribute %s of %s with type %" PRId32, name, op->name, attribute->type);
    else if (rule.choices && dlpi_onnx_choice(rule, value) < 0)
        complain(list, "%s with %s = %s", op->name, name, dlpi_shown(value).text);
    else if (rule.type == ATTRIBUTE_TENSOR)
        check_element(list, attribute->t->element);
    else if (strcmp(name, "to") == 0)
        check_element(list, attribute->i);
}

static void check_node(complaints *list, const Dlpi__Node *node) {
    const onnx_operator *op = dlpi_onnx_operator(node);
    if (!op) {
        const bool standard = dlpi_onnx_is_standard(node->domain);
        complain(list, "operator %s%s%s", standard ? "" : dlpi_shown(node->domain).text, standard ? "" : ".",
                 dlpi_shown(node->op_type).text);
        return;
    }
    for (size_t i = 0; i < node->n_attributes; i++)
        check_attribute(list, op, node->attributes[i]);
    for (size_t i = (size_t)op->most_outputs; i < node->n_outputs; i++)
        if (node->outputs[i][0])
            complain(list, "%s with %zu outputs", op->name, node->n_outputs);
}

static void check_ports(complaints *list, Dlpi__Port *const *ports, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const Dlpi__Type *type = ports[i]->type;
        if (!type || !type->tensor)
            complain(list, "'%s', which is not declared as a tensor", dlpi_shown(ports[i]->name).text);
        else if (type->tensor->shape && type->tensor->shape->n_dims > DLP_MAX_RANK)
            complain(list, "'%s', whose rank %zu is over %d", dlpi_shown(ports[i]->name).text,
                     type->tensor->shape->n_dims, DLP_MAX_RANK);
        else
            check_element(list, type->tensor->element);
    }
}

dlp_status dlpi_onnx_check_support(const onnx_network *network) {
    const Dlpi__Graph *stored = network->stored->graph;
    complaints list = {";", false};
    for (size_t i = 0; i < stored->n_nodes; i++)
        check_node(&list, stored->nodes[i]);
    for (size_t i = 0; i < stored->n_initializers; i++)
        check_element(&list, stored->initializers[i]->element);
    if (stored->n_sparse_initializers > 0)
        complain(&list, "sparse weights");
    check_ports(&list, stored->inputs, stored->n_inputs);
    check_ports(&list, stored->outputs, stored->n_outputs);
    if (list.text[1])
        return FAIL(DLP_UNSUPPORTED, "not supported:%.*s%s", (int32_t)strlen(list.text) - 2, list.text + 1,
                    list.overflowed ? "; and more" : "");
    return stored->n_nodes > 0 && network->opset < 1 ? INVALID("it does not import ONNX's own opset")
                                                     : DLP_OK;
}
