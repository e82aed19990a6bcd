#include "files/deep_frame.h"
#include "frame_options.h"
#include "job.h"
#include "message.h"
#include "verbs/verbs.h"

static const char help[] =
    "Usage: dlprim preprocess IN -o OUT --size=HxW [OPTIONS]\n\n"
    "Turns a picture or a camera frame into a network's input in one pass: colour conversion, crop, "
    "bilinear\n"
    "resize or letterbox, then (value / 255 - mean) / std. The result is float32 (1,3,H,W) in RGB order.\n"
    "A raw frame is a uint8 array: (H,W,C), or (H*3/2,W) for NV12, NV21 and I420.\n"
    "With --frame-size it is a file of just those bytes, as v4l2-ctl and ffmpeg write.\n"
    "--json adds the transforms that map boxes back to the frame.\n\n"
    "  dlprim preprocess photo.jpg -o input.npy --size=640x640 --letterbox=114\n";

static dlp_status call_fitted(dlp_context *context, const dlp_tensor *input, const void *options,
                              dlp_tensor *output) {
    dlp_tensor frame;
    const dlp_preprocess_params params = fit_frame(options, input, &frame);
    return preprocess_any_depth(context, &frame, &params, output);
}

static void report_transforms(json_writer *json, const dlp_tensor *input, const void *options) {
    dlp_tensor frame;
    const dlp_preprocess_params params = fit_frame(options, input, &frame);
    json_transforms(json, frame.shape, &params);
}

bool preprocess_main(int argc, char **argv) {
    frame_options options;
    init_frame_options(&options);
    job_options job = parse_job(argc, argv, help, options.specs);
    if (options.size[0] == SIZE_NOT_GIVEN)
        usage_error("preprocess needs --size=HxW");
    describe_raw_frame(&options);
    job.raw_frame = options.raw_frame;
    job.report = report_transforms;

    dlp_context *context = NULL;
    const bool good = open_context(job.device, &context) && load_chroma(context, &options) &&
                      run_job_on(context, &job, &(operation){call_fitted, &options, 1});
    release_frame_options(&options);
    dlp_context_release(context);
    return good;
}
