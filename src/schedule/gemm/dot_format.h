/* The ways in which a device multiplies four bytes of an input with four signed weights. This file is both C
 * and OpenCL C, whose preprocessor must tell them apart. */
#ifndef DLPRIM_SCHEDULE_GEMM_DOT_FORMAT_H
#define DLPRIM_SCHEDULE_GEMM_DOT_FORMAT_H

#include "primitive/shared.h"

#define DOTS_NONE 0
#define DOTS_SIGNED 1 /* cl_khr_integer_dot_product */
#define DOTS_MIXED 2  /* the same, with an unsigned input */
#define DOTS_ARM 3    /* cl_arm_integer_dot_product_int8, which is signed */

#endif
