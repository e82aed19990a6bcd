/* Threads and mutexes. */
#ifndef DLPRIM_BASE_OS_THREADS_H
#define DLPRIM_BASE_OS_THREADS_H

#include <dlprim/status.h>

/* Calls body(users[i]) for each, the first on the caller's thread and the others on their own, and waits for
 * all. A body that gets no thread is not called, so the first must be able to do all the work. */
typedef void thread_body(void *user);
void dlpi_os_run_together(thread_body *body, void *const *users, int32_t count);

typedef struct os_mutex os_mutex;

/* NULL if there is no memory. */
os_mutex *dlpi_os_mutex_create(void);
void dlpi_os_mutex_destroy(os_mutex *mutex);
void dlpi_os_mutex_lock(os_mutex *mutex);
void dlpi_os_mutex_unlock(os_mutex *mutex);

/* Seconds on a clock that never steps. */
double dlpi_os_seconds(void);

#endif
