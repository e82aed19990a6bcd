/* Goes through a model's steps. */
#ifndef DLPRIM_MODEL_EXEC_EXECUTE_H
#define DLPRIM_MODEL_EXEC_EXECUTE_H

#include "model/exec/plan_cache.h"

/* How far the last segment gets. The ones before it always run, since it may depend on what they compute. */
typedef enum execution_goal {
    GOAL_RUN,
    GOAL_RECORD, /* its outputs are created too */
    GOAL_PLAN,
} execution_goal;

typedef struct execution {
    dlp_session *session;
    dlp_tensor *outputs; /* NULL only for GOAL_PLAN */
    execution_goal goal;
    bool is_piece; /* of a tiled run: its inputs need not have the declared sizes, and its outputs have the
                      declared types */
    bool waits;    /* for the device, so that an overflow is found in time to run again */
    bool is_rehearsal;  /* the same run follows, so state and random numbers do not move on */
    bool trusts_inputs; /* they have the declared types, and need not have the declared sizes */
    bool keeps_graphs;  /* new plans do */
    /* Runs a plan that is bound, in place of dlp_plan_run. May be NULL. */
    dlp_status (*run_plan)(void *user, const segment_plan *plan);
    /* Gives a zeroed output its memory, once the result's type and shape are known, or leaves it zeroed. The
     * memory must suit a plan that was made for a new tensor. May be NULL. */
    dlp_status (*place_output)(void *user, int32_t port, const dlp_tensor *planned, dlp_tensor *output);
    void *user;
} execution;

dlp_status dlpi_execute(const execution *run, const dlp_tensor *inputs);

/* After a failure: widens the session if it has overflowed, and says whether it did. */
bool dlpi_must_redo_wider(dlp_session *session);

/* For control.c. It leaves the graph's outputs in their slots. */
dlp_status dlpi_run_graph(const execution *run, const ir_graph *subgraph);
dlp_status dlpi_check_cancelled(dlp_session *session);

/* A node that has no lowering. */
dlp_status dlpi_run_control(const execution *run, const ir_node *node);

/* The graph of a model that is one segment, for inputs of which only those that planning reads need a buffer.
 * Its outputs are dense. The graph holds any failure, and must be freed. */
void dlpi_lower_model(dlp_session *session, const dlp_tensor *inputs, segment_graph *lowered);

#endif
