/* A session's recent plans, over one arena. */
#ifndef DLPRIM_MODEL_EXEC_PLAN_CACHE_H
#define DLPRIM_MODEL_EXEC_PLAN_CACHE_H

#include "model/exec/plan.h"

/* The plan that fits what is in the slots now, which is made if none is kept. It lasts until the next call
 * for the same segment. */
dlp_status dlpi_find_plan(dlp_session *session, const model_step *step, output_request outputs,
                          bool wants_best, segment_plan **plan);

/* Records it unless that is done, and binds the arena to it. */
dlp_status dlpi_ready_plan(dlp_session *session, segment_plan *plan, bool wants_best, bool keeps_graph);

/* After loading or planning, whose freed memory no run will ask for. */
void dlpi_trim_devices(const model_devices *devices);

#endif
