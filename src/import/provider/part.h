/* A fused node, loaded as a model. Calls that overlap each get a session, and share the weights. */
#ifndef DLPRIM_IMPORT_PROVIDER_PART_H
#define DLPRIM_IMPORT_PROVIDER_PART_H

#include "import/provider/device_memory.h"

#include <dlprim/model.h>

typedef struct part_settings {
    dlp_context *context;
    device_memory *memory; /* where ONNX Runtime keeps the tensors; NULL for the host */
    dlp_model_options options;
} part_settings;

/* On failure *part is NULL. */
dlp_status dlpi_part_create(const part_settings *settings, const OrtGraph *graph, const OrtNode *fused,
                            OrtNodeComputeInfo **part);

/* NULL is allowed. */
void dlpi_part_release(OrtNodeComputeInfo *part);

#endif
