/* With --precision=fp16 the device holds a model's float32 ports as float16 too, where that loses nothing. */
#ifndef TOOL_MODEL_PRECISION_H
#define TOOL_MODEL_PRECISION_H

#include "model/session.h"

/* The type in which a picture that is scaled like this goes to the device. */
dlp_dtype fed_dtype(const model_session *session, int32_t index, const dlp_preprocess_params *params);

/* Gives float16 to an input that was read from a file, unless its values do not fit. */
bool narrow_input(model_session *session, int32_t index);

/* Gives the outputs their declared types, on the host. */
bool widen_outputs(model_session *session);

/* The elements of a tensor of any type, as float32. */
bool download_floats(dlp_context *context, const dlp_tensor *tensor, float *values);

#endif
