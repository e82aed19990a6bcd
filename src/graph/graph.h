/* A graph of operator calls on values whose shapes are known.
 *
 * Building remembers the first failure, and from then on gives a harmless stand-in for every value, so a
 * builder checks once, at the end. A node whose inputs are all constants is run at once, and gives constants.
 */
#ifndef DLPRIM_GRAPH_GRAPH_H
#define DLPRIM_GRAPH_GRAPH_H

#include "base/error.h"
#include "graph/constant.h"

#include <dlprim/dlprim.h>

#define NODE_MAX_OUTPUTS 3
#define NODE_MAX_SOURCES 24

typedef struct graph_node graph_node;
typedef struct graph_value graph_value;

typedef enum storage_kind {
    STORAGE_ARENA,
    STORAGE_INPUT,
    STORAGE_OUTPUT,
} storage_kind;

struct graph_value {
    /* Its type and shape; once it is placed, also its strides and its offset within `root`. It has no buffer.
     */
    dlp_tensor tensor;
    graph_constant *constant; /* held by the graph */
    graph_node *producer;     /* NULL for constants and inputs */
    int32_t number;           /* counted in the order of making */
    int32_t uses;

    /* For narrowing to float16. */
    graph_value *twin;   /* the same values in the other type, once they have been needed */
    int32_t narrow_uses; /* as a factor of a float16 product */
    bool has_wide_use, feeds_softmax;
    bool may_be_narrow; /* of an output that takes the type in which it was computed */
    bool was_wide;      /* it was made as float32 */

    graph_value *root; /* the value whose storage it lies in */
    graph_value *home; /* for a node's result: the concat or the output that it is written straight into */
    graph_value *channels_last; /* a copy in that layout, once one has been needed */
    bool has_layout;

    /* Of a root. */
    storage_kind storage;
    int32_t port;
    int32_t first_step, last_step;
    int64_t arena_offset;

    graph_value *next;
};

typedef enum node_kind {
    NODE_CALL,    /* nothing more is known about it */
    NODE_VIEW,    /* params is a view_params; it never runs */
    NODE_RESHAPE, /* a view where the strides allow that; otherwise it becomes a copy */
    NODE_COPY,    /* to the same elements in any shape and layout */
    NODE_MAP,     /* params is a dlp_expression */
    NODE_GEMM,    /* params is a gemm_params */
    NODE_CONCAT,  /* params is a dlp_concat_params */
    /* A call of the operator of that name, whose parameters are params. */
    NODE_POOL,
    NODE_PAD,
    NODE_TILE,
    NODE_DEPTH_TO_SPACE,
    NODE_SPACE_TO_DEPTH,
    NODE_RESIZE_AXES,
    NODE_GATHER,
    NODE_REDUCE,
    NODE_ARG_MAX,
    NODE_CUMSUM,
    NODE_TOP_K,
    NODE_SOFTMAX,
    NODE_LAYER_NORM,
    NODE_RMS_NORM,
    NODE_GROUP_NORM,
    NODE_KINDS,
} node_kind;

/* Which axis order a node's results get. */
typedef enum layout_rule {
    LAYOUT_FOLLOW, /* that of its largest input of the same rank */
    LAYOUT_ROW_MAJOR,
    LAYOUT_CHANNELS_LAST,
} layout_rule;

/* An input that is absent is a zeroed tensor. Outputs may be zeroed, and are then created. */
typedef dlp_status node_runner(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                               dlp_tensor *outputs);

struct graph_node {
    const char *operation;
    node_runner *run;
    node_kind kind;
    layout_rule layout;
    void *params;
    int32_t input_count, output_count;
    graph_value **inputs; /* NULL where absent */
    graph_value *outputs[NODE_MAX_OUTPUTS];
    double flops;
    int32_t source_count;
    const char *sources[NODE_MAX_SOURCES];
    graph_node *previous, *next;
};

typedef struct graph {
    graph_devices devices;
    bool optimise;      /* fuse, and write into concats */
    bool narrows;       /* store float32 values as float16, where that is safe */
    const char *source; /* what the nodes now being added stand for; it must outlive the graph */
    dlp_status status;
    char message[DLPI_MESSAGE_BYTES];
    graph_node *first, *last;
    graph_value *values;
    int32_t value_count;
    graph_value stand_in;
    struct pool_block *pool;

    int32_t step_count;
    int64_t arena_bytes, live_bytes;
    int64_t scratch_bytes; /* the most that its convolutions take on a GPU, beside the arena */
} graph;

void dlpi_graph_start(const graph_devices *devices, graph *g);
void dlpi_graph_free(graph *g);

/* Remembers a failure with the thread's message. Returns whether the graph is still sound. */
bool dlpi_graph_check(graph *g, dlp_status status);

/* The remembered failure, with the thread's message set to its own. */
dlp_status dlpi_graph_status(const graph *g);

/* Memory that lasts as long as the graph: a copy of `data`, or zeros if that is NULL. NULL after a failure.
 */
void *dlpi_graph_keep(graph *g, const void *data, size_t bytes);

/* A value that no node computes yet. */
graph_value *dlpi_graph_value(graph *g, dlp_dtype dtype, dlp_shape shape);

/* The caller's tensor at `port`, whose type, shape and strides every run must have. */
graph_value *dlpi_graph_input(graph *g, const dlp_tensor *tensor, int32_t port);

graph_value *dlpi_graph_constant(graph *g, graph_constant *constant);
graph_value *dlpi_graph_literal(graph *g, dlp_dtype dtype, dlp_shape shape, const void *data);
graph_value *dlpi_graph_scalar(graph *g, dlp_dtype dtype, double value);

/* A constant's elements; NULL, with no failure, for any other value. */
const void *dlpi_graph_data(graph *g, const graph_value *value);

/* Adds a copy of `node`, with copies of its inputs and of `param_bytes` of its params. Its outputs are new
 * values. Returns the first. */
graph_value *dlpi_graph_add(graph *g, const graph_node *node, size_t param_bytes);

/* Puts a node that is in no list before `next`, or last if that is NULL. */
void dlpi_graph_link(graph *g, graph_node *node, graph_node *next);
void dlpi_graph_unlink(graph *g, graph_node *node);

/* Calls the node on tensor_of(user, value) for each of its values; a NULL `outputs` asks for those too. */
typedef dlp_status tensor_finder(const void *user, const graph_value *value, dlp_tensor *tensor);
dlp_status dlpi_node_call(dlp_context *context, const graph_node *node, tensor_finder *tensor_of,
                          const void *user, dlp_tensor *outputs);

static inline const char *dlpi_node_name(const graph_node *node) {
    return node->source_count > 0 ? node->sources[0] : node->operation;
}

static inline const dlp_tensor *optional_input(const dlp_tensor *input) {
    return input->buffer ? input : NULL;
}

static inline int64_t value_elements(const graph_value *value) {
    return dlp_shape_total_size(value->tensor.shape);
}

#endif
