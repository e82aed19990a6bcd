#include "import/provider/values.h"

#include <string.h>

static dlp_status has_main_name(const OrtGraph *graph, const OrtModelMetadata *metadata, bool *has_it) {
    OrtAllocator *allocator = NULL;
    const char *name = NULL;
    char *main_name = NULL;
    TRY_ORT(GetAllocatorWithDefaultOptions(&allocator));
    TRY_ORT(Graph_GetName(graph, &name));
    TRY_ORT(ModelMetadataGetGraphName(metadata, allocator, &main_name));
    *has_it = strcmp(name, main_name) == 0;
    allocator->Free(allocator, main_name);
    return DLP_OK;
}

dlp_status dlpi_ort_is_main(const OrtGraph *graph, bool *is_main) {
    const OrtNode *owner = NULL;
    TRY_ORT(Graph_GetParentNode(graph, &owner));
    *is_main = !owner;
    if (owner || dlpi_ort_version >= 24)
        return DLP_OK;
    /* Version 1.23 offers a subgraph without its owner. */
    OrtModelMetadata *metadata = NULL;
    TRY_ORT(Graph_GetModelMetadata(graph, &metadata));
    const dlp_status status = has_main_name(graph, metadata, is_main);
    dlpi_ort->ReleaseModelMetadata(metadata);
    return status;
}

dlp_status dlpi_ort_nodes(region *memory, const OrtGraph *graph, node_list *list) {
    TRY_ORT(Graph_GetNumNodes(graph, &list->count));
    list->nodes = dlpi_region_keep(memory, NULL, list->count * sizeof(OrtNode *));
    TRY(dlpi_region_status(memory));
    return dlpi_from_ort(dlpi_ort->Graph_GetNodes(graph, list->nodes, list->count));
}

dlp_status dlpi_ort_operands(region *memory, const OrtNode *node, operand_side side, operand_list *list) {
    const struct {
        OrtStatus *(*count)(const OrtNode *, size_t *);
        OrtStatus *(*read)(const OrtNode *, const OrtValueInfo **, size_t);
    } sides[] = {{dlpi_ort->Node_GetNumInputs, dlpi_ort->Node_GetInputs},
                 {dlpi_ort->Node_GetNumOutputs, dlpi_ort->Node_GetOutputs},
                 {dlpi_ort->Node_GetNumImplicitInputs, dlpi_ort->Node_GetImplicitInputs}};
    TRY(dlpi_from_ort(sides[side].count(node, &list->count)));
    list->values = dlpi_region_keep(memory, NULL, list->count * sizeof(OrtValueInfo *));
    TRY(dlpi_region_status(memory));
    return list->count > 0 ? dlpi_from_ort(sides[side].read(node, list->values, list->count)) : DLP_OK;
}

dlp_status dlpi_ort_graph_ports(region *memory, const OrtGraph *graph, operand_list *inputs,
                                operand_list *outputs) {
    TRY_ORT(Graph_GetNumInputs(graph, &inputs->count));
    TRY_ORT(Graph_GetNumOutputs(graph, &outputs->count));
    inputs->values = dlpi_region_keep(memory, NULL, inputs->count * sizeof(OrtValueInfo *));
    outputs->values = dlpi_region_keep(memory, NULL, outputs->count * sizeof(OrtValueInfo *));
    TRY(dlpi_region_status(memory));
    TRY_ORT(Graph_GetInputs(graph, inputs->values, inputs->count));
    return dlpi_from_ort(dlpi_ort->Graph_GetOutputs(graph, outputs->values, outputs->count));
}

dlp_status dlpi_ort_weight(const OrtValueInfo *value, const OrtValue **weight) {
    bool is_constant = false;
    *weight = NULL;
    if (value)
        TRY_ORT(ValueInfo_IsConstantInitializer(value, &is_constant));
    return is_constant ? dlpi_from_ort(dlpi_ort->ValueInfo_GetInitializerValue(value, weight)) : DLP_OK;
}

static dlp_status read_header(const OrtTensorTypeAndShapeInfo *type, int64_t dims[DLP_MAX_RANK],
                              weight_header *header) {
    ONNXTensorElementDataType element = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    TRY_ORT(GetTensorElementType(type, &element));
    TRY_ORT(GetDimensionsCount(type, &header->rank));
    if (header->rank > DLP_MAX_RANK)
        return FAIL(DLP_UNSUPPORTED, "rank %zu is over %d", header->rank, DLP_MAX_RANK);
    header->element = (int32_t)element;
    header->dims = dims;
    return dlpi_from_ort(dlpi_ort->GetDimensions(type, dims, header->rank));
}

dlp_status dlpi_ort_port(const OrtValueInfo *value, dlp_port *port) {
    *port = (dlp_port){.dtype = UNDECLARED_TYPE, .shape.rank = -1};
    const OrtTypeInfo *kind = NULL;
    const OrtTensorTypeAndShapeInfo *type = NULL;
    ONNXType container = ONNX_TYPE_UNKNOWN;
    TRY_ORT(GetValueInfoName(value, &port->name));
    if (dlpi_from_ort(dlpi_ort->GetValueInfoTypeInfo(value, &kind)) == DLP_OK && kind)
        TRY_ORT(GetOnnxTypeFromTypeInfo(kind, &container));
    if (container != ONNX_TYPE_TENSOR)
        return DLP_OK;
    weight_header header = {0};
    TRY_ORT(CastTypeInfoToTensorInfo(kind, &type));
    TRY(read_header(type, port->shape.dims, &header));
    TRY_ORT(GetSymbolicDimensions(type, port->symbols, header.rank));
    for (size_t axis = 0; axis < header.rank; axis++)
        if (port->symbols[axis] && !port->symbols[axis][0])
            port->symbols[axis] = NULL;
    /* Version 1.23 cannot tell a scalar from a tensor of unknown rank. */
    port->shape.rank = header.rank > 0 ? (int32_t)header.rank : -1;
    return dlpi_has_nibbles(header.element) ? DLP_OK : dlpi_element_type(header.element, &port->dtype);
}

dlp_status dlpi_ort_header(const OrtValue *tensor, int64_t dims[DLP_MAX_RANK], weight_header *header) {
    OrtTensorTypeAndShapeInfo *type = NULL;
    TRY_ORT(GetTensorTypeAndShape(tensor, &type));
    const dlp_status status = read_header(type, dims, header);
    dlpi_ort->ReleaseTensorTypeAndShapeInfo(type);
    return status;
}
