#include "import/provider/graph.h"

#include "import/provider/replaced.h"

#include <string.h>

typedef struct added_weight {
    const OrtValueInfo *value;
    struct added_weight *next;
} added_weight;

typedef struct part_importer {
    const model_devices *devices;
    const OrtSessionOptions *options;
    ir_builder *builder;
    ir_graph *graph; /* that is being filled */
    added_weight *weights;
    region scratch;
} part_importer;

static dlp_status set_opset(part_importer *importer, const OrtGraph *graph) {
    size_t count = 0;
    TRY_ORT(Graph_GetNumOperatorSets(graph, &count));
    const char **domains = dlpi_region_keep(&importer->scratch, NULL, count * sizeof *domains);
    int64_t *versions = dlpi_region_keep(&importer->scratch, NULL, count * sizeof *versions);
    TRY(dlpi_region_status(&importer->scratch));
    TRY_ORT(Graph_GetOperatorSets(graph, domains, versions, count));
    for (size_t i = 0; i < count; i++)
        if (!domains[i][0])
            dlpi_ir_set_opset(importer->builder, versions[i]);
    return DLP_OK;
}

static dlp_status add_ports(part_importer *importer, operand_list inputs, operand_list outputs) {
    const size_t count = inputs.count + outputs.count;
    dlp_port *ports = dlpi_region_keep(&importer->scratch, NULL, count * sizeof *ports);
    TRY(dlpi_region_status(&importer->scratch));
    for (size_t i = 0; i < count; i++)
        TRY(dlpi_ort_port(i < inputs.count ? inputs.values[i] : outputs.values[i - inputs.count], &ports[i]));
    importer->graph = dlpi_ir_add_graph(importer->builder, ports, (int32_t)inputs.count, ports + inputs.count,
                                        (int32_t)outputs.count);
    return dlpi_region_status(&importer->builder->model->memory);
}

/* The constant refers to the tensor's own bytes. */
static dlp_status read_tensor(const part_importer *importer, const OrtValue *tensor,
                              const weight_header *header, bool as_bytes, model_constant **constant) {
    dlp_tensor layout;
    const void *data = NULL;
    TRY(dlpi_weight_layout(header, as_bytes, &layout));
    TRY_ORT(GetTensorData(tensor, &data));
    const dlp_status status =
        dlp_tensor_bytes(&layout) > 0
            ? dlpi_constant_refer(layout.dtype, layout.shape, data, NULL, constant)
            : dlpi_constant_create(importer->devices, layout.dtype, layout.shape, constant);
    return dlpi_finish_weight(importer->devices, status, constant);
}

/* A subgraph's owner has added those of the graphs around it. */
static dlp_status add_if_new_weight(part_importer *importer, const OrtValueInfo *value) {
    const OrtValue *tensor = NULL;
    bool is_outer = false;
    if (value && importer->graph != importer->builder->model->main)
        TRY_ORT(ValueInfo_IsFromOuterScope(value, &is_outer));
    if (!is_outer)
        TRY(dlpi_ort_weight(value, &tensor));
    for (const added_weight *added = importer->weights; tensor && added; added = added->next)
        tensor = added->value == value ? NULL : tensor;
    if (!tensor)
        return DLP_OK;
    importer->weights =
        dlpi_region_keep(&importer->scratch, &(added_weight){value, importer->weights}, sizeof(added_weight));
    int64_t dims[DLP_MAX_RANK];
    weight_header header = {0};
    model_constant *constant = NULL;
    TRY_ORT(GetValueInfoName(value, &header.name));
    if (importer->options)
        TRY(dlpi_require_not_replaced(importer->options, header.name));
    TRY(dlpi_ort_header(tensor, dims, &header));
    const bool has_nibbles = dlpi_has_nibbles(header.element);
    const dlp_status status = read_tensor(importer, tensor, &header, has_nibbles, &constant);
    if (has_nibbles)
        dlpi_add_nibbles(importer->builder, importer->graph, &header,
                         dlpi_own_name(&importer->scratch, 0, header.name), status, constant);
    else
        dlpi_ir_add_weight(importer->builder, importer->graph, header.name, status, constant);
    return DLP_OK;
}

static dlp_status add_weights(part_importer *importer, operand_list values) {
    for (size_t i = 0; i < values.count; i++)
        TRY(add_if_new_weight(importer, values.values[i]));
    return DLP_OK;
}

static dlp_status read_tensor_attribute(part_importer *importer, const OrtOpAttr *stored, ir_value **value) {
    OrtValue *tensor = NULL;
    TRY_ORT(OpAttr_GetTensorAttributeAsOrtValue(stored, &tensor));
    int64_t dims[DLP_MAX_RANK];
    weight_header header = {0};
    model_constant *constant = NULL;
    model_constant *copied = NULL;
    dlp_status status = dlpi_ort_header(tensor, dims, &header);
    if (status == DLP_OK)
        status = read_tensor(importer, tensor, &header, false, &constant);
    if (status == DLP_OK)
        status = dlpi_constant_read(importer->devices, constant, &copied);
    dlpi_constant_release(constant);
    dlpi_ort->ReleaseValue(tensor);
    *value = dlpi_ir_add_weight(importer->builder, importer->graph, NULL, status, copied);
    return DLP_OK;
}

/* The strings lie end to end, each with its terminator. */
static void split_strings(region *memory, const char *text, size_t bytes, ir_attribute *attribute) {
    const char **strings = dlpi_region_keep(memory, NULL, bytes * sizeof *strings);
    attribute->count = 0;
    for (size_t at = 0; strings && at < bytes; at += strlen(text + at) + 1)
        strings[attribute->count++] = text + at;
    attribute->strings = strings;
}

static dlp_status read_attribute(part_importer *importer, const OrtOpAttr *stored, ir_attribute *attribute) {
    static const attribute_type types[] = {
        [ORT_OP_ATTR_INT] = ATTRIBUTE_INT,       [ORT_OP_ATTR_INTS] = ATTRIBUTE_INTS,
        [ORT_OP_ATTR_FLOAT] = ATTRIBUTE_FLOAT,   [ORT_OP_ATTR_FLOATS] = ATTRIBUTE_FLOATS,
        [ORT_OP_ATTR_STRING] = ATTRIBUTE_STRING, [ORT_OP_ATTR_STRINGS] = ATTRIBUTE_STRINGS,
        [ORT_OP_ATTR_GRAPH] = ATTRIBUTE_GRAPH,   [ORT_OP_ATTR_TENSOR] = ATTRIBUTE_TENSOR};
    OrtOpAttrType type = ORT_OP_ATTR_UNDEFINED;
    TRY_ORT(OpAttr_GetName(stored, &attribute->name));
    TRY_ORT(OpAttr_GetType(stored, &type));
    attribute->type = type <= ORT_OP_ATTR_TENSOR ? types[type] : ATTRIBUTE_NONE;
    if (type == ORT_OP_ATTR_GRAPH)
        return DLP_OK;
    if (type == ORT_OP_ATTR_TENSOR)
        return read_tensor_attribute(importer, stored, &attribute->tensor);

    /* A read into no room fails, and gives the size. */
    size_t bytes = 0;
    dlpi_ort->ReleaseStatus(dlpi_ort->ReadOpAttr(stored, type, &bytes, 0, &bytes));
    void *data = dlpi_region_keep(&importer->scratch, NULL, bytes + sizeof(int64_t));
    TRY(dlpi_region_status(&importer->scratch));
    if (bytes > 0)
        TRY_ORT(ReadOpAttr(stored, type, data, bytes, &bytes));
    attribute->count = (int32_t)(bytes / (type == ORT_OP_ATTR_FLOATS ? sizeof(float) : sizeof(int64_t)));
    attribute->floats = data;
    attribute->ints = data;
    attribute->f = type == ORT_OP_ATTR_FLOAT ? attribute->floats[0] : 0;
    attribute->i = type == ORT_OP_ATTR_INT ? attribute->ints[0] : 0;
    attribute->s = type == ORT_OP_ATTR_STRING ? data : NULL;
    if (type == ORT_OP_ATTR_STRINGS)
        split_strings(&importer->scratch, data, bytes, attribute);
    return dlpi_region_status(&importer->scratch);
}

static dlp_status add_graph(part_importer *importer, const graph_part *part);

// NOLINTBEGIN(misc-no-recursion): no deeper than ONNX Runtime has itself recursed
static dlp_status add_subgraphs(part_importer *importer, const OrtNode *node, ir_attribute *attributes,
                                size_t attribute_count) {
    size_t count = 0;
    operand_list captures;
    TRY_ORT(Node_GetNumSubgraphs(node, &count));
    if (count == 0)
        return DLP_OK;
    const OrtGraph **subgraphs = dlpi_region_keep(&importer->scratch, NULL, count * sizeof(OrtGraph *));
    const char **names = dlpi_region_keep(&importer->scratch, NULL, count * sizeof *names);
    TRY(dlpi_ort_operands(&importer->scratch, node, NODE_CAPTURES, &captures));
    TRY(add_weights(importer, captures));
    TRY_ORT(Node_GetSubgraphs(node, subgraphs, count, names));
    ir_graph *outer = importer->graph;
    for (size_t i = 0; i < count; i++) {
        graph_part whole = {.graph = subgraphs[i]};
        TRY(dlpi_ort_nodes(&importer->scratch, whole.graph, &whole.nodes));
        TRY(dlpi_ort_graph_ports(&importer->scratch, whole.graph, &whole.inputs, &whole.outputs));
        TRY(add_graph(importer, &whole));
        for (size_t j = 0; j < attribute_count; j++)
            if (strcmp(attributes[j].name, names[i]) == 0)
                attributes[j].graph = importer->graph;
    }
    importer->graph = outer;
    return DLP_OK;
}

static dlp_status read_attributes(part_importer *importer, const OrtNode *node,
                                  node_description *description) {
    size_t count = 0;
    TRY_ORT(Node_GetNumAttributes(node, &count));
    const OrtOpAttr **stored = dlpi_region_keep(&importer->scratch, NULL, count * sizeof(OrtOpAttr *));
    ir_attribute *attributes = dlpi_region_keep(&importer->scratch, NULL, count * sizeof *attributes);
    TRY(dlpi_region_status(&importer->scratch));
    if (count > 0)
        TRY_ORT(Node_GetAttributes(node, stored, count));
    for (size_t i = 0; i < count; i++)
        TRY(read_attribute(importer, stored[i], &attributes[i]));
    description->attributes = attributes;
    description->attribute_count = (int32_t)count;
    return add_subgraphs(importer, node, attributes, count);
}

/* It adds the weights among them. */
static dlp_status name_operands(part_importer *importer, const OrtNode *node, operand_side side,
                                const char *const **listed, int32_t *count) {
    operand_list operands;
    TRY(dlpi_ort_operands(&importer->scratch, node, side, &operands));
    const char **names = dlpi_region_keep(&importer->scratch, NULL, operands.count * sizeof *names);
    TRY(dlpi_region_status(&importer->scratch));
    for (size_t i = 0; i < operands.count; i++) {
        names[i] = "";
        if (operands.values[i])
            TRY_ORT(GetValueInfoName(operands.values[i], &names[i]));
    }
    *listed = names;
    *count = (int32_t)operands.count;
    return add_weights(importer, operands);
}

static dlp_status add_node(part_importer *importer, const OrtNode *node) {
    node_description description = {0};
    TRY_ORT(Node_GetDomain(node, &description.domain));
    TRY_ORT(Node_GetOperatorType(node, &description.type));
    TRY_ORT(Node_GetName(node, &description.name));
    TRY(name_operands(importer, node, NODE_INPUTS, &description.inputs, &description.input_count));
    TRY(name_operands(importer, node, NODE_OUTPUTS, &description.outputs, &description.output_count));
    TRY(read_attributes(importer, node, &description));
    dlpi_ir_add_node(importer->builder, importer->graph, &description);
    return DLP_OK;
}

static dlp_status add_graph(part_importer *importer, const graph_part *part) {
    TRY(add_ports(importer, part->inputs, part->outputs));
    TRY(add_weights(importer, part->inputs));
    TRY(add_weights(importer, part->outputs));
    for (size_t i = 0; i < part->nodes.count; i++)
        TRY(add_node(importer, part->nodes.nodes[i]));
    return dlpi_region_status(&importer->scratch);
}
// NOLINTEND(misc-no-recursion)

dlp_status dlpi_import_part(void *source, const model_devices *devices, ir_builder *builder) {
    const graph_part *part = source;
    part_importer importer = {devices, part->options, .builder = builder};
    builder->model->producer = "";
    dlp_status status = set_opset(&importer, part->graph);
    if (status == DLP_OK)
        status = add_graph(&importer, part);
    dlpi_region_free(&importer.scratch);
    return status;
}
