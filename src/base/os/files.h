/* Reading a model's files. Only the ONNX library needs this. Paths are UTF-8. */
#ifndef DLPRIM_BASE_OS_FILES_H
#define DLPRIM_BASE_OS_FILES_H

#include "base/os/os.h"

#include <dlprim/status.h>

bool dlpi_os_is_separator(char letter);

/* The bytes of a path that come before its file's name. */
size_t dlpi_os_folder_length(const char *path);

/* The absolute path with every link followed, and '/' as its only separator. */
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
