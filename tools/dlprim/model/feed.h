/* Filling a model's inputs, from files or with made-up values. */
#ifndef TOOL_MODEL_FEED_H
#define TOOL_MODEL_FEED_H

#include "frame_options.h"
#include "model/feed_options.h"
#include "model/session.h"

/* Reads the files that were given, and leaves the other inputs zeroed. `frame` may be NULL for the defaults.
 */
bool feed_files(model_session *session, const feed_options *options, const frame_options *frame);

/* Refuses a session in which an input is still zeroed. */
bool check_fed(const model_session *session);

#define MAX_NOTE_BYTES 1024

/* Whether an input is neither fed nor of a known size; `note` then says which options would settle it. A
 * first axis that is open counts as 1. */
bool find_open_size(const model_session *session, const feed_options *options, char note[MAX_NOTE_BYTES]);

/* Fills the inputs that are still zeroed: float32 with fractions, and other types with zeros. */
bool make_up_inputs(model_session *session, const feed_options *options);

#endif
