/* What the back ends that compute on the host have in common. */
#ifndef DLPRIM_PRIMITIVE_HOST_H
#define DLPRIM_PRIMITIVE_HOST_H

#include "primitive/backend.h"

extern const memory_table dlpi_host_memory;

/* Clears `info`, and fills in its identity and the host's memory. */
void dlpi_host_describe(dlp_backend backend, dlp_device_info *info);

#endif
