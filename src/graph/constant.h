/* Tensors whose values are known before a run. Each lives on the host, where it can be folded, or on the
 * device, and moves when it is needed on the other. */
#ifndef DLPRIM_GRAPH_CONSTANT_H
#define DLPRIM_GRAPH_CONSTANT_H

#include <dlprim/tensor.h>

/* `host` is the device itself unless that is OpenCL or works in float16. */
typedef struct graph_devices {
    dlp_context *device, *host;
} graph_devices;

typedef struct graph_constant {
    int32_t holders;
    dlp_dtype dtype;
    dlp_shape shape;
    dlp_tensor host, device; /* dense; one may be zeroed */
    void *data;              /* the host's elements, or NULL */
} graph_constant;

/* Takes over a dense tensor of the host's, even when it fails. */
dlp_status dlpi_constant_adopt(dlp_tensor *host, graph_constant **constant);

/* The caller fills its data. */
dlp_status dlpi_constant_create(const graph_devices *devices, dlp_dtype dtype, dlp_shape shape,
                                graph_constant **constant);

/* NULL is allowed. */
void dlpi_constant_release(graph_constant *constant);

int64_t dlpi_constant_bytes(const graph_constant *constant);
dlp_status dlpi_constant_to_host(const graph_devices *devices, graph_constant *constant);

/* Gives a view that borrows the constant's buffer. Only a small constant keeps its copy on the host. */
dlp_status dlpi_constant_to_device(const graph_devices *devices, graph_constant *constant, dlp_tensor *view);

bool dlpi_constant_is_small(const graph_constant *constant);

#endif
