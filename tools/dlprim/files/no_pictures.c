/* Stands in for png.c and jpeg.c in a build without their libraries. */
#include "files/format.h"
#include "message.h"

static bool refuse(const char *path) {
    return FAIL("%s: this build reads and writes only .npy files; pictures need one with libpng and libjpeg",
                path);
}

bool read_jpeg(input_file *file) {
    return refuse(file->path);
}

bool read_png(input_file *file) {
    return refuse(file->path);
}

bool write_jpeg(const output_file *file) {
    return refuse(file->path);
}

bool write_png(const output_file *file) {
    return refuse(file->path);
}
