#include "files/files.h"
#include "job.h"
#include "message.h"
#include "verbs/verbs.h"

#include <math.h>
#include <stdlib.h>

#define NOT_GIVEN (-1)
#define SIZE_NOT_GIVEN INT64_MIN

static const char help[] =
    "Usage: dlprim preprocess IN -o OUT --size=HxW [OPTIONS]\n\n"
    "Turns a picture or a camera frame into a network's input in one pass: colour conversion, crop, "
    "bilinear\n"
    "resize or letterbox, then (value / 255 - mean) / std. The result is float32 (1,3,H,W) in RGB order.\n"
    "A raw frame is a uint8 array: (H,W,C), or (H*3/2,W) for NV12, NV21 and I420.\n"
    "--json adds the transforms that map boxes back to the frame.\n\n"
    "  dlprim preprocess photo.jpg -o input.npy --size=640x640 --letterbox=114\n";

/* The choices of --pixels are in the order of dlp_pixels, and so for the others. */
typedef struct preprocess_job {
    dlp_preprocess_params params;
    int32_t pixels;
    dlp_region *regions;
} preprocess_job;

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

/* `regions` has room for one per argument. */
static void parse_crop(const option_spec *option, const char *text) {
    preprocess_job *job = option->target;
    dlp_ints list;
    parse_ints(&(option_spec){.name = option->name, .target = &list}, text);
    if (list.count != 4)
        usage_error("--%s takes Y,X,H,W, not '%s'", option->name, text);
    job->regions[job->params.region_count++] =
        (dlp_region){list.values[0], list.values[1], list.values[2], list.values[3]};
    job->params.regions = job->regions;
}

/* Without --pixels, the channels of a picture say what it is. Alpha is ignored, and of 16 bits the high 8
 * count. */
static dlp_preprocess_params fit_to_input(const preprocess_job *job, const dlp_tensor *input,
                                          dlp_tensor *frame) {
    dlp_preprocess_params params = job->params;
    *frame = *input;
    if (frame->dtype == DLP_UINT16) {
        frame->dtype = DLP_UINT8;
        frame->offset++;
        for (int32_t axis = 0; axis < frame->shape.rank; axis++)
            frame->strides[axis] *= 2;
    }
    const int32_t last = frame->shape.rank - 1;
    const int64_t channels = last >= 2 ? frame->shape.dims[last] : 1;
    if (job->pixels != NOT_GIVEN) {
        params.pixels = (dlp_pixels)job->pixels;
    } else if (channels == 4) {
        params.pixels = DLP_PIXELS_RGBA;
    } else if (last == 3 && (channels == 1 || channels == 2)) {
        params.pixels = DLP_PIXELS_GREY;
        frame->shape.dims[last] = 1;
    }
    return params;
}

static dlp_status call_fitted(dlp_context *context, const dlp_tensor *input, const void *job,
                              dlp_tensor *output) {
    dlp_tensor frame;
    const dlp_preprocess_params params = fit_to_input(job, input, &frame);
    return dlp_preprocess(context, &frame, &params, output);
}

static void report_transforms(json_writer *json, const dlp_tensor *input, const void *job) {
    dlp_tensor frame;
    const dlp_preprocess_params params = fit_to_input(job, input, &frame);
    dlp_frame_transform transform;
    json_open(json, "transforms", '[');
    for (int32_t i = 0; dlp_preprocess_transform(frame.shape, &params, i, &transform) == DLP_OK; i++) {
        json_open(json, NULL, '{');
        json_number(json, "scale_x", transform.scale_x);
        json_number(json, "scale_y", transform.scale_y);
        json_number(json, "offset_x", transform.offset_x);
        json_number(json, "offset_y", transform.offset_y);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static bool run_with_planes(const job_options *options, const char *const *files, preprocess_job *job) {
    dlp_context *context = NULL;
    dlp_tensor planes[2] = {{0}};
    bool good = open_context(options->device, &context);
    for (int32_t i = 0; good && i < 2; i++) {
        good = !files[i] || load_tensor(context, files[i], &planes[i]);
        job->params.chroma[i] = files[i] ? &planes[i] : NULL;
    }
    good = good && run_job_on(context, options, &(operation){call_fitted, job, 1});
    for (int32_t i = 0; i < 2; i++) {
        job->params.chroma[i] = NULL;
        dlp_tensor_release(&planes[i]);
    }
    dlp_context_release(context);
    return good;
}

bool preprocess_main(int argc, char **argv) {
    static const dlp_dtype dtypes[] = {DLP_FLOAT32, DLP_FLOAT16, DLP_UINT8};
    preprocess_job job = {.pixels = NOT_GIVEN, .regions = allocate(argc, sizeof *job.regions)};
    if (!job.regions)
        return false;
    dlp_preprocess_params *params = &job.params;
    int64_t size[2] = {SIZE_NOT_GIVEN, SIZE_NOT_GIVEN};
    const char *planes[2] = {NULL, NULL};
    int32_t matrix = 0;
    int32_t filter = 0;
    int32_t dtype = 0;
    int32_t layout = 0;
    const option_spec specs[] = {
        {"size", "HxW", parse_size, size, "the network's height and width"},
        {"pixels", "rgb|bgr|rgba|bgra|grey|nv12|nv21|i420|yuyv", parse_choice, &job.pixels,
         "the frame's format (default rgb, or what a picture holds)"},
        {"matrix", "bt601|bt709", parse_choice, &matrix, "the colours of YUV (default bt601)"},
        {"full-range", NULL, parse_flag, &params->full_range, "YUV takes 0 to 255, not 16 to 235"},
        {"chroma", "FILE", parse_text, &planes[0],
         "a separate plane of U and V, or of I420's U; IN is then Y"},
        {"chroma-v", "FILE", parse_text, &planes[1], "a separate plane of I420's V"},
        {"crop", "Y,X,H,W", parse_crop, &job, "the region to take; repeat it for a batch"},
        {"filter", "linear|cubic|linear-antialias|cubic-antialias", parse_choice, &filter,
         "OpenCV's two filters or Pillow's (default linear)"},
        {"letterbox", "GREY|R,G,B", parse_letterbox, params,
         "keep the aspect ratio, with a border of this level"},
        {"scale", "X", parse_scale, &params->scale,
         "multiplies levels first (default 1/255, or 1 for uint8)"},
        {"mean", "R,G,B", parse_channels, params->mean, "is then subtracted (default 0)"},
        {"std", "R,G,B", parse_std, params->std, "then divides (default 1)"},
        {"dtype", "float32|float16|uint8", parse_choice, &dtype, "the output's type (default float32)"},
        {"layout", "nchw|nhwc", parse_choice, &layout, "the order of its axes (default nchw)"},
        {"bgr", NULL, parse_flag, &params->bgr, "write blue first"},
        {0},
    };
    job_options options = parse_job(argc, argv, help, specs);
    if (size[0] == SIZE_NOT_GIVEN)
        usage_error("preprocess needs --size=HxW");
    options.report = report_transforms;
    params->height = size[0];
    params->width = size[1];
    params->matrix = (dlp_yuv_matrix)matrix;
    params->filter = (dlp_filter)filter;
    params->dtype = dtypes[dtype];
    params->channels_last = layout == 1;
    const bool good = run_with_planes(&options, planes, &job);
    free(job.regions);
    return good;
}
