#include "ops/frame.h"

#include "base/error.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/resample.h"

static const struct pixel_format {
    const char *name, *shape;
    int32_t channels;
    int32_t order[3]; /* where R, G and B lie in a pixel, or Y, U and V in their group of bytes */
} formats[] = {
    [DLP_PIXELS_RGB] = {"RGB", "(H,W,3)", 3, {0, 1, 2}},
    [DLP_PIXELS_BGR] = {"BGR", "(H,W,3)", 3, {2, 1, 0}},
    [DLP_PIXELS_RGBA] = {"RGBA", "(H,W,4)", 4, {0, 1, 2}},
    [DLP_PIXELS_BGRA] = {"BGRA", "(H,W,4)", 4, {2, 1, 0}},
    [DLP_PIXELS_GREY] = {"grey", "(H,W)", 1, {0, 0, 0}},
    [DLP_PIXELS_NV12] = {"NV12", "(H*3/2,W)", 1, {0, 0, 1}},
    [DLP_PIXELS_NV21] = {"NV21", "(H*3/2,W)", 1, {0, 1, 0}},
    [DLP_PIXELS_I420] = {"I420", "(H*3/2,W)", 1, {0, 0, 0}},
    [DLP_PIXELS_YUYV] = {"YUYV", "(H,W,2) or (H,W*2)", 2, {0, 1, 1}},
};

static bool is_420(dlp_pixels pixels) {
    return pixels >= DLP_PIXELS_NV12 && pixels <= DLP_PIXELS_I420;
}

static int32_t row_axis(const dlp_shape *plane) {
    return plane->rank == 4;
}

/* Whether the shape is rows of pixels with that many channels. Pairs may also come flattened. */
static bool read_sides(const dlp_shape *plane, int32_t channels, dlp_region *sides) {
    if (plane->rank < 2 || plane->rank > 4 || (plane->rank == 4 && plane->dims[0] != 1))
        return false;
    const int64_t *dims = &plane->dims[row_axis(plane)];
    const int64_t found = plane->rank == 2 ? 1 : dims[2];
    const bool flattened = channels == 2 && found == 1 && dims[1] % 2 == 0;
    *sides = (dlp_region){.height = dims[0], .width = flattened ? dims[1] / 2 : dims[1]};
    return found == channels || flattened;
}

static dlp_status check_chroma(const dlp_preprocess_params *params, const dlp_region *whole) {
    const char *name = formats[params->pixels].name;
    const int32_t planes = params->pixels == DLP_PIXELS_I420 ? 2 : is_420(params->pixels);
    for (int32_t i = 0; i < 2; i++)
        if ((params->chroma[i] != NULL) != (i < planes))
            return INVALID("chroma[%" PRId32 "] is %s, but %s has %" PRId32 " chroma planes of its own", i,
                           params->chroma[i] ? "set" : "NULL", name, planes);
    const int64_t height = ceil_div(whole->height, 2);
    const int64_t width = ceil_div(whole->width, 2);
    for (int32_t i = 0; i < planes; i++) {
        const dlp_shape *shape = &params->chroma[i]->shape;
        dlp_region sides;
        TRY(dlpi_within("chroma", dlpi_shape_check(shape)));
        if (!read_sides(shape, planes == 1 ? 2 : 1, &sides) || sides.height != height || sides.width != width)
            return INVALID("chroma[%" PRId32 "] is %s, but %s with %" PRId64 "x%" PRId64
                           " pixels needs (%" PRId64 ",%" PRId64 "%s)",
                           i, SHAPE_TEXT(*shape), name, whole->height, whole->width, height, width,
                           planes == 1 ? ",2" : "");
    }
    return DLP_OK;
}

dlp_status dlpi_frame_check(const dlp_shape *frame, const dlp_preprocess_params *params, dlp_region *whole) {
    if ((uint32_t)params->pixels > DLP_PIXELS_YUYV)
        return INVALID("pixels %" PRId32 " is not a dlp_pixels", (int32_t)params->pixels);
    if ((uint32_t)params->matrix > DLP_BT709)
        return INVALID("matrix %" PRId32 " is not a dlp_yuv_matrix", (int32_t)params->matrix);
    const struct pixel_format *format = &formats[params->pixels];
    const bool separate = params->chroma[0] || params->chroma[1];
    if (!read_sides(frame, format->channels, whole))
        return INVALID("the frame is %s, but %s needs %s", SHAPE_TEXT(*frame), format->name,
                       separate && is_420(params->pixels) ? "(H,W)" : format->shape);
    if (whole->height == 0 || whole->width == 0)
        return INVALID("the frame %s has a height or width of 0", SHAPE_TEXT(*frame));
    if (separate)
        return check_chroma(params, whole);
    if (params->pixels >= DLP_PIXELS_NV12 && whole->width % 2 != 0)
        return INVALID("the frame %s is %" PRId64 " pixels wide, but %s needs an even width",
                       SHAPE_TEXT(*frame), whole->width, format->name);
    if (is_420(params->pixels)) {
        if (whole->height % 3 != 0)
            return INVALID("the frame %s has %" PRId64 " rows, but %s needs H*3/2 for an even height H",
                           SHAPE_TEXT(*frame), whole->height, format->name);
        whole->height = whole->height / 3 * 2;
    }
    return DLP_OK;
}

/* One of a plane's `channels`. */
static resample_input channel_of(const dlp_tensor *plane, int32_t channels, int32_t channel) {
    const int32_t rows = row_axis(&plane->shape);
    int64_t column_stride = dlpi_byte_stride(plane, rows + 1);
    int64_t channel_stride = plane->shape.rank > 2 ? dlpi_byte_stride(plane, rows + 2) : 0;
    if (channels == 2 && (plane->shape.rank == 2 || plane->shape.dims[rows + 2] == 1)) {
        channel_stride = column_stride;
        column_stride *= 2;
    }
    resample_input input = dlpi_resample_input(plane, dlpi_byte_stride(plane, rows), column_stride);
    input.offset += channel * channel_stride;
    return input;
}

/* Chroma rows are half as long as the frame's, so they lie two to a row, and V may start in mid-row. */
static resample_input packed_i420_chroma(const dlp_tensor *frame, const dlp_region *whole,
                                         int32_t component) {
    resample_input input = channel_of(frame, 1, 0);
    const int64_t pitch = input.plane.row_stride;
    const int64_t half_row = whole->width / 2 * input.plane.column_stride;
    const int64_t first = component == 2 ? whole->height / 2 : 0;
    input.offset += (whole->height + first / 2) * pitch + first % 2 * half_row;
    input.plane.row_stride = first % 2 ? pitch - half_row : half_row;
    input.plane.row_pair_stride = pitch;
    return input;
}

/* Component 1 is U, and 2 is V. */
static resample_input chroma_of(const dlp_tensor *frame, const dlp_preprocess_params *params,
                                const dlp_region *whole, int32_t component) {
    const int32_t channel = formats[params->pixels].order[component];
    if (params->pixels == DLP_PIXELS_I420)
        return params->chroma[0] ? channel_of(params->chroma[component - 1], 1, 0)
                                 : packed_i420_chroma(frame, whole, component);
    resample_input input = channel_of(params->chroma[0] ? params->chroma[0] : frame, 2, channel);
    if (params->pixels == DLP_PIXELS_YUYV) {
        input.offset += (component - 1) * input.plane.column_stride;
        input.plane.column_stride *= 2;
    } else if (!params->chroma[0]) {
        input.offset += whole->height * input.plane.row_stride;
    }
    return input;
}

static void set_conversion(const dlp_preprocess_params *params, resample_colour *colour) {
    const double red = params->matrix == DLP_BT709 ? 0.2126 : 0.299;
    const double blue = params->matrix == DLP_BT709 ? 0.0722 : 0.114;
    const double green = 1 - red - blue;
    const double black = params->full_range ? 0 : 16;
    const double luma = params->full_range ? 1 : 255.0 / 219;
    const double chroma = params->full_range ? 2 : 2 * 255.0 / 224;
    const double from_u[3] = {0, -chroma * (1 - blue) * blue / green, chroma * (1 - blue)};
    const double from_v[3] = {chroma * (1 - red), -chroma * (1 - red) * red / green, 0};
    colour->least_luma = (float)black;
    colour->luma = (float)luma;
    for (int32_t c = 0; c < 3; c++) {
        colour->from_u[c] = (float)from_u[c];
        colour->from_v[c] = (float)from_v[c];
        colour->offset[c] = (float)(-black * luma - 128 * (from_u[c] + from_v[c]));
    }
}

void dlpi_frame_read(const dlp_tensor *frame, const dlp_preprocess_params *params, const dlp_region *whole,
                     resample_job *job) {
    const struct pixel_format *format = &formats[params->pixels];
    job->source = params->pixels >= DLP_PIXELS_NV12 ? SAMPLE_YUV : SAMPLE_RGB;
    job->source_height = whole->height;
    for (int32_t c = 0; c < 3; c++) {
        if (job->source == SAMPLE_RGB || c == 0) {
            job->inputs[c] = channel_of(frame, format->channels, format->order[c]);
        } else {
            job->inputs[c] = chroma_of(frame, params, whole, c);
            job->inputs[c].plane.row_shift = is_420(params->pixels);
            job->inputs[c].plane.column_shift = 1;
        }
    }
    set_conversion(params, &job->colour);
}
