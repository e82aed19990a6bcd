#include "graph/constant.h"

#include "base/error.h"

#include <stdlib.h>

/* Shapes, axes and scalars, which every new plan reads. */
enum {
    SMALL_BYTES = 256
};

/* On the host a mapping is the buffer itself, so the pointer outlasts it. */
static dlp_status find_data(const dlp_tensor *host, void **data) {
    TRY(dlp_buffer_map(host->buffer, DLP_MAP_READ_WRITE, data));
    return dlp_buffer_unmap(host->buffer);
}

dlp_status dlpi_constant_adopt(dlp_tensor *host, graph_constant **constant) {
    graph_constant made = {.holders = 1, .dtype = host->dtype, .shape = host->shape, .host = *host};
    const dlp_status status = find_data(host, &made.data);
    *constant = status == DLP_OK ? malloc(sizeof made) : NULL;
    if (!*constant) {
        dlp_tensor_release(host);
        return status == DLP_OK ? NO_HOST_MEMORY("a constant") : status;
    }
    **constant = made;
    return DLP_OK;
}

dlp_status dlpi_constant_create(const graph_devices *devices, dlp_dtype dtype, dlp_shape shape,
                                graph_constant **constant) {
    dlp_tensor host;
    TRY(dlp_tensor_create(devices->host, dtype, shape, NULL, &host));
    return dlpi_constant_adopt(&host, constant);
}

void dlpi_constant_release(graph_constant *constant) {
    if (!constant || --constant->holders > 0)
        return;
    dlp_tensor_release(&constant->host);
    dlp_tensor_release(&constant->device);
    free(constant);
}

int64_t dlpi_constant_bytes(const graph_constant *constant) {
    return dlp_shape_total_size(constant->shape) * dlp_dtype_size(constant->dtype);
}

bool dlpi_constant_is_small(const graph_constant *constant) {
    return dlpi_constant_bytes(constant) <= SMALL_BYTES;
}

dlp_status dlpi_constant_to_host(const graph_devices *devices, graph_constant *constant) {
    if (constant->data)
        return DLP_OK;
    void *data = NULL;
    TRY(dlp_tensor_create(devices->host, constant->dtype, constant->shape, NULL, &constant->host));
    dlp_status status = find_data(&constant->host, &data);
    if (status == DLP_OK)
        status = dlp_tensor_download(&constant->device, data, dlpi_constant_bytes(constant));
    if (status == DLP_OK)
        constant->data = data;
    else
        dlp_tensor_release(&constant->host);
    return status;
}

static dlp_status upload(dlp_context *device, graph_constant *constant) {
    const dlp_tensor like = {.dtype = constant->dtype, .shape = constant->shape};
    const int64_t bytes = dlp_tensor_bytes(&like);
    dlp_buffer *buffer = NULL;
    TRY(dlp_buffer_create_for_kernels(device, bytes, &buffer));
    dlp_status status = dlp_buffer_upload(buffer, 0, constant->data, bytes);
    if (status == DLP_OK)
        status = dlp_tensor_view(buffer, 0, like.dtype, like.shape, NULL, &constant->device);
    if (status == DLP_OK)
        constant->device.owns_buffer = true;
    else
        dlp_buffer_release(buffer);
    return status;
}

dlp_status dlpi_constant_to_device(const graph_devices *devices, graph_constant *constant, dlp_tensor *view) {
    const bool apart = devices->device != devices->host;
    if (apart && !constant->device.buffer)
        TRY(upload(devices->device, constant));
    if (apart && !dlpi_constant_is_small(constant)) {
        dlp_tensor_release(&constant->host);
        constant->data = NULL;
    }
    *view = apart ? constant->device : constant->host;
    view->owns_buffer = false;
    return DLP_OK;
}
