/* A session whose tensors stay on the host while its devices work on pieces of them. */
#ifndef TOOL_MODEL_PIECES_H
#define TOOL_MODEL_PIECES_H

#include "model/session.h"

/* From now on the session runs in pieces. Inputs that are already on the device move to the host. */
bool keep_tensors_on_host(model_session *session);

/* Runs once, with a progress bar on a terminal, and times job->repeat runs more. */
bool run_in_pieces(model_session *session, const job_options *job);

void json_pieces(json_writer *json, const model_session *session);

/* int64_t, from a number of bytes with K, M or G for powers of 1024. */
option_parser parse_bytes;

/* Replaces a tensor by a dense copy on another context. */
bool move_tensor(dlp_context *context, dlp_tensor *tensor);

#endif
