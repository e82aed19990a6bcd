/* How a session goes through a graph. A segment is a straight run of nodes, which becomes one plan for each
 * set of input shapes. A segment ends at a node that the executor runs itself, such as an If, and where
 * planning needs a value that the device must first compute. */
#ifndef DLPRIM_MODEL_PASSES_LOAD_SEGMENTS_H
#define DLPRIM_MODEL_PASSES_LOAD_SEGMENTS_H

#include "model/ir/ir.h"

typedef struct value_list {
    ir_value **values;
    int32_t count;
} value_list;

typedef struct model_step {
    const ir_node *control; /* NULL for a segment */
    ir_node *const *nodes;  /* of a segment */
    int32_t node_count;
    int32_t segment; /* its number */
    /* The main graph always ends with a segment whose first inputs, and whose outputs, are the model's. */
    bool is_last;
    value_list inputs, outputs; /* of a segment. Each has a slot, but for the last segment's outputs */
    value_list spent;           /* the values whose slots no later step needs */
    struct model_step *next;
} model_step;

#endif
