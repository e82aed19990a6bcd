/* Checks the caller's tensors against a model's ports. */
#ifndef DLPRIM_ONNX_PORTS_H
#define DLPRIM_ONNX_PORTS_H

#include "onnx/network.h"

dlp_status dlpi_check_model_inputs(const onnx_network *network, const dlp_tensor *inputs);

/* `results` are the graph's outputs. None of `outputs` is zeroed. */
dlp_status dlpi_check_model_outputs(const onnx_network *network, graph_value *const *results,
                                    const dlp_tensor *inputs, const dlp_tensor *outputs);

#endif
