/* How large each kind of node makes its result. These are expectations, taken from the model's constants, and
 * kernels check them where a mistake would overflow. */
#ifndef DLPRIM_MODEL_GRAPH_RANGE_H
#define DLPRIM_MODEL_GRAPH_RANGE_H

#include "model/graph/graph.h"

#define FLOAT16_LARGEST 65504.0F
#define FLOAT16_LEAST_NORMAL 0x1p-14F

/* Of a value about which nothing is known. Its square just fails to fit. */
#define ORDINARY_RANGE ((value_range){.size = 1, .spread = 256})

typedef enum range_fit {
    RANGE_FITS,
    RANGE_DOUBTFUL, /* its size suits float16, but not all of its spread does */
    RANGE_OUTSIDE,
} range_fit;

range_fit dlpi_range_fit(value_range range);

/* Whether float16 would round even its whole numbers. */
bool dlpi_range_is_huge(value_range range);

/* Whether plans look at the elements of such a constant. Loading measures those that they do. */
static inline bool dlpi_range_is_measured(dlp_dtype dtype, bool uses_fp16) {
    return dtype == DLP_FLOAT16 || (dtype == DLP_FLOAT32 && uses_fp16);
}

/* Gives the range of the first result from those of the inputs. Returns whether that result cannot overflow
 * float16 when the inputs are float16. */
typedef bool range_rule(const graph_node *node, value_range *range);

range_rule dlpi_range_of_first, dlpi_unit_range, dlpi_range_of_all, dlpi_range_of_sums, dlpi_map_range,
    dlpi_layer_range, dlpi_pad_range, dlpi_resize_range, dlpi_scatter_range, dlpi_reduce_range,
    dlpi_softmax_range, dlpi_norm_range, dlpi_attention_range;

void dlpi_term_ranges(const graph_node *map, value_range ranges[DLP_MAX_EXPRESSION_TERMS]);

/* What a layer's weights and alpha multiply sizes by. It is 1 for all that training would give. */
double dlpi_layer_gain(const graph_node *layer);

#endif
