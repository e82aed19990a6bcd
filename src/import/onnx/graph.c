/* Hands parsed graphs to the IR's builder. */
#include "import/onnx/importer.h"

#include <stdlib.h>

static void check_element(ir_builder *builder, int64_t element, dlp_dtype *dtype) {
    if (dlpi_element_type(element, dtype) != DLP_OK)
        dlpi_ir_complain(builder, "%s", dlp_last_error());
}

/* A subgraph need not declare its ports' types. */
static dlp_port read_port(ir_builder *builder, const Dlpi__Port *stored, bool is_main) {
    const Dlpi__TensorType *type = stored->type ? stored->type->tensor : NULL;
    dlp_port port = {stored->name, is_main ? DLP_FLOAT32 : UNDECLARED_TYPE, .shape.rank = -1};
    if (type && (is_main || type->element != 0))
        check_element(builder, type->element, &port.dtype);
    if (!type && is_main)
        dlpi_ir_complain(builder, "'%s', which is not declared as a tensor", dlpi_shown(stored->name).text);
    if (!type || !type->shape)
        return port;
    if (type->shape->n_dims > DLP_MAX_RANK)
        dlpi_ir_complain(builder, "'%s', whose rank %zu is over %d", dlpi_shown(stored->name).text,
                         type->shape->n_dims, DLP_MAX_RANK);
    else
        port.shape.rank = (int32_t)type->shape->n_dims;
    for (int32_t axis = 0; axis < port.shape.rank; axis++) {
        const Dlpi__Dim *dim = type->shape->dims[axis];
        port.shape.dims[axis] = dim->has_value && dim->value >= 0 ? dim->value : -1;
        port.symbols[axis] = dim->symbol && *dim->symbol ? dim->symbol : NULL;
    }
    return port;
}

static ir_graph *add_ports(ir_builder *builder, const Dlpi__Graph *stored) {
    const size_t inputs = stored->n_inputs;
    dlp_port *ports = calloc(inputs + stored->n_outputs + 1, sizeof *ports);
    if (!ports) {
        dlpi_ir_check(builder, NO_HOST_MEMORY("the model"));
        return NULL;
    }
    for (size_t i = 0; i < inputs + stored->n_outputs; i++)
        ports[i] = read_port(builder, i < inputs ? stored->inputs[i] : stored->outputs[i - inputs],
                             !builder->model->main);
    ir_graph *graph =
        dlpi_ir_add_graph(builder, ports, (int32_t)inputs, ports + inputs, (int32_t)stored->n_outputs);
    free(ports);
    return graph;
}

static ir_value *add_weight(onnx_importer *importer, ir_graph *graph, const char *name,
                            const Dlpi__Tensor *stored) {
    model_constant *constant = NULL;
    check_element(importer->builder, stored->element, &(dlp_dtype){0});
    const dlp_status status = dlpi_onnx_read_tensor(importer, stored, &constant);
    return dlpi_ir_add_weight(importer->builder, graph, name, status, constant);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_GRAPH_DEPTH
static ir_attribute read_attribute(onnx_importer *importer, ir_graph *graph, const Dlpi__Attribute *stored) {
    const attribute_type type = (attribute_type)stored->type;
    return (ir_attribute){
        .name = stored->name,
        .type = type,
        .f = stored->f,
        .i = stored->i,
        .s = stored->s,
        .count = (int32_t)(type == ATTRIBUTE_FLOATS ? stored->n_floats : stored->n_ints),
        .floats = stored->floats,
        .ints = stored->ints,
        .tensor = type == ATTRIBUTE_TENSOR && stored->t ? add_weight(importer, graph, NULL, stored->t) : NULL,
        .graph = type == ATTRIBUTE_GRAPH && stored->g ? dlpi_onnx_add_graph(importer, stored->g) : NULL,
    };
}

// NOLINTNEXTLINE(misc-no-recursion)
static void add_node(onnx_importer *importer, ir_graph *graph, const Dlpi__Node *stored) {
    ir_attribute *attributes = calloc(stored->n_attributes + 1, sizeof *attributes);
    if (!attributes) {
        dlpi_ir_check(importer->builder, NO_HOST_MEMORY("the model"));
        return;
    }
    for (size_t i = 0; i < stored->n_attributes; i++)
        attributes[i] = read_attribute(importer, graph, stored->attributes[i]);
    dlpi_ir_add_node(importer->builder, graph,
                     &(node_description){stored->domain, stored->op_type, stored->name,
                                         (int32_t)stored->n_inputs, (int32_t)stored->n_outputs,
                                         (int32_t)stored->n_attributes, (const char *const *)stored->inputs,
                                         (const char *const *)stored->outputs, attributes});
    free(attributes);
}

// NOLINTNEXTLINE(misc-no-recursion)
ir_graph *dlpi_onnx_add_graph(onnx_importer *importer, const Dlpi__Graph *stored) {
    ir_graph *graph = add_ports(importer->builder, stored);
    for (size_t i = 0; graph && i < stored->n_initializers; i++)
        add_weight(importer, graph, stored->initializers[i]->name, stored->initializers[i]);
    if (stored->n_sparse_initializers > 0)
        dlpi_ir_complain(importer->builder, "sparse weights");
    for (size_t i = 0; graph && i < stored->n_nodes; i++)
        add_node(importer, graph, stored->nodes[i]);
    return graph;
}
