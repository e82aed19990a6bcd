/* Threads, and what they wait on. */
#ifndef DLPRIM_BASE_OS_THREADS_H
#define DLPRIM_BASE_OS_THREADS_H

#include <dlprim/status.h>

typedef void thread_body(void *user);
typedef struct os_thread os_thread;

/* NULL if the system has no thread to give. The thread takes none of the host's signals. */
os_thread *dlpi_os_thread_start(thread_body *body, void *user);
void dlpi_os_thread_join(os_thread *thread);

/* Lets another thread that waits for this processor have it. */
void dlpi_os_yield(void);

/* Those that this process may run on. */
int32_t dlpi_os_processors(void);

/* It changes in a forked child, which has none of its parent's threads. */
int64_t dlpi_os_process(void);

typedef struct os_mutex os_mutex;

/* NULL if there is no memory, and destroying allows that. */
os_mutex *dlpi_os_mutex_create(void);
void dlpi_os_mutex_destroy(os_mutex *mutex);
void dlpi_os_mutex_lock(os_mutex *mutex);
void dlpi_os_mutex_unlock(os_mutex *mutex);

/* Each mutex has one condition. Waiting unlocks the mutex meanwhile, and may end for no reason. */
void dlpi_os_mutex_wait(os_mutex *mutex);
void dlpi_os_mutex_wake_all(os_mutex *mutex);

/* Seconds on a clock that never steps. */
double dlpi_os_seconds(void);

#endif
