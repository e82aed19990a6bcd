#include "os/worker.h"

#include "os/signals.h"

#include <windows.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* A worker finds its parent's number here. */
#define PARENT_VARIABLE "DLPRIM_REPORT_PARENT"
#define MAX_PATH_LETTERS 32768

static bool is_worker;
static HANDLE parent, worker;

void *share_with_workers(size_t bytes) {
    const char *inherited = getenv(PARENT_VARIABLE);
    const DWORD owner = inherited ? strtoul(inherited, NULL, 10) : GetCurrentProcessId();
    is_worker = inherited != NULL;
    parent = OpenProcess(SYNCHRONIZE, FALSE, owner);
    char text[64];
    snprintf(text, sizeof text, "%lu", owner);
    SetEnvironmentVariableA(PARENT_VARIABLE, text);
    snprintf(text, sizeof text, "Local\\dlprim-report-%lu", owner);
    HANDLE section =
        is_worker ? OpenFileMappingA(FILE_MAP_WRITE, FALSE, text)
                  : CreateFileMappingA(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0, (DWORD)bytes, text);
    return section ? MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, bytes) : NULL;
}

void catch_stops(void) {
    hold_signals();
}

bool is_stopped(void) {
    return signal_is_waiting();
}

bool start_worker(worker_body *body, void *user) {
    if (is_worker) {
        SetErrorMode(SEM_FAILCRITICALERRORS |
                     SEM_NOGPFAULTERRORBOX); /* a dialog would turn a crash into a hang */
        body(user);
    }
    static wchar_t program[MAX_PATH_LETTERS];
    STARTUPINFOW start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
                          .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
                          .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    PROCESS_INFORMATION started;
    if (!GetModuleFileNameW(NULL, program, MAX_PATH_LETTERS) ||
        !CreateProcessW(program, GetCommandLineW(), NULL, NULL, TRUE, 0, NULL, NULL, &start, &started)) {
        errno = ENOEXEC;
        return false;
    }
    CloseHandle(started.hThread);
    if (worker)
        CloseHandle(worker);
    worker = started.hProcess;
    return true;
}

bool await_worker(int32_t milliseconds, worker_end *end) {
    DWORD status = 0;
    if (WaitForSingleObject(worker, (DWORD)milliseconds) != WAIT_OBJECT_0 ||
        !GetExitCodeProcess(worker, &status))
        return false;
    *end = (worker_end){.is_crash = status > EXIT_FAILURE, .is_success = status == 0};
    snprintf(end->cause, sizeof end->cause, status >> 31 ? "exception 0x%lX" : "status %lu", status);
    return true;
}

void kill_worker(void) {
    TerminateProcess(worker, EXIT_FAILURE);
}

bool is_orphan(void) {
    return WaitForSingleObject(parent, 0) != WAIT_TIMEOUT;
}
