/* The one way to fill an IR. Operands are given by name and in any order, and dlpi_ir_link resolves them.
 * Everything that is passed is copied.
 *
 * The builder remembers the first failure and then does nothing, so an importer checks only at the end. */
#ifndef DLPRIM_MODEL_IR_BUILDER_H
#define DLPRIM_MODEL_IR_BUILDER_H

#include "model/ir/ir.h"

/* A graph's names and nodes, until they are linked. */
typedef struct ir_scope ir_scope;

typedef struct node_draft {
    ir_node node;
    const char *name; /* or else that of its first output; only for an inspection */
    int64_t version;
    const char **input_names;
    struct node_draft *next; /* in its scope */
    /* For sorting. */
    struct capture *captures; /* what its subgraphs read of its own graph */
    int32_t next_input;       /* 0 until the node is reached */
    struct node_draft *caller, *next_sorted;
    bool is_sorted;
} node_draft;

struct ir_scope {
    ir_graph graph;
    node_draft *first, *last;
    int32_t name_count;
    ir_value **by_name;
    const char *whereabouts; /* once an inspection has put them into words */
    ir_scope *next;
};

/* Where something unsupported is. What does not apply is NULL. */
typedef struct ir_place {
    ir_graph *graph;
    const char *tensor;
    const ir_node *node;
    const char *attribute;
} ir_place;

typedef struct ir_complaint {
    const char *reason;
    ir_place place;
    struct ir_complaint *next;
} ir_complaint;

typedef struct ir_builder {
    ir_model *model;
    ir_scope *scopes;
    int32_t node_count;
    ir_complaint *first_complaint, *last_complaint;
    bool only_inspects;                                  /* so a complaint is no failure */
    int64_t weight_count, weight_elements, weight_bytes; /* as the file stores them; the importer counts */
} ir_builder;

/* Adds to the list of all that is not supported. The place's names must be the IR's own. */
DLPI_PRINTF(3, 4) void dlpi_ir_complain(ir_builder *builder, ir_place place, const char *format, ...);

/* Fails with each different complaint, in one message. */
dlp_status dlpi_ir_refuse(const ir_builder *builder);

/* The version of ONNX's own operators, or 0 if the model imports none. */
void dlpi_ir_set_opset(ir_builder *builder, int64_t opset);

/* The first graph is the main one. An input that a weight also names is left out, unless the options override
 * that weight.
 */
ir_graph *dlpi_ir_add_graph(ir_builder *builder, const dlp_port *inputs, int32_t input_count,
                            const dlp_port *outputs, int32_t output_count);

/* Takes over `constant`, unless `status` says that it could not be read, with the thread's message. An
 * attribute's tensor has no name. */
ir_value *dlpi_ir_add_weight(ir_builder *builder, ir_graph *graph, const char *name, dlp_status status,
                             model_constant *constant);

/* An importer adds this operator for each tensor of 4 bits. */
#define OWN_DOMAIN "dlprim"
#define NIBBLES "Nibbles"

/* An operand that is absent has an empty name. */
typedef struct node_description {
    const char *domain, *type, *name;
    int32_t input_count, output_count, attribute_count;
    const char *const *inputs, *const *outputs;
    const ir_attribute *attributes;
    int64_t version; /* of its domain, if that is known */
} node_description;

void dlpi_ir_add_node(ir_builder *builder, ir_graph *graph, const node_description *description);

/* One of ONNX's own operators, with no attribute and one output. The inputs end with NULL. */
void dlpi_ir_add_plain_node(ir_builder *builder, ir_graph *graph, const char *type, const char *const *inputs,
                            const char *output);

/* Resolves the names, and puts the nodes in order. */
dlp_status dlpi_ir_link(ir_builder *builder);

#endif
