/* An ONNX graph as the file has it, with names resolved and nodes in running order. Shapes are not known yet.
 */
#ifndef DLPRIM_ONNX_NETWORK_H
#define DLPRIM_ONNX_NETWORK_H

#include "base/os/os.h"
#include "graph/products.h"
#include "schema.pb-c.h"

#include <dlprim/model.h>

#define NEWEST_OPSET 26
#define ABSENT (-1)

typedef struct onnx_operator onnx_operator;

typedef struct onnx_tensor {
    const char *name;
    Dlpi__Tensor *stored;     /* an initializer that has not been read yet */
    graph_constant *constant; /* held while it has uses */
    int32_t producer;         /* a node, or ABSENT */
    int32_t uses;             /* by nodes that remain, and as an output */
    bool needs_range;         /* it must stay float32 */
    bool is_narrowed;         /* its constant is float16, in place of the file's float32 */
    bool decides_shape;       /* its values are needed to build the graph */
} onnx_tensor;

/* Operands are places among the network's tensors, or ABSENT. */
typedef struct onnx_node {
    const Dlpi__Node *stored;
    const onnx_operator *op;
    char label[96]; /* the type and the name, in printable text */
    int32_t input_count, output_count;
    int32_t *inputs, *outputs;
    packed_weights weights; /* in place of input 1; owned unless `shares_weights` */
    bool shares_weights;
    bool removed;
} onnx_node;

/* Where external data may lie: in the model's folder, or in the one that the model's link leads to. */
typedef struct data_folders {
    char given[OS_PATH_BYTES], linked[OS_PATH_BYTES]; /* real paths; empty if there is none */
} data_folders;

typedef struct onnx_network {
    graph_devices devices;
    dlp_model_options options;
    Dlpi__Model *stored;
    data_folders folders;
    int64_t opset;
    uint64_t fingerprint; /* of the file: its size and a sample of its bytes */
    int32_t tensor_count, node_count, input_count, output_count;
    onnx_tensor *tensors; /* the named ones by name, then room for two new ones per node */
    onnx_node *nodes;
    int32_t *operands;         /* storage for the nodes' lists */
    int32_t *inputs, *outputs; /* tensors */
    dlp_port *ports;           /* the inputs, then the outputs */
} onnx_network;

/* Fills a network that has its devices and folders, and is otherwise zero. Free it even after a failure. */
dlp_status dlpi_onnx_parse(const void *data, int64_t bytes, onnx_network *network);
void dlpi_onnx_free(onnx_network *network);

/* Lists every operator, attribute and type that is not supported. */
dlp_status dlpi_onnx_check_support(const onnx_network *network);

/* Resolves names and sorts the nodes. */
dlp_status dlpi_onnx_link(onnx_network *network);

/* Reads the weights, folds what needs no shape, and packs. */
dlp_status dlpi_onnx_prepare(onnx_network *network);

/* In float16, before packing: finds the layers that must stay float32, as a spectrogram's must. */
void dlpi_onnx_mark_ranges(onnx_network *network);

/* After packing: sets the inputs' suits_float16. */
void dlpi_onnx_mark_ports(onnx_network *network);

/* In float16: replaces a tensor's float32 constant, if its values fit and no shape depends on them. */
dlp_status dlpi_onnx_narrow(const onnx_network *network, onnx_tensor *tensor);

/* A tensor's constant, in the file's type. */
graph_value *dlpi_onnx_weight(const onnx_tensor *tensor, graph *g);

/* Moves the large constants to the device. Returns in *bytes what all the weights take. */
dlp_status dlpi_onnx_settle_weights(onnx_network *network, int64_t *bytes);

/* Adds the nodes that remain to a graph. `values` has a place for each tensor, with the inputs' filled in. */
void dlpi_onnx_trace(const onnx_network *network, graph *g, graph_value **values);

/* Adds one node. Its inputs are in `values`, or are constants, and its outputs are put there. */
void dlpi_onnx_lower(const onnx_network *network, const onnx_node *node, graph *g, graph_value **values);

/* A name from the file, cut short and with only printable ASCII, for a message. */
typedef struct shown_name {
    char text[72];
} shown_name;

shown_name dlpi_shown(const char *name);

#endif
