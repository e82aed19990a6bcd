/* One call of a fused node: ONNX Runtime's tensors go through a session. */
#ifndef DLPRIM_IMPORT_PROVIDER_RUN_H
#define DLPRIM_IMPORT_PROVIDER_RUN_H

#include "import/provider/device_memory.h"

#include <dlprim/model.h>

/* A session, with a tensor for each input and then each output. Those are kept between runs only where they
 * hold copies of the host's tensors. */
typedef struct runner {
    dlp_session *session;
    struct runner *next;
    dlp_tensor ports[];
} runner;

/* ONNX Runtime's tensors are in `memory`, whose lock is held, or on the host if that is NULL. */
dlp_status dlpi_run_part(const dlp_model_info *info, runner *self, const device_memory *memory,
                         OrtKernelContext *call);

/* Lends "cpu" the threads of the call in progress. */
dlp_parallel_callback dlpi_share_threads;

#endif
