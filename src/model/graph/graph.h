/* A graph of calls of the public operators, on values whose shapes are known. One is built for each plan.
 *
 * Building remembers the first failure, and from then on gives a harmless stand-in for every value, so a
 * builder checks once, at the end. A node whose inputs are all constants is run at once, and gives constants,
 * unless it would make them much larger.
 */
#ifndef DLPRIM_MODEL_GRAPH_GRAPH_H
#define DLPRIM_MODEL_GRAPH_GRAPH_H

#include "base/region.h"
#include "model/ir/constant.h"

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

/* The largest magnitude in a value is expected to be `size`, to within a factor of `spread` either way. */
typedef struct value_range {
    double size, spread;
    double floor;   /* of a value that an epsilon keeps from 0; otherwise 0 */
    bool is_square; /* or a sum of squares */
} value_range;

/* Of an output that the caller has given as an input too. */
typedef struct fed_state {
    graph_value *input;
    int64_t usable_bytes;   /* of that buffer, from the input's start */
    int64_t needed_bytes;   /* for the result to stay there; INT64_MAX if it cannot */
    int64_t capacity_bytes; /* of a new buffer, if the result has gaps; otherwise 0 */
} fed_state;

static inline bool stays_in_place(const fed_state *state) {
    return state->usable_bytes >= state->needed_bytes;
}

struct graph_value {
    /* Its type and shape; once it is placed, also its strides and its offset within `root`. It has no buffer.
     */
    dlp_tensor tensor;
    model_constant *constant; /* held by the graph */
    model_constant *readable; /* the same or a copy, once its elements have been needed */
    graph_node *producer;     /* NULL for constants and inputs */
    int64_t elements;
    int32_t number; /* counted in the order of making */
    int32_t uses;   /* as an input of the graph's nodes */

    graph_value *alias; /* the same elements, which a pass makes its users read instead */
    bool must_be_exact;

    /* The range analysis finds these. */
    value_range range;
    double gain; /* how much its users may magnify its smallest elements */
    bool feeds_softmax;

    /* For the float16 pass. */
    bool was_fp16, was_fp32;         /* its type before the pass */
    bool may_be_fp16;                /* of an output that takes the type in which it was computed */
    bool may_be_fp32;                /* of a float16 port between segments, which is then not rounded */
    int32_t layer_uses, output_uses; /* by float16 layers, and by float16 outputs */
    graph_value *twin;               /* the same in the other type, once they have been needed */

    /* For the layout pass. */
    graph_value *root; /* the value whose storage it lies in */
    graph_value *home; /* the concat, the scatter or the output of which it is already a part */
    graph_value *channels_last, *dense; /* copies in those layouts, once they have been needed */
    bool has_layout;

    /* Of a root. */
    storage_kind storage;
    int32_t port;
    bool is_write_only; /* an output that no step may read */
    fed_state *state;   /* usually NULL */
    int32_t first_step, last_step;
    int64_t arena_offset;

    graph_value *next;
};

/* traits.c says what each is. Its parameters are those of the public operator, unless a comment names others.
 */
typedef enum node_kind {
    NODE_VIEW,    /* view_params; it never runs */
    NODE_RESHAPE, /* none; a view where the strides allow that, and otherwise it becomes a copy */
    NODE_COPY,    /* none; to the same elements in any shape and layout */
    NODE_MAP,     /* dlp_expression */
    NODE_CONV,    /* layer_params */
    NODE_MATMUL,  /* layer_params */
    NODE_CONCAT,
    NODE_POOL,
    NODE_PAD,
    NODE_TILE,
    NODE_DEPTH_TO_SPACE,
    NODE_SPACE_TO_DEPTH,
    NODE_RESIZE_AXES,
    NODE_GATHER,
    NODE_GATHER_ELEMENTS,
    NODE_GATHER_ND,
    NODE_SCATTER_ND,
    NODE_REDUCE,
    NODE_ARG_MAX,
    NODE_CUMSUM,
    NODE_TOP_K,
    NODE_SOFTMAX,
    NODE_ATTENTION,  /* its inputs are the query, the key, the value and the mask */
    NODE_LAYER_NORM, /* the inputs of the three norms are the tensor, the scale and the bias */
    NODE_RMS_NORM,
    NODE_GROUP_NORM,
    NODE_BIT_CAST,   /* none */
    NODE_GATHER_SUM, /* none */
    NODE_SUPPRESS,
    NODE_NONZERO,
    NODE_WIDE_MATMUL, /* none */
    NODE_RECURRENT,   /* its last input is the lengths */
    NODE_KINDS,
} node_kind;

struct graph_node {
    node_kind kind;
    void *params;
    int32_t input_count;
    graph_value **inputs;                   /* NULL where absent */
    graph_value *outputs[NODE_MAX_OUTPUTS]; /* NULL after the last */
    int32_t output_count;
    bool checks_overflow;
    int32_t chain_length; /* in nodes, of the chain that starts here; usually 0 */
    graph_node *previous, *next;
    const dlp_term_definition *operation; /* of a map, once the patterns have found that it has only one */
    int32_t source_count;
    const char *sources[NODE_MAX_SOURCES]; /* the labels of the model's nodes that it stands for */
};

typedef struct graph {
    model_devices devices;
    bool optimise;          /* rewrite, fuse, and write into concats */
    bool uses_fp16;         /* store float32 values as float16, where that is safe */
    bool is_wide;           /* but no value that could overflow it */
    bool is_piece;          /* of a tiled run, so the weights may not grow */
    bool has_budget;        /* so the arena is as small as it can be */
    const char *source;     /* what the nodes now being added stand for; it must outlive the graph */
    graph_node *cursor;     /* they go before this one, or last if it is NULL */
    int64_t fold_allowance; /* the elements that folding may still add to the constants */
    region memory;
    dlp_expression *expressions; /* the next for a map; a block of their own keeps the nodes close together */
    int32_t spare_expressions;
    graph_node *first, *last;
    graph_value *values;
    int32_t value_count;
    graph_value stand_in;

    int32_t step_count;
    int64_t arena_bytes, live_bytes;
    int64_t scratch_bytes; /* the most that its convolutions take on a GPU, beside the arena */
} graph;

void dlpi_graph_start(const model_devices *devices, graph *g);
void dlpi_graph_free(graph *g);

/* Remembers a failure with the thread's message. Returns whether the graph is still sound. */
bool dlpi_graph_check(graph *g, dlp_status status);

static inline bool dlpi_graph_is_sound(const graph *g) {
    return g->memory.status == DLP_OK;
}

/* The remembered failure, with the thread's message set to its own. */
static inline dlp_status dlpi_graph_status(const graph *g) {
    return dlpi_region_status(&g->memory);
}

/* Memory that lasts as long as the graph: a copy of `data`, or zeros if that is NULL. NULL after a failure.
 */
static inline void *dlpi_graph_keep(graph *g, const void *data, size_t bytes) {
    return dlpi_region_keep(&g->memory, data, bytes);
}

/* A value that no node computes yet. */
graph_value *dlpi_graph_value(graph *g, dlp_dtype dtype, dlp_shape shape);

/* The tensor at `port`, whose type, shape and strides every run must have. */
graph_value *dlpi_graph_input(graph *g, const dlp_tensor *tensor, int32_t port);

graph_value *dlpi_graph_constant(graph *g, model_constant *constant);
graph_value *dlpi_graph_literal(graph *g, dlp_dtype dtype, dlp_shape shape, const void *data);
graph_value *dlpi_graph_scalar(graph *g, dlp_dtype dtype, double value);

/* A constant's elements; NULL, with no failure, for any other value. */
const void *dlpi_graph_data(graph *g, graph_value *value);

/* Adds a node like this one, of which only the kind, the params, the inputs and the outputs count. The
 * outputs are new values, and the first is returned. */
graph_value *dlpi_graph_add(graph *g, const graph_node *node);

/* Runs a node on the host, if its inputs are constants and the allowance covers it. Its outputs become
 * constants. */
bool dlpi_graph_fold(graph *g, const graph_node *node);

/* As dlpi_graph_add, even if its inputs are constants. */
graph_value *dlpi_graph_add_unfolded(graph *g, const graph_node *node);

/* Adds a node with one output of that shape, and of the first input's type. */
graph_value *dlpi_graph_call(graph *g, node_kind kind, const void *params, graph_value **inputs,
                             int32_t count, dlp_shape shape);

/* These three keep the values' `uses` right. A node is linked before `next`, or last if that is NULL. */
void dlpi_graph_link(graph *g, graph_node *node, graph_node *next);
void dlpi_graph_unlink(graph *g, graph_node *node);
void dlpi_node_set_input(graph_node *node, int32_t input, graph_value *value);

/* Whether it writes an output or checks for an overflow, or some node reads a result of it. */
bool dlpi_node_is_needed(const graph_node *node);

/* Removes the nodes that are not. */
void dlpi_graph_prune(graph *g);

/* Puts the sources of `earlier` before those of `later`, as many as fit. */
void dlpi_join_sources(const graph_node *earlier, const graph_node *later, graph_node *result);

/* Its first source, or else its operation. */
const char *dlpi_node_name(const graph_node *node);

/* Calls the node on tensor_of(user, value) for each of its values, and releases those. A NULL `outputs` asks
 * for them too. */
typedef dlp_status tensor_finder(void *user, graph_value *value, dlp_tensor *tensor);
dlp_status dlpi_node_call(dlp_context *context, const graph_node *node, tensor_finder *tensor_of, void *user,
                          dlp_tensor *outputs);

static inline int64_t value_elements(const graph_value *value) {
    return value->elements;
}

#endif
