/* A segment's launches, for inputs and outputs of certain layouts. They are recorded on placeholders, so a
 * plan holds none of the caller's buffers and serves any. */
#ifndef DLPRIM_MODEL_EXEC_PLAN_H
#define DLPRIM_MODEL_EXEC_PLAN_H

#include "model/exec/session.h"
#include "model/passes/load/segments.h"

/* A segment's graph, and the values that are its outputs. */
typedef struct segment_graph {
    graph g;
    graph_value **inputs, **outputs;
} segment_graph;

/* What a plan was made for, or gives, at one input or output. */
typedef struct plan_port {
    dlp_tensor placeholder; /* zeroed for a known one */
    int32_t binding_class;
    model_constant *known; /* an input that planning has read, or an output that it has computed */
    dlp_dtype dtype;       /* as the model has it */
    bool was_asked_fp16;   /* an output for which the caller gave a float16 tensor */
    bool may_be_fp16;      /* an output whose type the plan was free to choose */
    int32_t fed_input;     /* of an output: the input that it came back as, or -1 */
    fed_state state;       /* of such an output, but without the graph's value */
} plan_port;

struct segment_plan {
    segment_plan *next; /* in the cache */
    const model_step *step;
    segment_graph *lowered; /* until it is recorded, unless that is asked to keep it */
    dlp_plan *launches;     /* NULL until it is recorded */
    dlp_tensor arena;       /* a placeholder of bytes */
    int64_t live_bytes, step_count, held_bytes;
    int64_t last_run; /* the number of the session's run that used it last */
    double flops;
    bool may_use_spares;
    plan_port *inputs, *outputs;
    dlp_tensor *results; /* room for the outputs of a run */
};

/* The caller's outputs, for the last segment. The others create their own. */
typedef struct output_request {
    const dlp_tensor *given; /* NULL for dense ones */
    bool may_be_fp16;        /* those that follow the result */
    const fed_output *fed;   /* NULL without `given` */
} output_request;

/* Builds and prunes the graph of a segment whose inputs are in the session's slots. Only those that planning
 * reads need a buffer. The graph holds any failure, and must be freed. */
void dlpi_lower_segment(dlp_session *session, const model_step *step, output_request outputs,
                        segment_graph *lowered);

/* Compiles that graph. */
dlp_status dlpi_plan_create(dlp_session *session, const model_step *step, output_request outputs,
                            segment_plan **plan);
void dlpi_plan_release(segment_plan *plan);

/* Whether it serves what is in the slots now. */
bool dlpi_plan_fits(const dlp_session *session, const segment_plan *plan, output_request outputs);

/* Whether a result is written into an output that the caller gave, and not into a new tensor. */
bool dlpi_keeps_output(const dlp_tensor *given, const dlp_tensor *result);

/* The nodes of a plan that still has its graph, from `first` up to `end`, which may be NULL. */
typedef struct plan_work {
    const segment_plan *plan;
    const graph_node *first, *end;
} plan_work;

/* Calls those of a plan_work, on the plan's placeholders. */
dlp_work_callback dlpi_plan_work;

dlp_status dlpi_plan_record(segment_plan *plan, bool keeps_graph);

#endif
