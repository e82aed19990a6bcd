/* Hands some of ONNX Runtime's nodes to the IR's builder. */
#ifndef DLPRIM_IMPORT_PROVIDER_GRAPH_H
#define DLPRIM_IMPORT_PROVIDER_GRAPH_H

#include "import/provider/values.h"
#include "model/exec/model.h"

typedef struct graph_part {
    const OrtGraph *graph;
    node_list nodes;
    operand_list inputs, outputs;     /* none is absent */
    const OrtSessionOptions *options; /* if set, a weight that they replace is refused */
} graph_part;

/* Its source is a graph_part. */
model_importer dlpi_import_part;

#endif
