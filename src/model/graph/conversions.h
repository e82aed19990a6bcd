/* Maps that quantise or dequantise bytes with one scale and one zero point, both known. Only these move
 * through a graph, or into a layer. */
#ifndef DLPRIM_MODEL_GRAPH_CONVERSIONS_H
#define DLPRIM_MODEL_GRAPH_CONVERSIONS_H

#include "model/graph/graph.h"

/* `op` is DLP_OP_QUANTIZE or DLP_OP_DEQUANTIZE, and the floats are float32. */
graph_value *dlpi_graph_conversion(graph *g, dlp_op op, graph_value *x, const dlp_quantization *numbers);

bool dlpi_is_conversion_term(const dlp_expression *expression, dlp_term term, dlp_op op,
                             dlp_quantization *numbers);

/* Whether a value is such a conversion of its producer's only input, and nothing more. */
bool dlpi_is_conversion(const graph_value *value, dlp_op op, dlp_quantization *numbers);

static inline bool dlpi_same_numbers(const dlp_quantization *a, const dlp_quantization *b) {
    return a->dtype == b->dtype && a->scale == b->scale && a->zero_point == b->zero_point;
}

#endif
