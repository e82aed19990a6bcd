/* A second process of the tool, one at a time, which may crash or hang without harm to the first.
 * Where there is no fork, a worker runs the same command line from its start, and leaves that path at its
 * first start_worker. So nothing before that call may do harm when it is repeated. */
#ifndef TOOL_OS_WORKER_H
#define TOOL_OS_WORKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It ends its process, and does not return. */
typedef void worker_body(void *user);

typedef struct worker_end {
    bool is_crash, is_success;
    char cause[32]; /* such as "signal 11" or "status 1" */
} worker_end;

/* Zeroed memory that all workers see, for as long as the process lasts; or NULL. Call it once, and first. */
void *share_with_workers(size_t bytes);

/* From now on the user's request to stop is only noted. Workers ignore it. */
void catch_stops(void);
bool is_stopped(void);

/* Sets errno if it fails. */
bool start_worker(worker_body *body, void *user);

/* False if the worker is still there after that long. */
bool await_worker(int32_t milliseconds, worker_end *end);
void kill_worker(void);

/* In a worker: whether the process that started it is gone. */
bool is_orphan(void);

#endif
