/* Checking and making tensors. */
#ifndef DLPRIM_RUNTIME_TENSOR_H
#define DLPRIM_RUNTIME_TENSOR_H

#include "base/footprint.h"
#include "runtime/runtime.h"

#include <dlprim/tensor.h>

/* The type and shape are valid, and the view lies inside its buffer. */
dlp_status dlpi_tensor_check(const dlp_tensor *tensor, footprint *bytes);

/* Completes `made` as a tensor that owns its buffer, which is released on failure. NULL `strides` means
 * dense. */
dlp_status dlpi_tensor_adopt(dlp_tensor made, const int64_t *strides, dlp_tensor *tensor);

/* A dense tensor for results on their way, as dlp_buffer_create_for_kernels makes them. */
dlp_status dlpi_tensor_create_for_kernels(dlp_context *context, dlp_dtype dtype, dlp_shape shape,
                                          dlp_tensor *tensor);

/* dlp_tensor_create, without its name in the message. */
dlp_status dlpi_tensor_create(dlp_context *context, dlp_dtype dtype, const dlp_shape *shape, const void *data,
                              dlp_tensor *tensor);

#endif
