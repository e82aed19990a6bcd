/* Hands parsed graphs to the IR's builder. */
#include "import/onnx/importer.h"

#include <string.h>

/* NULL if it is not declared as a tensor. An input that is an optional tensor must be given. */
static const Dlpi__TensorType *tensor_type(const Dlpi__Port *stored, bool is_input) {
    const Dlpi__Type *kind = stored->type;
    if (!kind)
        return NULL;
    return kind->maybe && kind->maybe->element && is_input ? kind->maybe->element->tensor : kind->tensor;
}

static const char *other_kind(const Dlpi__Type *kind) {
    if (!kind)
        return NULL;
    return kind->has_sequence ? "sequence"
           : kind->has_map    ? "map"
           : kind->has_sparse ? "sparse tensor"
           : kind->maybe      ? "optional"
                              : NULL;
}

static dlp_port read_port(const Dlpi__Port *stored, bool is_input) {
    const Dlpi__TensorType *type = tensor_type(stored, is_input);
    dlp_port port = {stored->name, UNDECLARED_TYPE, .shape.rank = -1};
    if (!type)
        port.foreign_type = other_kind(stored->type);
    else if (type->element != 0 && dlpi_element_type(type->element, &port.dtype) != DLP_OK)
        port.foreign_type = dlpi_onnx_element_kind(type->element).name;
    if (!type || !type->shape || type->shape->n_dims > DLP_MAX_RANK)
        return port;
    port.shape.rank = (int32_t)type->shape->n_dims;
    for (int32_t axis = 0; axis < port.shape.rank; axis++) {
        const Dlpi__Dim *dim = type->shape->dims[axis];
        port.shape.dims[axis] = dim->has_value && dim->value >= 0 ? dim->value : -1;
        port.symbols[axis] = dim->symbol && *dim->symbol ? dim->symbol : NULL;
    }
    return port;
}

/* Only the main graph's inputs must declare their types. */
static void check_port(ir_builder *builder, ir_graph *graph, const dlp_port *port, const Dlpi__Port *stored,
                       bool is_input) {
    const Dlpi__TensorType *type = tensor_type(stored, is_input);
    const ir_place place = {graph, .tensor = port->name};
    const bool needs_dtype = graph == builder->model->main && (is_input || port->foreign_type);
    dlp_dtype dtype;
    if (needs_dtype && !type)
        dlpi_ir_complain(builder, place, "'%s', which is not declared as a tensor",
                         dlpi_shown(stored->name).text);
    else if (needs_dtype && dlpi_element_type(type->element, &dtype) != DLP_OK)
        dlpi_ir_complain(builder, place, "%s", dlp_last_error());
    if (type && type->shape && type->shape->n_dims > DLP_MAX_RANK)
        dlpi_ir_complain(builder, place, "'%s', whose rank %zu is over %d", dlpi_shown(stored->name).text,
                         type->shape->n_dims, DLP_MAX_RANK);
}

static ir_graph *add_ports(onnx_importer *importer, const function_call *call, const Dlpi__Graph *stored) {
    ir_builder *builder = importer->builder;
    const size_t inputs = stored->n_inputs;
    dlp_port *ports =
        dlpi_region_keep(&importer->scratch, NULL, (inputs + stored->n_outputs) * sizeof *ports);
    if (!ports)
        return NULL;
    for (size_t i = 0; i < inputs + stored->n_outputs; i++) {
        ports[i] = read_port(i < inputs ? stored->inputs[i] : stored->outputs[i - inputs], i < inputs);
        ports[i].name = dlpi_onnx_outer_name(importer, call, ports[i].name);
    }
    ir_graph *graph =
        dlpi_ir_add_graph(builder, ports, (int32_t)inputs, ports + inputs, (int32_t)stored->n_outputs);
    for (size_t i = 0; graph && i < inputs; i++)
        check_port(builder, graph, &graph->input_ports[i], stored->inputs[i], true);
    for (size_t i = 0; graph && i < stored->n_outputs; i++)
        check_port(builder, graph, &graph->output_ports[i], stored->outputs[i], false);
    return graph;
}

static const char *full_domain(const char *domain) {
    return domain && *domain ? domain : "ai.onnx";
}

int64_t dlpi_onnx_version(Dlpi__Opset *const *opsets, size_t count, const char *domain) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(full_domain(opsets[i]->domain), full_domain(domain)) == 0)
            return opsets[i]->version;
    return 0;
}

static int64_t node_version(const onnx_importer *importer, const function_call *call,
                            const Dlpi__Node *node) {
    const int64_t own =
        call ? dlpi_onnx_version(call->function->opsets, call->function->n_opsets, node->domain) : 0;
    return own ? own : dlpi_onnx_version(importer->stored->opsets, importer->stored->n_opsets, node->domain);
}

static ir_value *add_weight(onnx_importer *importer, ir_graph *graph, const char *name,
                            const Dlpi__Tensor *stored) {
    model_constant *constant = NULL;
    const dlp_status status = dlpi_onnx_read_tensor(importer, stored, &constant);
    return dlpi_ir_add_weight(importer->builder, graph, name, status, constant);
}

// NOLINTBEGIN(misc-no-recursion): no deeper than MAX_GRAPH_DEPTH
static ir_attribute read_attribute(onnx_importer *importer, const function_call *call, ir_graph *graph,
                                   const char *name, const Dlpi__Attribute *stored) {
    const attribute_type type = (attribute_type)stored->type;
    return (ir_attribute){
        .name = name,
        .type = type,
        .f = stored->f,
        .i = stored->i,
        .s = stored->s,
        .count = (int32_t)(type == ATTRIBUTE_FLOATS    ? stored->n_floats
                           : type == ATTRIBUTE_STRINGS ? stored->n_strings
                                                       : stored->n_ints),
        .floats = stored->floats,
        .ints = stored->ints,
        .strings = (const char *const *)stored->strings,
        .tensor = type == ATTRIBUTE_TENSOR && stored->t ? add_weight(importer, graph, NULL, stored->t) : NULL,
        .graph = type == ATTRIBUTE_GRAPH && stored->g ? dlpi_onnx_add_graph(importer, call, stored->g) : NULL,
    };
}

static const char *const *outer_names(onnx_importer *importer, const function_call *call, char *const *names,
                                      size_t count) {
    if (!call)
        return (const char *const *)names;
    const char **outer = dlpi_region_keep(&importer->scratch, NULL, count * sizeof *outer);
    for (size_t i = 0; outer && i < count; i++)
        outer[i] = dlpi_onnx_outer_name(importer, call, names[i]);
    return outer;
}

static void add_operator(onnx_importer *importer, const function_call *call, ir_graph *graph,
                         const Dlpi__Node *stored) {
    ir_attribute *attributes =
        dlpi_region_keep(&importer->scratch, NULL, stored->n_attributes * sizeof *attributes);
    /* Inside a function, an output's name as the file has it is more use than the one that is made up. */
    const bool is_named = (stored->name && *stored->name) || stored->n_outputs == 0;
    node_description node = {stored->domain,
                             stored->op_type,
                             is_named ? stored->name : stored->outputs[0],
                             (int32_t)stored->n_inputs,
                             (int32_t)stored->n_outputs,
                             .inputs = outer_names(importer, call, stored->inputs, stored->n_inputs),
                             .outputs = outer_names(importer, call, stored->outputs, stored->n_outputs),
                             .attributes = attributes,
                             .version = node_version(importer, call, stored)};
    for (size_t i = 0; importer->scratch.status == DLP_OK && i < stored->n_attributes; i++) {
        const function_call *place = call;
        const Dlpi__Attribute *value = dlpi_onnx_follow_reference(&place, stored->attributes[i]);
        const bool is_constant = value && node.output_count == 1 && node.outputs && node.type &&
                                 strcmp(node.type, "Constant") == 0;
        if (is_constant && value->sparse) {
            dlpi_onnx_add_sparse(importer, graph, node.outputs[0], value->sparse);
            return;
        }
        if (is_constant && value->t && dlpi_has_nibbles(value->t->element)) {
            dlpi_onnx_add_nibbles(importer, graph, node.outputs[0], value->t);
            return;
        }
        if (value)
            attributes[node.attribute_count++] =
                read_attribute(importer, place, graph, stored->attributes[i]->name, value);
    }
    if (importer->scratch.status == DLP_OK)
        dlpi_ir_add_node(importer->builder, graph, &node);
}

static void add_node(onnx_importer *importer, const function_call *call, ir_graph *graph,
                     const Dlpi__Node *stored) {
    const Dlpi__Function *function = dlpi_onnx_find_function(importer, stored);
    if (!function) {
        add_operator(importer, call, graph, stored);
        return;
    }
    const function_call inner = {function, stored, call, ++importer->last_number};
    for (size_t i = 0; i < function->n_nodes; i++)
        add_node(importer, &inner, graph, function->nodes[i]);
    for (size_t i = 0; i < function->n_outputs && i < stored->n_outputs; i++)
        dlpi_ir_add_plain_node(
            importer->builder, graph, "Identity",
            (const char *[]){dlpi_onnx_outer_name(importer, &inner, function->outputs[i]), NULL},
            dlpi_onnx_outer_name(importer, call, stored->outputs[i]));
}

ir_graph *dlpi_onnx_add_graph(onnx_importer *importer, const function_call *call, const Dlpi__Graph *stored) {
    ir_graph *graph = add_ports(importer, call, stored);
    for (size_t i = 0; graph && i < stored->n_initializers; i++) {
        const Dlpi__Tensor *weight = stored->initializers[i];
        const char *name = dlpi_onnx_outer_name(importer, call, weight->name);
        if (dlpi_has_nibbles(weight->element))
            dlpi_onnx_add_nibbles(importer, graph, name, weight);
        else
            add_weight(importer, graph, name, weight);
    }
    for (size_t i = 0; graph && i < stored->n_sparse_initializers; i++) {
        const Dlpi__SparseTensor *sparse = stored->sparse_initializers[i];
        dlpi_onnx_add_sparse(
            importer, graph,
            dlpi_onnx_outer_name(importer, call, sparse->values ? sparse->values->name : NULL), sparse);
    }
    for (size_t i = 0; graph && i < stored->n_nodes; i++)
        add_node(importer, call, graph, stored->nodes[i]);
    return graph;
}
// NOLINTEND(misc-no-recursion)
