/* The elementwise operations on single values. */
#ifndef DLPRIM_BACKEND_REFERENCE_OPERATION_H
#define DLPRIM_BACKEND_REFERENCE_OPERATION_H

#include "base/scalar.h"

#include <dlprim/elementwise.h>

scalar dlpi_reference_unary(dlp_op op, scalar a);
scalar dlpi_reference_binary(dlp_op op, scalar a, scalar b);

#endif
