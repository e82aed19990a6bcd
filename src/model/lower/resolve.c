/* Checks a model's nodes against the operators' tables. */
#include "model/lower/operator.h"

#include <stdio.h>
#include <string.h>

static void check_attribute(ir_builder *builder, const ir_node *node, const ir_attribute *attribute) {
    const model_operator *op = node->op;
    const char *name = attribute->name;
    const ir_place place = {node->graph, .node = node, .attribute = name};
    const attribute_rule rule = dlpi_attribute_rule(op, name);
    char number[24];
    snprintf(number, sizeof number, "%" PRId64, attribute->i);
    const char *value = rule.type == ATTRIBUTE_STRING ? attribute->s : number;
    dlp_dtype dtype = DLP_FLOAT32;
    if (rule.type == ATTRIBUTE_NONE)
        dlpi_ir_complain(builder, place, "attribute %s of %s", dlpi_shown(name).text, op->name);
    else if (attribute->type != rule.type || (rule.type == ATTRIBUTE_TENSOR && !attribute->tensor) ||
             (rule.type == ATTRIBUTE_GRAPH && !attribute->graph))
        dlpi_ir_complain(builder, place, "attribute %s of %s with type %" PRId32, name, op->name,
                         (int32_t)attribute->type);
    else if (rule.choices && dlpi_attribute_choice(rule, value) < 0)
        dlpi_ir_complain(builder, place, "%s with %s = %s", op->name, name, dlpi_shown(value).text);
    else if ((strcmp(name, "to") == 0 || strcmp(name, "dtype") == 0) &&
             dlpi_element_type(attribute->i, &dtype) != DLP_OK)
        dlpi_ir_complain(builder, place, "%s", dlp_last_error());
    else if (attribute->tensor && attribute->tensor->defect_status == DLP_UNSUPPORTED)
        dlpi_ir_complain(builder, place, "%s", attribute->tensor->defect);
}

static void find_operator(ir_builder *builder, ir_node *node) {
    dlpi_upgrade_node(builder->model, node);
    const model_operator *op = node->op = dlpi_find_operator(node);
    const ir_place place = {node->graph, .node = node};
    if (!op) {
        dlpi_ir_complain(builder, place, "operator %s%s%s", dlpi_shown(node->domain).text,
                         node->domain[0] ? "." : "", dlpi_shown(node->type).text);
        return;
    }
    for (int32_t i = 0; i < node->attribute_count; i++)
        check_attribute(builder, node, &node->attributes[i]);
    bool needs_more_outputs = false;
    for (int32_t i = 1 + op->more_outputs; i < node->output_count; i++)
        needs_more_outputs |= node->outputs[i] && node->outputs[i]->uses > 0;
    if (needs_more_outputs)
        dlpi_ir_complain(builder, place, "%s with %" PRId32 " outputs", op->name, node->output_count);
}

static dlp_status check_subgraph(const ir_node *node, const char *name, int32_t inputs, int32_t outputs) {
    const ir_attribute *attribute = dlpi_ir_attribute(node, name);
    if (!attribute)
        return INVALID("it has no %s", name);
    const ir_graph *inner = attribute->graph;
    if (inner->input_count != inputs || inner->output_count != outputs)
        return INVALID("its %s has %" PRId32 " inputs and %" PRId32 " outputs, not %" PRId32 " and %" PRId32,
                       name, inner->input_count, inner->output_count, inputs, outputs);
    return DLP_OK;
}

static dlp_status check_scan(const ir_model *model, const ir_node *node) {
    const int32_t inputs = node->input_count - (model->opset < 9);
    const int64_t scanned = dlpi_ir_int(node, "num_scan_inputs", 0);
    if (scanned < 1 || scanned > inputs || node->output_count < inputs - scanned)
        return INVALID("num_scan_inputs is %" PRId64 ", with %" PRId32 " inputs and %" PRId32 " outputs",
                       scanned, inputs, node->output_count);
    return check_subgraph(node, "body", inputs, node->output_count);
}

static dlp_status check_control(const ir_model *model, const ir_node *node) {
    const int32_t carried = node->input_count > 2 ? node->input_count - 2 : 0;
    switch (node->op->role) {
    case ROLE_IF:
        TRY(check_subgraph(node, "then_branch", 0, node->output_count));
        return check_subgraph(node, "else_branch", 0, node->output_count);
    case ROLE_LOOP:
        if (node->output_count < carried)
            return INVALID("it carries %" PRId32 " values, but has %" PRId32 " outputs", carried,
                           node->output_count);
        return check_subgraph(node, "body", 2 + carried, 1 + node->output_count);
    case ROLE_SCAN:
        return check_scan(model, node);
    case ROLE_SEQUENCE_MAP:
        return check_subgraph(node, "body", node->input_count, node->output_count);
    default:
        return DLP_OK;
    }
}

static dlp_status check_operands(const ir_model *model, const ir_node *node) {
    const model_operator *op = node->op;
    if (node->input_count < op->least_inputs || node->input_count > op->most_inputs)
        return INVALID("it has %" PRId32 " inputs, but takes %" PRId32 " to %" PRId32, node->input_count,
                       op->least_inputs, op->most_inputs);
    /* A Loop needs neither a trip count nor a condition, and the first Scan no lengths. */
    for (int32_t i = op->role == ROLE_LOOP ? 2 : op->role == ROLE_SCAN && model->opset < 9;
         i < (op->most_inputs == MANY ? node->input_count : op->least_inputs); i++)
        if (!node->inputs[i])
            return INVALID("input %" PRId32 " is required", i);
    for (int32_t i = 0; i < node->attribute_count; i++)
        if (dlpi_ir_attribute(node, node->attributes[i].name) != &node->attributes[i])
            return INVALID("attribute %s is given twice", node->attributes[i].name);
    if (node->output_count == 0)
        return INVALID("it has no output");
    for (int32_t i = 0; i < node->attribute_count; i++) {
        const ir_value *tensor = node->attributes[i].tensor;
        if (tensor && tensor->defect)
            return FAIL(tensor->defect_status, "%s", tensor->defect);
    }
    return check_control(model, node);
}

static dlp_status check_weights(const ir_model *model) {
    const ir_value *first = NULL;
    for (const ir_value *value = model->values; value; value = value->next)
        first = value->uses > 0 && value->defect ? value : first;
    return first ? FAIL(first->defect_status, "weight '%s': %s", dlpi_shown(first->name).text, first->defect)
                 : DLP_OK;
}

dlp_status dlpi_resolve_operators(ir_builder *builder) {
    ir_model *model = builder->model;
    TRY(dlpi_region_status(&model->memory));
    TRY(dlpi_ir_link(builder));
    dlpi_ir_prune(model);
    for (const ir_value *value = model->values; value; value = value->next)
        if (value->uses > 0 && value->name[0] && value->defect_status == DLP_UNSUPPORTED)
            dlpi_ir_complain(builder, (ir_place){value->graph, .tensor = value->name}, "%s", value->defect);
    for (int32_t i = 0; i < model->node_count; i++)
        find_operator(builder, model->nodes[i]);
    TRY(dlpi_region_status(&model->memory));
    if (builder->first_complaint)
        return builder->only_inspects ? DLP_OK : dlpi_ir_refuse(builder);
    for (int32_t i = 0; model->opset < 1 && i < model->node_count; i++)
        if (!model->nodes[i]->domain[0])
            return INVALID("it does not import ONNX's own opset");
    model->opset = model->opset < 1 ? NEWEST_OPSET : model->opset;
    for (int32_t i = 0; i < model->node_count; i++)
        TRY(dlpi_within(model->nodes[i]->label, check_operands(model, model->nodes[i])));
    TRY(check_weights(model));
    return DLP_OK;
}
