#include "model/ir/builder.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MAX_REASON_BYTES 256

static void *keep_array(ir_builder *builder, const void *items, int32_t count, size_t item_bytes) {
    return dlpi_region_keep(&builder->model->memory, count > 0 ? items : NULL, (size_t)count * item_bytes);
}

static const char *keep_text(ir_builder *builder, const char *text) {
    return dlpi_region_text(&builder->model->memory, text);
}

void dlpi_ir_complain(ir_builder *builder, ir_place place, const char *format, ...) {
    char reason[MAX_REASON_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    const ir_complaint made = {keep_text(builder, reason), place, NULL};
    ir_complaint *kept = keep_array(builder, &made, 1, sizeof made);
    if (!kept)
        return;
    *(builder->last_complaint ? &builder->last_complaint->next : &builder->first_complaint) = kept;
    builder->last_complaint = kept;
}

dlp_status dlpi_ir_refuse(const ir_builder *builder) {
    char list[DLPI_MESSAGE_BYTES - 512] = ";"; /* as "; a; b;", with room left in a message for prefixes */
    bool has_more = false;
    for (const ir_complaint *complaint = builder->first_complaint; complaint; complaint = complaint->next) {
        char item[MAX_REASON_BYTES + 3];
        snprintf(item, sizeof item, "; %s;", complaint->reason);
        if (strstr(list, item))
            continue;
        if (strlen(list) + strlen(item) < sizeof list)
            dlpi_append(list, sizeof list, "%s", item + 1);
        else
            has_more = true;
    }
    return FAIL(DLP_UNSUPPORTED, "not supported:%.*s%s", (int32_t)strlen(list) - 2, list + 1,
                has_more ? "; and more" : "");
}

void dlpi_ir_set_opset(ir_builder *builder, int64_t opset) {
    builder->model->opset = opset;
    if (opset > NEWEST_OPSET)
        dlpi_ir_complain(builder, (ir_place){0}, "opset %" PRId64 ", which is newer than %d", opset,
                         NEWEST_OPSET);
}

static ir_value *add_value(ir_builder *builder, ir_graph *graph, const char *name) {
    ir_value *value = dlpi_ir_new_value(builder->model, graph);
    if (value) {
        value->name = keep_text(builder, name);
        ((ir_scope *)graph)->name_count += value->name[0] != '\0';
    }
    return value;
}

static dlp_port *keep_ports(ir_builder *builder, const dlp_port *given, int32_t count) {
    dlp_port *ports = keep_array(builder, given, count, sizeof *ports);
    for (int32_t i = 0; ports && i < count; i++) {
        ports[i].name = keep_text(builder, given[i].name);
        for (int32_t axis = 0; axis < DLP_MAX_RANK; axis++)
            ports[i].symbols[axis] =
                given[i].symbols[axis] ? keep_text(builder, given[i].symbols[axis]) : NULL;
    }
    return ports;
}

ir_graph *dlpi_ir_add_graph(ir_builder *builder, const dlp_port *inputs, int32_t input_count,
                            const dlp_port *outputs, int32_t output_count) {
    const ir_scope made = {{.input_count = input_count,
                            .output_count = output_count,
                            .inputs = keep_array(builder, NULL, input_count, sizeof(ir_value *)),
                            .outputs = keep_array(builder, NULL, output_count, sizeof(ir_value *)),
                            .input_ports = keep_ports(builder, inputs, input_count),
                            .output_ports = keep_ports(builder, outputs, output_count)},
                           .next = builder->scopes};
    ir_scope *scope = keep_array(builder, &made, 1, sizeof made);
    if (!scope)
        return NULL;
    builder->scopes = scope;
    builder->model->main = builder->model->main ? builder->model->main : &scope->graph;
    for (int32_t i = 0; i < input_count; i++)
        scope->graph.inputs[i] = add_value(builder, &scope->graph, inputs[i].name);
    return &scope->graph;
}

ir_value *dlpi_ir_add_weight(ir_builder *builder, ir_graph *graph, const char *name, dlp_status status,
                             model_constant *constant) {
    if (status == DLP_OUT_OF_MEMORY)
        dlpi_region_check(&builder->model->memory, NULL, status);
    const char *defect = status == DLP_OK ? NULL : keep_text(builder, dlp_last_error());
    ir_value *value = add_value(builder, graph, name);
    if (!value) {
        dlpi_constant_release(constant);
        return NULL;
    }
    if (constant && !builder->only_inspects)
        builder->model->fingerprint = 31 * builder->model->fingerprint + dlpi_constant_hash(constant);
    value->constant = constant;
    value->defect = defect;
    value->defect_status = status;
    return value;
}

static ir_attribute *keep_attributes(ir_builder *builder, const ir_attribute *given, int32_t count) {
    ir_attribute *kept = keep_array(builder, given, count, sizeof *kept);
    for (int32_t i = 0; kept && i < count; i++) {
        kept[i].name = keep_text(builder, given[i].name);
        kept[i].s = keep_text(builder, given[i].s);
        kept[i].floats = given[i].type == ATTRIBUTE_FLOATS
                             ? keep_array(builder, given[i].floats, given[i].count, sizeof(float))
                             : NULL;
        kept[i].ints = given[i].type == ATTRIBUTE_INTS
                           ? keep_array(builder, given[i].ints, given[i].count, sizeof(int64_t))
                           : NULL;
        const int32_t string_count = given[i].type == ATTRIBUTE_STRINGS ? given[i].count : 0;
        const char **strings =
            string_count > 0 ? keep_array(builder, NULL, string_count, sizeof(char *)) : NULL;
        for (int32_t j = 0; strings && j < string_count; j++)
            strings[j] = keep_text(builder, given[i].strings[j]);
        kept[i].strings = strings;
    }
    return kept;
}

static const char *make_label(ir_builder *builder, const char *type, const char *name) {
    char label[96];
    snprintf(label, sizeof label, "%.22s %s", dlpi_shown(type).text, dlpi_shown(name).text);
    return keep_text(builder, label);
}

void dlpi_ir_add_node(ir_builder *builder, ir_graph *graph, const node_description *description) {
    const bool is_standard = !description->domain || strcmp(description->domain, "ai.onnx") == 0;
    const char *name = description->name && *description->name ? description->name
                       : description->output_count > 0         ? description->outputs[0]
                                                               : "";
    const node_draft made = {
        {.domain = keep_text(builder, is_standard ? "" : description->domain),
         .type = keep_text(builder, description->type),
         .label = make_label(builder, description->type, name),
         .graph = graph,
         .input_count = description->input_count,
         .output_count = description->output_count,
         .attribute_count = description->attribute_count,
         .inputs = keep_array(builder, NULL, description->input_count + 1, sizeof(ir_value *)),
         .outputs = keep_array(builder, NULL, description->output_count, sizeof(ir_value *)),
         .attributes = keep_attributes(builder, description->attributes, description->attribute_count)},
        .name = builder->only_inspects ? keep_text(builder, name) : NULL,
        .version = description->version,
        .input_names = keep_array(builder, NULL, description->input_count, sizeof(char *))};
    node_draft *draft = keep_array(builder, &made, 1, sizeof made);
    if (!draft)
        return;
    ir_node *node = &draft->node;
    for (int32_t i = 0; i < node->input_count; i++)
        draft->input_names[i] = keep_text(builder, description->inputs[i]);
    for (int32_t i = 0; i < node->output_count; i++) {
        node->outputs[i] =
            description->outputs[i][0] ? add_value(builder, graph, description->outputs[i]) : NULL;
        if (node->outputs[i])
            node->outputs[i]->producer = node;
    }
    for (int32_t i = 0; i < node->attribute_count; i++)
        if (node->attributes[i].graph)
            node->attributes[i].graph->owner = node;
    ir_scope *scope = (ir_scope *)graph;
    *(scope->last ? &scope->last->next : &scope->first) = draft;
    scope->last = draft;
    builder->node_count++;
}

void dlpi_ir_add_plain_node(ir_builder *builder, ir_graph *graph, const char *type, const char *const *inputs,
                            const char *output) {
    node_description description = {.type = type, .output_count = 1, .inputs = inputs, .outputs = &output};
    while (inputs[description.input_count])
        description.input_count++;
    dlpi_ir_add_node(builder, graph, &description);
}
