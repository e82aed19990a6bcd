/* Preloaded, so that Mesa works from an unpacked folder, GPU_LAB_ROOT, and with no kernel driver. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Mesa has the path of its built-in functions compiled in. */
int open64(const char *path, int flags, unsigned mode) {
    char moved[4096];
    if (strstr(path, "/usr/lib/clc/") == path) {
        snprintf(moved, sizeof moved, "%s%s", getenv("GPU_LAB_ROOT"), path);
        path = moved;
    }
    return ((int (*)(const char *, int, ...))dlsym(RTLD_NEXT, "open64"))(path, flags, mode);
}

/* Panfrost needs a fence to upload a program's constants, and its shim has none. */
int drmSyncobjExportSyncFile(int device, unsigned handle, int *fence) {
    *fence = open64("/dev/null", 0, 0);
    return 0;
}

int drmSyncobjImportSyncFile(int device, unsigned handle, int fence) {
    return 0;
}
