/* The nodes and values of ONNX Runtime's graphs, and its tensors, in dlprim's terms. */
#ifndef DLPRIM_IMPORT_PROVIDER_VALUES_H
#define DLPRIM_IMPORT_PROVIDER_VALUES_H

#include "import/common/weights.h"
#include "import/provider/ort.h"

dlp_status dlpi_ort_is_main(const OrtGraph *graph, bool *is_main);

typedef struct node_list {
    const OrtNode **nodes;
    size_t count;
} node_list;

/* In an order in which they can run. */
dlp_status dlpi_ort_nodes(region *memory, const OrtGraph *graph, node_list *list);

/* An operand that is absent is NULL. */
typedef struct operand_list {
    const OrtValueInfo **values;
    size_t count;
} operand_list;

typedef enum operand_side {
    NODE_INPUTS,
    NODE_OUTPUTS,
    NODE_CAPTURES, /* what its subgraphs read of its own graph */
} operand_side;

dlp_status dlpi_ort_operands(region *memory, const OrtNode *node, operand_side side, operand_list *list);

dlp_status dlpi_ort_graph_ports(region *memory, const OrtGraph *graph, operand_list *inputs,
                                operand_list *outputs);

/* NULL unless the value is a weight that no run can override. */
dlp_status dlpi_ort_weight(const OrtValueInfo *value, const OrtValue **weight);

/* A value that only the inside of a model can hold, such as a sequence, has UNDECLARED_TYPE, and one that
 * nothing can hold is refused. The port's names are the value's own. */
dlp_status dlpi_ort_port(const OrtValueInfo *value, dlp_port *port);

/* Sets all but the header's name, and keeps its sizes in `dims`. */
dlp_status dlpi_ort_header(const OrtValue *tensor, int64_t dims[DLP_MAX_RANK], weight_header *header);

#endif
