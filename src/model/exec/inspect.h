/* What a model holds, for dlp_model_describe and dlp_model_inspect. */
#ifndef DLPRIM_MODEL_EXEC_INSPECT_H
#define DLPRIM_MODEL_EXEC_INSPECT_H

#include "model/exec/model.h"

/* Sets the producer, opset, ports and operators, once the operators are resolved. */
dlp_status dlpi_describe_model(ir_model *model, dlp_model_info *info);

/* On failure *inspection is NULL. */
dlp_status dlpi_inspect(model_importer *import, void *source, dlp_inspection **inspection);

#endif
