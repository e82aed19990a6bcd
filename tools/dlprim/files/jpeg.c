/* JPEG through libjpeg-turbo. */
#include "files/picture.h"
#include "message.h"

#include <errno.h>
#include <inttypes.h>
#include <jpeglib.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <jerror.h> /* needs jpeglib.h first */

#define QUALITY 95
#define EXIF_MARKER (JPEG_APP0 + 1)
#define ICC_MARKER (JPEG_APP0 + 2)
#define MAX_MARKER_BYTES 0xFFFF
#define MAX_ICC_BYTES ((size_t)255 * 65519) /* the markers are counted in a byte */

/* Only libjpeg-turbo, from version 2, has calls for profiles. */
#if defined(LIBJPEG_TURBO_VERSION_NUMBER) && LIBJPEG_TURBO_VERSION_NUMBER >= 2000000
#define HAS_ICC_CALLS
#endif

typedef struct error_handler {
    struct jpeg_error_mgr base;
    const char *path;
    jmp_buf escape;
} error_handler;

static _Noreturn void on_error(j_common_ptr codec) {
    error_handler *handler = (error_handler *)codec->err;
    int code = handler->base.msg_code;
    if (code == JERR_FILE_WRITE) {
        say("%s: %s", handler->path, strerror(errno));
    } else if (code == JWRN_JPEG_EOF) {
        say("%s: truncated: the JPEG data ends early", handler->path);
    } else {
        char message[JMSG_LENGTH_MAX];
        handler->base.format_message(codec, message);
        say("%s: %s", handler->path, message);
    }
    longjmp(handler->escape, 1);
}

/* libjpeg only warns when it makes up pixels for missing or damaged data. The warnings let through here are
 * the quirks of real cameras, which lose nothing. */
static void on_message(j_common_ptr codec, int level) {
    int code = codec->err->msg_code;
    bool is_harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL;
#ifdef HAS_ICC_CALLS
    is_harmless |= code == JWRN_BOGUS_ICC;
#endif
    if (level < 0 && !is_harmless)
        on_error(codec);
}

static struct jpeg_error_mgr *handle_errors(error_handler *handler, const char *path) {
    jpeg_std_error(&handler->base);
    handler->base.error_exit = on_error;
    handler->base.emit_message = on_message;
    handler->path = path;
    return &handler->base;
}

static int32_t find_orientation(const struct jpeg_decompress_struct *jpeg) {
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
        if (marker->marker == EXIF_MARKER && has_exif_prefix(marker->data, marker->data_length))
            return exif_orientation(marker->data, marker->data_length);
    return EXIF_UPRIGHT;
}

#ifdef HAS_ICC_CALLS
static bool read_profile(struct jpeg_decompress_struct *jpeg, colour_profile *profile) {
    JOCTET *icc = NULL;
    unsigned int size = 0;
    const bool good = !jpeg_read_icc_profile(jpeg, &icc, &size) || keep_icc(profile, icc, size);
    free(icc);
    return good;
}

static void write_profile(struct jpeg_compress_struct *jpeg, const colour_profile *profile) {
    if (icc_fits(profile, jpeg->input_components))
        jpeg_write_icc_profile(jpeg, profile->icc, (unsigned int)profile->icc_size);
}
#else
#define read_profile(jpeg, profile) true
#define write_profile(jpeg, profile) (void)0
#endif

/* Every writer follows Photoshop, which stores 255 for no ink. */
static void read_inks(struct jpeg_decompress_struct *jpeg, uint8_t *rgb) {
    JSAMPARRAY row = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, 4 * jpeg->output_width, 1);
    while (jpeg->output_scanline < jpeg->output_height) {
        jpeg_read_scanlines(jpeg, row, 1);
        const uint8_t *inks = *row;
        for (JDIMENSION x = 0; x < jpeg->output_width; x++, inks += 4)
            for (int32_t c = 0; c < 3; c++)
                *rgb++ = (uint8_t)light_through_inks(inks[c], inks[3], UINT8_MAX);
    }
}

/* Huffman coding spends at least one bit on every block. */
static double least_file_bytes(const struct jpeg_decompress_struct *jpeg) {
    double blocks = 0;
    for (int32_t i = 0; i < jpeg->num_components; i++)
        blocks += (double)jpeg->comp_info[i].width_in_blocks * jpeg->comp_info[i].height_in_blocks;
    return blocks / 8;
}

static bool decode(struct jpeg_decompress_struct *jpeg, input_file *file) {
    jpeg_create_decompress(jpeg);
    jpeg_stdio_src(jpeg, file->stream);
    jpeg_save_markers(jpeg, EXIF_MARKER, MAX_MARKER_BYTES);
    jpeg_save_markers(jpeg, ICC_MARKER, MAX_MARKER_BYTES);
    jpeg_read_header(jpeg, TRUE);
    const bool is_cmyk = jpeg->out_color_space == JCS_CMYK;
    picture pixels = {DLP_UINT8, jpeg->image_height, jpeg->image_width, is_cmyk ? 3 : jpeg->num_components};
    if (jpeg->out_color_space != JCS_GRAYSCALE && jpeg->out_color_space != JCS_RGB && !is_cmyk)
        return FAIL("%s: a JPEG with %" PRId64 " channels is not supported; grey, RGB and CMYK are",
                    file->path, pixels.channels);
    if (!check_picture_claim(file, pixels.height, pixels.width, least_file_bytes(jpeg)))
        return false;
    file->tensor = upright_view(&pixels, find_orientation(jpeg));
    if (!file->context)
        return true;

    uint8_t *data = read_profile(jpeg, file->profile) ? map_input(file) : NULL;
    if (!data)
        return false;
    jpeg_start_decompress(jpeg);
    if (is_cmyk)
        read_inks(jpeg, data);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = data + jpeg->output_scanline * picture_row_bytes(&pixels);
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_decompress(jpeg);
    return true;
}

static void encode(struct jpeg_compress_struct *jpeg, const output_file *file, const picture *pixels) {
    jpeg_create_compress(jpeg);
    jpeg_stdio_dest(jpeg, file->stream);
    jpeg->image_height = (JDIMENSION)pixels->height;
    jpeg->image_width = (JDIMENSION)pixels->width;
    jpeg->input_components = (int)pixels->channels;
    jpeg->in_color_space = pixels->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, QUALITY, TRUE);
    jpeg_start_compress(jpeg, TRUE);
    write_profile(jpeg, file->profile);
    while (jpeg->next_scanline < jpeg->image_height) {
        JSAMPROW row = (JSAMPROW)file->data + jpeg->next_scanline * picture_row_bytes(pixels);
        jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
}

/* Errors jump back into these two, which have no variable that a jump could spoil. */
static bool try_decode(struct jpeg_decompress_struct *jpeg, error_handler *handler, input_file *file) {
    if (setjmp(handler->escape))
        return false;
    return decode(jpeg, file);
}

static bool try_encode(struct jpeg_compress_struct *jpeg, error_handler *handler, const output_file *file,
                       const picture *pixels) {
    if (setjmp(handler->escape))
        return false;
    encode(jpeg, file, pixels);
    return true;
}

bool read_jpeg(input_file *file) {
    error_handler handler;
    struct jpeg_decompress_struct jpeg = {.err = handle_errors(&handler, file->path)};
    bool good = try_decode(&jpeg, &handler, file);
    jpeg_destroy_decompress(&jpeg);
    return good;
}

bool write_jpeg(const output_file *file) {
    picture pixels;
    if (!output_as_picture(file, &pixels))
        return false;
    if (pixels.dtype != DLP_UINT8 || (pixels.channels != 1 && pixels.channels != 3))
        return FAIL("%s: JPEG holds uint8 with 1 or 3 channels, not %s with %" PRId64 "; write a .png file",
                    file->path, dlp_dtype_name(pixels.dtype), pixels.channels);
    if (icc_fits(file->profile, pixels.channels) && file->profile->icc_size > MAX_ICC_BYTES)
        return FAIL("%s: the colour profile is too large for JPEG; write a .png file", file->path);
    error_handler handler;
    struct jpeg_compress_struct jpeg = {.err = handle_errors(&handler, file->path)};
    bool good = try_encode(&jpeg, &handler, file, &pixels);
    jpeg_destroy_compress(&jpeg);
    return good;
}
