#include "import/onnx/importer.h"

bool dlpi_onnx_has_nibbles(const Dlpi__Tensor *stored) {
    return stored->element == ELEMENT_UINT4 || stored->element == ELEMENT_INT4;
}

void dlpi_onnx_add_nibbles(onnx_importer *importer, ir_graph *graph, const char *name,
                           const Dlpi__Tensor *stored) {
    model_constant *bytes = NULL;
    const dlp_status status = dlpi_onnx_read_bytes(importer, stored, &bytes);
    const char *own = status == DLP_OK ? dlpi_onnx_own_name(importer, ++importer->last_number, name) : name;
    dlpi_ir_add_weight(importer->builder, graph, own, status, bytes);
    if (status != DLP_OK)
        return;
    const ir_attribute shape = {"shape", ATTRIBUTE_INTS, .count = (int32_t)stored->n_dims,
                                .ints = stored->dims};
    const bool rows_share_bytes = stored->n_dims == 0 || stored->dims[stored->n_dims - 1] % 2 != 0;
    dlpi_ir_add_node(importer->builder, graph,
                     &(node_description){OWN_DOMAIN, NIBBLES, name, 1, 1, rows_share_bytes, &own, &name,
                                         .attributes = &shape});
}
