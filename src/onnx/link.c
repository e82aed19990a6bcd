/* Turns names into places, and puts the nodes in an order in which they can run. */
#include "onnx/network.h"

#include "onnx/operators.h"
#include "onnx/tensor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *or_empty(const char *name) {
    return name ? name : "";
}

/* Of tensors with one name, an initializer comes first. */
static int by_name(const void *first, const void *second) {
    const onnx_tensor *a = first;
    const onnx_tensor *b = second;
    const int32_t order = strcmp(a->name, b->name);
    return order ? order : (b->stored != NULL) - (a->stored != NULL);
}

static int has_name(const void *name, const void *tensor) {
    return strcmp(name, ((const onnx_tensor *)tensor)->name);
}

static int32_t find_tensor(const onnx_network *network, const char *name) {
    const onnx_tensor *found =
        bsearch(or_empty(name), network->tensors, (size_t)network->tensor_count, sizeof *found, has_name);
    return found ? (int32_t)(found - network->tensors) : ABSENT;
}

static dlp_status allocate(onnx_network *network) {
    const Dlpi__Graph *stored = network->stored->graph;
    size_t outputs = 0;
    size_t inputs = 0;
    for (size_t i = 0; i < stored->n_nodes; i++) {
        outputs += stored->nodes[i]->n_outputs;
        inputs += stored->nodes[i]->n_inputs + 1; /* a convolution may gain a bias */
    }
    /* Each has one to spare, so that none is empty. */
    network->tensors = calloc(stored->n_initializers + stored->n_inputs + outputs + 2 * stored->n_nodes + 1,
                              sizeof(onnx_tensor));
    network->nodes = calloc(stored->n_nodes + 1, sizeof(onnx_node));
    network->operands = calloc(inputs + outputs + 1, sizeof(int32_t));
    network->inputs = calloc(stored->n_inputs + 1, sizeof(int32_t));
    network->outputs = calloc(stored->n_outputs + 1, sizeof(int32_t));
    network->ports = calloc(stored->n_inputs + stored->n_outputs + 1, sizeof(dlp_port));
    const bool all = network->tensors && network->nodes && network->operands && network->inputs &&
                     network->outputs && network->ports;
    return all ? DLP_OK : NO_HOST_MEMORY("the model");
}

static dlp_status name_tensors(onnx_network *network) {
    const Dlpi__Graph *stored = network->stored->graph;
    onnx_tensor *tensors = network->tensors;
    size_t count = 0;
    for (size_t i = 0; i < stored->n_initializers; i++)
        tensors[count++] = (onnx_tensor){or_empty(stored->initializers[i]->name), stored->initializers[i],
                                         .producer = ABSENT};
    for (size_t i = 0; i < stored->n_inputs; i++)
        tensors[count++] = (onnx_tensor){or_empty(stored->inputs[i]->name), .producer = ABSENT};
    for (size_t node = 0; node < stored->n_nodes; node++)
        for (size_t i = 0; i < stored->nodes[node]->n_outputs; i++)
            if (stored->nodes[node]->outputs[i][0])
                tensors[count++] = (onnx_tensor){stored->nodes[node]->outputs[i], .producer = (int32_t)node};
    qsort(tensors, count, sizeof *tensors, by_name);

    for (size_t i = 0; i < count; i++) {
        const onnx_tensor *last = network->tensor_count > 0 ? &tensors[network->tensor_count - 1] : NULL;
        if (!last || strcmp(last->name, tensors[i].name) != 0)
            tensors[network->tensor_count++] = tensors[i];
        else if (!last->stored || tensors[i].stored ||
                 tensors[i].producer != ABSENT) /* old files list weights as inputs too */
            return INVALID("tensor '%s' is defined twice", dlpi_shown(last->name).text);
    }
    return DLP_OK;
}

static dlp_status check_operands(const onnx_node *node) {
    const onnx_operator *op = node->op;
    if (node->input_count < op->least_inputs || node->input_count > op->most_inputs)
        return INVALID("it has %" PRId32 " inputs, but takes %" PRId32 " to %" PRId32, node->input_count,
                       op->least_inputs, op->most_inputs);
    for (int32_t i = 0; i < (op->most_inputs == DLP_MAX_PIECES ? node->input_count : op->least_inputs); i++)
        if (node->inputs[i] == ABSENT)
            return INVALID("input %" PRId32 " is required", i);
    const Dlpi__Node *stored = node->stored;
    for (size_t i = 0; i < stored->n_attributes; i++)
        if (dlpi_onnx_attribute(stored, stored->attributes[i]->name) != stored->attributes[i])
            return INVALID("attribute %s is given twice", stored->attributes[i]->name);
    return node->output_count > 0 ? DLP_OK : INVALID("it has no output");
}

static dlp_status link_node(onnx_network *network, const Dlpi__Node *stored, int32_t **storage,
                            onnx_node *node) {
    *node = (onnx_node){stored, dlpi_onnx_operator(stored), .input_count = (int32_t)stored->n_inputs,
                        .output_count = (int32_t)stored->n_outputs};
    const char *name = stored->name && *stored->name ? stored->name
                       : stored->n_outputs > 0       ? stored->outputs[0]
                                                     : "";
    snprintf(node->label, sizeof node->label, "%.22s %s", node->op->name, dlpi_shown(name).text);
    node->outputs = *storage;
    node->inputs = node->outputs + node->output_count;
    *storage = node->inputs + node->input_count + 1;
    for (int32_t i = 0; i < node->output_count; i++)
        node->outputs[i] = stored->outputs[i][0] ? find_tensor(network, stored->outputs[i]) : ABSENT;
    for (int32_t i = 0; i < node->input_count; i++) {
        node->inputs[i] = stored->inputs[i][0] ? find_tensor(network, stored->inputs[i]) : ABSENT;
        if (stored->inputs[i][0] && node->inputs[i] == ABSENT)
            return INVALID("%s: its input '%s' is missing from the model", node->label,
                           dlpi_shown(stored->inputs[i]).text);
    }
    return dlpi_within(node->label, check_operands(node));
}

static dlp_status link_port(const onnx_network *network, const Dlpi__Port *stored, int32_t *tensor,
                            dlp_port *port) {
    const Dlpi__Shape *shape = stored->type->tensor->shape;
    *port = (dlp_port){or_empty(stored->name), .shape.rank = shape ? (int32_t)shape->n_dims : -1};
    for (int32_t axis = 0; shape && axis < port->shape.rank; axis++) {
        const Dlpi__Dim *dim = shape->dims[axis];
        port->shape.dims[axis] = dim->has_value && dim->value >= 0 ? dim->value : -1;
        port->symbols[axis] = dim->symbol && *dim->symbol ? dim->symbol : NULL;
    }
    *tensor = find_tensor(network, stored->name);
    if (*tensor == ABSENT)
        return INVALID("output '%s' is missing from the model", dlpi_shown(stored->name).text);
    return dlpi_onnx_dtype(stored->type->tensor->element, &port->dtype);
}

static dlp_status link_ports(onnx_network *network) {
    const Dlpi__Graph *stored = network->stored->graph;
    for (size_t i = 0; i < stored->n_inputs; i++) {
        int32_t *tensor = &network->inputs[network->input_count];
        TRY(link_port(network, stored->inputs[i], tensor, &network->ports[network->input_count]));
        network->input_count += !network->tensors[*tensor].stored;
    }
    for (; (size_t)network->output_count < stored->n_outputs; network->output_count++) {
        const int32_t i = network->output_count;
        TRY(link_port(network, stored->outputs[i], &network->outputs[i],
                      &network->ports[network->input_count + i]));
    }
    return network->output_count > 0 ? DLP_OK : INVALID("it has no output");
}

typedef struct visit {
    int32_t next_input; /* 0 until the node is reached */
    int32_t caller;
    bool done;
} visit;

/* Depth first, without recursion. A file that is in order stays as it is. */
static dlp_status sort_from(const onnx_network *network, int32_t start, visit *visits, onnx_node *sorted,
                            int32_t *count) {
    visits[start].caller = ABSENT;
    for (int32_t at = start; at != ABSENT;) {
        const onnx_node *node = &network->nodes[at];
        const int32_t input = visits[at].next_input++;
        if (input == node->input_count) {
            visits[at].done = true;
            sorted[(*count)++] = *node;
            at = visits[at].caller;
            continue;
        }
        const int32_t producer =
            node->inputs[input] == ABSENT ? ABSENT : network->tensors[node->inputs[input]].producer;
        if (producer == ABSENT || visits[producer].done)
            continue;
        if (visits[producer].next_input > 0)
            return INVALID("%s is part of a cycle", node->label);
        visits[producer].caller = at;
        at = producer;
    }
    return DLP_OK;
}

static dlp_status sort_nodes(onnx_network *network) {
    visit *visits = calloc((size_t)network->node_count + 1, sizeof *visits);
    onnx_node *sorted = calloc((size_t)network->node_count + 1, sizeof *sorted);
    dlp_status status = visits && sorted ? DLP_OK : NO_HOST_MEMORY("the model");
    int32_t count = 0;
    for (int32_t i = 0; status == DLP_OK && i < network->node_count; i++)
        if (!visits[i].done)
            status = sort_from(network, i, visits, sorted, &count);
    for (int32_t i = 0; status == DLP_OK && i < count; i++) {
        network->nodes[i] = sorted[i];
        for (int32_t output = 0; output < sorted[i].output_count; output++)
            if (sorted[i].outputs[output] != ABSENT)
                network->tensors[sorted[i].outputs[output]].producer = i;
    }
    free(visits);
    free(sorted);
    return status;
}

dlp_status dlpi_onnx_link(onnx_network *network) {
    const Dlpi__Graph *stored = network->stored->graph;
    TRY(allocate(network));
    TRY(name_tensors(network));
    int32_t *storage = network->operands;
    for (; (size_t)network->node_count < stored->n_nodes; network->node_count++)
        TRY(link_node(network, stored->nodes[network->node_count], &storage,
                      &network->nodes[network->node_count]));
    TRY(link_ports(network));
    return sort_nodes(network);
}
