#ifndef TOOL_PATH_H
#define TOOL_PATH_H

#include "os/os.h"

#include <string.h>

/* The bytes of a path that come before its file's name. */
static inline size_t folder_length(const char *path) {
    const size_t root = root_length(path);
    size_t length = strlen(path);
    while (length > root && !strchr(separators, path[length - 1]))
        length--;
    return length;
}

#endif
