/* The table of operators, and what their handlers share. A handler adds its node to a graph. */
#ifndef DLPRIM_ONNX_OPERATORS_H
#define DLPRIM_ONNX_OPERATORS_H

#include "onnx/network.h"

typedef struct onnx_call {
    graph *g;
    const onnx_network *network;
    const onnx_node *node;
    graph_value **inputs;  /* NULL where absent; as many as the operator can take */
    graph_value **outputs; /* the handler sets all but the first, if it has more */
} onnx_call;

/* Returns the first output. */
typedef graph_value *onnx_handler(const onnx_call *call);

struct onnx_operator {
    const char *name;
    onnx_handler *lower;
    int32_t variant; /* for a handler that serves several */
    int32_t least_inputs, most_inputs, most_outputs;
    /* Every attribute that is understood, as "name:type" with f, i, s, t, F or I for float, int, string,
     * tensor, floats or ints. "=a|b" lists the values that are; the first is the default. */
    const char *attributes;
    uint32_t known_inputs;  /* bit i: the handler reads input i's values */
    uint32_t unread_inputs; /* bit i: only input i's shape or type counts */
};

bool dlpi_onnx_is_standard(const char *domain);

/* NULL if it is not supported. */
const onnx_operator *dlpi_onnx_operator(const Dlpi__Node *node);

/* ONNX's own numbers. */
typedef enum attribute_type {
    ATTRIBUTE_NONE = 0,
    ATTRIBUTE_FLOAT = 1,
    ATTRIBUTE_INT = 2,
    ATTRIBUTE_STRING = 3,
    ATTRIBUTE_TENSOR = 4,
    ATTRIBUTE_FLOATS = 6,
    ATTRIBUTE_INTS = 7,
} attribute_type;

typedef struct attribute_rule {
    attribute_type type;
    const char *choices; /* up to a space or the end; NULL if any value will do */
} attribute_rule;

attribute_rule dlpi_onnx_attribute_rule(const onnx_operator *op, const char *name);

/* The value's place among the rule's choices, or -1. */
int32_t dlpi_onnx_choice(attribute_rule rule, const char *value);

/* NULL if the node does not have it. */
const Dlpi__Attribute *dlpi_onnx_attribute(const Dlpi__Node *node, const char *name);

int64_t dlpi_call_int(const onnx_call *call, const char *name, int64_t fallback);
float dlpi_call_float(const onnx_call *call, const char *name, float fallback);
int32_t dlpi_call_choice(const onnx_call *call, const char *name);

/* An axis of a tensor of that rank, counted from the start. */
int32_t dlpi_call_axis(const onnx_call *call, int64_t axis, int32_t rank);

/* The axes from `first` to the last. */
dlp_ints dlpi_axes_from(int32_t first, int32_t rank);

/* A list that older opsets give as the attribute `name` and newer ones as an input. Either may be left out,
 * as NULL or ABSENT. It lasts as long as the graph. */
typedef struct onnx_list {
    bool given;
    int32_t count;
    const int64_t *ints;
    const float *floats;
} onnx_list;

onnx_list dlpi_call_ints(const onnx_call *call, const char *name, int32_t input);
onnx_list dlpi_call_floats(const onnx_call *call, const char *name, int32_t input);

/* The same for integers, as a short list. */
dlp_ints dlpi_call_short(const onnx_call *call, const char *name, int32_t input);

/* Refuses the node, and gives a stand-in: `return REFUSE(call, "...")`. */
#define REFUSE(call, ...) (dlpi_graph_check((call)->g, INVALID(__VA_ARGS__)), &(call)->g->stand_in)

/* Adds a node of the first node.input_count inputs. Unless it has one, its first output gets that shape and
 * the type of the first input. */
graph_value *dlpi_call_node(const onnx_call *call, graph_node node, size_t param_bytes, dlp_shape shape);

/* Defines NAME_node(call, params), which adds a call of dlp_NAME on the first input. */
#define SIMPLE_NODE(name, kind, params_type)                                                                 \
    static dlp_status run_##name(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,     \
                                 dlp_tensor *outputs) {                                                      \
        return dlp_##name(context, inputs, node->params, outputs);                                           \
    }                                                                                                        \
    static graph_value *name##_node(const onnx_call *call, params_type params) {                             \
        dlp_shape shape = {0};                                                                               \
        dlpi_graph_check(call->g, dlp_##name##_shape(call->inputs[0]->tensor.shape, &params, &shape));       \
        return dlpi_call_node(call,                                                                          \
                              (graph_node){#name, run_##name, kind, .params = &params, .input_count = 1},    \
                              sizeof params, shape);                                                         \
    }

static inline dlp_shape input_shape(const onnx_call *call, int32_t input) {
    return call->inputs[input]->tensor.shape;
}

/* The parameters that packing a product's weights depends on. */
gemm_params dlpi_onnx_packing(const onnx_node *node);

/* Batch normalisation is (x - mean) * factor + bias. */
typedef struct batch_norm_terms {
    graph_value *mean, *factor, *bias;
} batch_norm_terms;

/* From the node's inputs after the first, in their order. */
batch_norm_terms dlpi_onnx_batch_norm_terms(graph *g, const Dlpi__Node *node,
                                            graph_value *const statistics[4]);
graph_value *dlpi_onnx_apply_batch_norm(graph *g, graph_value *input, batch_norm_terms terms);

/* elementwise.c */
onnx_handler dlpi_onnx_unary, dlpi_onnx_fold_inputs, dlpi_onnx_mean, dlpi_onnx_mod, dlpi_onnx_pow,
    dlpi_onnx_is_inf, dlpi_onnx_activation, dlpi_onnx_gelu, dlpi_onnx_swish, dlpi_onnx_clip, dlpi_onnx_where,
    dlpi_onnx_cast, dlpi_onnx_cast_like, dlpi_onnx_trilu;
/* sources.c */
onnx_handler dlpi_onnx_constant, dlpi_onnx_constant_of_shape, dlpi_onnx_range, dlpi_onnx_shape,
    dlpi_onnx_size;
/* views.c */
onnx_handler dlpi_onnx_identity, dlpi_onnx_dropout, dlpi_onnx_reshape, dlpi_onnx_flatten, dlpi_onnx_squeeze,
    dlpi_onnx_unsqueeze, dlpi_onnx_transpose, dlpi_onnx_expand, dlpi_onnx_slice, dlpi_onnx_split,
    dlpi_onnx_concat;
/* movement.c */
onnx_handler dlpi_onnx_tile, dlpi_onnx_pad, dlpi_onnx_center_crop_pad, dlpi_onnx_blocks, dlpi_onnx_resize,
    dlpi_onnx_gather, dlpi_onnx_gather_elements, dlpi_onnx_gather_nd, dlpi_onnx_scatter_nd;
/* reductions.c */
onnx_handler dlpi_onnx_reduce, dlpi_onnx_arg_max, dlpi_onnx_cumsum, dlpi_onnx_top_k, dlpi_onnx_softmax,
    dlpi_onnx_layer_norm, dlpi_onnx_rms_norm, dlpi_onnx_group_norm, dlpi_onnx_batch_norm;
/* layers.c */
onnx_handler dlpi_onnx_conv, dlpi_onnx_matmul, dlpi_onnx_pool;

static inline bool dlpi_onnx_is_gemm(const onnx_node *node) {
    return node->op->lower == dlpi_onnx_conv || node->op->lower == dlpi_onnx_matmul;
}

#endif
