/* Memory that another device fills: a dma-buf or an AHardwareBuffer. Only Linux and Android have them. */
#ifndef DLPRIM_BASE_OS_EXTERNAL_H
#define DLPRIM_BASE_OS_EXTERNAL_H

#include "base/error.h"

#include <stdbool.h>

typedef struct os_external {
    int descriptor;        /* a duplicate of the caller's, or -1. Whoever takes it over sets it to -1 */
    void *hardware_buffer; /* or NULL */
    int64_t bytes;         /* 0 if the system cannot tell */
    uint8_t *address;      /* of a mapped dma-buf, or of a hardware buffer while it is being read */
} os_external;

/* Takes a hold of its own on the hardware buffer, or on the descriptor if that is NULL. */
dlp_status dlpi_os_external_open(int descriptor, void *hardware_buffer, os_external **external);
void dlpi_os_external_close(void *external);

/* Maps a dma-buf for reading, until it is closed. */
dlp_status dlpi_os_external_map(os_external *external);

/* Begins or ends the host's reading, which keeps its caches true. */
dlp_status dlpi_os_external_read(os_external *external, bool begins);

#endif
