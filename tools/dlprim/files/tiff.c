/* TIFF through libtiff. Its own conversion to RGBA keeps 8 bits and multiplies by alpha, so that serves only
 * the forms whose samples are not levels already. */
#include "files/picture.h"
#include "message.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>

#define COMPLAINT_BYTES 1024 /* as TIFFRGBAImageOK needs */

typedef struct tiff_page {
    uint32_t height, width;
    uint32_t block_height, block_width; /* of a tile or a strip */
    uint16_t bits, samples, sample_format, photometric, planar, compression, orientation;
    bool is_premultiplied;
} tiff_page;

/* The first one. Before version 4.5, libtiff's handlers take no pointer of their own. */
static char complaint[COMPLAINT_BYTES];

PRINTF_FORMAT(2, 0) static void on_error(const char *module, const char *format, va_list arguments) {
    (void)module;
    if (!*complaint)
        vsnprintf(complaint, sizeof complaint, format, arguments);
}

/* These codecs only warn when they make up pixels. Other warnings are about tags. */
PRINTF_FORMAT(2, 0) static void on_warning(const char *module, const char *format, va_list arguments) {
    if (module && (strstr(module, "JPEGLib") || strstr(module, "Fax") || strstr(module, "PackBits")))
        on_error(module, format, arguments);
}

static bool explain(const input_file *file) {
    return FAIL("%s: the TIFF data is damaged or truncated: %s", file->path, complaint);
}

/* Thumbnails and masks are not pages. */
static bool go_to_only_page(TIFF *tiff, const input_file *file) {
    int32_t pages = 0;
    tdir_t page = 0;
    do {
        uint32_t kind = 0;
        TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &kind);
        if (!(kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK))) {
            pages++;
            page = TIFFCurrentDirectory(tiff);
        }
        *complaint = '\0';
    } while (TIFFReadDirectory(tiff));
    if (*complaint || !TIFFSetDirectory(tiff, page))
        return explain(file);
    return pages == 1 ||
           FAIL("%s: the TIFF file has %" PRId32 " pages of full size; save the one that is meant on its own",
                file->path, pages);
}

static tiff_page describe(TIFF *tiff) {
    tiff_page page = {.photometric = PHOTOMETRIC_MINISBLACK};
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &page.height);
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &page.width);
    TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &page.photometric);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &page.bits);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &page.samples);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &page.sample_format);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_PLANARCONFIG, &page.planar);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_COMPRESSION, &page.compression);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_ORIENTATION, &page.orientation);
    if (TIFFIsTiled(tiff)) {
        TIFFGetField(tiff, TIFFTAG_TILELENGTH, &page.block_height);
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &page.block_width);
    } else {
        TIFFGetFieldDefaulted(tiff, TIFFTAG_ROWSPERSTRIP, &page.block_height);
        page.block_height = page.block_height < page.height ? page.block_height : page.height;
        page.block_width = page.width;
    }
    uint16_t extra_count = 0;
    const uint16_t *extras = NULL;
    TIFFGetFieldDefaulted(tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    page.is_premultiplied = extra_count == 1 && extras[0] == EXTRASAMPLE_ASSOCALPHA;
    return page;
}

/* The fewest bytes that hold one pixel, or 0 for a codec that has no such bound. */
static double least_pixel_bytes(const tiff_page *page) {
    const double bytes = (page->photometric == PHOTOMETRIC_YCBCR ? 1 : page->samples) * page->bits / 8.0;
    switch (page->compression) {
    case COMPRESSION_NONE:
        return bytes;
    case COMPRESSION_PACKBITS:
    case COMPRESSION_LZW:
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE:
        return bytes / 4096; /* the longest string of LZW, which does best */
    default:
        return 0;
    }
}

static bool check_page(const input_file *file, const tiff_page *page) {
    const double least = least_pixel_bytes(page);
    if (!check_picture_claim(file, page->height, page->width, least * page->height * page->width) ||
        !check_picture_claim(file, page->block_height, page->block_width,
                             least * page->block_height * page->block_width))
        return false;
    if (!TIFFIsCODECConfigured(page->compression))
        return FAIL("%s: this libtiff lacks TIFF compression %d", file->path, page->compression);
    if (page->sample_format != SAMPLEFORMAT_UINT || page->bits > 16)
        return FAIL("%s: the TIFF samples are %d-bit %s, but a picture is uint8 or uint16; save a .npy file",
                    file->path, page->bits,
                    page->sample_format == SAMPLEFORMAT_IEEEFP ? "floats"
                    : page->sample_format == SAMPLEFORMAT_UINT ? "integers"
                                                               : "signed numbers");
    return page->samples <= 4 ||
           FAIL("%s: the TIFF file has %d channels, but a picture has 1 to 4", file->path, page->samples);
}

static bool is_grey(const tiff_page *page) {
    return page->photometric == PHOTOMETRIC_MINISBLACK || page->photometric == PHOTOMETRIC_MINISWHITE;
}

static bool is_cmyk(const tiff_page *page) {
    return page->photometric == PHOTOMETRIC_SEPARATED && page->samples == 4;
}

static bool holds_levels(const tiff_page *page) {
    return (page->bits == 8 || page->bits == 16) &&
           (is_grey(page) || is_cmyk(page) || page->photometric == PHOTOMETRIC_RGB);
}

/* Reads the strip or tile at y and x. With separate planes, it has one channel. */
static bool read_block(TIFF *tiff, const tiff_page *page, uint32_t y, uint32_t x, uint16_t plane,
                       uint8_t *block, uint8_t *data) {
    const size_t pixel_bytes = (size_t)page->samples * page->bits / 8;
    const size_t part = page->planar == PLANARCONFIG_SEPARATE ? page->bits / 8U : pixel_bytes;
    const tmsize_t room = (tmsize_t)(part * page->block_height * page->block_width);
    if ((TIFFIsTiled(tiff) ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, plane), block, room)
                           : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, plane), block, room)) < 0)
        return false;
    const size_t columns = page->width - x < page->block_width ? page->width - x : page->block_width;
    for (size_t row = 0; row < page->block_height && y + row < page->height; row++) {
        const uint8_t *from = block + row * page->block_width * part;
        uint8_t *to = data + ((y + row) * page->width + x) * pixel_bytes + plane * part;
        if (part == pixel_bytes)
            memcpy(to, from, columns * part);
        else
            for (size_t i = 0; i < columns; i++)
                memcpy(to + i * pixel_bytes, from + i * part, part);
    }
    return true;
}

/* Turns inks, inverted grey and colours that were multiplied by alpha into plain levels, in place. */
static void straighten(const tiff_page *page, void *data) {
    const bool is_inverted = page->photometric == PHOTOMETRIC_MINISWHITE;
    if (!is_cmyk(page) && !is_inverted && !page->is_premultiplied)
        return;
    uint8_t *narrow = data;
    uint16_t *wide = data;
    const uint32_t white = page->bits == 8 ? UINT8_MAX : UINT16_MAX;
    const size_t colours = is_grey(page) ? 1 : 3;
    const size_t count = (size_t)page->height * page->width * page->samples;
    for (size_t pixel = 0; pixel < count; pixel += page->samples) {
        const size_t end = pixel + page->samples - 1;
        const uint32_t last = page->bits == 8 ? narrow[end] : wide[end];
        for (size_t i = pixel; i < pixel + colours && i <= end; i++) {
            uint32_t level = page->bits == 8 ? narrow[i] : wide[i];
            if (is_cmyk(page))
                level = light_through_inks(white - level, white - last, white);
            else if (page->is_premultiplied && last > 0)
                level = level < last ? level * white / last : white;
            level = is_inverted ? white - level : level;
            if (page->bits == 8)
                narrow[i] = (uint8_t)level;
            else
                wide[i] = (uint16_t)level;
        }
    }
}

static bool read_levels(TIFF *tiff, const input_file *file, const tiff_page *page, uint8_t *data) {
    uint8_t *block =
        allocate((int64_t)page->block_height * page->block_width, page->samples * page->bits / 8U);
    if (!block)
        return false;
    const uint16_t planes = page->planar == PLANARCONFIG_SEPARATE ? page->samples : 1;
    bool good = true;
    for (uint16_t plane = 0; plane < planes; plane++)
        for (uint32_t y = 0; good && y < page->height; y += page->block_height)
            for (uint32_t x = 0; good && x < page->width; x += page->block_width)
                good = read_block(tiff, page, y, x, plane, block, data) && !*complaint;
    free(block);
    if (good)
        straighten(page, data);
    return good || explain(file);
}

static bool read_converted(TIFF *tiff, const input_file *file, const tiff_page *page, uint8_t *data) {
    const size_t count = (size_t)page->height * page->width;
    uint32_t *colours = allocate((int64_t)count, sizeof *colours);
    if (!colours)
        return false;
    /* Asking for the file's own orientation leaves the rows as they are stored. */
    const bool good =
        TIFFReadRGBAImageOriented(tiff, page->width, page->height, colours, page->orientation, 1) &&
        !*complaint;
    for (size_t i = 0; good && i < count; i++) {
        *data++ = (uint8_t)TIFFGetR(colours[i]);
        if (!is_grey(page)) {
            *data++ = (uint8_t)TIFFGetG(colours[i]);
            *data++ = (uint8_t)TIFFGetB(colours[i]);
        }
    }
    free(colours);
    return good || explain(file);
}

static bool decode(TIFF *tiff, input_file *file) {
    const tiff_page page = describe(tiff);
    if (!check_page(file, &page))
        return false;
    picture pixels = {page.bits == 16 ? DLP_UINT16 : DLP_UINT8, page.height, page.width, page.samples};
    if (!holds_levels(&page)) {
        if (!TIFFRGBAImageOK(tiff, complaint))
            return FAIL("%s: this form of TIFF is not supported: %s", file->path, complaint);
        pixels.dtype = DLP_UINT8;
        pixels.channels = is_grey(&page) ? 1 : 3;
        if (page.samples != 1 && page.samples != pixels.channels)
            return FAIL("%s: TIFF with alpha is supported only as grey or RGB of 8 or 16 bits", file->path);
    }
    file->tensor = upright_view(&pixels, page.orientation);
    bool good = true;
    if (file->context) {
        uint32_t icc_size = 0;
        const void *icc = NULL;
        TIFFGetField(tiff, TIFFTAG_ICCPROFILE, &icc_size, &icc);
        uint8_t *data = keep_icc(file->profile, icc, icc_size) ? map_input(file) : NULL;
        *complaint = '\0';
        good = data && (holds_levels(&page) ? read_levels : read_converted)(tiff, file, &page, data);
    }
    if (is_cmyk(&page))
        file->tensor.shape.dims[3] = 3; /* the view passes over the black ink */
    return good;
}

bool read_tiff(input_file *file) {
    TIFFSetErrorHandler(on_error);
    TIFFSetWarningHandler(on_warning);
    *complaint = '\0';
    TIFF *tiff = TIFFOpen(file->path, "rm"); /* not mapped, so a file that shrinks is an error and no crash */
    if (!tiff)
        return explain(file);
    const bool good = go_to_only_page(tiff, file) && decode(tiff, file);
    TIFFClose(tiff);
    return good;
}
