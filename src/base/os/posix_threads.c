#include "base/os/threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct os_thread {
    pthread_t handle;
    thread_body *body;
    void *user;
};

static void *enter(void *untyped) {
    const os_thread *thread = untyped;
    thread->body(thread->user);
    return NULL;
}

/* A new thread starts with its creator's mask. */
static void block_signals(sigset_t *earlier) {
    sigset_t blocked;
    sigfillset(&blocked);
    const int32_t faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF};
    for (size_t i = 0; i < sizeof faults / sizeof faults[0]; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, earlier);
}

os_thread *dlpi_os_thread_start(thread_body *body, void *user) {
    os_thread *thread = malloc(sizeof *thread);
    if (!thread)
        return NULL;
    *thread = (os_thread){.body = body, .user = user};
    pthread_attr_t attributes;
    sigset_t earlier;
    pthread_attr_init(&attributes);
    /* A compiler recurses deeply, and a thread's stack is small on Android and with musl. */
    pthread_attr_setstacksize(&attributes, 8 << 20);
    block_signals(&earlier);
    const bool started = pthread_create(&thread->handle, &attributes, enter, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    pthread_attr_destroy(&attributes);
    if (started)
        return thread;
    free(thread);
    return NULL;
}

void dlpi_os_thread_join(os_thread *thread) {
    pthread_join(thread->handle, NULL);
    free(thread);
}

int32_t dlpi_os_processors(void) {
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (int32_t)online : 1;
}

void dlpi_os_yield(void) {
    sched_yield();
}

int64_t dlpi_os_process(void) {
    return getpid();
}

double dlpi_os_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

struct os_mutex {
    pthread_mutex_t handle;
    pthread_cond_t condition;
};

os_mutex *dlpi_os_mutex_create(void) {
    os_mutex *mutex = malloc(sizeof *mutex);
    if (mutex)
        *mutex = (os_mutex){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    return mutex;
}

void dlpi_os_mutex_destroy(os_mutex *mutex) {
    if (!mutex)
        return;
    pthread_cond_destroy(&mutex->condition);
    pthread_mutex_destroy(&mutex->handle);
    free(mutex);
}

void dlpi_os_mutex_lock(os_mutex *mutex) {
    pthread_mutex_lock(&mutex->handle);
}

void dlpi_os_mutex_unlock(os_mutex *mutex) {
    pthread_mutex_unlock(&mutex->handle);
}

void dlpi_os_mutex_wait(os_mutex *mutex) {
    pthread_cond_wait(
        &mutex->condition,
        &mutex->handle); // NOLINT(bugprone-spuriously-wake-up-functions,cert-con36-c,cert-con54-cpp):
                         // callers loop
}

void dlpi_os_mutex_wake_all(os_mutex *mutex) {
    pthread_cond_broadcast(&mutex->condition);
}
