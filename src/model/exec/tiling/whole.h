/* A model that waits for a branch, a loop or a computed size cannot be cut, but can keep to a budget. */
#ifndef DLPRIM_MODEL_EXEC_TILING_WHOLE_H
#define DLPRIM_MODEL_EXEC_TILING_WHOLE_H

#include <dlprim/model.h>

/* The tensors belong to `host`. */
dlp_status dlpi_run_whole(dlp_model *model, dlp_context *host, const dlp_tensor *inputs, int64_t max_bytes,
                          dlp_tensor *outputs);

#endif
