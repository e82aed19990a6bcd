/* What the host and the kernels agree on about overflow. This file is both C and OpenCL C. */
#ifndef DLPRIM_PRIMITIVE_OVERFLOW_TYPES_H
#define DLPRIM_PRIMITIVE_OVERFLOW_TYPES_H

/* The least magnitude that rounds to infinity in float16. */
#define FP16_OVERFLOW_LIMIT 65520.0F

#endif
