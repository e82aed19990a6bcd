#include "job.h"
#include "message.h"
#include "verbs/verbs.h"

#define SIZE_NOT_GIVEN INT64_MIN

static const char help[] =
    "Usage: dlprim resize IN -o OUT --size=HxW [OPTIONS]\n\n"
    "Changes the height and width of a picture or a rank-4 tensor by nearest neighbour. It picks\n"
    "exactly the pixels that TensorFlow, OpenCV or Pillow picks; the default is also PyTorch's 'nearest'.\n\n"
    "  dlprim resize photo.jpg -o small.png --size=240x320 --match=pillow\n";

bool resize_main(int argc, char **argv) {
    static const dlp_layout layouts[] = {DLP_NHWC, DLP_NCHW};
    static const dlp_resize_match matches[] = {DLP_MATCH_TENSORFLOW, DLP_MATCH_OPENCV, DLP_MATCH_PILLOW};
    dlp_resize_params params = {0};
    int64_t size[2] = {SIZE_NOT_GIVEN, SIZE_NOT_GIVEN};
    int32_t layout = 0;
    int32_t match = 0;
    int32_t mode = 0;
    const option_spec options[] = {
        {"size", "HxW", parse_size, size, "the new height and width"},
        {"layout", "nhwc|nchw", parse_choice, &layout, "the order of the axes (default nhwc)"},
        {"match", "tensorflow|opencv|pillow", parse_choice, &match,
         "whose pixels to pick (default tensorflow)"},
        {"align-corners", NULL, parse_flag, &params.align_corners, "TensorFlow's align_corners"},
        {"half-pixel-centers", NULL, parse_flag, &params.half_pixel_centers,
         "TensorFlow's half_pixel_centers"},
        {"mode", "nearest", parse_choice, &mode, "how to sample"},
        {0},
    };
    job_options job = parse_job(argc, argv, help, options);
    if (size[0] == SIZE_NOT_GIVEN)
        usage_error("resize needs --size=HxW");
    params.height = size[0];
    params.width = size[1];
    params.layout = layouts[layout];
    params.match = matches[match];
    return run_job(&job, &(operation){call_resize, &params, 1});
}
