#include "base/os/files.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(OS_PATH_BYTES >= PATH_MAX, "realpath writes up to PATH_MAX bytes");

bool dlpi_os_is_separator(char letter) {
    return letter == '/';
}

size_t dlpi_os_folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

dlp_status dlpi_os_real_path(const char *path, char real[OS_PATH_BYTES]) {
    return realpath(path, real) ? DLP_OK : INVALID("%s", strerror(errno));
}

dlp_status dlpi_os_file_size(const char *path, int64_t *bytes) {
    struct stat entry;
    if (stat(path, &entry) != 0)
        return INVALID("%s", strerror(errno));
    *bytes = entry.st_size;
    return S_ISREG(entry.st_mode) ? DLP_OK : INVALID("it is not a regular file");
}

dlp_status dlpi_os_file_read(const char *path, int64_t offset, void *data, int64_t bytes) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return INVALID("%s", strerror(errno));
    const bool whole =
        fseeko(file, offset, SEEK_SET) == 0 && fread(data, 1, (size_t)bytes, file) == (size_t)bytes;
    fclose(file);
    return whole ? DLP_OK
                 : INVALID("%" PRId64 " bytes at offset %" PRId64 " could not be read", bytes, offset);
}

dlp_status dlpi_os_file_map(const char *path, int64_t offset, int64_t bytes, os_mapping *mapping) {
    *mapping = (os_mapping){0};
    const int64_t lead = offset % sysconf(_SC_PAGESIZE);
    if (bytes == 0)
        return DLP_OK;
    if (bytes > PTRDIFF_MAX - lead)
        return NO_HOST_MEMORY("the file");
    const int32_t file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return INVALID("%s", strerror(errno));
    void *pages = mmap(NULL, (size_t)(lead + bytes), PROT_READ, MAP_PRIVATE, file, offset - lead);
    const int32_t reason = errno;
    close(file);
    if (pages == MAP_FAILED)
        return FAIL(reason == ENOMEM ? DLP_OUT_OF_MEMORY : DLP_INVALID_ARGUMENT, "it cannot be mapped: %s",
                    strerror(reason));
    *mapping = (os_mapping){(const uint8_t *)pages + lead, pages, (size_t)(lead + bytes)};
    return DLP_OK;
}

void dlpi_os_file_unmap(const os_mapping *mapping) {
    if (mapping->pages)
        munmap(mapping->pages, mapping->page_bytes);
}

void dlpi_os_evict(const os_mapping *mapping, const void *start, int64_t bytes) {
    /* A read brings in its neighbours too, up to a huge page of them. */
    const size_t neighbours = 2 << 20;
    const size_t first = (size_t)((const uint8_t *)start - (const uint8_t *)mapping->pages);
    const size_t begin = first < neighbours ? 0 : (first / neighbours - 1) * neighbours;
    const size_t end = first + (size_t)bytes + neighbours;
    madvise((uint8_t *)mapping->pages + begin,
            (end < mapping->page_bytes ? end : mapping->page_bytes) - begin, MADV_DONTNEED);
}
