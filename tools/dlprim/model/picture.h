/* A picture as a model's input. What the options leave open comes from the input's declaration. */
#ifndef TOOL_MODEL_PICTURE_H
#define TOOL_MODEL_PICTURE_H

#include "frame_options.h"
#include "model/session.h"

bool feed_picture(model_session *session, int32_t index, const dlp_tensor *picture,
                  const frame_options *options);

#endif
