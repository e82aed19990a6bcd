/* ONNX's stored tensors as the IR's weights, for every importer. */
#ifndef DLPRIM_IMPORT_COMMON_WEIGHTS_H
#define DLPRIM_IMPORT_COMMON_WEIGHTS_H

#include "model/ir/builder.h"

/* A tensor as ONNX declares it. Nothing here has been checked. */
typedef struct weight_header {
    const char *name;
    int32_t element;
    const int64_t *dims;
    size_t rank;
} weight_header;

/* An int4 or uint4 tensor stays as its bytes, and a node gives it a byte for each value. */
bool dlpi_has_nibbles(int32_t element);

/* The type and shape of its constant. With `as_bytes`, which is for nibbles, that has half the last axis, or
 * is one list if that is odd. */
dlp_status dlpi_weight_layout(const weight_header *header, bool as_bytes, dlp_tensor *layout);

/* Completes a constant whose elements were read with `status`. After a failure *constant is NULL. */
dlp_status dlpi_finish_weight(const model_devices *devices, dlp_status status, model_constant **constant);

/* dlpi_ir_add_weight for the bytes of nibbles, under a name of their own, and the node that unpacks them. */
void dlpi_add_nibbles(ir_builder *builder, ir_graph *graph, const weight_header *header, const char *own_name,
                      dlp_status status, model_constant *bytes);

/* A name for a value that no file can have given. */
const char *dlpi_own_name(region *memory, int32_t number, const char *name);

#endif
