/* PNG through libpng. Samples keep their values: 16 bits stay 16, and no gamma is applied. */
#include "files/picture.h"
#include "message.h"

#include <errno.h>
#include <png.h>
#include <string.h>
#include <zlib.h>

#define BEST_DEFLATE_RATIO 1032.0
#define CHUNK_BYTES (1 << 18)

/* libpng is told not to know these, so that they pass through unchanged. */
static const png_byte colour_chunk_names[] = "gAMA\0cHRM\0sRGB\0cICP";

/* libpng's error pointer is the address of the file's name. */
static _Noreturn void on_error(png_structp png, png_const_charp message) {
    say("%s: %s", *(const char **)png_get_error_ptr(png), message);
    png_longjmp(png, 1);
}

/* Warnings are about metadata, such as colour profiles; damage to the pixels is always an error. */
static void on_warning(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
}

static void read_bytes(png_structp png, png_bytep data, size_t bytes) {
    FILE *stream = png_get_io_ptr(png);
    if (fread(data, 1, bytes, stream) != bytes)
        png_error(png, feof(stream) ? "truncated: the PNG data ends early" : strerror(errno));
}

static void write_bytes(png_structp png, png_bytep data, size_t bytes) {
    if (fwrite(data, 1, bytes, png_get_io_ptr(png)) != bytes)
        png_error(png, strerror(errno));
}

static int32_t find_orientation(png_structp png, png_infop info) {
    png_uint_32 size = 0;
    png_bytep exif = NULL;
    return png_get_eXIf_1(png, info, &size, &exif) ? exif_orientation(exif, size) : EXIF_UPRIGHT;
}

/* libpng would otherwise refuse, or rewrite, the slightly wrong sRGB profiles that many programs embed. */
static void pass_colours_through(png_structp png) {
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, colour_chunk_names, MAX_COLOUR_CHUNKS);
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
}

static bool read_profile(png_structp png, png_infop info, colour_profile *profile) {
    png_unknown_chunkp chunks = NULL;
    const int32_t count = png_get_unknown_chunks(png, info, &chunks);
    for (int32_t i = 0; i < count && profile->chunk_count < MAX_COLOUR_CHUNKS; i++) {
        colour_chunk *kept = &profile->chunks[profile->chunk_count];
        if (chunks[i].size == 0 || chunks[i].size > sizeof kept->data)
            continue;
        memcpy(kept->name, chunks[i].name, sizeof kept->name);
        memcpy(kept->data, chunks[i].data, chunks[i].size);
        kept->size = chunks[i].size;
        profile->chunk_count++;
    }
    png_charp name = NULL;
    int compression = 0;
    png_bytep icc = NULL;
    png_uint_32 size = 0;
    return !png_get_iCCP(png, info, &name, &compression, &icc, &size) || keep_icc(profile, icc, size);
}

static void write_header(png_structp png, png_infop info, const output_file *file, int64_t channels) {
    const colour_profile *profile = file->profile;
    if (icc_fits(profile, channels)) {
        png_set_benign_errors(png, 1); /* a damaged profile need not cost the picture */
        png_set_iCCP(png, info, "ICC profile", PNG_COMPRESSION_TYPE_BASE, profile->icc,
                     (png_uint_32)profile->icc_size);
        if (!png_get_valid(png, info, PNG_INFO_iCCP))
            say("warning: %s: the input's colour profile is damaged, and is left out", file->path);
    }
    png_write_info(png, info);
    for (int32_t i = 0; i < profile->chunk_count; i++)
        png_write_chunk(png, profile->chunks[i].name, profile->chunks[i].data, profile->chunks[i].size);
}

static bool decode(png_structp png, png_infop info, input_file *file) {
    png_set_read_fn(png, file->stream, read_bytes);
    pass_colours_through(png);
    png_read_info(png, info);
    picture pixels = {.dtype = png_get_bit_depth(png, info) == 16 ? DLP_UINT16 : DLP_UINT8,
                      .height = png_get_image_height(png, info),
                      .width = png_get_image_width(png, info)};
    double stored_bytes = (double)pixels.height * (double)png_get_rowbytes(png, info);
    if (!check_picture_claim(file, pixels.height, pixels.width, stored_bytes / BEST_DEFLATE_RATIO))
        return false;

    png_set_expand(png); /* a palette to RGB, 1 to 4 bits to 8, and a transparent colour to alpha */
    if (host_is_little_endian())
        png_set_swap(png);
    int32_t passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    pixels.channels = png_get_channels(png, info);
    file->tensor = upright_view(&pixels, EXIF_UPRIGHT);
    if (file->wants_only_bound)
        return true;
    if (file->profile && !read_profile(png, info, file->profile))
        return false;

    /* The orientation may follow the pixels, so even the shape needs them read. */
    uint8_t *data = file->context ? map_input(file) : NULL;
    if (file->context && !data)
        return false;
    for (int32_t pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < (size_t)pixels.height; y++)
            png_read_row(png, data ? data + y * picture_row_bytes(&pixels) : NULL, NULL);
    png_read_end(png, info);
    dlp_buffer *buffer = file->tensor.buffer;
    file->tensor = upright_view(&pixels, find_orientation(png, info));
    file->tensor.buffer = buffer;
    file->tensor.owns_buffer = buffer != NULL;
    return true;
}

static void encode(png_structp png, png_infop info, const output_file *file, const picture *pixels) {
    static const int colour_types[] = {[1] = PNG_COLOR_TYPE_GRAY,
                                       [2] = PNG_COLOR_TYPE_GRAY_ALPHA,
                                       [3] = PNG_COLOR_TYPE_RGB,
                                       [4] = PNG_COLOR_TYPE_RGB_ALPHA};
    png_set_write_fn(png, file->stream, write_bytes, NULL);
    png_set_IHDR(png, info, (png_uint_32)pixels->width, (png_uint_32)pixels->height,
                 8 * dlp_dtype_size(pixels->dtype), colour_types[pixels->channels], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    /* Trying each filter and searching for matches takes several times as long, and gains little on photos.
     */
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_SUB);
    png_set_compression_level(png, Z_BEST_SPEED);
    png_set_compression_strategy(png, Z_RLE);
    png_set_compression_buffer_size(png, CHUNK_BYTES);
    pass_colours_through(png);
    write_header(png, info, file, pixels->channels);
    if (host_is_little_endian())
        png_set_swap(png);
    for (size_t y = 0; y < (size_t)pixels->height; y++)
        png_write_row(png, file->data + y * picture_row_bytes(pixels));
    png_write_end(png, NULL);
}

/* Errors jump back into these two, which have no variable that a jump could spoil. */
static bool try_decode(png_structp png, png_infop info, input_file *file) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* the limit is on pixels, not on a side */
    return decode(png, info, file);
}

static bool try_encode(png_structp png, png_infop info, const output_file *file, const picture *pixels) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    encode(png, info, file, pixels);
    return true;
}

bool read_png(input_file *file) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &file->path, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    bool good = info ? try_decode(png, info, file) : FAIL("%s: libpng could not start", file->path);
    png_destroy_read_struct(&png, &info, NULL);
    return good;
}

bool write_png(const output_file *file) {
    const char *path = file->path;
    picture pixels;
    if (!output_as_picture(file, &pixels))
        return false;
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &path, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    bool good = info ? try_encode(png, info, file, &pixels) : FAIL("%s: libpng could not start", path);
    png_destroy_write_struct(&png, &info);
    return good;
}
