/* What the process does to calls in progress: Ctrl-C, fork and exit. */
#ifndef DLPRIM_PYTHON_PROCESS_H
#define DLPRIM_PYTHON_PROCESS_H

#include "common.h"

bool watch_process(void);

/* Around each stretch of library calls. They release and retake the GIL, and an exit waits in between. */
PyThreadState *leave_python(void);
void return_to_python(PyThreadState *thread);

/* It is one more in a child than in its parent. */
int64_t fork_depth(void);

/* Comes before anything that may load an OpenCL driver. It is false, with no exception, where a parent
 * process did so: the driver's threads and locks are then gone. */
bool claim_opencl(void);

/* A session that can be told to stop. */
typedef struct stoppable {
    dlp_session *session;
    _Atomic bool is_wanted; /* the library's own flag also outlasts a run that had just ended */
    struct stoppable *previous, *next;
} stoppable;

/* An exit stops those that are listed. Both need the GIL. */
void list_stoppable(stoppable *target);
void unlist_stoppable(stoppable *target);

void request_stop(stoppable *target);

/* dlp_session_run_and_wait, which request_stop cancels, and on the main thread Ctrl-C too. */
dlp_status run_stoppably(stoppable *target, const dlp_tensor *inputs, dlp_tensor *outputs, bool *got_signal);

#endif
