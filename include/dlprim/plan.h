/* Plans: operator calls recorded once and run many times. */
#ifndef DLPRIM_PLAN_H
#define DLPRIM_PLAN_H

#include <dlprim/context.h>

DLP_BEGIN_DECLS

typedef struct dlp_plan dlp_plan;

/* From here to dlp_plan_end, operators on this context are validated, compiled and recorded, but not run.
 * A call that fails is left out. Uploads, downloads and maps still happen at once. */
DLP_API dlp_status dlp_plan_begin(dlp_context *context);

/* Ends the recording. The plan keeps its buffers alive. On failure *plan is NULL. */
DLP_API dlp_status dlp_plan_end(dlp_context *context, dlp_plan **plan);

/* Calls operators on `context`, and returns the first failure. It may be called more than once. */
typedef dlp_status dlp_work_callback(void *user, dlp_context *context);

/* Records what `work` calls. The programs that it needs are compiled side by side, where dlp_plan_begin
 * compiles them one by one. On failure *plan is NULL. */
DLP_API dlp_status dlp_plan_record(dlp_context *context, dlp_work_callback *work, void *user,
                                   dlp_plan **plan);

/* Enqueues the recorded work on the buffers' current contents. It allocates and compiles nothing. */
DLP_API dlp_status dlp_plan_run(dlp_plan *plan);

/* NULL is allowed. */
DLP_API void dlp_plan_release(dlp_plan *plan);

DLP_END_DECLS

#endif
