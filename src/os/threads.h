/* Threads, for building programs side by side and for work on several devices. */
#ifndef DLPRIM_OS_THREADS_H
#define DLPRIM_OS_THREADS_H

#include <dlprim/status.h>

/* Calls body(users[i]) for each, the first on the caller's thread and the others on their own, and waits for
 * all. A body that gets no thread is not called, so the first must be able to do all the work. */
typedef void thread_body(void *user);
void dlpi_os_run_together(thread_body *body, void *const *users, int32_t count);

/* Seconds on a clock that never steps. */
double dlpi_os_steady_seconds(void);

#endif
