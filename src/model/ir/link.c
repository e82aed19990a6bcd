/* Turns names into values, and puts the nodes in an order in which they can run. */
#include "model/ir/builder.h"

#include <stdlib.h>
#include <string.h>

typedef struct capture {
    const ir_value *value;
    struct capture *next;
} capture;

static bool is_weight(const ir_value *value) {
    return value->constant || value->defect;
}

/* Of values with one name, a weight comes first. */
static int by_name(const void *first, const void *second) {
    const ir_value *a = *(ir_value *const *)first;
    const ir_value *b = *(ir_value *const *)second;
    const int32_t order = strcmp(a->name, b->name);
    return order ? order : is_weight(b) - is_weight(a);
}

static int has_name(const void *name, const void *value) {
    return strcmp(name, (*(ir_value *const *)value)->name);
}

static ir_value *find_in(const ir_scope *scope, const char *name) {
    ir_value **found = bsearch(name, scope->by_name, (size_t)scope->name_count, sizeof(ir_value *), has_name);
    return found ? *found : NULL;
}

static bool is_overridden(const ir_model *model, const ir_value *input) {
    const char *const *name = input->graph == model->main ? model->options.overridden_weights : NULL;
    while (name && *name && strcmp(*name, input->name) != 0)
        name++;
    return name && *name;
}

static dlp_status index_names(const ir_model *model, ir_scope *scope) {
    const int32_t count = scope->name_count;
    qsort(scope->by_name, (size_t)count, sizeof(ir_value *), by_name);
    scope->name_count = 0;
    for (int32_t i = 0; i < count; i++) {
        const ir_value *last = scope->name_count > 0 ? scope->by_name[scope->name_count - 1] : NULL;
        ir_value *value = scope->by_name[i];
        if (!last || strcmp(last->name, value->name) != 0)
            scope->by_name[scope->name_count++] = value;
        else if (!is_weight(last) || is_weight(value) || value->producer)
            return INVALID("tensor '%s' is defined twice", dlpi_shown(last->name).text);
        else if (is_overridden(model, value))
            scope->by_name[scope->name_count - 1] = value;
    }
    ir_graph *graph = &scope->graph;
    const int32_t listed = graph->input_count;
    graph->input_count = 0;
    for (int32_t i = 0; i < listed; i++) {
        const ir_value *named = find_in(scope, graph->inputs[i]->name);
        if (named && is_weight(named))
            continue;
        graph->input_ports[graph->input_count] = graph->input_ports[i];
        graph->inputs[graph->input_count++] = graph->inputs[i];
    }
    return DLP_OK;
}

static dlp_status index_scopes(ir_builder *builder) {
    region *memory = &builder->model->memory;
    for (ir_scope *scope = builder->scopes; scope; scope = scope->next) {
        scope->by_name = dlpi_region_keep(memory, NULL, (size_t)scope->name_count * sizeof(ir_value *));
        scope->name_count = 0;
    }
    TRY(dlpi_region_status(memory));
    for (ir_value *value = builder->model->values; value; value = value->next) {
        ir_scope *scope = (ir_scope *)value->graph;
        if (value->name[0])
            scope->by_name[scope->name_count++] = value;
    }
    for (ir_scope *scope = builder->scopes; scope; scope = scope->next)
        TRY(index_names(builder->model, scope));
    return DLP_OK;
}

/* Looks outwards from a graph. The node that the search leaves last must come after the value's producer. */
static ir_value *find_value(ir_builder *builder, const ir_graph *graph, const char *name) {
    node_draft *left = NULL;
    ir_value *value = find_in((const ir_scope *)graph, name);
    while (!value && graph->owner) {
        left = (node_draft *)graph->owner;
        graph = left->node.graph;
        value = find_in((const ir_scope *)graph, name);
    }
    if (left && value)
        left->captures =
            dlpi_region_keep(&builder->model->memory, &(capture){value, left->captures}, sizeof(capture));
    return value;
}

static dlp_status link_scope(ir_builder *builder, ir_scope *scope) {
    ir_graph *graph = &scope->graph;
    for (node_draft *draft = scope->first; draft; draft = draft->next) {
        ir_node *node = &draft->node;
        for (int32_t i = 0; i < node->input_count; i++) {
            const char *name = draft->input_names[i];
            node->inputs[i] = *name ? find_value(builder, graph, name) : NULL;
            if (*name && !node->inputs[i])
                return INVALID("%s: its input '%s' is missing from the model", node->label,
                               dlpi_shown(name).text);
        }
    }
    for (int32_t i = 0; i < graph->output_count; i++) {
        graph->outputs[i] = find_value(builder, graph, graph->output_ports[i].name);
        if (!graph->outputs[i])
            return INVALID("output '%s' is missing from the model",
                           dlpi_shown(graph->output_ports[i].name).text);
    }
    return graph->output_count > 0 ? DLP_OK
                                   : INVALID("%s has no output", graph->owner ? graph->owner->label : "it");
}

/* False when there is none left. *value may be NULL. */
static bool next_dependency(node_draft *draft, const ir_value **value) {
    const int32_t input = draft->next_input++;
    if (input >= draft->node.input_count && !draft->captures)
        return false;
    *value = input < draft->node.input_count ? draft->node.inputs[input] : draft->captures->value;
    if (input >= draft->node.input_count)
        draft->captures = draft->captures->next;
    return true;
}

/* Depth first, without recursion, so a graph that is in order stays as it is. Appends the sorted nodes at
 * *end. */
static dlp_status sort_from(node_draft *start, node_draft ***end) {
    for (node_draft *at = start; at;) {
        const ir_value *value = NULL;
        if (!next_dependency(at, &value)) {
            at->is_sorted = true;
            **end = at;
            *end = &at->next_sorted;
            at = at->caller;
            continue;
        }
        node_draft *producer = value && value->graph == at->node.graph ? (node_draft *)value->producer : NULL;
        if (!producer || producer->is_sorted)
            continue;
        if (producer->next_input > 0)
            return INVALID("%s is part of a cycle", at->node.label);
        producer->caller = at;
        at = producer;
    }
    return DLP_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_GRAPH_DEPTH
static dlp_status list_nodes(ir_model *model, const ir_graph *graph, int32_t depth) {
    if (depth > MAX_GRAPH_DEPTH)
        return FAIL(DLP_UNSUPPORTED, "its graphs are nested more than %d deep", MAX_GRAPH_DEPTH);
    node_draft *sorted = NULL;
    node_draft **end = &sorted;
    for (node_draft *draft = ((const ir_scope *)graph)->first; draft; draft = draft->next)
        if (!draft->is_sorted)
            TRY(sort_from(draft, &end));
    for (; sorted; sorted = sorted->next_sorted) {
        ir_node *node = &sorted->node;
        for (int32_t i = 0; i < node->attribute_count; i++)
            if (node->attributes[i].graph)
                TRY(list_nodes(model, node->attributes[i].graph, depth + 1));
        model->nodes[model->node_count++] = node;
    }
    return DLP_OK;
}

dlp_status dlpi_ir_link(ir_builder *builder) {
    ir_model *model = builder->model;
    TRY(index_scopes(builder));
    for (ir_scope *scope = builder->scopes; scope; scope = scope->next)
        TRY(link_scope(builder, scope));
    model->nodes = dlpi_region_keep(&model->memory, NULL, (size_t)builder->node_count * sizeof(ir_node *));
    TRY(dlpi_region_status(&model->memory));
    return list_nodes(model, model->main, 0);
}
