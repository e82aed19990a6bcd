#include "graph/graph.h"

#include "base/element.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct pool_block {
    struct pool_block *next;
    max_align_t data[];
} pool_block;

void dlpi_graph_start(const graph_devices *devices, graph *g) {
    memset(g, 0, sizeof *g);
    g->devices = *devices;
    g->optimise = dlp_context_device(devices->device)->backend != DLP_BACKEND_REFERENCE;
    /* Building packs weights at once, which a caller's open recording would put off. */
    dlp_plan *probe = NULL;
    if (dlpi_graph_check(g, dlpi_within("a model is a plan of its own", dlp_plan_begin(devices->device))))
        dlpi_graph_check(g, dlp_plan_end(devices->device, &probe));
    dlp_plan_release(probe);
}

void dlpi_graph_free(graph *g) {
    for (const graph_value *value = g->values; value; value = value->next)
        dlpi_constant_release(value->constant);
    g->values = NULL;
    while (g->pool) {
        pool_block *block = g->pool;
        g->pool = block->next;
        free(block);
    }
}

bool dlpi_graph_check(graph *g, dlp_status status) {
    if (g->status == DLP_OK && status != DLP_OK) {
        g->status = status;
        snprintf(g->message, sizeof g->message, "%s%s%s", g->source ? g->source : "", g->source ? ": " : "",
                 dlp_last_error());
    }
    return g->status == DLP_OK;
}

dlp_status dlpi_graph_status(const graph *g) {
    return g->status == DLP_OK ? DLP_OK : FAIL(g->status, "%s", g->message);
}

void *dlpi_graph_keep(graph *g, const void *data, size_t bytes) {
    pool_block *block = g->status == DLP_OK ? calloc(1, sizeof *block + bytes) : NULL;
    if (!block) {
        dlpi_graph_check(g, NO_HOST_MEMORY("the graph"));
        return NULL;
    }
    block->next = g->pool;
    g->pool = block;
    return data ? memcpy(block->data, data, bytes) : block->data;
}

graph_value *dlpi_graph_value(graph *g, dlp_dtype dtype, dlp_shape shape) {
    const graph_value made = {
        .tensor = {.dtype = dtype, .shape = shape}, .number = g->value_count++, .next = g->values};
    if (dlp_tensor_bytes(&made.tensor) < 0)
        dlpi_graph_check(g, DLP_INVALID_ARGUMENT);
    graph_value *value = dlpi_graph_keep(g, &made, sizeof made);
    if (!value)
        return &g->stand_in;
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

graph_value *dlpi_graph_constant(graph *g, graph_constant *constant) {
    graph_value *value = dlpi_graph_value(g, constant->dtype, constant->shape);
    if (g->status == DLP_OK) {
        value->constant = constant;
        constant->holders++;
    }
    return value;
}

graph_value *dlpi_graph_literal(graph *g, dlp_dtype dtype, dlp_shape shape, const void *data) {
    graph_value *value = dlpi_graph_value(g, dtype, shape);
    if (g->status == DLP_OK &&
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

const void *dlpi_graph_data(graph *g, const graph_value *value) {
    const bool known = g->status == DLP_OK && value->constant &&
                       dlpi_graph_check(g, dlpi_constant_to_host(&g->devices, value->constant));
    return known ? value->constant->data : NULL;
}

dlp_status dlpi_node_call(dlp_context *context, const graph_node *node, tensor_finder *tensor_of,
                          const void *user, dlp_tensor *outputs) {
    dlp_tensor *tensors = calloc((size_t)node->input_count + NODE_MAX_OUTPUTS, sizeof *tensors);
    if (!tensors)
        return NO_HOST_MEMORY("a node's operands");
    dlp_status status = DLP_OK;
    for (int32_t i = 0; status == DLP_OK && i < node->input_count; i++)
        status = node->inputs[i] ? tensor_of(user, node->inputs[i], &tensors[i]) : DLP_OK;
    for (int32_t i = 0; status == DLP_OK && !outputs && i < node->output_count; i++)
        status = tensor_of(user, node->outputs[i], &tensors[node->input_count + i]);
    if (status == DLP_OK)
        status = node->run(context, node, tensors, outputs ? outputs : tensors + node->input_count);
    free(tensors);
    return status;
}

static dlp_status host_tensor(const void *devices, const graph_value *value, dlp_tensor *tensor) {
    TRY(dlpi_constant_to_host(devices, value->constant));
    *tensor = value->constant->host;
    tensor->owns_buffer = false;
    return DLP_OK;
}

static void fold(graph *g, const graph_node *node) {
    dlp_tensor results[NODE_MAX_OUTPUTS] = {{0}};
    dlpi_graph_check(g, dlpi_node_call(g->devices.host, node, host_tensor, &g->devices, results));
    for (int32_t i = 0; i < node->output_count; i++) {
        if (g->status == DLP_OK)
            dlpi_graph_check(g, dlpi_constant_adopt(&results[i], &node->outputs[i]->constant));
        else
            dlp_tensor_release(&results[i]);
    }
}

static bool can_fold(const graph_node *node) {
    for (int32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !node->inputs[i]->constant)
            return false;
    /* A product with no second input has packed weights, which are on the device. */
    return node->kind != NODE_GEMM || node->inputs[1];
}

graph_value *dlpi_graph_add(graph *g, const graph_node *node, size_t param_bytes) {
    if (g->status == DLP_OK && can_fold(node)) {
        fold(g, node);
        return node->outputs[0];
    }
    graph_node *kept = dlpi_graph_keep(g, node, sizeof *node);
    void *params = dlpi_graph_keep(g, node->params, param_bytes);
    graph_value **inputs =
        dlpi_graph_keep(g, node->inputs, (size_t)node->input_count * sizeof(graph_value *));
    if (!kept || !params || !inputs)
        return &g->stand_in;
    kept->params = params;
    kept->inputs = inputs;
    kept->sources[0] = g->source;
    kept->source_count = g->source != NULL;
    for (int32_t i = 0; i < kept->output_count; i++)
        kept->outputs[i]->producer = kept;
    dlpi_graph_link(g, kept, NULL);
    return kept->outputs[0];
}

void dlpi_graph_link(graph *g, graph_node *node, graph_node *next) {
    node->next = next;
    node->previous = next ? next->previous : g->last;
    *(node->previous ? &node->previous->next : &g->first) = node;
    *(next ? &next->previous : &g->last) = node;
}

void dlpi_graph_unlink(graph *g, graph_node *node) {
    *(node->previous ? &node->previous->next : &g->first) = node->next;
    *(node->next ? &node->next->previous : &g->last) = node->previous;
}
