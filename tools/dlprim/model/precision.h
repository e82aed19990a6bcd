/* With --precision=fp16 the device holds even a model's float32 inputs and outputs as float16. */
#ifndef TOOL_MODEL_PRECISION_H
#define TOOL_MODEL_PRECISION_H

#include "model/session.h"

/* The type in which an input goes to the device. */
dlp_dtype fed_dtype(const model_session *session, int32_t index);

/* Gives that type to an input that was read from a file, unless it is small or its values do not fit. */
bool narrow_input(model_session *session, int32_t index);

/* Gives the outputs their declared types, on the host. It warns if they have overflowed. */
bool widen_outputs(model_session *session);

#endif
