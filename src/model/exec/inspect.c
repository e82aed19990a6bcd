#include "model/exec/inspect.h"

#include "model/lower/operator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct inspected_model {
    dlp_inspection inspection; /* first, so that the caller's pointer is one to the whole */
    dlp_model_info info;
    ir_model ir;
} inspected_model;

static const char *join(region *memory, const char *first, const char *separator, const char *second) {
    const size_t room = strlen(first) + strlen(separator) + strlen(second) + 1;
    char *text = dlpi_region_keep(memory, NULL, room);
    if (text)
        snprintf(text, room, "%s%s%s", first, separator, second);
    return text ? text : "";
}

static const char *operator_name(region *memory, const ir_node *node) {
    return node->op ? node->op->name : join(memory, node->domain, node->domain[0] ? "." : "", node->type);
}

static int by_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static dlp_status count_operators(ir_model *model, dlp_model_info *info) {
    size_t count = 0;
    const char **names = malloc(((size_t)model->node_count + 1) * sizeof *names);
    if (!names)
        return NO_HOST_MEMORY("the model");
    for (int32_t i = 0; i < model->node_count; i++)
        if (!model->nodes[i]->op || model->nodes[i]->op->role != ROLE_NIBBLES)
            names[count++] = operator_name(&model->memory, model->nodes[i]);
    qsort(names, count, sizeof *names, by_name);
    size_t kinds = 0;
    for (size_t i = 0; i < count; i++)
        kinds += i == 0 || strcmp(names[i], names[i - 1]) != 0;
    dlp_operator_count *counts = dlpi_region_keep(&model->memory, NULL, kinds * sizeof *counts);
    for (size_t i = 0; counts && i < count; i++) {
        if (i == 0 || strcmp(names[i], names[i - 1]) != 0)
            counts[info->operator_count++].name = names[i];
        counts[info->operator_count - 1].count++;
    }
    free(names);
    info->operators = counts;
    return dlpi_region_status(&model->memory);
}

dlp_status dlpi_describe_model(ir_model *model, dlp_model_info *info) {
    info->producer = model->producer;
    info->opset = model->opset;
    info->input_count = model->main->input_count;
    info->output_count = model->main->output_count;
    info->inputs = model->main->input_ports;
    info->outputs = model->main->output_ports;
    return count_operators(model, info);
}

/* NULL for the main graph. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_GRAPH_DEPTH
static const char *whereabouts(region *memory, ir_graph *inner) {
    ir_scope *scope = (ir_scope *)inner;
    const ir_node *owner = inner ? inner->owner : NULL;
    for (int32_t i = 0; owner && !scope->whereabouts && i < owner->attribute_count; i++) {
        if (owner->attributes[i].graph != inner)
            continue;
        const char *own = join(memory, dlpi_shown(owner->attributes[i].name).text, " of ", owner->label);
        const char *outer = whereabouts(memory, owner->graph);
        scope->whereabouts = outer ? join(memory, own, ", in ", outer) : own;
    }
    return owner ? scope->whereabouts : NULL;
}

static dlp_unsupported explain(region *memory, const ir_complaint *complaint) {
    const ir_place *place = &complaint->place;
    dlp_unsupported found = {complaint->reason, whereabouts(memory, place->graph), place->tensor,
                             .attribute = place->attribute};
    const node_draft *draft = (const node_draft *)place->node;
    if (draft) {
        found.node = draft->name;
        found.op_type = draft->node.type;
        found.domain = draft->node.domain[0] ? draft->node.domain : "ai.onnx";
        found.version = draft->version;
    }
    return found;
}

static dlp_status list_unsupported(const ir_builder *builder, dlp_inspection *inspection) {
    region *memory = &builder->model->memory;
    size_t count = 0;
    for (const ir_complaint *complaint = builder->first_complaint; complaint; complaint = complaint->next)
        count++;
    dlp_unsupported *list = dlpi_region_keep(memory, NULL, count * sizeof *list);
    for (const ir_complaint *complaint = builder->first_complaint; list && complaint;
         complaint = complaint->next)
        list[inspection->unsupported_count++] = explain(memory, complaint);
    inspection->unsupported = list;
    return dlpi_region_status(memory);
}

static dlp_status inspect(inspected_model *made, dlp_context *host, model_importer *import, void *source) {
    ir_builder builder = {.model = &made->ir, .only_inspects = true};
    TRY(import(source, &(model_devices){host, host}, &builder));
    TRY(dlpi_resolve_operators(&builder));
    for (ir_value *value = made->ir.values; value; value = value->next) {
        dlpi_constant_release(value->constant);
        value->constant = NULL;
    }
    made->info.weight_bytes = builder.weight_bytes;
    made->inspection =
        (dlp_inspection){&made->info, builder.weight_count, .weight_elements = builder.weight_elements};
    TRY(dlpi_describe_model(&made->ir, &made->info));
    return list_unsupported(&builder, &made->inspection);
}

dlp_status dlpi_inspect(model_importer *import, void *source, dlp_inspection **inspection) {
    REQUIRE_POINTER(inspection);
    *inspection = NULL;
    inspected_model *made = calloc(1, sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("the model");
    dlp_context *host = NULL; /* it only holds constants, and the reference starts no threads */
    dlp_status status = dlp_context_create(&(dlp_context_options){.device = "reference"}, &host);
    if (status == DLP_OK)
        status = inspect(made, host, import, source);
    if (status == DLP_OK)
        *inspection = &made->inspection;
    else
        dlp_inspection_release(&made->inspection);
    dlp_context_release(host);
    return status;
}

void dlp_inspection_release(dlp_inspection *inspection) {
    if (!inspection)
        return;
    dlpi_ir_free(&((inspected_model *)inspection)->ir);
    free(inspection);
}
