/* Reading a model's files. Only the ONNX library needs this. */
#ifndef DLPRIM_BASE_OS_FILES_H
#define DLPRIM_BASE_OS_FILES_H

#include "base/os/os.h"

#include <dlprim/status.h>

/* The absolute path with every link followed. */
dlp_status dlpi_os_real_path(const char *path, char real[OS_PATH_BYTES]);

/* Refuses anything but a regular file. */
dlp_status dlpi_os_file_size(const char *path, int64_t *bytes);

dlp_status dlpi_os_file_read(const char *path, int64_t offset, void *data, int64_t bytes);

/* Part of a file, as read-only memory. */
typedef struct os_mapping {
    const uint8_t *data;
    void *pages; /* NULL if nothing is mapped */
    size_t page_bytes;
} os_mapping;

dlp_status dlpi_os_file_map(const char *path, int64_t offset, int64_t bytes, os_mapping *mapping);
void dlpi_os_file_unmap(const os_mapping *mapping);

/* Lets go of the pages of these bytes. They stay readable, but take no memory until they are read again. */
void dlpi_os_evict(const os_mapping *mapping, const void *start, int64_t bytes);

#endif
