#include "model/graph/graph.h"

#include "base/element.h"
#include "base/integer.h"
#include "base/shape.h"
#include "model/graph/maps.h"
#include "model/graph/traits.h"

#include <stdlib.h>
#include <string.h>

#define ALWAYS_FOLDED_ELEMENTS 4096
#define FEW_TENSORS 13
#define USUAL_FOLD_ALLOWANCE (1 << 21)

void dlpi_graph_start(const model_devices *devices, graph *g) {
    memset(g, 0, sizeof *g);
    g->devices = *devices;
    g->stand_in.elements = 1;
    g->fold_allowance = USUAL_FOLD_ALLOWANCE;
    g->optimise = dlp_context_device(devices->device)->backend != DLP_BACKEND_REFERENCE;
}

void dlpi_graph_free(graph *g) {
    for (const graph_value *value = g->values; value; value = value->next) {
        dlpi_constant_release(value->constant);
        dlpi_constant_release(value->readable);
    }
    g->values = NULL;
    g->first = g->last = NULL;
    dlpi_region_free(&g->memory);
}

bool dlpi_graph_check(graph *g, dlp_status status) {
    return dlpi_region_check(&g->memory, g->source, status);
}

graph_value *dlpi_graph_value(graph *g, dlp_dtype dtype, dlp_shape shape) {
    graph_value *value = dlpi_graph_keep(g, NULL, sizeof *value);
    if (!value)
        return &g->stand_in;
    value->tensor.dtype = dtype;
    value->tensor.shape = shape;
    if (dlp_tensor_bytes(&value->tensor) < 0 && !dlpi_graph_check(g, DLP_INVALID_ARGUMENT))
        return &g->stand_in;
    value->elements = dlpi_shape_elements(&shape);
    value->number = g->value_count++;
    value->next = g->values;
    g->values = value;
    return value;
}

graph_value *dlpi_graph_input(graph *g, const dlp_tensor *tensor, int32_t port) {
    graph_value *value = dlpi_graph_value(g, tensor->dtype, tensor->shape);
    /* Nothing bounds the strides of an empty tensor or of an axis of size 1, so they are not kept. */
    for (int32_t axis = 0; axis < value->tensor.shape.rank; axis++)
        value->tensor.strides[axis] =
            value_elements(value) > 0 && tensor->shape.dims[axis] > 1 ? tensor->strides[axis] : 0;
    value->root = value;
    value->storage = STORAGE_INPUT;
    value->port = port;
    return value;
}

graph_value *dlpi_graph_constant(graph *g, model_constant *constant) {
    graph_value *value = dlpi_graph_value(g, constant->dtype, constant->shape);
    if (dlpi_graph_is_sound(g))
        value->constant = dlpi_constant_hold(constant);
    return value;
}

graph_value *dlpi_graph_literal(graph *g, dlp_dtype dtype, dlp_shape shape, const void *data) {
    graph_value *value = dlpi_graph_value(g, dtype, shape);
    if (dlpi_graph_is_sound(g) &&
        dlpi_graph_check(g, dlpi_constant_create(&g->devices, dtype, shape, &value->constant)) &&
        value_elements(value) > 0)
        memcpy(value->constant->data, data, (size_t)dlpi_constant_bytes(value->constant));
    return value;
}

graph_value *dlpi_graph_scalar(graph *g, dlp_dtype dtype, double value) {
    uint64_t element = 0;
    if (!dlpi_element_write(dtype, value, &element))
        dlpi_graph_check(g, INVALID("%s cannot hold %g", dlp_dtype_name(dtype), value));
    return dlpi_graph_literal(g, dtype, (dlp_shape){0}, &element);
}

const void *dlpi_graph_data(graph *g, graph_value *value) {
    if (dlpi_graph_is_sound(g) && value->constant && !value->readable)
        dlpi_graph_check(g, dlpi_constant_read(&g->devices, value->constant, &value->readable));
    return dlpi_graph_is_sound(g) && value->readable ? value->readable->data : NULL;
}

dlp_status dlpi_node_call(dlp_context *context, const graph_node *node, tensor_finder *tensor_of, void *user,
                          dlp_tensor *outputs) {
    dlp_tensor few[FEW_TENSORS];
    const size_t count = (size_t)node->input_count + NODE_MAX_OUTPUTS;
    dlp_tensor *tensors =
        count <= FEW_TENSORS ? memset(few, 0, count * sizeof *few) : calloc(count, sizeof *few);
    if (!tensors)
        return NO_HOST_MEMORY("a node's operands");
    dlp_status status = DLP_OK;
    for (int32_t i = 0; status == DLP_OK && i < node->input_count; i++)
        status = node->inputs[i] ? tensor_of(user, node->inputs[i], &tensors[i]) : DLP_OK;
    for (int32_t i = 0; status == DLP_OK && !outputs && i < node->output_count; i++)
        status = tensor_of(user, node->outputs[i], &tensors[node->input_count + i]);
    if (status == DLP_OK)
        status =
            traits_of(node)->run(context, node, tensors, outputs ? outputs : tensors + node->input_count);
    for (int32_t i = 0; i < node->input_count + node->output_count; i++)
        if (tensors[i].owns_buffer)
            dlp_tensor_release(&tensors[i]);
    if (tensors != few)
        free(tensors);
    return status;
}

static dlp_status host_tensor(void *untyped, graph_value *value, dlp_tensor *tensor) {
    graph *g = untyped;
    void *data = (void *)dlpi_graph_data(g, value);
    return data ? dlp_tensor_wrap(g->devices.host, value->tensor.dtype, value->tensor.shape, data, tensor)
                : dlpi_graph_status(g);
}

static int32_t count_outputs(const graph_node *node) {
    int32_t count = 1;
    while (count < NODE_MAX_OUTPUTS && node->outputs[count])
        count++;
    return count;
}

static void fold(graph *g, graph_node node) {
    dlp_tensor results[NODE_MAX_OUTPUTS] = {{0}};
    node.output_count = count_outputs(&node);
    dlpi_graph_check(g, dlpi_node_call(g->devices.host, &node, host_tensor, g, results));
    for (int32_t i = 0; i < node.output_count; i++) {
        if (dlpi_graph_is_sound(g))
            dlpi_graph_check(g, dlpi_constant_adopt(&results[i], &node.outputs[i]->constant));
        else
            dlp_tensor_release(&results[i]);
    }
}

/* Takes what the result outgrows the largest input by from the graph's allowance. */
static bool may_fold(graph *g, const graph_node *node) {
    int64_t largest = ALWAYS_FOLDED_ELEMENTS;
    for (int32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] && !node->inputs[i]->constant)
            return false;
        largest = max_i64(largest, node->inputs[i] ? value_elements(node->inputs[i]) : 0);
    }
    const int64_t growth = max_i64(value_elements(node->outputs[0]) - largest, 0);
    /* A layer with no second input has packed weights, which are on the device. */
    if (!dlpi_graph_is_sound(g) || (traits_of(node)->is_layer && !node->inputs[1]) ||
        growth > g->fold_allowance)
        return false;
    g->fold_allowance -= growth;
    return true;
}

bool dlpi_graph_fold(graph *g, const graph_node *node) {
    if (!may_fold(g, node))
        return false;
    fold(g, *node);
    return true;
}

graph_value *dlpi_graph_add(graph *g, const graph_node *node) {
    return dlpi_graph_fold(g, node) ? node->outputs[0] : dlpi_graph_add_unfolded(g, node);
}

/* Most of an expression is unused, and memory that is never touched costs no time. */
static void *keep_params(graph *g, const graph_node *node) {
    if (node->kind != NODE_MAP)
        return dlpi_graph_keep(g, node->params, traits_of(node)->param_bytes);
    if (g->spare_expressions == 0) {
        g->expressions = dlpi_region_take(&g->memory, REGION_BLOCK_BYTES);
        g->spare_expressions = REGION_BLOCK_BYTES / sizeof(dlp_expression);
    }
    if (!dlpi_graph_is_sound(g))
        return NULL;
    g->spare_expressions--;
    dlpi_copy_expression(node->params, g->expressions);
    return g->expressions++;
}

graph_value *dlpi_graph_add_unfolded(graph *g, const graph_node *node) {
    graph_node *kept = dlpi_region_take(&g->memory, sizeof *kept);
    graph_value **inputs =
        dlpi_graph_keep(g, node->inputs, (size_t)node->input_count * sizeof(graph_value *));
    void *params = keep_params(g, node);
    if (!params)
        return &g->stand_in;
    *kept = (graph_node){node->kind,
                         params,
                         node->input_count,
                         inputs,
                         .output_count = count_outputs(node),
                         .source_count = g->source != NULL,
                         .sources = {g->source}};
    for (int32_t i = 0; i < NODE_MAX_OUTPUTS && node->outputs[i]; i++) {
        kept->outputs[i] = node->outputs[i];
        kept->outputs[i]->producer = kept;
    }
    dlpi_graph_link(g, kept, g->cursor);
    return kept->outputs[0];
}

graph_value *dlpi_graph_call(graph *g, node_kind kind, const void *params, graph_value **inputs,
                             int32_t count, dlp_shape shape) {
    return dlpi_graph_add(g, &(graph_node){kind, (void *)params, count, inputs,
                                           .outputs = {dlpi_graph_value(g, inputs[0]->tensor.dtype, shape)}});
}

static void change_uses(const graph_node *node, int32_t change) {
    for (int32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            node->inputs[i]->uses += change;
}

void dlpi_graph_link(graph *g, graph_node *node, graph_node *next) {
    node->next = next;
    node->previous = next ? next->previous : g->last;
    *(node->previous ? &node->previous->next : &g->first) = node;
    *(next ? &next->previous : &g->last) = node;
    change_uses(node, 1);
}

void dlpi_graph_unlink(graph *g, graph_node *node) {
    *(node->previous ? &node->previous->next : &g->first) = node->next;
    *(node->next ? &node->next->previous : &g->last) = node->previous;
    change_uses(node, -1);
}

void dlpi_node_set_input(graph_node *node, int32_t input, graph_value *value) {
    if (node->inputs[input])
        node->inputs[input]->uses--;
    if (value)
        value->uses++;
    node->inputs[input] = value;
}

bool dlpi_node_is_needed(const graph_node *node) {
    bool is_needed = node->outputs[0]->storage == STORAGE_OUTPUT || node->checks_overflow;
    for (int32_t i = 0; i < node->output_count; i++)
        is_needed |= node->outputs[i]->uses > 0;
    return is_needed;
}

void dlpi_graph_prune(graph *g) {
    for (graph_node *node = g->last; node; node = node->previous)
        if (!dlpi_node_is_needed(node))
            dlpi_graph_unlink(g, node);
}

void dlpi_join_sources(const graph_node *earlier, const graph_node *later, graph_node *result) {
    const char *joined[2 * NODE_MAX_SOURCES];
    int32_t count = 0;
    for (int32_t i = 0; i < earlier->source_count + later->source_count; i++) {
        const char *source =
            i < earlier->source_count ? earlier->sources[i] : later->sources[i - earlier->source_count];
        if (count == 0 || joined[count - 1] != source)
            joined[count++] = source;
    }
    result->source_count = (int32_t)min_i64(count, NODE_MAX_SOURCES);
    memcpy(result->sources, joined, (size_t)result->source_count * sizeof joined[0]);
}

const char *dlpi_node_name(const graph_node *node) {
    return node->source_count > 0 ? node->sources[0] : traits_of(node)->operation;
}
