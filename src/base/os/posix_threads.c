#include "base/os/threads.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

typedef struct thread_start {
    thread_body *body;
    void *user;
} thread_start;

static void *enter(void *untyped) {
    const thread_start *start = untyped;
    start->body(start->user);
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): one level for each thread
void dlpi_os_run_together(thread_body *body, void *const *users, int32_t count) {
    if (count == 1) {
        body(users[0]);
        return;
    }
    pthread_t thread;
    thread_start start = {body, users[count - 1]};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    /* A compiler recurses deeply, and a thread's stack is small on Android and with musl. */
    pthread_attr_setstacksize(&attributes, 8 << 20);
    const bool started = pthread_create(&thread, &attributes, enter, &start) == 0;
    pthread_attr_destroy(&attributes);
    dlpi_os_run_together(body, users, count - 1);
    if (started)
        pthread_join(thread, NULL);
}

double dlpi_os_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

struct os_mutex {
    pthread_mutex_t handle;
};

os_mutex *dlpi_os_mutex_create(void) {
    os_mutex *mutex = malloc(sizeof *mutex);
    if (mutex)
        *mutex = (os_mutex){PTHREAD_MUTEX_INITIALIZER};
    return mutex;
}

void dlpi_os_mutex_destroy(os_mutex *mutex) {
    pthread_mutex_destroy(&mutex->handle);
    free(mutex);
}

void dlpi_os_mutex_lock(os_mutex *mutex) {
    pthread_mutex_lock(&mutex->handle);
}

void dlpi_os_mutex_unlock(os_mutex *mutex) {
    pthread_mutex_unlock(&mutex->handle);
}
