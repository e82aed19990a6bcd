/* Convolutions and matrix products, as nodes that can take on an epilogue. */
#ifndef DLPRIM_GRAPH_PRODUCTS_H
#define DLPRIM_GRAPH_PRODUCTS_H

#include "graph/graph.h"

/* The node's inputs. */
enum {
    GEMM_INPUT,
    GEMM_WEIGHTS, /* absent when they are packed */
    GEMM_BIAS,
    GEMM_RESIDUAL,
    GEMM_SLOPES,
    GEMM_INPUTS
};

/* Borrowed; `packed` is NULL if the weights are a value. */
typedef struct packed_weights {
    dlp_weights *packed;
    dlp_shape shape;
    bool is_narrowed; /* they are float16, though the node was float32 */
} packed_weights;

typedef struct gemm_params {
    bool is_conv;
    dlp_conv_params conv;
    dlp_matmul_params matmul;
    packed_weights weights;
    dlp_activation activation;
    bool residual_last;
} gemm_params;

graph_value *dlpi_graph_gemm(graph *g, const gemm_params *params, graph_value *inputs[GEMM_INPUTS]);

/* Once the arena is known: bounds the scratch of the convolutions that may take some, in proportion to it. */
void dlpi_graph_allow_scratch(graph *g);

/* `value` as the node's bias or slopes, if it is a constant that varies only by channel or column; else NULL.
 */
graph_value *dlpi_per_channel(graph *g, const gemm_params *params, dlp_shape output, graph_value *value);

#endif
