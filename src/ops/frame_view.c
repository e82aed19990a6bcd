/* From a producer's offsets and pitches to the views that dlp_preprocess takes. */
#include <dlprim/camera.h>

#include "base/error.h"
#include "base/integer.h"

#include <string.h>

/* The bytes of a pixel in each plane. The chroma planes have half the rows and half the columns. */
static const uint8_t pixel_bytes[][DLP_MAX_PLANES] = {
    [DLP_PIXELS_RGB] = {3},     [DLP_PIXELS_BGR] = {3},        [DLP_PIXELS_RGBA] = {4},
    [DLP_PIXELS_BGRA] = {4},    [DLP_PIXELS_GREY] = {1},       [DLP_PIXELS_NV12] = {1, 2},
    [DLP_PIXELS_NV21] = {1, 2}, [DLP_PIXELS_I420] = {1, 1, 1}, [DLP_PIXELS_YUYV] = {2},
};

static dlp_status view_plane(dlp_buffer *buffer, const dlp_frame_layout *layout, int32_t index,
                             dlp_tensor *planes) {
    dlp_plane plane = layout->planes[index];
    const int64_t channels = pixel_bytes[layout->pixels][index];
    if (channels == 0)
        return plane.offset || plane.pitch || plane.buffer ? INVALID("the format has no such plane") : DLP_OK;
    const int64_t rows = ceil_div(layout->height, index ? 2 : 1);
    const int64_t columns = ceil_div(layout->width, index ? 2 : 1);
    const int64_t row_bytes = columns * channels;
    buffer = plane.buffer ? plane.buffer : index == 2 ? planes[1].buffer : buffer;
    REQUIRE_POINTER(buffer);
    if (plane.pitch == 0 && index == 2)
        plane.pitch = planes[1].strides[0];
    else if (plane.pitch == 0)
        plane.pitch = max_i64(row_bytes, index ? ceil_div(planes[0].strides[0] * channels, 2) : 0);
    const dlp_tensor *before = index ? &planes[index - 1] : NULL;
    if (plane.offset == 0 && before && before->buffer == buffer)
        plane.offset = before->offset + before->shape.dims[0] * before->strides[0];
    if (plane.pitch < row_bytes || plane.pitch > INT32_MAX)
        return INVALID("pitch %" PRId64 " does not suit rows of %" PRId64 " bytes", plane.pitch, row_bytes);
    return dlp_tensor_view(buffer, plane.offset, DLP_UINT8, DLP_SHAPE(rows, columns, channels),
                           (const int64_t[]){plane.pitch, channels, 1}, &planes[index]);
}

static dlp_status view(dlp_buffer *buffer, const dlp_frame_layout *layout, dlp_tensor *planes,
                       dlp_preprocess_params *params) {
    REQUIRE_POINTER(layout);
    REQUIRE_POINTER(planes);
    TRY(CHECK_RESERVED(layout));
    if ((uint32_t)layout->pixels >= (uint32_t)COUNT_OF(pixel_bytes))
        return INVALID("pixels %" PRId32 " is not a dlp_pixels", (int32_t)layout->pixels);
    if (min_i64(layout->height, layout->width) < 1 || max_i64(layout->height, layout->width) > INT32_MAX)
        return INVALID("a frame cannot have a height of %" PRId64 " and a width of %" PRId64, layout->height,
                       layout->width);
    dlp_tensor made[DLP_MAX_PLANES] = {{0}};
    for (int32_t i = 0; i < DLP_MAX_PLANES; i++) {
        const dlp_status status = view_plane(buffer, layout, i, made);
        if (status != DLP_OK) {
            dlp_private_prefix_error("plane %" PRId32, i);
            return status;
        }
    }
    memcpy(planes, made, sizeof made);
    if (!params)
        return DLP_OK;
    params->pixels = layout->pixels;
    for (int32_t i = 1; i < DLP_MAX_PLANES; i++)
        params->chroma[i - 1] = made[i].buffer ? &planes[i] : NULL;
    return DLP_OK;
}

dlp_status dlp_frame_view(dlp_buffer *buffer, const dlp_frame_layout *layout,
                          dlp_tensor planes[DLP_MAX_PLANES], dlp_preprocess_params *params) {
    return dlpi_within("frame_view", view(buffer, layout, planes, params));
}
