/* A photograph's five likeliest classes. models/export_classifier.py writes a model and its labels. */
#include "files.h"

#include <dlprim/model.h>

#include <stdio.h>

/* clang-format off */
enum { PHOTO, INPUT, SCORES, CHANCES, BEST, CLASSES, TENSORS };
/* clang-format on */

int main(int argc, char **argv) {
    if (argc != 4) {
        fputs("Usage: classify MODEL.onnx PHOTO.jpg LABELS.txt\n", stderr);
        return 2;
    }
    const dlp_preprocess_params imagenet = {224, 224, .filter = DLP_FILTER_CUBIC_ANTIALIAS,
                                            .mean = {0.485F, 0.456F, 0.406F},
                                            .std = {0.229F, 0.224F, 0.225F}};
    dlp_tensor t[TENSORS] = {{0}};
    dlp_context *context = NULL;
    dlp_model *model = NULL;
    float best[5];
    int64_t classes[5];

    bool failed = dlp_context_create(NULL, &context) || dlp_model_load(context, argv[1], NULL, &model);
    const dlp_model_info *info = dlp_model_describe(model);
    const bool fits = failed || (info->input_count == 1 && info->output_count == 1);
    failed =
        failed || !fits || read_jpeg(context, argv[2], &t[PHOTO]) ||
        dlp_preprocess(context, &t[PHOTO], &imagenet, &t[INPUT]) ||
        dlp_model_run(model, &t[INPUT], &t[SCORES]) ||
        dlp_softmax(context, &t[SCORES], &(dlp_softmax_params){0}, &t[CHANCES]) ||
        dlp_top_k(context, &t[CHANCES], &(dlp_top_k_params){.axis = -1, .k = 5}, &t[BEST], &t[CLASSES]) ||
        dlp_tensor_download(&t[BEST], best, sizeof best) ||
        dlp_tensor_download(&t[CLASSES], classes, sizeof classes);
    if (failed)
        fprintf(stderr, "%s\n", fits ? dlp_last_error() : "a classifier has one input and one output");
    for (int32_t i = 0; !failed && i < 5; i++) {
        printf("%5.1f%%  ", 100 * best[i]);
        print_label(argv[3], classes[i]);
    }

    for (int32_t i = 0; i < TENSORS; i++)
        dlp_tensor_release(&t[i]);
    dlp_model_release(model);
    dlp_context_release(context);
    return failed;
}
