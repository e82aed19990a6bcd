/* Quantised tensors in every form that a model has them, as maps. */
#ifndef DLPRIM_MODEL_LOWER_QUANTIZED_H
#define DLPRIM_MODEL_LOWER_QUANTIZED_H

#include "model/lower/call.h"

/* As in dlp_quantization. */
typedef struct quantized_value {
    graph_value *integers;
    graph_value *scales, *zero_points; /* either may be NULL */
    int64_t axis, block_size;
    int32_t zero_point; /* where there are none */
    bool broadcasts;    /* scales and zero points of several axes line up with the last, as in a map */
    bool is_4_bit;
} quantized_value;

/* The integers, and the scales and zero points in the two inputs from `scales` on. */
quantized_value dlpi_quantized_input(const operator_call *call, int32_t integers, int32_t scales);

static inline bool dlpi_is_single(const graph_value *value) {
    return !value || value_elements(value) == 1;
}

/* Refuses scales or zero points that do not fit values of that shape. Returns the axis, counted from the
 * start, or 0 if none is needed. */
int32_t dlpi_check_quantization(graph *g, const quantized_value *q, dlp_shape shape);

/* In the scales' type. With no scales it is the int32 difference from the zero points. Large weights are not
 * folded, so they stay small on the device. */
graph_value *dlpi_graph_dequantize(graph *g, quantized_value q);

/* `q` has no integers. Their type is that of the zero points, or else `dtype`. */
graph_value *dlpi_graph_quantize(graph *g, graph_value *x, quantized_value q, dlp_dtype dtype);

/* As DynamicQuantizeLinear does it. */
quantized_value dlpi_graph_quantize_dynamically(graph *g, graph_value *x);

/* The first `length` halves of the bytes along the last axis, each as a byte. */
graph_value *dlpi_graph_nibbles(graph *g, graph_value *bytes, int64_t length);

/* Keeps what follows from a large constant from being folded. */
graph_value *dlpi_graph_late(graph *g, graph_value *value);

/* For the attribute channels_last: moves the channels to axis 1, or back. */
graph_value *dlpi_call_move_channels(const operator_call *call, graph_value *x, bool back);

/* A quantised layer's weights, and the shape in which to see their bytes. `length` is that of the last axis,
 * in values. A row may have more, which do not count. */
typedef struct layer_weights {
    quantized_value q;
    dlp_shape bytes;
    int64_t length;
    bool suit_integers; /* an integer layer can take them */
    bool may_be_packed;
} layer_weights;

layer_weights dlpi_call_quantized_weights(const operator_call *call);

/* Whether a bias of that shape varies only along the last axis. */
bool dlpi_is_bias_line(dlp_shape shape);

/* What a node becomes when it has taken in a DequantizeLinear. */
extern const model_operator dlpi_joined_conv, dlpi_joined_matmul, dlpi_joined_gather;

#endif
