/* Reading a model's files. Only the ONNX library needs this. */
#ifndef DLPRIM_BASE_OS_FILES_H
#define DLPRIM_BASE_OS_FILES_H

#include "base/os/os.h"

#include <dlprim/status.h>

/* The absolute path with every link followed. */
dlp_status dlpi_os_real_path(const char *path, char real[OS_PATH_BYTES]);

/* Refuses anything but a regular file. */
dlp_status dlpi_os_file_size(const char *path, int64_t *bytes);

/* malloc for what is filled once and soon freed. Most of that time goes to page faults, unless pages are
 * huge. */
void *dlpi_os_allocate_briefly(size_t bytes);

dlp_status dlpi_os_file_read(const char *path, int64_t offset, void *data, int64_t bytes);

#endif
