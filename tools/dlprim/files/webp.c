/* WebP through libwebp. */
#include "files/picture.h"
#include "message.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <webp/demux.h>

#define MAX_FILE_BYTES INT64_C(0xFFFFFFFE) /* the format's own limit */

/* It is empty if the file has none, and else points into the file's bytes. */
static WebPData find_chunk(const WebPDemuxer *chunks, const char *name) {
    WebPChunkIterator found;
    const WebPData data = WebPDemuxGetChunk(chunks, name, 1, &found) ? found.chunk : (WebPData){0};
    WebPDemuxReleaseChunkIterator(&found);
    return data;
}

static bool decode(input_file *file, WebPData bytes, const WebPDemuxer *chunks) {
    WebPBitstreamFeatures features;
    if (!chunks || WebPGetFeatures(bytes.bytes, bytes.size, &features) != VP8_STATUS_OK)
        return FAIL("%s: the WebP header is damaged", file->path);
    if (features.has_animation)
        return FAIL("%s: the WebP file is an animation; save the frame that is meant on its own", file->path);
    /* A side has 14 bits, so no picture is past the limit. */
    const picture pixels = {DLP_UINT8, features.height, features.width, features.has_alpha ? 4 : 3};
    const WebPData exif = find_chunk(chunks, "EXIF");
    const WebPData icc = find_chunk(chunks, "ICCP");
    file->tensor = upright_view(&pixels, exif_orientation(exif.bytes, exif.size));
    if (!file->context)
        return true;

    uint8_t *data = keep_icc(file->profile, icc.bytes, icc.size) ? map_input(file) : NULL;
    if (!data)
        return false;
    const size_t row_bytes = picture_row_bytes(&pixels);
    return (features.has_alpha ? WebPDecodeRGBAInto : WebPDecodeRGBInto)(
               bytes.bytes, bytes.size, data, row_bytes * (size_t)pixels.height, (int)row_bytes) ||
           FAIL("%s: the WebP data is damaged", file->path);
}

static bool parse(input_file *file, WebPData bytes) {
    WebPDemuxState state = WEBP_DEMUX_PARSE_ERROR;
    WebPDemuxer *chunks = WebPDemuxPartial(&bytes, &state);
    const bool good = state == WEBP_DEMUX_PARSING_HEADER || state == WEBP_DEMUX_PARSED_HEADER
                          ? FAIL("%s: truncated: the WebP data ends early", file->path)
                          : decode(file, bytes, chunks);
    WebPDemuxDelete(chunks);
    return good;
}

bool read_webp(input_file *file) {
    if (file->size > MAX_FILE_BYTES)
        return FAIL("%s: a WebP file cannot be larger than 4 GiB", file->path);
    uint8_t *bytes = allocate(file->size, 1);
    if (!bytes)
        return false;
    const size_t size = fread(bytes, 1, (size_t)file->size, file->stream);
    const bool good = ferror(file->stream) ? FAIL("%s: %s", file->path, strerror(errno))
                                           : parse(file, (WebPData){bytes, size});
    free(bytes);
    return good;
}
