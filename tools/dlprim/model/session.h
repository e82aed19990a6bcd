/* A model on its devices, with its tensors: what run, info and bench share. */
#ifndef TOOL_MODEL_SESSION_H
#define TOOL_MODEL_SESSION_H

#include "job.h"
#include "model/feed_options.h"

#include <dlprim/tiling.h>

/* How an input was made from a picture. `frame` has rank 0 if it was not. */
typedef struct picture_fit {
    dlp_shape frame;
    dlp_preprocess_params params;
    dlp_tensor original; /* (1,H,W,3) levels, if the options ask to keep them */
} picture_fit;

typedef struct model_session {
    int32_t device_count;
    dlp_context *devices[DLP_MAX_SHARING_DEVICES];
    dlp_model *models[DLP_MAX_SHARING_DEVICES];
    dlp_context *host;    /* NULL unless the model runs in pieces */
    dlp_context *context; /* that of the tensors: the host, or else the one device */
    bool is_float16;
    dlp_context *converter; /* casts inputs and outputs on the host; NULL until it is needed */
    dlp_tiling_report pieces;
    dlp_status load_status;
    const dlp_model_info *info;
    dlp_tensor *inputs, *outputs; /* zeroed until they are fed or made */
    picture_fit *pictures;        /* one for each input */
    double load_ms, prepare_ms;
    job_result result;
} model_session;

/* Loads job->input on each device in job->device, a list with commas. Close the session even if this fails.
 */
bool open_session(const job_options *job, const feed_options *feed, model_session *session);
void close_session(model_session *session);

/* The devices' counts added up, with the highest of their peaks. */
dlp_stats session_stats(const model_session *session);

/* Plans and compiles for the inputs, and creates the outputs. It prints nothing. */
dlp_status prepare_session(model_session *session);

/* Prepares, runs once, and times job->repeat runs more. What the device cannot hold runs in pieces. */
bool run_session(model_session *session, const job_options *job);

/* The members on memory and work, which describe the last plan. */
void json_plan(json_writer *json, const dlp_model_info *info);

/* Those, with the members of every job and the times taken to load and to prepare. */
void json_session(json_writer *json, const model_session *session, const job_options *job);

#endif
