/* Threads for the length of one call. */
#ifndef DLPRIM_BASE_TOGETHER_H
#define DLPRIM_BASE_TOGETHER_H

#include "base/os/threads.h"

/* Calls body(users[i]) for each, the first on the caller's thread and the others on their own, and waits for
 * all. A body that gets no thread is not called, so the first must be able to do all the work. */
// NOLINTNEXTLINE(misc-no-recursion): one level for each thread
static inline void dlpi_run_together(thread_body *body, void *const *users, int32_t count) {
    if (count == 1) {
        body(users[0]);
        return;
    }
    os_thread *thread = dlpi_os_thread_start(body, users[count - 1]);
    dlpi_run_together(body, users, count - 1);
    if (thread)
        dlpi_os_thread_join(thread);
}

#endif
