/* A view as the map, gather and scatter primitives take it. Everything is counted in bytes. */
#ifndef DLPRIM_PRIMITIVE_STRIDED_H
#define DLPRIM_PRIMITIVE_STRIDED_H

#include <dlprim/expression.h>

typedef struct dlpi_memory dlpi_memory;

/* It has a stride for each axis of its job's shape. */
typedef struct strided_view {
    dlpi_memory *memory;
    int64_t offset;
    dlp_dtype dtype;
    int64_t strides[DLP_MAX_RANK];
} strided_view;

#endif
