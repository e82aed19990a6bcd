#include "os/worker.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static pid_t parent, worker;
static volatile sig_atomic_t has_stop;

void *share_with_workers(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static void stop(int signal_number) {
    has_stop = signal_number != 0;
}

static void handle_stops(void (*handler)(int)) {
    static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof stop_signals / sizeof *stop_signals; i++)
        sigaction(stop_signals[i], &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

void catch_stops(void) {
    handle_stops(stop);
}

bool is_stopped(void) {
    return has_stop;
}

bool start_worker(worker_body *body, void *user) {
    parent = getpid();
    worker = fork();
    if (worker == 0) {
        handle_stops(SIG_IGN);
        body(user);
    }
    return worker > 0;
}

bool await_worker(int32_t milliseconds, worker_end *end) {
    int status = 0;
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
    if (waitpid(worker, &status, WNOHANG) != worker)
        return false;
    *end = (worker_end){.is_crash = WIFSIGNALED(status), .is_success = status == 0};
    snprintf(end->cause, sizeof end->cause, "%s %d", end->is_crash ? "signal" : "status",
             end->is_crash ? WTERMSIG(status) : WEXITSTATUS(status));
    return true;
}

void kill_worker(void) {
    kill(worker, SIGKILL);
}

bool is_orphan(void) {
    return getppid() != parent;
}
