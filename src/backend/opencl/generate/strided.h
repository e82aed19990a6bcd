/* The parameters of kernels/common/strided.cl. */
#ifndef DLPRIM_BACKEND_OPENCL_GENERATE_STRIDED_H
#define DLPRIM_BACKEND_OPENCL_GENERATE_STRIDED_H

#include "backend/opencl/generate/prepare.h"
#include "schedule/common/strided.h"

/* A kernel's struct of index_t fields, in order. dlpi_request_pack narrows it. */
typedef struct index_list {
    size_t count;
    int64_t values[320];
} index_list;

static inline void dlpi_list_index(index_list *list, int64_t value) {
    list->values[list->count++] = value;
}

void dlpi_list_divisor(index_list *list, int64_t size);

/* Ends the list with a strided_grid, packs it, and returns its bytes. Each work-item takes `chunk` of a
 * line, or on a processor as many rows as make that up, and the grid is gone through `repeats` times. */
size_t dlpi_list_grid(const opencl_device *device, const strided_loops *loops, int64_t chunk, int64_t repeats,
                      index_list *list, kernel_request *request);

/* The OpenCL C type of an element; float16 and bfloat16 are ushort. */
const char *dlpi_kernel_type(dlp_dtype dtype);

#endif
