/* A loaded model, and how an importer makes one. */
#ifndef DLPRIM_MODEL_EXEC_MODEL_H
#define DLPRIM_MODEL_EXEC_MODEL_H

#include "model/ir/builder.h"

struct dlp_model {
    _Atomic int32_t holders; /* the caller, and each session but its own */
    ir_model ir;
    dlp_model_info info;
    dlp_buffer *anchor;   /* empty: it keeps the context alive */
    dlp_session *session; /* its own */
};

/* Fills the builder, with weights that are constants of `devices`. Those may refer to bytes that last until
 * dlpi_model_create returns. */
typedef dlp_status model_importer(void *source, const model_devices *devices, ir_builder *builder);

/* `options` may be NULL. On failure *model is NULL. */
dlp_status dlpi_model_create(dlp_context *context, const dlp_model_options *options, model_importer *import,
                             void *source, dlp_model **model);

void dlpi_model_drop(dlp_model *model);

#endif
