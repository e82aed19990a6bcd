/* A model on one device, with its tensors: what run, info and bench share. */
#ifndef TOOL_MODEL_SESSION_H
#define TOOL_MODEL_SESSION_H

#include "job.h"

#include <dlprim/model.h>

/* How an input was made from a picture. `frame` has rank 0 if it was not. */
typedef struct picture_fit {
    dlp_shape frame;
    dlp_preprocess_params params;
} picture_fit;

typedef struct model_session {
    dlp_context *context;
    dlp_model *model;
    const dlp_model_info *info;
    dlp_tensor *inputs, *outputs; /* zeroed until they are fed or made */
    picture_fit *pictures;        /* one for each input */
    double load_ms, prepare_ms;
    job_result result;
} model_session;

/* Loads job->input on job->device. Close the session even if this fails. */
bool open_session(const job_options *job, model_session *session);
void close_session(model_session *session);

/* Plans and compiles for the inputs, and creates the outputs. It prints nothing. */
dlp_status prepare_session(model_session *session);

/* Prepares, runs once, and times job->repeat runs more. */
bool run_session(model_session *session, const job_options *job);

/* The members on memory and work, which describe the last plan. */
void json_plan(json_writer *json, const dlp_model_info *info);

/* Those, with the members of every job and the times taken to load and to prepare. */
void json_session(json_writer *json, const model_session *session, const job_options *job);

#endif
