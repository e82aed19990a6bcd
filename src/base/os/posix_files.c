#include "base/os/files.h"

#include "base/error.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

_Static_assert(OS_PATH_BYTES >= PATH_MAX, "realpath writes up to PATH_MAX bytes");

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

void *dlpi_os_allocate_briefly(size_t bytes) {
#ifdef MADV_HUGEPAGE
    const size_t huge_page = 2 << 20;
    void *memory = NULL;
    if (bytes >= huge_page) {
        if (posix_memalign(&memory, huge_page, bytes) != 0)
            return NULL;
        madvise(memory, bytes, MADV_HUGEPAGE);
        return memory;
    }
#endif
    return malloc(bytes > 0 ? bytes : 1);
}
