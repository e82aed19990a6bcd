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
    graph_value **inputs;                    /* NULL where absent; as many as the operator can take */
    graph_value **outputs;                   /* the lowering sets all but the first, if it has more */
    const struct integer_operands *integers; /* NULL unless it adds an integer layer */
} operator_call;

/* Returns the first output. */
typedef graph_value *lowering(const operator_call *call);

/* For the operators that a pass or the executor must recognise. */
typedef enum operator_role {
    ROLE_NONE,
    ROLE_CONV,
    ROLE_MATMUL,
    ROLE_BATCH_NORM,
    ROLE_IDENTITY,
    ROLE_MEASURE,
    ROLE_DEQUANTIZE,
    ROLE_NIBBLES,
    /* The executor runs the rest itself, so they have no lowering. */
    ROLE_IF,
    ROLE_LOOP,
    ROLE_SCAN,
    ROLE_SEQUENCE_MAP,
    ROLE_SEQUENCE, /* its variant is a sequence_operation */
    ROLE_DRAW,     /* it gives a random operator two new words on every run */
} operator_role;

/* An optional is its value, or nothing. */
typedef enum sequence_operation {
    SEQUENCE_CONSTRUCT,
    SEQUENCE_INSERT,
    SEQUENCE_ERASE,
    SEQUENCE_AT,
    SEQUENCE_LENGTH,
    SEQUENCE_SPLIT,
    SEQUENCE_CONCAT,
    OPTIONAL_MAKE,
    OPTIONAL_HAS,
    OPTIONAL_GET,
} sequence_operation;

/* The inputs of a quantised layer, once it is loaded. Each scale has its zero point after it. */
enum {
    QUANTIZED_INPUT,
    QUANTIZED_WEIGHTS,
    QUANTIZED_BIAS,
    QUANTIZED_GROUPS, /* the block to which each row of the weights belongs */
    QUANTIZED_INPUT_SCALE,
    QUANTIZED_INPUT_ZERO_POINT,
    QUANTIZED_WEIGHT_SCALES,
    QUANTIZED_WEIGHT_ZERO_POINTS,
    QUANTIZED_OUTPUT_SCALE,
    QUANTIZED_OUTPUT_ZERO_POINT,
    QUANTIZED_INPUTS
};

typedef struct model_operator {
    const char *name; /* after its domain and a point, unless that is ONNX's own */
    lowering *lower;
    int32_t variant; /* for a lowering that serves several */
    int32_t least_inputs, most_inputs;
    int32_t more_outputs; /* the most after the first */
    /* Every attribute that is understood, as "name:type" with f, i, s, t, g, F, I, S or y for float, int,
     * string, tensor, graph, floats, ints, strings or type. "=a|b" lists the values that are; the first is
     * the default. */
    const char *attributes;
    uint32_t known_inputs;  /* bit i: the lowering reads input i's elements */
    uint32_t unread_inputs; /* bit i: only input i's shape or type counts */
    /* A node of this runs first, on the same inputs and attributes, and its outputs are this one's inputs
     * from `most_inputs` on. For a result whose size depends on the data, the first of them is that size. */
    const struct model_operator *forerunner;
    const char *forerunner_unless; /* an attribute that makes it needless, unless that is 0 */
    operator_role role;
    bool has_transposed_weights; /* of a ROLE_MATMUL, whatever its attributes */
    bool takes_batch_norm;       /* it is a plain convolution, whose weights can take one in */
    uint32_t
        transposed_inputs; /* bit i: input i has three axes, and the lowering gets the last two swapped */
    bool is_quantized;     /* of a layer */
    const uint8_t *quantized_inputs; /* which of those each input in the file is */
} model_operator;

#define INPUTS(least, most) .least_inputs = (least), .most_inputs = (most)
#define MANY DLP_MAX_PIECES
#define INPUT(i) (1U << (i))

#define MOST_FIXED_OPERANDS 12
#define MOST_FIXED_OUTPUTS 4
#define MEASURED_BY(...)                                                                                     \
    .forerunner = &(const model_operator) {                                                                  \
        "", __VA_ARGS__, .role = ROLE_MEASURE                                                                \
    }
#define ONNX_RUNTIME "com.microsoft."

/* Each ends with a row that has no name. */
extern const model_operator dlpi_attention_operators[], dlpi_compaction_operators[], dlpi_control_operators[],
    dlpi_einsum_operators[], dlpi_elementwise_operators[], dlpi_function_operators[], dlpi_fused_operators[],
    dlpi_indexing_operators[], dlpi_layer_operators[], dlpi_movement_operators[],
    dlpi_quantization_operators[], dlpi_quantized_layer_operators[], dlpi_random_operators[],
    dlpi_recurrent_operators[], dlpi_reduction_operators[], dlpi_sampling_operators[],
    dlpi_signal_operators[], dlpi_source_operators[], dlpi_view_operators[];

/* NULL if it is not supported. */
const model_operator *dlpi_find_operator(const ir_node *node);

static inline bool dlpi_has_input_bit(uint32_t bits, int32_t input) {
    return input < 32 && (bits >> input & 1);
}

/* Whether its input 1 may be packed, which it may not if its axes have to move first. */
static inline bool dlpi_is_layer(const ir_node *node) {
    return node->op->role == ROLE_CONV ||
           (node->op->role == ROLE_MATMUL && !dlpi_ir_int(node, "transBatchB", 0));
}

static inline bool dlpi_is_control(const ir_node *node) {
    return node->op->role >= ROLE_IF;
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
