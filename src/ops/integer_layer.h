/* Turns a dlp_quantized_layer into the steps of primitive/quantized_types.h. */
#ifndef DLPRIM_OPS_INTEGER_LAYER_H
#define DLPRIM_OPS_INTEGER_LAYER_H

#include "ops/gemm.h"

/* Checks the quantisation of a call whose other operands have been accepted, and completes its job. */
dlp_status dlpi_add_integer_steps(const dlp_quantized_layer *layer, gemm_call *call);

#endif
