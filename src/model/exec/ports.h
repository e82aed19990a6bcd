/* Checks the caller's tensors against a model's ports. */
#ifndef DLPRIM_MODEL_EXEC_PORTS_H
#define DLPRIM_MODEL_EXEC_PORTS_H

#include "model/exec/model.h"

/* Passes a status through, with "side 'name'" before a failure's message. */
dlp_status dlpi_name_port(const char *side, const char *name, dlp_status status);

/* The tensors must belong to `context`. */
dlp_status dlpi_check_model_inputs(const dlp_model *model, const dlp_context *context,
                                   const dlp_tensor *inputs);

/* So must the output, which has the type and shape of `result`. */
dlp_status dlpi_check_model_output(const dlp_model *model, const dlp_context *context, int32_t port,
                                   const dlp_tensor *output, const dlp_tensor *result);

/* A step may write an output before another has read an input, so no one operator would see an overlap. */
dlp_status dlpi_check_model_overlaps(const dlp_model *model, const dlp_tensor *inputs,
                                     const dlp_tensor *outputs);

#endif
