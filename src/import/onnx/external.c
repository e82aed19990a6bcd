/* External data. A file from anywhere names it, so it may lead only to the model's own files. */
#include "import/onnx/importer.h"

#include "base/integer.h"
#include "base/os/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    POINTER_BYTES = 1024 /* no Git LFS pointer is longer */
};

dlp_status dlpi_onnx_refuse_pointer(const void *data, int64_t bytes) {
    static const char mark[] = "version https://git-lfs";
    if (bytes >= (int64_t)strlen(mark) && bytes <= POINTER_BYTES && memcmp(data, mark, strlen(mark)) == 0)
        return INVALID("it is a Git LFS pointer, not the file itself; run 'git lfs pull'");
    return DLP_OK;
}

dlp_status dlpi_onnx_find_folders(const char *folder, const char *model_path, data_folders *folders) {
    TRY(dlpi_within(folder, dlpi_os_real_path(folder, folders->given)));
    if (model_path) {
        TRY(dlpi_os_real_path(model_path, folders->linked));
        *strrchr(folders->linked, '/') = '\0';
    }
    return DLP_OK;
}

static bool lies_inside(const char *path, const char *folder) {
    const size_t length = strlen(folder);
    return length > 0 && strncmp(path, folder, length) == 0 && (path[length] == '/' || length == 1);
}

static const char *entry_of(const Dlpi__Tensor *stored, const char *key) {
    for (size_t i = 0; i < stored->n_external; i++)
        if (stored->external[i]->key && strcmp(stored->external[i]->key, key) == 0)
            return stored->external[i]->value;
    return NULL;
}

static dlp_status number_of(const Dlpi__Tensor *stored, const char *key, int64_t *number) {
    const char *text = entry_of(stored, key);
    char *end = NULL;
    if (text)
        *number = strtoll(text, &end, 10);
    return !text || (end != text && !*end && *number >= 0)
               ? DLP_OK
               : INVALID("%s '%s' is not a number of bytes", key, dlpi_shown(text).text);
}

static bool climbs(const char *location) {
    for (const char *dots = strstr(location, ".."); dots; dots = strstr(dots + 1, ".."))
        if ((dots == location || dlpi_os_is_separator(dots[-1])) &&
            (dlpi_os_is_separator(dots[2]) || !dots[2]))
            return true;
    return dlpi_os_is_separator(location[0]);
}

static dlp_status resolve(const data_folders *folders, const char *location, char path[OS_PATH_BYTES]) {
    char joined[OS_PATH_BYTES];
    if (!folders->given[0])
        return INVALID("no folder was given to read it from");
    if (climbs(location))
        return INVALID("it is outside the model's folder");
    if (snprintf(joined, sizeof joined, "%s/%s", folders->given, location) >= OS_PATH_BYTES)
        return INVALID("its path is too long");
    TRY(dlpi_os_real_path(joined, path));
    if (!lies_inside(path, folders->given) && !lies_inside(path, folders->linked))
        return INVALID("it is a link that leads outside the model's folder");
    return DLP_OK;
}

static dlp_status locate(const data_folders *folders, const Dlpi__Tensor *stored, const char *location,
                         int64_t bytes, char path[OS_PATH_BYTES], int64_t *offset) {
    int64_t length = bytes;
    int64_t size = 0;
    TRY(number_of(stored, "offset", offset));
    TRY(number_of(stored, "length", &length));
    TRY(resolve(folders, location, path));
    TRY(dlpi_os_file_size(path, &size));
    if (size <= POINTER_BYTES) {
        char start[POINTER_BYTES];
        TRY(dlpi_os_file_read(path, 0, start, size));
        TRY(dlpi_onnx_refuse_pointer(start, size));
    }
    if (length != bytes)
        return INVALID("its length is %" PRId64 ", but the tensor's shape takes %" PRId64 " bytes", length,
                       bytes);
    if (bytes > size - min_i64(*offset, size))
        return INVALID("it has %" PRId64 " bytes, too few for %" PRId64 " at offset %" PRId64, size, bytes,
                       *offset);
    return DLP_OK;
}

dlp_status dlpi_onnx_locate(const data_folders *folders, const Dlpi__Tensor *stored, int64_t bytes,
                            char path[OS_PATH_BYTES], int64_t *offset) {
    const char *location = entry_of(stored, "location");
    if (!location || !*location)
        return INVALID("its external data has no location");
    const dlp_status status = locate(folders, stored, location, bytes, path, offset);
    if (status != DLP_OK)
        dlp_private_prefix_error("external data '%s'", dlpi_shown(location).text);
    return status;
}
