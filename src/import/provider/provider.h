/* The provider of one of ONNX Runtime's sessions, and its options. */
#ifndef DLPRIM_IMPORT_PROVIDER_PROVIDER_H
#define DLPRIM_IMPORT_PROVIDER_PROVIDER_H

#include "import/provider/device_memory.h"

/* `memory` is where ONNX Runtime keeps the tensors, or NULL for the host. It and `name` must outlast the
 * provider. On failure *provider is NULL. */
dlp_status dlpi_provider_create(const char *name, device_memory *memory, const OrtSessionOptions *options,
                                const OrtLogger *logger, OrtEp **provider);
void dlpi_provider_release(OrtEp *provider);

#endif
