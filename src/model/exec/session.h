/* What one thread needs to run a model. */
#ifndef DLPRIM_MODEL_EXEC_SESSION_H
#define DLPRIM_MODEL_EXEC_SESSION_H

#include "model/exec/feedback.h"
#include "model/exec/model.h"
#include "model/exec/slot.h"
#include "model/graph/graph.h"

typedef struct segment_plan segment_plan;

struct dlp_session {
    dlp_model *model;
    model_devices devices;
    bool is_models_own;   /* so it holds neither the model nor the context */
    int32_t max_plans;    /* for each segment */
    segment_plan **plans; /* for each segment, a list with the last used first */
    bool *has_spares;     /* for each segment, whether the spare programs have been built */
    int64_t plan_bytes;   /* what those hold */
    int64_t max_bytes;    /* 0 for no budget */
    int64_t runs;
    uint64_t seed, draws; /* of the random operators */
    dlp_buffer *arena;    /* all plans share it */
    value_slot *slots;
    feedback loops;
    region_pool graph_memory;
    graph_value **lowered; /* room for dlpi_lower_node's `values` */
    dlp_session_stats stats;
    bool runs_piece;     /* of a tiled job */
    bool has_overflowed; /* the context sets it, and the next run then widens the session */
    _Atomic bool is_cancelled;
};

/* Creates a context for the host, where the device cannot serve as that too. */
dlp_status dlpi_choose_devices(const ir_model *model, dlp_context *device, model_devices *devices);
void dlpi_release_host(const model_devices *devices);

/* A model's own session. It takes over the host's context, even when it fails. */
dlp_status dlpi_session_open(dlp_model *model, const model_devices *devices, int32_t max_plans,
                             dlp_session **session);
void dlpi_session_close(dlp_session *session);

/* A model packs weights and records plans at once, which a caller's open recording would put off. */
dlp_status dlpi_refuse_recording(const dlp_context *context);

#endif
