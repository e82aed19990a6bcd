/* What comes before and after a YOLOv8 or YOLO11 detector. Each function says why it fails, and is then
 * false. */
#ifndef EXAMPLES_DETECTOR_H
#define EXAMPLES_DETECTOR_H

#include <dlprim/dlprim.h>
#include <dlprim/model.h>

bool fail(const char *reason);
bool ok(dlp_status status);

/* How a frame becomes this model's input. */
bool choose_letterbox(const dlp_model *model, dlp_preprocess_params *letterbox);

/* Waits for the model's output, and prints a line for each object, in the frame's pixels. */
bool print_boxes(const dlp_tensor *output, dlp_frame_transform transform, const char *labels);

#endif
