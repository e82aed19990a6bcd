#include "job.h"
#include "message.h"
#include "verbs/verbs.h"

#define SIZE_NOT_GIVEN INT64_MIN

static const char help[] =
    "Usage: dlprim resize IN -o OUT --size=HxW [OPTIONS]\n\n"
    "Changes the height and width of a picture or a rank-4 tensor, and gives what TensorFlow, OpenCV,\n"
    "Pillow or PyTorch gives. Linear and cubic take float32, float16 and uint8.\n\n"
    "  dlprim resize photo.jpg -o small.png --size=240x320 --mode=cubic --match=pillow\n";

bool resize_main(int argc, char **argv) {
    static const dlp_layout layouts[] = {DLP_NHWC, DLP_NCHW};
    static const dlp_resize_match matches[] = {DLP_MATCH_TENSORFLOW, DLP_MATCH_OPENCV, DLP_MATCH_PILLOW,
                                               DLP_MATCH_PYTORCH};
    static const dlp_resize_mode modes[] = {DLP_RESIZE_NEAREST, DLP_RESIZE_LINEAR, DLP_RESIZE_CUBIC};
    dlp_resize_params params = {0};
    int64_t size[2] = {SIZE_NOT_GIVEN, SIZE_NOT_GIVEN};
    int32_t layout = 0;
    int32_t match = 0;
    int32_t mode = 0;
    const option_spec options[] = {
        {"size", "HxW", parse_size, size, "the new height and width"},
        {"layout", "nhwc|nchw", parse_choice, &layout, "the order of the axes (default nhwc)"},
        {"match", "tensorflow|opencv|pillow|pytorch", parse_choice, &match,
         "whose result to give (default tensorflow)"},
        {"align-corners", NULL, parse_flag, &params.align_corners, "TensorFlow's or PyTorch's align_corners"},
        {"half-pixel-centers", NULL, parse_flag, &params.half_pixel_centers,
         "as tf.image.resize does, or PyTorch's nearest-exact"},
        {"mode", "nearest|linear|cubic", parse_choice, &mode, "how to sample (default nearest)"},
        {"antialias", NULL, parse_flag, &params.antialias,
         "widen the filter when shrinking; Pillow always does"},
        {0},
    };
    job_options job = parse_job(argc, argv, help, options);
    if (size[0] == SIZE_NOT_GIVEN)
        usage_error("resize needs --size=HxW");
    params.height = size[0];
    params.width = size[1];
    params.layout = layouts[layout];
    params.match = matches[match];
    params.mode = modes[mode];
    return run_job(&job, &(operation){call_resize, &params, 1});
}
