#include "os/signals.h"

#include <stdatomic.h>
#include <windows.h>

static atomic_bool is_waiting;

/* It runs on a thread of its own. A closed console ends the process once it returns, so then it never does.
 */
static BOOL WINAPI note_event(DWORD event) {
    is_waiting = true;
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        Sleep(INFINITE);
    return TRUE;
}

void hold_signals(void) {
    SetConsoleCtrlHandler(note_event, TRUE);
}

bool signal_is_waiting(void) {
    return is_waiting;
}

void release_signals(void) {
    if (is_waiting)
        ExitProcess(STATUS_CONTROL_C_EXIT);
    SetConsoleCtrlHandler(note_event, FALSE);
}
