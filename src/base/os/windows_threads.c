#include "base/os/threads.h"

#include <stdlib.h>
#include <windows.h>

struct os_thread {
    HANDLE handle;
    thread_body *body;
    void *user;
};

static DWORD WINAPI enter(void *untyped) {
    const os_thread *thread = untyped;
    thread->body(thread->user);
    return 0;
}

os_thread *dlpi_os_thread_start(thread_body *body, void *user) {
    os_thread *thread = malloc(sizeof *thread);
    if (!thread)
        return NULL;
    *thread = (os_thread){.body = body, .user = user};
    /* A compiler recurses deeply. */
    thread->handle = CreateThread(NULL, 8 << 20, enter, thread, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (thread->handle)
        return thread;
    free(thread);
    return NULL;
}

void dlpi_os_thread_join(os_thread *thread) {
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
    free(thread);
}

int32_t dlpi_os_processors(void) {
    DWORD_PTR allowed = 0;
    DWORD_PTR all = 0;
    return GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) && allowed
               ? __builtin_popcountll(allowed)
               : 1;
}

void dlpi_os_yield(void) {
    SwitchToThread();
}

int64_t dlpi_os_process(void) {
    return GetCurrentProcessId();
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
    CONDITION_VARIABLE condition;
};

os_mutex *dlpi_os_mutex_create(void) {
    os_mutex *mutex = malloc(sizeof *mutex);
    if (mutex)
        *mutex = (os_mutex){SRWLOCK_INIT, CONDITION_VARIABLE_INIT};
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

void dlpi_os_mutex_wait(os_mutex *mutex) {
    SleepConditionVariableSRW(&mutex->condition, &mutex->handle, INFINITE, 0);
}

void dlpi_os_mutex_wake_all(os_mutex *mutex) {
    WakeAllConditionVariable(&mutex->condition);
}
