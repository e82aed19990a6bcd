/* BMP through stb_image. */
#include "files/picture.h"
#include "message.h"

#include <inttypes.h>
#include <stb_image.h>
#include <stdlib.h>
#include <string.h>

/* Where the low bytes of the fields are that stb_image reads and does not tell. */
#define HEADER_SIZE_AT 14
#define BITS_AT 28
#define COMPRESSION_AT 30
#define OS2_HEADER_SIZE 12
#define OS2_BITS_AT 24
#define WITH_MASKS 3

typedef struct source {
    FILE *stream;
    bool ran_out; /* stb_image would go on with zeros */
} source;

static int read_bytes(void *user, char *data, int size) {
    source *from = user;
    const size_t count = fread(data, 1, (size_t)size, from->stream);
    from->ran_out |= count == 0;
    return (int)count;
}

static void skip_bytes(void *user, int count) {
    source *from = user;
    from->ran_out |= fseek(from->stream, count, SEEK_CUR) != 0;
}

static int is_at_end(void *user) {
    return ((source *)user)->ran_out;
}

static const stbi_io_callbacks callbacks = {read_bytes, skip_bytes, is_at_end};

static source from_start(const input_file *file) {
    return (source){file->stream, fseek(file->stream, 0, SEEK_SET) != 0};
}

static bool explain(const input_file *file, const source *from) {
    return from->ran_out ? FAIL("%s: truncated: the BMP data ends early", file->path)
                         : FAIL("%s: the BMP file is damaged or of a rare form (%s)", file->path,
                                stbi_failure_reason());
}

static bool is_grey(const uint8_t *rgb, size_t count) {
    for (size_t i = 0; i < count; i++, rgb += 3)
        if (rgb[0] != rgb[1] || rgb[1] != rgb[2])
            return false;
    return true;
}

/* A BMP file can hold a grey picture only by way of a palette. */
static bool deliver(input_file *file, const uint8_t *decoded, picture pixels, bool has_palette) {
    const size_t count = (size_t)(pixels.height * pixels.width);
    if (has_palette && is_grey(decoded, count))
        pixels.channels = 1;
    file->tensor = upright_view(&pixels, EXIF_UPRIGHT);
    if (!file->context)
        return true;
    uint8_t *data = map_input(file);
    if (!data)
        return false;
    if (pixels.channels > 1)
        memcpy(data, decoded, count * (size_t)pixels.channels);
    else
        for (size_t i = 0; i < count; i++)
            data[i] = decoded[3 * i];
    return true;
}

bool read_bmp(input_file *file) {
    uint8_t header[COMPRESSION_AT + 1];
    if (fread(header, 1, sizeof header, file->stream) != sizeof header)
        return explain(file, &(source){.ran_out = true});
    const bool is_os2 = header[HEADER_SIZE_AT] == OS2_HEADER_SIZE;
    const int32_t bits = header[is_os2 ? OS2_BITS_AT : BITS_AT];
    const int32_t compression = is_os2 ? 0 : header[COMPRESSION_AT];
    if (bits <= 8 && (compression == 1 || compression == 2))
        return FAIL("%s: a run-length encoded BMP is not supported; save it without compression", file->path);

    int width = 0;
    int height = 0;
    int channels = 0;
    source from = from_start(file);
    if (!stbi_info_from_callbacks(&callbacks, &from, &width, &height, &channels) || width < 1 || height == 0)
        return explain(file, &from);
    /* Without masks, a pixel's fourth byte is padding. Rows that run downwards have a negative height. */
    const picture pixels = {DLP_UINT8, llabs(height), width,
                            compression == WITH_MASKS && bits > 8 && channels == 4 ? 4 : 3};
    if (!check_picture_claim(file, pixels.height, width, (double)pixels.height * width * bits / 8))
        return false;
    if (pixels.height * width * pixels.channels > INT32_MAX)
        return FAIL("%s: a BMP of %" PRId64 "x%d is past the limit of 2 GiB", file->path, pixels.height,
                    width);
    file->tensor = upright_view(&pixels, EXIF_UPRIGHT);
    if (file->wants_only_bound)
        return true;

    from = from_start(file);
    uint8_t *decoded =
        stbi_load_from_callbacks(&callbacks, &from, &width, &height, &channels, (int)pixels.channels);
    const bool is_whole = decoded && !from.ran_out && height == pixels.height && width == pixels.width;
    const bool good = is_whole ? deliver(file, decoded, pixels, bits <= 8) : explain(file, &from);
    stbi_image_free(decoded);
    return good;
}
