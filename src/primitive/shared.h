/* What the headers that are both C and OpenCL C need from either. kernels/common/prelude.cl is its other
 * half. */
#ifndef DLPRIM_PRIMITIVE_SHARED_H
#define DLPRIM_PRIMITIVE_SHARED_H

#ifndef __OPENCL_VERSION__
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A kernel's may have 32 bits, and is packed to that width just before use. */
typedef int64_t index_t;
#define GLOBAL
#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#endif

#endif
