/* A model as dlprim's own data: graphs of ONNX's operators on values whose shapes are not known yet. An
 * importer fills it through builder.h, the passes of passes/load/ prepare it, and from then on it never
 * changes. */
#ifndef DLPRIM_MODEL_IR_IR_H
#define DLPRIM_MODEL_IR_IR_H

#include "base/region.h"
#include "model/ir/constant.h"

#include <dlprim/model.h>

#define NEWEST_OPSET 26
#define MAX_GRAPH_DEPTH 32
#define UNDECLARED_TYPE ((dlp_dtype)DLP_DTYPE_COUNT) /* of an output, or of a subgraph's input */

typedef struct ir_graph ir_graph;
typedef struct ir_node ir_node;

/* What must be known before a value can be worked out on the host. Each includes those before it. */
typedef enum value_origin {
    FROM_SHAPES, /* and constants */
    FROM_SMALL_INPUTS,
    FROM_DEVICE, /* it has to be read back */
} value_origin;

typedef struct ir_value {
    const char *name;
    int32_t number;           /* below the model's value_count */
    ir_graph *graph;          /* that defines it */
    ir_node *producer;        /* NULL for an input or a weight */
    model_constant *constant; /* held while it has uses */
    const char *defect;       /* of a weight that could not be read, which matters only if it is used */
    dlp_status defect_status;
    int32_t uses; /* by the nodes that remain, and as a graph's output */

    /* The passes find these. */
    value_origin origin;
    bool is_read_on_host; /* planning needs its elements */
    bool keeps_type;      /* a weight that the executor hands on, with no graph in which to convert it back */
    bool has_4_bit_type;  /* in the file; here it takes a byte */
    bool is_fp16;         /* its constant is float16, in place of the file's float32 */
    int32_t slot;         /* where a session keeps it between steps, or -1 */
    struct ir_value *next;
} ir_value;

/* ONNX's own numbers. */
typedef enum attribute_type {
    ATTRIBUTE_NONE = 0,
    ATTRIBUTE_FLOAT = 1,
    ATTRIBUTE_INT = 2,
    ATTRIBUTE_STRING = 3,
    ATTRIBUTE_TENSOR = 4,
    ATTRIBUTE_GRAPH = 5,
    ATTRIBUTE_FLOATS = 6,
    ATTRIBUTE_INTS = 7,
    ATTRIBUTE_STRINGS = 8,
    ATTRIBUTE_TYPE = 13,
} attribute_type;

typedef struct ir_attribute {
    const char *name;
    attribute_type type;
    float f;
    int64_t i;
    const char *s;
    int32_t count; /* of `floats`, `ints` or `strings` */
    const float *floats;
    const int64_t *ints;
    const char *const *strings;
    ir_value *tensor; /* a weight with no name */
    ir_graph *graph;
} ir_attribute;

/* What loading finds out about a node's quantised weights or table, or a QuantizeLinear's result. */
typedef struct ir_quantization {
    int64_t axis, block_size; /* those of the DequantizeLinear that the node has taken in */
    const char *label;        /* that node's */
    bool transposes;          /* it has taken in a Transpose too */
    bool has_4_bit_type;
    bool is_4_bit;     /* and it reads the bytes that hold two values each */
    bool stays_packed; /* of the node that unpacks those: it is not folded if it is large */
} ir_quantization;

/* A layer's weights once they are on the device, in the back end's own layout. */
typedef struct packed_weights {
    dlp_weights *packed; /* NULL if the weights are a value */
    dlp_shape shape;
    float magnitude; /* the largest, where the model uses float16 */
    bool is_fp16;
    const float *unrounded; /* on the host, for a layer that has to be wide; usually NULL */
    bool is_coarse;         /* each has only a few significant bits, as in a filter made by hand */
    bool is_quantized;
    bool suit_integers; /* an integer layer can take them */
} packed_weights;

struct ir_node {
    const char *domain, *type; /* the domain is empty for ONNX's own */
    const char *label;         /* the type and the name, in printable text */
    const struct model_operator *op;
    ir_graph *graph;
    int32_t input_count, output_count, attribute_count;
    ir_value **inputs, **outputs; /* NULL where absent. There is room for one more input */
    ir_attribute *attributes;
    ir_quantization quantization;
    packed_weights weights; /* in place of input 1; owned unless `shares_weights` */
    int32_t kin; /* the same in nodes that differ only in the values that they read; 0 if it has no such */
    bool shares_weights;
    bool is_removed; /* until the pass that removes it ends */
};

/* The main graph, a branch of an If, or the body of a Loop. Its nodes may read the values of the graphs
 * around it. */
struct ir_graph {
    ir_node *owner; /* NULL for the main graph */
    int32_t input_count, output_count;
    ir_value **inputs, **outputs;
    dlp_port *input_ports, *output_ports;
    const struct model_step *first_step;
};

typedef struct ir_model {
    region memory;
    dlp_model_options options;
    const char *producer;
    int64_t opset;
    uint64_t fingerprint; /* of the whole file and its external data */
    ir_graph *main;
    /* Of all graphs, in an order in which they can run. A node's subgraphs come just before it. */
    ir_node **nodes;
    int32_t node_count;
    ir_value *values;
    int32_t value_count, slot_count, segment_count;
} ir_model;

/* A value that nothing computes yet. NULL after a failure. */
ir_value *dlpi_ir_new_value(ir_model *model, ir_graph *graph);

/* NULL if the node does not have it. */
const ir_attribute *dlpi_ir_attribute(const ir_node *node, const char *name);
int64_t dlpi_ir_int(const ir_node *node, const char *name, int64_t fallback);

/* NULL if the input is absent or is not a constant. */
model_constant *dlpi_ir_constant_input(const ir_node *node, int32_t input);

/* Points an input at another value, or at none. A constant is freed with its last use. */
void dlpi_ir_set_input(ir_node *node, int32_t input, ir_value *value);
void dlpi_ir_remove(ir_node *node);

/* Removes the nodes and weights that no output needs, and counts each value's uses. */
void dlpi_ir_prune(ir_model *model);

/* Closes the gaps that removed nodes leave. */
void dlpi_ir_sweep(ir_model *model);

void dlpi_ir_free(ir_model *model);

/* Some of ONNX's numbers for element types. */
enum {
    ELEMENT_FLOAT32 = 1,
    ELEMENT_UINT4 = 21,
    ELEMENT_INT4 = 22,
};

/* From ONNX's number for an element type. */
dlp_status dlpi_element_type(int64_t element, dlp_dtype *dtype);

/* A name from a file, cut short and with only printable ASCII, for a message. */
typedef struct shown_name {
    char text[72];
} shown_name;

shown_name dlpi_shown(const char *name);

#endif
