#include "os/signals.h"

#include <signal.h>
#include <stddef.h>

static const int held[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};

#define HELD_COUNT (sizeof held / sizeof *held)

static struct sigaction earlier[HELD_COUNT];
static volatile sig_atomic_t waiting;

static void note_signal(int number) {
    waiting = number;
}

/* A handler serves for every thread, which a mask would not. */
void hold_signals(void) {
    struct sigaction note = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigemptyset(&note.sa_mask);
    for (size_t i = 0; i < HELD_COUNT; i++) {
        sigaction(held[i], NULL, &earlier[i]);
        if (earlier[i].sa_handler != SIG_IGN) /* under nohup, a hangup must not stop the job */
            sigaction(held[i], &note, NULL);
    }
    signal(SIGXFSZ, SIG_IGN); /* a limit on a file's size becomes a write error */
}

bool signal_is_waiting(void) {
    return waiting != 0;
}

void release_signals(void) {
    for (size_t i = 0; i < HELD_COUNT; i++)
        sigaction(held[i], &earlier[i], NULL);
    if (waiting)
        raise(waiting);
}
