#include "base/os/threads.h"

#include <stdlib.h>
#include <windows.h>

typedef struct thread_start {
    thread_body *body;
    void *user;
} thread_start;

static DWORD WINAPI enter(void *untyped) {
    const thread_start *start = untyped;
    start->body(start->user);
    return 0;
}

// NOLINTNEXTLINE(misc-no-recursion): one level for each thread
void dlpi_os_run_together(thread_body *body, void *const *users, int32_t count) {
    if (count == 1) {
        body(users[0]);
        return;
    }
    thread_start start = {body, users[count - 1]};
    /* A compiler recurses deeply. */
    HANDLE thread = CreateThread(NULL, 8 << 20, enter, &start, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    dlpi_os_run_together(body, users, count - 1);
    if (thread) {
        WaitForSingleObject(thread, INFINITE);
        CloseHandle(thread);
    }
}

double dlpi_os_seconds(void) {
    LARGE_INTEGER ticks;
    LARGE_INTEGER rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart / (double)rate.QuadPart;
}

struct os_mutex {
    SRWLOCK handle;
};

os_mutex *dlpi_os_mutex_create(void) {
    os_mutex *mutex = malloc(sizeof *mutex);
    if (mutex)
        InitializeSRWLock(&mutex->handle);
    return mutex;
}

void dlpi_os_mutex_destroy(os_mutex *mutex) {
    free(mutex);
}

void dlpi_os_mutex_lock(os_mutex *mutex) {
    AcquireSRWLockExclusive(&mutex->handle);
}

void dlpi_os_mutex_unlock(os_mutex *mutex) {
    ReleaseSRWLockExclusive(&mutex->handle);
}
