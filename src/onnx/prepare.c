/* What is done once, before any shape is known. A weight is freed as soon as nothing uses it in that form. */
#include "onnx/network.h"

#include "graph/maps.h"
#include "graph/views.h"
#include "onnx/operators.h"
#include "onnx/tensor.h"

#include <stdlib.h>

/* Smaller constants, such as biases, keep their type until a plan has fused what it can with them. */
#define LEAST_NARROWED_BYTES 65536

static void drop_use(onnx_network *network, int32_t *operand) {
    onnx_tensor *tensor = *operand == ABSENT ? NULL : &network->tensors[*operand];
    if (tensor && --tensor->uses == 0) {
        dlpi_constant_release(tensor->constant);
        tensor->constant = NULL;
    }
    *operand = ABSENT;
}

static void remove_node(onnx_network *network, onnx_node *node) {
    for (int32_t i = 0; i < node->input_count; i++)
        drop_use(network, &node->inputs[i]);
    node->removed = true;
}

/* From the outputs back: which nodes are needed, and which values some shape depends on. */
static void trace_needs(onnx_network *network) {
    for (int32_t i = 0; i < network->output_count; i++)
        network->tensors[network->outputs[i]].uses++;
    for (int32_t place = network->node_count - 1; place >= 0; place--) {
        onnx_node *node = &network->nodes[place];
        bool decides_shape = false;
        node->removed = true;
        for (int32_t i = 0; i < node->output_count; i++) {
            const onnx_tensor *output =
                node->outputs[i] == ABSENT ? NULL : &network->tensors[node->outputs[i]];
            node->removed &= !output || output->uses == 0;
            decides_shape |= output && output->decides_shape;
        }
        for (int32_t i = 0; !node->removed && i < node->input_count; i++) {
            if (node->inputs[i] == ABSENT)
                continue;
            const uint32_t bit = i < 32 ? 1U << i : 0;
            network->tensors[node->inputs[i]].uses++;
            network->tensors[node->inputs[i]].decides_shape |=
                (node->op->known_inputs & bit) || (decides_shape && !(node->op->unread_inputs & bit));
        }
    }
}

static dlp_status read_weights(onnx_network *network) {
    for (onnx_tensor *tensor = network->tensors; tensor < network->tensors + network->tensor_count;
         tensor++) {
        if (!tensor->stored)
            continue;
        const dlp_status status =
            tensor->uses > 0 ? dlpi_onnx_read_tensor(network, tensor->stored, &tensor->constant) : DLP_OK;
        if (status != DLP_OK) {
            dlp_private_prefix_error("weight '%s'", dlpi_shown(tensor->name).text);
            return status;
        }
        dlpi_onnx_forget_elements(tensor->stored);
    }
    return DLP_OK;
}

static graph_constant *constant_at(const onnx_network *network, const onnx_node *node, int32_t input) {
    return input < node->input_count && node->inputs[input] != ABSENT
               ? network->tensors[node->inputs[input]].constant
               : NULL;
}

static bool constant_from(const onnx_network *network, const onnx_node *node, int32_t first) {
    for (int32_t i = first; i < node->input_count; i++)
        if (node->inputs[i] != ABSENT && !constant_at(network, node, i))
            return false;
    return true;
}

static void keep_constant(onnx_tensor *tensor, const graph_value *value) {
    tensor->constant = value->constant;
    tensor->constant->holders++;
}

static dlp_status fold_node(onnx_network *network, onnx_node *node, graph_value **values) {
    graph g;
    dlpi_graph_start(&network->devices, &g);
    dlpi_onnx_lower(network, node, &g, values);
    for (int32_t i = 0; g.status == DLP_OK && i < node->output_count; i++)
        if (node->outputs[i] != ABSENT && network->tensors[node->outputs[i]].uses > 0)
            keep_constant(&network->tensors[node->outputs[i]], values[node->outputs[i]]);
    for (size_t i = 0; i < node->stored->n_attributes; i++)
        if (node->stored->attributes[i]->t)
            dlpi_onnx_forget_elements(node->stored->attributes[i]->t);
    remove_node(network, node);
    dlpi_graph_free(&g);
    return dlpi_graph_status(&g);
}

static dlp_status fold_constants(onnx_network *network) {
    graph_value **values = calloc((size_t)network->tensor_count + 1, sizeof(graph_value *));
    dlp_status status = values ? DLP_OK : NO_HOST_MEMORY("the model");
    for (onnx_node *node = network->nodes; status == DLP_OK && node < network->nodes + network->node_count;
         node++)
        if (!node->removed && constant_from(network, node, 0))
            status = fold_node(network, node, values);
    free(values);
    return status;
}

static void replace_input(onnx_network *network, onnx_node *node, int32_t input, const graph_value *value) {
    if (input < node->input_count)
        drop_use(network, &node->inputs[input]);
    else
        node->input_count = input + 1;
    node->inputs[input] = network->tensor_count++;
    network->tensors[node->inputs[input]] = (onnx_tensor){"", .producer = ABSENT, .uses = 1};
    keep_constant(&network->tensors[node->inputs[input]], value);
}

/* Each output channel's weights, times its factor. */
static graph_value *scale_weights(graph *g, const onnx_node *conv, graph_value *weights,
                                  graph_value *factors) {
    const dlp_shape shape = weights->tensor.shape;
    const Dlpi__Attribute *group = dlpi_onnx_attribute(conv->stored, "group");
    const int64_t groups = group ? group->i : 1;
    const bool transposed = conv->op->variant;
    dlp_shape grouped = {0};
    dlp_shape per_channel = {0};
    dlpi_graph_check(g, dlp_shape_reshape(shape,
                                          transposed
                                              ? DLP_INTS(groups, shape.dims[0] / groups, shape.dims[1], -1)
                                              : DLP_INTS(0, -1),
                                          &grouped));
    dlpi_graph_check(
        g, dlp_shape_reshape(factors->tensor.shape,
                             transposed ? DLP_INTS(groups, 1, shape.dims[1], 1) : DLP_INTS(shape.dims[0], 1),
                             &per_channel));
    graph_value *wide = dlpi_graph_cast(g, dlpi_graph_reshape(g, weights, grouped), factors->tensor.dtype);
    graph_value *scaled = dlpi_graph_binary(g, DLP_OP_MUL, wide, dlpi_graph_reshape(g, factors, per_channel));
    return dlpi_graph_reshape(g, dlpi_graph_cast(g, scaled, weights->tensor.dtype), shape);
}

/* Whatever does not fit is left for the nodes themselves to refuse. */
static dlp_status fold_batch_norm(onnx_network *network, onnx_node *conv, onnx_node *norm) {
    graph g;
    dlpi_graph_start(&network->devices, &g);
    graph_value *statistics[4];
    for (int32_t i = 0; i < 4; i++)
        statistics[i] = dlpi_graph_constant(&g, constant_at(network, norm, i + 1));
    graph_value *weights = dlpi_graph_constant(&g, constant_at(network, conv, 1));
    graph_value *bias = constant_at(network, conv, 2) ? dlpi_graph_constant(&g, constant_at(network, conv, 2))
                                                      : dlpi_graph_scalar(&g, DLP_FLOAT32, 0);

    const batch_norm_terms terms = dlpi_onnx_batch_norm_terms(&g, norm->stored, statistics);
    weights = scale_weights(&g, conv, weights, terms.factor);
    bias = dlpi_graph_cast(&g, dlpi_onnx_apply_batch_norm(&g, bias, terms), weights->tensor.dtype);
    if (g.status == DLP_OK) {
        replace_input(network, conv, 1, weights);
        replace_input(network, conv, 2, bias);
        conv->outputs[0] = norm->outputs[0];
        remove_node(network, norm);
    }
    dlpi_graph_free(&g);
    return g.status == DLP_OUT_OF_MEMORY ? dlpi_graph_status(&g) : DLP_OK;
}

static dlp_status fold_batch_norms(onnx_network *network) {
    for (onnx_node *norm = network->nodes; norm < network->nodes + network->node_count; norm++) {
        if (norm->removed || norm->op->lower != dlpi_onnx_batch_norm || !constant_from(network, norm, 1))
            continue;
        const onnx_tensor *input = &network->tensors[norm->inputs[0]];
        onnx_node *conv = input->producer == ABSENT ? NULL : &network->nodes[input->producer];
        if (!conv || conv->op->lower != dlpi_onnx_conv || input->uses != 1 ||
            !constant_from(network, conv, 1))
            continue;
        const Dlpi__Attribute *group = dlpi_onnx_attribute(conv->stored, "group");
        if (!group || group->i > 0)
            TRY(fold_batch_norm(network, conv, norm));
    }
    return DLP_OK;
}

/* Nodes that would pack a weight the same way share one copy. `packers` has each tensor's last. */
static dlp_status pack_node(onnx_network *network, onnx_node *node, const onnx_node **packers) {
    onnx_tensor *tensor = &network->tensors[node->inputs[1]];
    TRY(dlpi_onnx_narrow(network, tensor));
    graph_constant *constant = tensor->constant;
    const gemm_params params = dlpi_onnx_packing(node);
    const onnx_node *earlier = packers[node->inputs[1]];
    const gemm_params its = earlier ? dlpi_onnx_packing(earlier) : params;
    node->shares_weights =
        earlier && its.is_conv == params.is_conv && its.conv.groups == params.conv.groups &&
        its.conv.transposed == params.conv.transposed && its.matmul.transpose_b == params.matmul.transpose_b;
    if (node->shares_weights) {
        node->weights = earlier->weights;
    } else {
        dlp_context *context = network->devices.device;
        const dlp_tensor *values = &constant->host;
        node->weights.shape = constant->shape;
        node->weights.is_narrowed = tensor->is_narrowed;
        TRY(dlpi_constant_to_host(&network->devices, constant));
        TRY(params.is_conv ? dlp_conv_pack(context, values, &params.conv, &node->weights.packed)
                           : dlp_matmul_pack(context, values, &params.matmul, &node->weights.packed));
    }
    packers[node->inputs[1]] = node;
    drop_use(network, &node->inputs[1]);
    return DLP_OK;
}

static dlp_status pack_weights(onnx_network *network) {
    const onnx_node **packers = calloc((size_t)network->tensor_count + 1, sizeof(onnx_node *));
    dlp_status status = packers ? DLP_OK : NO_HOST_MEMORY("the model");
    for (onnx_node *node = network->nodes; status == DLP_OK && node < network->nodes + network->node_count;
         node++) {
        /* A product that a shape depends on is folded on the host, which needs its weights as they are. */
        if (!node->removed && dlpi_onnx_is_gemm(node) && constant_at(network, node, 1) &&
            !network->tensors[node->outputs[0]].decides_shape)
            status = dlpi_within(node->label, pack_node(network, node, packers));
    }
    free(packers);
    return status;
}

dlp_status dlpi_onnx_prepare(onnx_network *network) {
    trace_needs(network);
    TRY(read_weights(network));
    TRY(fold_constants(network));
    if (dlp_context_device(network->devices.device)->backend != DLP_BACKEND_REFERENCE)
        TRY(fold_batch_norms(network));
    if (network->options.precision == DLP_PRECISION_FP16)
        dlpi_onnx_mark_ranges(network);
    TRY(pack_weights(network));
    if (network->options.precision == DLP_PRECISION_FP32)
        return DLP_OK;
    dlpi_onnx_mark_ports(network);
    for (onnx_tensor *tensor = network->tensors; tensor < network->tensors + network->tensor_count; tensor++)
        if (tensor->constant && dlpi_constant_bytes(tensor->constant) >= LEAST_NARROWED_BYTES)
            TRY(dlpi_onnx_narrow(network, tensor));
    return DLP_OK;
}

dlp_status dlpi_onnx_settle_weights(onnx_network *network, int64_t *bytes) {
    *bytes = 0;
    for (const onnx_node *node = network->nodes; node < network->nodes + network->node_count; node++)
        *bytes += node->weights.packed && !node->shares_weights ? dlp_weights_bytes(node->weights.packed) : 0;
    for (const onnx_tensor *tensor = network->tensors; tensor < network->tensors + network->tensor_count;
         tensor++) {
        dlp_tensor view;
        if (tensor->constant && !dlpi_constant_is_small(tensor->constant))
            TRY(dlpi_constant_to_device(&network->devices, tensor->constant, &view));
        *bytes += tensor->constant ? dlpi_constant_bytes(tensor->constant) : 0;
    }
    return DLP_OK;
}
