/* From a stream of frames to boxes. A camera's buffers are read where they lie, if the device can import
 * them. Otherwise each frame is uploaded while the model still runs on the one before. */
#include "capture.h"
#include "detector.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_SIDE 16384

typedef struct pipeline {
    dlp_context *context;
    dlp_model *model;
    const char *labels;
    capture source;
    dlp_buffer *imported[MAX_SLOTS];
    dlp_buffer *uploaded;      /* NULL if the slots are imported */
    dlp_fence *frame_was_read; /* it comes before the model's run, so that waiting for it is short */
    dlp_preprocess_params letterbox;
    dlp_frame_transform transform;
    dlp_tensor input, output;
} pipeline;

static bool prepare_buffers(pipeline *video) {
    const capture *source = &video->source;
    bool imports = source->camera_type != 0;
    for (int32_t slot = 0; imports && slot < source->slot_count; slot++)
        imports = ok(dlp_buffer_import_dma_buf(video->context, source->slots[slot].dma_buf, NULL,
                                               &video->imported[slot]));
    fputs(imports ? "Frames are read in place.\n" : "Frames are uploaded.\n", stderr);
    return imports ||
           (ok(dlp_buffer_create(video->context, (int64_t)source->frame_bytes, &video->uploaded)) &&
            ok(dlp_fence_create(video->context, &video->frame_was_read)));
}

/* Neither way waits for the last frame's run. */
static bool take_frame(pipeline *video, int32_t slot) {
    if (!video->uploaded)
        return ok(dlp_buffer_acquire(video->imported[slot]));
    const dlp_status status =
        dlp_buffer_upload_after(video->uploaded, 0, capture_read(&video->source, slot),
                                dlp_buffer_size(video->uploaded), video->frame_was_read);
    capture_end_read(&video->source, slot);
    return ok(status);
}

/* Returns once the camera may have the slot again, with the model still running. */
static bool start_run(pipeline *video, int32_t slot) {
    dlp_buffer *buffer = video->uploaded ? video->uploaded : video->imported[slot];
    dlp_fence **fence = &video->frame_was_read;
    dlp_tensor planes[DLP_MAX_PLANES];
    dlp_preprocess_params params = video->letterbox;
    params.matrix = video->source.matrix;
    params.full_range = video->source.full_range;
    dlp_fence_release(*fence);
    *fence = NULL;
    return ok(dlp_frame_view(buffer, &video->source.layout, planes, &params)) &&
           ok(dlp_preprocess_transform(planes[0].shape, &params, 0, &video->transform)) &&
           ok(dlp_preprocess(video->context, &planes[0], &params, &video->input)) &&
           ok(video->uploaded ? dlp_fence_create(video->context, fence)
                              : dlp_buffer_hand_back(buffer, fence)) &&
           ok(dlp_model_run(video->model, &video->input, &video->output)) &&
           (video->uploaded || ok(dlp_fence_wait(*fence)));
}

static bool print_frame(const pipeline *video, int64_t frame) {
    printf("frame %" PRId64 "\n", frame);
    return print_boxes(&video->output, video->transform, video->labels) && fflush(stdout) == 0;
}

static bool run(pipeline *video) {
    int64_t frame = 0;
    for (int32_t slot; (slot = capture_next(&video->source)) >= 0; frame++) {
        if (!take_frame(video, slot) || (frame > 0 && !print_frame(video, frame - 1)) ||
            !start_run(video, slot))
            return false;
        capture_return(&video->source, slot);
    }
    return frame == 0 || print_frame(video, frame - 1);
}

/* 0 unless it is an even number that a frame's side may be. */
static uint32_t read_side(const char *text) {
    char *end = NULL;
    const int64_t side = strtoll(text, &end, 10);
    return !*end && side > 0 && side <= MAX_SIDE && side % 2 == 0 ? (uint32_t)side : 0;
}

int main(int argc, char **argv) {
    if (argc < 6 || argc > 7 || !read_side(argv[3]) || !read_side(argv[4])) {
        fputs("Usage: camera MODEL.onnx SOURCE WIDTH HEIGHT LABELS.txt [FORMAT]\n"
              "SOURCE is a V4L2 camera, a file of raw frames, or - for standard input. The sides are even.\n"
              "FORMAT is that of raw frames: " RAW_FORMATS ". The first is the default.\n",
              stderr);
        return 2;
    }
    pipeline video = {.labels = argv[5]};
    capture_open(&video.source, argv[2], read_side(argv[3]), read_side(argv[4]), argc > 6 ? argv[6] : "nv12");
    const bool good = ok(dlp_context_create(NULL, &video.context)) &&
                      ok(dlp_model_load(video.context, argv[1], NULL, &video.model)) &&
                      choose_letterbox(video.model, &video.letterbox) && prepare_buffers(&video) &&
                      run(&video);
    dlp_tensor_release(&video.output);
    dlp_tensor_release(&video.input);
    dlp_fence_release(video.frame_was_read);
    dlp_buffer_release(video.uploaded);
    for (int32_t slot = 0; slot < MAX_SLOTS; slot++)
        dlp_buffer_release(video.imported[slot]);
    dlp_model_release(video.model);
    dlp_context_release(video.context);
    capture_close(&video.source);
    return !good;
}
