/* The lowerings that more than one file of operators/ builds on. */
#ifndef DLPRIM_MODEL_LOWER_SHARED_H
#define DLPRIM_MODEL_LOWER_SHARED_H

#include "model/graph/layers.h"
#include "model/lower/call.h"

/* What makes the next two add an integer layer. Its inputs are added to those that they find. */
typedef struct integer_operands {
    dlp_quantized_layer layer;
    graph_value *inputs[LAYER_OPERANDS];
} integer_operands;

/* The node's convolution of `x`, which has its weights as input 1. `bias` may be NULL. With `is_sampled`,
 * each window lies by itself in `x`, so the node's strides, dilations and pads do not count. */
graph_value *dlpi_call_conv(const operator_call *call, graph_value *x, graph_value *bias, bool is_sampled);

/* The same for a matrix product, with the node's transA, transB, alpha and beta. */
graph_value *dlpi_call_matmul(const operator_call *call, graph_value *x, graph_value *addend);

/* Of input 1, which may be packed. */
dlp_shape dlpi_call_weights_shape(const operator_call *call);

/* Puts `update` into a copy of `cache`, from each item's start along `axis`. `starts` may be NULL. */
graph_value *dlpi_write_cache(graph *g, graph_value *cache, graph_value *update, graph_value *starts,
                              int32_t axis, bool wraps);

typedef struct norm_call {
    graph_value *x, *scale, *bias; /* the last may be NULL */
    int64_t axis;                  /* the first that is normalised */
    bool centres;                  /* or else it is an RMS norm */
    bool gives_statistics;         /* the mean and the inverse deviation, as the call's outputs 1 and 2 */
    double usual_epsilon;          /* unless the node has its own */
} norm_call;

graph_value *dlpi_call_norm(const operator_call *call, norm_call norm);

/* Choices are in the order of the library's enumerations. */
#define WINDOW "auto_pad:s=NOTSET|SAME_UPPER|SAME_LOWER|VALID dilations:I kernel_shape:I pads:I strides:I "

#endif
