/* From a frame to boxes with a YOLOv8 or YOLO11 detector, as `yolo export format=onnx` writes it. */
#include "detector.h"
#include "files.h"

#include <stdio.h>

/* For a video, keep `input` and `output` from frame to frame: the model then only replays its plan. */
static bool detect(dlp_context *context, dlp_model *model, const dlp_tensor *frame, const char *labels) {
    dlp_preprocess_params letterbox;
    dlp_frame_transform transform;
    dlp_tensor input = {0};
    dlp_tensor output = {0};
    const bool good = choose_letterbox(model, &letterbox) &&
                      ok(dlp_preprocess_transform(frame->shape, &letterbox, 0, &transform)) &&
                      ok(dlp_preprocess(context, frame, &letterbox, &input)) &&
                      ok(dlp_model_run(model, &input, &output)) && print_boxes(&output, transform, labels);
    dlp_tensor_release(&output);
    dlp_tensor_release(&input);
    return good;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fputs("Usage: detect MODEL.onnx PHOTO.jpg LABELS.txt\n", stderr);
        return 2;
    }
    dlp_context *context = NULL;
    dlp_model *model = NULL;
    dlp_tensor frame = {0};
    const bool good = ok(dlp_context_create(NULL, &context)) &&
                      ok(dlp_model_load(context, argv[1], NULL, &model)) &&
                      ok(read_jpeg(context, argv[2], &frame)) && detect(context, model, &frame, argv[3]);
    dlp_tensor_release(&frame);
    dlp_model_release(model);
    dlp_context_release(context);
    return !good;
}
