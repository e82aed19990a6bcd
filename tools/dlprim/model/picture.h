/* A picture as a model's input. What the options leave open comes from the input's declaration. */
#ifndef TOOL_MODEL_PICTURE_H
#define TOOL_MODEL_PICTURE_H

#include "frame_options.h"
#include "model/session.h"

bool feed_picture(model_session *session, int32_t index, const dlp_tensor *picture,
                  const frame_options *options);

/* Replaces an output that is a picture in floats or in planes with (1,H,W,C) levels. Any other stays as it
 * is. */
bool output_to_picture(model_session *session, dlp_tensor *output);

#endif
