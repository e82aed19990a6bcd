/* Stores the file's weights as float16. graph/narrow.c does the rest. */
#include "onnx/network.h"

#include "graph/maps.h"
#include "onnx/operators.h"

#include <string.h>

static bool is_one_of(const onnx_node *node, const char *const *names) {
    while (*names && strcmp(node->op->name, *names) != 0)
        names++;
    return *names != NULL;
}

/* A logarithm's argument comes through these as it is, or with an epsilon. */
static const char *const range_passers[] = {"Add", "Clip",    "Conv",      "Gemm", "MatMul",
                                            "Max", "Reshape", "Transpose", NULL};

/* What a picture may go through beside its first layer, on its way round the network. */
static const char *const bypasses[] = {"Add", "AveragePool", "Concat", "Resize", "Shape", "Upsample", NULL};

static bool has_huge_bias(const onnx_network *network, const onnx_node *node) {
    graph_constant *bias = node->input_count > 2 && node->inputs[2] != ABSENT
                               ? network->tensors[node->inputs[2]].constant
                               : NULL;
    graph g;
    dlpi_graph_start(&network->devices, &g);
    const bool is_huge = bias && dlpi_largest_size(&g, dlpi_graph_constant(&g, bias)) > FLOAT16_LARGEST_EXACT;
    dlpi_graph_free(&g);
    return is_huge;
}

void dlpi_onnx_mark_ranges(onnx_network *network) {
    for (int32_t place = network->node_count - 1; place >= 0; place--) {
        const onnx_node *node = &network->nodes[place];
        if (node->removed || node->outputs[0] == ABSENT)
            continue;
        const bool needs_range =
            strcmp(node->op->name, "Log") == 0 ||
            (network->tensors[node->outputs[0]].needs_range && is_one_of(node, range_passers));
        if (dlpi_onnx_is_gemm(node)) {
            network->tensors[node->inputs[1]].needs_range |= needs_range || has_huge_bias(network, node);
            continue;
        }
        for (int32_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] != ABSENT)
                network->tensors[node->inputs[i]].needs_range |= needs_range;
    }
}

static bool suits_float16(const onnx_network *network, int32_t tensor) {
    bool is_rounded = false;
    for (const onnx_node *node = network->nodes; node < network->nodes + network->node_count; node++)
        for (int32_t i = 0; !node->removed && i < node->input_count; i++) {
            if (node->inputs[i] == tensor && !node->weights.is_narrowed && !is_one_of(node, bypasses))
                return false;
            is_rounded |= node->inputs[i] == tensor && node->weights.is_narrowed;
        }
    for (int32_t i = 0; i < network->output_count; i++)
        is_rounded &= network->outputs[i] != tensor;
    return is_rounded && !network->tensors[tensor].decides_shape;
}

void dlpi_onnx_mark_ports(onnx_network *network) {
    for (int32_t port = 0; port < network->input_count; port++)
        network->ports[port].suits_float16 = suits_float16(network, network->inputs[port]);
}

dlp_status dlpi_onnx_narrow(const onnx_network *network, onnx_tensor *tensor) {
    if (network->options.precision != DLP_PRECISION_FP16 || tensor->decides_shape || tensor->needs_range ||
        tensor->constant->dtype != DLP_FLOAT32)
        return DLP_OK;
    graph g;
    dlpi_graph_start(&network->devices, &g);
    graph_value *wide = dlpi_graph_constant(&g, tensor->constant);
    const float size = dlpi_largest_size(&g, wide);
    const bool fits = size <= FLOAT16_LARGEST_EXACT && (size == 0 || size >= FLOAT16_LEAST_NORMAL);
    const graph_value *narrow = fits ? dlpi_graph_cast(&g, wide, DLP_FLOAT16) : NULL;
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
