#include "job.h"
#include "message.h"
#include "verbs/verbs.h"

#include <string.h>

#define SIZE_NOT_GIVEN INT64_MIN

static const char help[] =
    "Usage: dlprim resize IN -o OUT --size=HxW [OPTIONS]\n\n"
    "Changes the height and width of a picture or a tensor, and gives what TensorFlow, OpenCV, Pillow or\n"
    "PyTorch gives. The batch axis may be left out. Linear and cubic take float32, float16 and uint8.\n\n"
    "  dlprim resize photo.jpg -o small.png --size=240x320 --mode=cubic --match=pillow\n";

static dlp_tensor with_batch_axis(const dlp_tensor *item) {
    dlp_tensor batch = *item;
    batch.shape = DLP_SHAPE(1, item->shape.dims[0], item->shape.dims[1], item->shape.dims[2]);
    memcpy(batch.strides + 1, item->strides, 3 * sizeof *item->strides);
    return batch;
}

/* An input without a batch axis gives an output without one. */
static dlp_status resize_any(dlp_context *context, const dlp_tensor *input, const void *params,
                             dlp_tensor *output) {
    if (input->shape.rank != 3)
        return dlp_resize(context, input, params, output);
    const dlp_tensor batch = with_batch_axis(input);
    dlp_tensor result = output->buffer ? with_batch_axis(output) : *output;
    const dlp_status status = dlp_resize(context, &batch, params, &result);
    if (status != DLP_OK)
        return status;
    *output = result;
    return dlp_slice_view(output, &(dlp_slice_params){DLP_INTS(0), DLP_INTS(1), .shrink_mask = 1}, output);
}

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
    return run_job(&job, &(operation){resize_any, &params, 1});
}
