/* What a file format implements, and what it is given. */
#ifndef TOOL_FORMAT_H
#define TOOL_FORMAT_H

#include "files/colour_profile.h"

#include <dlprim/dlprim.h>

#include <stdio.h>

typedef struct input_file {
    const char *path;
    FILE *stream; /* at the first byte */
    int64_t size;
    dlp_context *context;       /* NULL when only the shape is wanted */
    bool wants_only_bound;      /* the shape may be turned, or have too many channels */
    colour_profile *profile;    /* NULL when it is not wanted */
    const dlp_shape *raw_frame; /* of rank 3; NULL unless the file may be a frame with no header */
    dlp_tensor tensor;
    bool is_picture;
} input_file;

typedef struct output_file {
    const char *path; /* the final name, for messages */
    FILE *stream;
    dlp_dtype dtype;
    dlp_shape shape;
    const uint8_t *data; /* dense and row-major */
    size_t bytes;
    const colour_profile *profile;
} output_file;

/* A reader describes the file's layout in file->tensor and checks that the file could hold that much.
 * If there is a context, it then calls map_input and fills the memory. */
typedef bool format_reader(input_file *file);
typedef bool format_writer(const output_file *file);

format_reader read_bmp, read_jpeg, read_npy, read_png, read_raw, read_tiff, read_webp;
format_writer write_jpeg, write_npy, write_png;

/* Gives file->tensor its buffer, mapped for writing, or returns NULL after saying why not. */
uint8_t *map_input(input_file *file);

static inline bool host_is_little_endian(void) {
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
}

#endif
