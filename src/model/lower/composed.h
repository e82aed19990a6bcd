/* Layers and normalisations in the types that their primitives do not take, composed from maps, views and
 * sums. */
#ifndef DLPRIM_MODEL_LOWER_COMPOSED_H
#define DLPRIM_MODEL_LOWER_COMPOSED_H

#include "model/graph/graph.h"

/* Whether a layer in that type must be composed. */
bool dlpi_needs_composing(dlp_dtype dtype);

/* `addend` and `bias` may be NULL, and the parameters' epilogue is not used. */
graph_value *dlpi_composed_gemm(graph *g, graph_value *a, graph_value *b, graph_value *addend,
                                const dlp_matmul_params *params);
graph_value *dlpi_composed_conv(graph *g, graph_value *x, graph_value *weights, graph_value *bias,
                                const dlp_conv_params *params);

/* Cumulative sums or products, in any type. */
graph_value *dlpi_composed_scan(graph *g, dlp_op op, graph_value *x, dlp_cumsum_params params);

/* The rest are for float64. `shape` is the result's. */
graph_value *dlpi_composed_pool(graph *g, graph_value *x, const dlp_pool_params *params, dlp_shape shape);
graph_value *dlpi_composed_softmax(graph *g, graph_value *x, dlp_softmax_params params);

typedef struct composed_norm {
    graph_value *result, *mean, *inverse_deviation;
} composed_norm;

/* Unless it `centres`, this is an RMS norm, and has no mean. */
composed_norm dlpi_composed_norm(graph *g, graph_value *x, dlp_ints axes, bool centres, double epsilon);
graph_value *dlpi_composed_group_norm(graph *g, graph_value *x, graph_value *scale, graph_value *bias,
                                      const dlp_group_norm_params *params);

/* `bias` may be NULL. */
graph_value *dlpi_scale_and_shift(graph *g, graph_value *x, graph_value *scale, graph_value *bias);

#endif
