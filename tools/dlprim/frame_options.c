#include "frame_options.h"

#include "files/files.h"
#include "message.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One number for all three channels, or one each. */
static void parse_channels(const option_spec *option, const char *text) {
    float *values = option->target;
    const char *at = text;
    int32_t count = 0;
    for (bool more = true; more; count++) {
        char *end = NULL;
        const float value = strtof(at, &end);
        more = *end == ',';
        if (end == at || !isfinite(value) || (more ? count == 2 : *end != '\0' || count == 1))
            usage_error("--%s takes one number or three, as in R,G,B, not '%s'", option->name, text);
        for (int32_t c = count; c < 3; c++)
            values[c] = value;
        at = end + 1;
    }
}

static void parse_std(const option_spec *option, const char *text) {
    parse_channels(option, text);
    const float *values = option->target;
    if (values[0] == 0 || values[1] == 0 || values[2] == 0)
        usage_error("--%s cannot divide by 0 in '%s'", option->name, text);
}

static void parse_scale(const option_spec *option, const char *text) {
    char *end = NULL;
    const float value = strtof(text, &end);
    if (*end != '\0' || !isfinite(value) || value == 0)
        usage_error("--%s takes a number other than 0, not '%s'", option->name, text);
    *(float *)option->target = value;
}

static void parse_letterbox(const option_spec *option, const char *text) {
    dlp_preprocess_params *params = option->target;
    float levels[3];
    parse_channels(&(option_spec){.name = option->name, .target = levels}, text);
    for (int32_t c = 0; c < 3; c++) {
        if (levels[c] < 0 || levels[c] > UINT8_MAX || levels[c] != floorf(levels[c]))
            usage_error("--%s takes levels from 0 to 255, not '%s'", option->name, text);
        params->border[c] = (uint8_t)levels[c];
    }
    params->letterbox = true;
}

static void parse_crop(const option_spec *option, const char *text) {
    frame_options *options = option->target;
    dlp_ints list;
    parse_ints(&(option_spec){.name = option->name, .target = &list}, text);
    if (list.count != 4)
        usage_error("--%s takes Y,X,H,W, not '%s'", option->name, text);
    const int32_t count = options->params.region_count++;
    options->regions = grow(options->regions, count, sizeof *options->regions);
    if (!options->regions)
        exit(EXIT_FAILURE);
    options->regions[count] = (dlp_region){list.values[0], list.values[1], list.values[2], list.values[3]};
    options->params.regions = options->regions;
}

/* The choices of --pixels are in the order of dlp_pixels, and so for --matrix and --filter. */
void init_frame_options(frame_options *options) {
    *options = (frame_options){.size = {SIZE_NOT_GIVEN, SIZE_NOT_GIVEN},
                               .frame_size = {SIZE_NOT_GIVEN, SIZE_NOT_GIVEN},
                               .pixels = NOT_GIVEN,
                               .dtype = NOT_GIVEN,
                               .layout = NOT_GIVEN};
    dlp_preprocess_params *params = &options->params;
    const option_spec specs[] = {
        {"size", "HxW", parse_size, options->size, "the network's height and width"},
        {"pixels", "rgb|bgr|rgba|bgra|grey|nv12|nv21|i420|yuyv", parse_choice, &options->pixels,
         "the frame's format (default rgb, or what a picture holds)"},
        {"frame-size", "HxW", parse_size, options->frame_size,
         "the size of a raw frame, in a file with no header"},
        {"matrix", "bt601|bt709", parse_choice, &options->matrix, "the colours of YUV (default bt601)"},
        {"full-range", NULL, parse_flag, &params->full_range, "YUV takes 0 to 255, not 16 to 235"},
        {"chroma", "FILE", parse_text, &options->chroma_files[0],
         "a separate plane of U and V, or of I420's U; IN is then Y"},
        {"chroma-v", "FILE", parse_text, &options->chroma_files[1], "a separate plane of I420's V"},
        {"crop", "Y,X,H,W", parse_crop, options, "the region to take; repeat it for a batch"},
        {"filter", "linear|cubic|linear-antialias|cubic-antialias", parse_choice, &options->filter,
         "OpenCV's two filters or Pillow's (default linear)"},
        {"letterbox", "GREY|R,G,B", parse_letterbox, params,
         "keep the aspect ratio, with a border of this level"},
        {"scale", "X", parse_scale, &params->scale,
         "multiplies levels first (default 1/255, or 1 for uint8)"},
        {"mean", "R,G,B", parse_channels, params->mean, "is then subtracted (default 0)"},
        {"std", "R,G,B", parse_std, params->std, "then divides (default 1)"},
        {"dtype", "float32|float16|uint8", parse_choice, &options->dtype,
         "the result's type (default float32, or the model's)"},
        {"layout", "nchw|nhwc", parse_choice, &options->layout,
         "the order of its axes (default nchw, or the model's)"},
        {"bgr", NULL, parse_flag, &params->bgr, "write blue first"},
        {0},
    };
    static_assert(sizeof specs == sizeof options->specs, "FRAME_OPTION_COUNT counts the table");
    memcpy(options->specs, specs, sizeof specs);
}

void describe_raw_frame(frame_options *options) {
    static const int64_t channels[] = {[DLP_PIXELS_RGB] = 3,  [DLP_PIXELS_BGR] = 3,  [DLP_PIXELS_RGBA] = 4,
                                       [DLP_PIXELS_BGRA] = 4, [DLP_PIXELS_GREY] = 1, [DLP_PIXELS_NV12] = 1,
                                       [DLP_PIXELS_NV21] = 1, [DLP_PIXELS_I420] = 1, [DLP_PIXELS_YUYV] = 2};
    const int64_t height = options->frame_size[0];
    const int64_t width = options->frame_size[1];
    const int32_t pixels = options->pixels;
    if (height == SIZE_NOT_GIVEN)
        return;
    if (pixels == NOT_GIVEN || options->chroma_files[0])
        usage_error("--frame-size needs --pixels, and the whole frame in one file");
    if (height < 1 || width < 1 || height > DLP_MAX_RESIZE_SIDE || width > DLP_MAX_RESIZE_SIDE)
        usage_error("--frame-size takes sides from 1 to %" PRId64, (int64_t)DLP_MAX_RESIZE_SIDE);
    const bool is_planar =
        pixels == DLP_PIXELS_NV12 || pixels == DLP_PIXELS_NV21 || pixels == DLP_PIXELS_I420;
    if (is_planar && (height % 2 != 0 || width % 2 != 0))
        usage_error("--frame-size takes even sides for this format");
    options->raw_shape = DLP_SHAPE(is_planar ? height / 2 * 3 : height, width, channels[pixels]);
    options->raw_frame = &options->raw_shape;
}

bool load_chroma(dlp_context *context, frame_options *options) {
    for (int32_t i = 0; i < 2; i++) {
        if (!options->chroma_files[i])
            continue;
        if (!load_tensor(context, options->chroma_files[i], &options->chroma[i]))
            return false;
        options->params.chroma[i] = &options->chroma[i];
    }
    return true;
}

void release_frame_options(frame_options *options) {
    dlp_tensor_release(&options->chroma[0]);
    dlp_tensor_release(&options->chroma[1]);
    free(options->regions);
}

dlp_preprocess_params fit_frame(const frame_options *options, const dlp_tensor *input, dlp_tensor *frame) {
    static const dlp_dtype dtypes[] = {DLP_FLOAT32, DLP_FLOAT16, DLP_UINT8};
    dlp_preprocess_params params = options->params;
    params.height = options->size[0];
    params.width = options->size[1];
    params.matrix = (dlp_yuv_matrix)options->matrix;
    params.filter = (dlp_filter)options->filter;
    params.dtype = options->dtype == NOT_GIVEN ? DLP_FLOAT32 : dtypes[options->dtype];
    params.layout = options->layout == 1 ? DLP_NHWC : DLP_NCHW;

    *frame = *input;
    const int32_t last = frame->shape.rank - 1;
    const int64_t channels = last >= 2 ? frame->shape.dims[last] : 1;
    if (options->pixels != NOT_GIVEN) {
        params.pixels = (dlp_pixels)options->pixels;
    } else if (channels == 4) {
        params.pixels = DLP_PIXELS_RGBA;
    } else if (last == 3 && (channels == 1 || channels == 2)) {
        params.pixels = DLP_PIXELS_GREY;
        frame->shape.dims[last] = 1;
    }
    return params;
}

void json_transforms(json_writer *json, dlp_shape frame, const dlp_preprocess_params *params) {
    dlp_frame_transform transform;
    json_open(json, "transforms", '[');
    for (int32_t i = 0; dlp_preprocess_transform(frame, params, i, &transform) == DLP_OK; i++) {
        json_open(json, NULL, '{');
        json_number(json, "scale_x", transform.scale_x);
        json_number(json, "scale_y", transform.scale_y);
        json_number(json, "offset_x", transform.offset_x);
        json_number(json, "offset_y", transform.offset_y);
        json_close(json, '}');
    }
    json_close(json, ']');
}
