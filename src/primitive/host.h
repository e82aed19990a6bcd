/* What the back ends that compute on the host have in common. */
#ifndef DLPRIM_PRIMITIVE_HOST_H
#define DLPRIM_PRIMITIVE_HOST_H

#include "primitive/backend.h"

extern const memory_table dlpi_host_memory;

/* Where an operand starts. Its address is taken only as a launch runs. */
typedef struct host_operand {
    const dlpi_memory *memory;
    int64_t offset;
} host_operand;

static inline uint8_t *dlpi_host_address(host_operand operand) {
    return operand.memory ? operand.memory->host + operand.offset : NULL;
}

/* A dense job as it runs. */
typedef struct dense_work {
    dlpi_device *device;
    dense_job job;
    void *operands[DENSE_OPERANDS];
    void *scratch;
} dense_work;

/* A launch that calls `body`, with so much scratch of its own. */
dlp_status dlpi_host_dense_launch(dlpi_device *device, const dense_job *job, const char *name,
                                  void (*body)(const dense_work *work), int64_t scratch_bytes,
                                  dlpi_launch **launch);

/* Clears `info`, and fills in its identity and the host's memory. */
void dlpi_host_describe(dlp_backend backend, dlp_device_info *info);

#endif
