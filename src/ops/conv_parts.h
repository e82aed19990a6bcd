/* Cuts a convolution into GEMMs that multiply few zeros, whether of its padding or between its strides. */
#ifndef DLPRIM_OPS_CONV_PARTS_H
#define DLPRIM_OPS_CONV_PARTS_H

#include "ops/conv_geometry.h"
#include "ops/gemm.h"

/* Each adds steps to the call. `whole` has every tap and every output. */
dlp_status dlpi_conv_add_regions(gemm_call *call, const gemm_job *whole);
dlp_status dlpi_conv_add_phases(gemm_call *call, const conv_geometry *geometry, const gemm_job *whole);

#endif
