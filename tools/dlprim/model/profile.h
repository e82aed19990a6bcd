/* Where a model's time goes, for --profile. */
#ifndef TOOL_MODEL_PROFILE_H
#define TOOL_MODEL_PROFILE_H

#include "model/session.h"

typedef struct kept_step {
    dlp_step_profile step;
    char *text; /* holds the step's strings */
} kept_step;

typedef struct model_profile {
    kept_step *steps;
    int32_t count;
    bool out_of_memory;
} model_profile;

bool take_profile(model_session *session, model_profile *profile);
void print_profile(const model_profile *profile);
void json_profile(json_writer *json, const model_profile *profile);
void release_profile(model_profile *profile);

#endif
