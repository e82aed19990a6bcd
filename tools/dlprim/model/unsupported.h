/* What a model uses that dlprim cannot run, and where. */
#ifndef TOOL_MODEL_UNSUPPORTED_H
#define TOOL_MODEL_UNSUPPORTED_H

#include "json.h"

#include <dlprim/model.h>

/* Each reason once, with its first few places. */
bool print_unsupported(const dlp_inspection *file);

/* The member "unsupported", with every place. */
void json_unsupported(json_writer *json, const dlp_inspection *file);

#endif
