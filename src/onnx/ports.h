/* Checks the caller's tensors against a model's ports. */
#ifndef DLPRIM_ONNX_PORTS_H
#define DLPRIM_ONNX_PORTS_H

#include "onnx/network.h"

/* The tensors must belong to `context`. */
dlp_status dlpi_check_model_inputs(const onnx_network *network, const dlp_context *context,
                                   const dlp_tensor *inputs);

/* `results` are the graph's outputs. None of `outputs` is zeroed. */
dlp_status dlpi_check_model_outputs(const onnx_network *network, const dlp_context *context,
                                    graph_value *const *results, const dlp_tensor *inputs,
                                    const dlp_tensor *outputs);

#endif
