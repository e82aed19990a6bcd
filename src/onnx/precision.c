/* Stores the file's weights as float16. graph/narrow.c does the rest. */
#include "onnx/network.h"

#include "graph/maps.h"

dlp_status dlpi_onnx_narrow(const onnx_network *network, onnx_tensor *tensor) {
    if (network->options.precision != DLP_PRECISION_FP16 || tensor->decides_shape ||
        tensor->constant->dtype != DLP_FLOAT32)
        return DLP_OK;
    graph g;
    dlpi_graph_start(&network->devices, &g);
    graph_value *wide = dlpi_graph_constant(&g, tensor->constant);
    const graph_value *narrow = dlpi_fits_float16(&g, wide) ? dlpi_graph_cast(&g, wide, DLP_FLOAT16) : NULL;
    if (narrow && g.status == DLP_OK) {
        dlpi_constant_release(tensor->constant);
        tensor->constant = narrow->constant;
        tensor->constant->holders++;
        tensor->is_narrowed = true;
    }
    dlpi_graph_free(&g);
    return dlpi_graph_status(&g);
}

graph_value *dlpi_onnx_weight(const onnx_tensor *tensor, graph *g) {
    graph_value *value = dlpi_graph_constant(g, tensor->constant);
    return tensor->is_narrowed ? dlpi_graph_late_cast(g, value, DLP_FLOAT32) : value;
}
