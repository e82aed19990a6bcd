/* The one table of what each kind of node is. Every pass reads it, and so needs no list of kinds of its own.
 */
#ifndef DLPRIM_MODEL_GRAPH_TRAITS_H
#define DLPRIM_MODEL_GRAPH_TRAITS_H

#include "model/graph/range.h"
#include "model/graph/windows.h"

/* Which axis order a node's results get. */
typedef enum layout_rule {
    LAYOUT_FOLLOW, /* that of its largest input of the same rank */
    LAYOUT_ROW_MAJOR,
    LAYOUT_CHANNELS_LAST,
} layout_rule;

/* An input that is absent is a zeroed tensor. Outputs may be zeroed, and are then created. */
typedef dlp_status node_runner(dlp_context *context, const graph_node *node, const dlp_tensor *inputs,
                               dlp_tensor *outputs);

typedef struct node_traits {
    const char *operation;
    node_runner *run;
    size_t param_bytes;
    layout_rule layout;
    bool is_view;        /* its result may lie in its input's memory */
    bool picks_elements; /* each element of its one result is one of its first input's */
    bool is_layer;       /* a GEMM, which can take on an epilogue */
    bool broadcasts;     /* its inputs line up with its result from the last axis */
    bool normalises;     /* the size of its result does not depend on that of its input */
    bool ranks_elements; /* rounding its input would make ties */
    bool has_mask;       /* its last input is added to scores, and may have either float type */
    bool keeps_types;    /* its operands have the types that the model gives them, in any precision */
    bool takes_dense;    /* any other input would be copied outside the arena */
    bool has_tables;     /* a launch may keep an index table for each axis */
    /* Its halo: how far it looks along an axis. NULL if it can never be cut. */
    window_rule *window;
    range_rule *range;
    /* Compares the parameters that a model can compute from its input's size, but for those that only set the
     * result's shape. NULL if it has none. */
    bool (*has_same_settings)(const graph_node *a, const graph_node *b);
} node_traits;

extern const node_traits dlpi_node_traits[NODE_KINDS];

static inline const node_traits *traits_of(const graph_node *node) {
    return &dlpi_node_traits[node->kind];
}

static inline bool is_mask(const graph_node *node, int32_t input) {
    return traits_of(node)->has_mask && input == node->input_count - 1;
}

static inline const dlp_tensor *optional_input(const dlp_tensor *input) {
    return input->buffer ? input : NULL;
}

bool dlpi_same_ints(const dlp_ints *a, const dlp_ints *b);

/* Whether a NODE_PAD's constant is that number. */
bool dlpi_pads_with(const graph_node *pad, double number);

#endif
