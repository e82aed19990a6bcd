/* Stands in for each format whose library this build lacks. */
#include "files/format.h"
#include "message.h"

#ifndef TOOL_HAS_PICTURES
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
#endif

#ifndef TOOL_HAS_BMP
bool read_bmp(input_file *file) {
    return FAIL("%s: this build cannot read BMP files; that needs one with libstb", file->path);
}
#endif

#ifndef TOOL_HAS_TIFF
bool read_tiff(input_file *file) {
    return FAIL("%s: this build cannot read TIFF files; that needs one with libtiff", file->path);
}
#endif

#ifndef TOOL_HAS_WEBP
bool read_webp(input_file *file) {
    return FAIL("%s: this build cannot read WebP files; that needs one with libwebp", file->path);
}
#endif
