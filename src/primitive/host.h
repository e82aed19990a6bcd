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

/* Clears `info`, and fills in its identity and the host's memory. */
void dlpi_host_describe(dlp_backend backend, dlp_device_info *info);

#endif
