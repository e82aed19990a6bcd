/* The operators that a model may use. Each file of operators/ has the functions that lower its operators, and
 * then their table. */
#ifndef DLPRIM_MODEL_LOWER_OPERATOR_H
#define DLPRIM_MODEL_LOWER_OPERATOR_H

#include "model/graph/graph.h"
#include "model/ir/builder.h"

/* One node, as it is being added to a graph. call.h reads its attributes. */
typedef struct operator_call {
    graph *g;
    const ir_model *model;
    const ir_node *node;
    graph_value **inputs;  /* NULL where absent; as many as the operator can take */
    graph_value **outputs; /* the lowering sets all but the first, if it has more */
} operator_call;

/* Returns the first output. */
typedef graph_value *lowering(const operator_call *call);

/* For the operators that a pass or the executor must recognise. */
typedef enum operator_role {
    ROLE_NONE,
    ROLE_CONV,
    ROLE_MATMUL,
    ROLE_BATCH_NORM,
    ROLE_IF,
    ROLE_LOOP,
    ROLE_MEASURE,
} operator_role;

typedef struct model_operator {
    const char *name;
    lowering *lower;
    int32_t variant; /* for a lowering that serves several */
    int32_t least_inputs, most_inputs;
    int32_t more_outputs; /* the most after the first */
    /* Every attribute that is understood, as "name:type" with f, i, s, t, g, F or I for float, int, string,
     * tensor, graph, floats or ints. "=a|b" lists the values that are; the first is the default. */
    const char *attributes;
    uint32_t known_inputs;  /* bit i: the lowering reads input i's elements */
    uint32_t unread_inputs; /* bit i: only input i's shape or type counts */
    /* For a result whose size depends on the data. This operator gets the same inputs and computes that size,
     * which is then one more known input. */
    const struct model_operator *measure;
    operator_role role;
} model_operator;

#define INPUTS(least, most) .least_inputs = (least), .most_inputs = (most)
#define MANY DLP_MAX_PIECES
#define INPUT(i) (1U << (i))

/* Each ends with a row that has no name. */
extern const model_operator dlpi_control_operators[], dlpi_elementwise_operators[], dlpi_layer_operators[],
    dlpi_movement_operators[], dlpi_reduction_operators[], dlpi_source_operators[], dlpi_view_operators[];

/* NULL if it is not supported. */
const model_operator *dlpi_find_operator(const ir_node *node);

static inline bool dlpi_has_input_bit(uint32_t bits, int32_t input) {
    return input < 32 && (bits >> input & 1);
}

static inline bool dlpi_is_layer(const ir_node *node) {
    return node->op->role == ROLE_CONV || node->op->role == ROLE_MATMUL;
}

/* The executor runs these itself, so they have no lowering. */
static inline bool dlpi_is_control(const ir_node *node) {
    return node->op->role == ROLE_IF || node->op->role == ROLE_LOOP;
}

typedef struct attribute_rule {
    attribute_type type;
    const char *choices; /* up to a space or the end; NULL if any value will do */
} attribute_rule;

attribute_rule dlpi_attribute_rule(const model_operator *op, const char *name);

/* The value's place among the rule's choices, or -1. */
int32_t dlpi_attribute_choice(attribute_rule rule, const char *value);

/* Gives a node of an old opset the attributes that its operator has today, where no shape is needed for that.
 */
void dlpi_upgrade_node(ir_model *model, ir_node *node);

/* Links and prunes the IR. Then finds each node's operator, or lists all that is not supported, and checks
 * its operands. */
dlp_status dlpi_resolve_operators(ir_builder *builder);

#endif
