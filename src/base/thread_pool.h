/* Threads that help one caller at a time. A job never waits for a helper that has not begun on it. */
#ifndef DLPRIM_BASE_THREAD_POOL_H
#define DLPRIM_BASE_THREAD_POOL_H

#include <dlprim/context.h>

typedef struct thread_pool thread_pool;

/* It has the helpers that the system gives, which may be none. NULL if there is no memory. */
thread_pool *dlpi_pool_create(int32_t helpers);

/* Ends the helpers. NULL is allowed. */
void dlpi_pool_release(thread_pool *pool);

/* False in a forked child, where the pool can only be released. */
bool dlpi_pool_is_usable(const thread_pool *pool);

/* Calls work(job, 0) itself. Helpers that come before that returns call it with their own numbers, from 1 to
 * below `threads`, and are waited for. */
void dlpi_pool_run(thread_pool *pool, int32_t threads, dlp_thread_work *work, void *job);

#endif
