#include "files/files.h"
#include "files/format.h"
#include "message.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static const struct {
    size_t offset, size;
    const char *signature;
    format_reader *read;
} formats[] = {
    {0, 6, "\x93NUMPY", read_npy}, {0, 4, "\x89PNG", read_png}, {0, 3, "\xFF\xD8\xFF", read_jpeg},
    {8, 4, "WEBP", read_webp},     {0, 2, "BM", read_bmp},      {0, 4, "II*\0", read_tiff},
    {0, 4, "MM\0*", read_tiff},    {0, 4, "II+\0", read_tiff},  {0, 4, "MM\0+", read_tiff},
};

uint8_t *map_input(input_file *file) {
    static uint8_t no_bytes; /* an empty buffer may map to NULL, which would look like a failure */
    dlp_buffer *buffer = NULL;
    void *data = NULL;
    if (dlp_buffer_create(file->context, dlp_tensor_bytes(&file->tensor), &buffer) ||
        dlp_buffer_map(buffer, DLP_MAP_OVERWRITE, &data)) {
        say("%s: %s", file->path, dlp_last_error());
        dlp_buffer_release(buffer);
        return NULL;
    }
    file->tensor.buffer = buffer;
    file->tensor.owns_buffer = true;
    return data ? data : &no_bytes;
}

static bool read_by_signature(input_file *file) {
    char start[12] = {0};
    size_t length = fread(start, 1, sizeof start, file->stream);
    if (ferror(file->stream) || fseek(file->stream, 0, SEEK_SET) != 0)
        return FAIL("%s: %s", file->path, strerror(errno));
    if (length == 0)
        return FAIL("%s: the file is empty", file->path);
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        const bool is_picture = formats[i].read != read_npy;
        /* A frame's first pixels may well look like a picture's short signature. */
        if (!(is_picture && file->raw_frame) &&
            memcmp(start + formats[i].offset, formats[i].signature, formats[i].size) == 0) {
            file->is_picture = is_picture;
            return formats[i].read(file);
        }
    }
    if (file->raw_frame)
        return read_raw(file);
    return FAIL("%s: not a .npy, PNG or JPEG file, nor a WebP, BMP or TIFF one; "
                "preprocess and run read a raw frame with --pixels and --frame-size",
                file->path);
}

static bool read_file(input_file *file) {
    struct stat status;
    if (stat(file->path, &status) != 0)
        return FAIL("%s: %s", file->path, strerror(errno));
    /* Only a regular file has a size to hold its header's claims against. */
    if (!S_ISREG(status.st_mode))
        return FAIL("%s: not a regular file", file->path);
    file->size = status.st_size;
    file->stream = fopen(file->path, "rb");
    if (!file->stream)
        return FAIL("%s: %s", file->path, strerror(errno));
    bool good = read_by_signature(file);
    fclose(file->stream);
    return good;
}

bool load_tensor_or_picture(dlp_context *context, const char *path, const dlp_shape *raw_frame,
                            dlp_tensor *tensor, bool *is_picture, colour_profile *profile) {
    input_file file = {.path = path, .context = context, .profile = profile, .raw_frame = raw_frame};
    bool was_read = read_file(&file);
    dlp_status unmapped = file.tensor.buffer ? dlp_buffer_unmap(file.tensor.buffer) : DLP_OK;
    if (!was_read || !ok(unmapped)) {
        dlp_tensor_release(&file.tensor);
        return false;
    }
    *tensor = file.tensor;
    *is_picture = file.is_picture;
    return true;
}

bool load_tensor(dlp_context *context, const char *path, dlp_tensor *tensor) {
    bool is_picture;
    return load_tensor_or_picture(context, path, NULL, tensor, &is_picture, NULL);
}

bool load_shape(const char *path, dlp_shape *shape) {
    input_file file = {.path = path};
    bool good = read_file(&file);
    *shape = file.tensor.shape;
    return good;
}

bool load_size_bound(const char *path, const dlp_shape *raw_frame, int64_t *elements) {
    input_file file = {.path = path, .wants_only_bound = true, .raw_frame = raw_frame};
    bool good = read_file(&file);
    *elements = dlp_shape_total_size(file.tensor.shape);
    return good;
}
