/* Layers: convolutions and matrix products, as nodes that can take on an epilogue. */
#ifndef DLPRIM_MODEL_GRAPH_LAYERS_H
#define DLPRIM_MODEL_GRAPH_LAYERS_H

#include "base/element.h"
#include "model/graph/traits.h"
#include "model/ir/ir.h"

/* The node's inputs. */
enum {
    LAYER_INPUT,
    LAYER_WEIGHTS, /* absent when they are packed */
    LAYER_BIAS,
    LAYER_RESIDUAL,
    LAYER_SLOPES,
    LAYER_GATES, /* of a convolution */
    /* An integer layer has these where they are not numbers or packed. */
    LAYER_INPUT_SCALE,
    LAYER_INPUT_ZERO_POINT,
    LAYER_WEIGHT_SCALES,
    LAYER_WEIGHT_ZERO_POINTS,
    LAYER_OPERANDS
};

typedef struct layer_params {
    dlp_conv_params conv;
    dlp_matmul_params matmul;
    packed_weights weights;        /* borrowed */
    dlp_quantized_layer quantized; /* of an integer layer */
    dlp_activation activation;
    bool residual_last;
} layer_params;

/* `kind` is NODE_CONV or NODE_MATMUL. */
graph_value *dlpi_graph_layer(graph *g, node_kind kind, const layer_params *params,
                              graph_value *inputs[LAYER_OPERANDS]);

node_runner dlpi_run_layer;

static inline bool dlpi_is_integer_layer(const graph_node *node) {
    return traits_of(node)->is_layer && dlpi_dtype_is_byte(node->inputs[LAYER_INPUT]->tensor.dtype);
}

/* Such as "conv", "integer conv", or "quantised matmul" where only the weights are. */
const char *dlpi_node_operation(const graph_node *node);

/* Whether it has no epilogue yet. */
static inline bool dlpi_only_multiplies(const graph_node *layer) {
    return !layer->inputs[LAYER_BIAS] && !layer->inputs[LAYER_RESIDUAL] &&
           ((const layer_params *)layer->params)->activation.kind == DLP_IDENTITY;
}

/* 0 for a node that is neither a layer nor an attention. */
double dlpi_node_flops(const graph_node *node);

/* Once the arena is known: bounds the scratch of the convolutions that may take some, in proportion to it. */
void dlpi_graph_allow_scratch(graph *g);

/* `value` as the node's bias or slopes, if it is a constant that varies only by channel or column; else NULL.
 */
graph_value *dlpi_per_channel(graph *g, node_kind kind, const layer_params *params, dlp_shape output,
                              graph_value *value);

#endif
