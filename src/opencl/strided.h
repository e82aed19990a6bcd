/* The parameters of kernels/strided.cl. */
#ifndef DLPRIM_OPENCL_STRIDED_H
#define DLPRIM_OPENCL_STRIDED_H

#include "opencl/prepare.h"

/* What a program that uses it lists among its parts. */
#define STRIDED_PARTS dlpi_text_divisor_shared, dlpi_text_strided

/* A kernel's struct of index_t fields, in order. dlpi_request_pack narrows it. */
typedef struct index_list {
    size_t count;
    int64_t values[320];
} index_list;

static inline void dlpi_list_index(index_list *list, int64_t value) {
    list->values[list->count++] = value;
}

void dlpi_list_divisor(index_list *list, int64_t size);

/* Ends the list with a strided_grid, and makes it the request's parameters. Each work-item takes `chunk` of a
 * line, or on a processor as many rows as make that up, and the grid is gone through `repeats` times. */
void dlpi_list_grid(const opencl_device *device, const strided_loops *loops, int64_t chunk, int64_t repeats,
                    index_list *list, kernel_request *request);

/* The OpenCL C type of an element; float16 and bfloat16 are ushort. */
const char *dlpi_kernel_type(dlp_dtype dtype);

#endif
