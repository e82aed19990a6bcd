#include "process.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

static _Atomic int32_t threads_in_library;
static stoppable stoppables = {.previous = &stoppables, .next = &stoppables};
static int64_t depth;
static int64_t opencl_depth = -1;

static uint64_t main_thread;
static struct sigaction python_action;
static stoppable *_Atomic interruptible;
static _Atomic bool was_interrupted;
static _Atomic int32_t running_handlers;

PyThreadState *leave_python(void) {
    threads_in_library++;
    return PyEval_SaveThread();
}

void return_to_python(PyThreadState *thread) {
    threads_in_library--;
    PyEval_RestoreThread(thread);
}

int64_t fork_depth(void) {
    return depth;
}

bool claim_opencl(void) {
    if (opencl_depth < 0)
        opencl_depth = depth;
    return opencl_depth == depth;
}

void list_stoppable(stoppable *target) {
    target->previous = &stoppables;
    target->next = stoppables.next;
    target->previous->next = target->next->previous = target;
}

void unlist_stoppable(stoppable *target) {
    target->previous->next = target->next;
    target->next->previous = target->previous;
}

void request_stop(stoppable *target) {
    target->is_wanted = true;
    dlp_session_cancel(target->session);
}

/* Python's own handler only takes a note, which nobody reads until the run is over. */
static void on_interrupt(int number) {
    running_handlers++;
    python_action.sa_handler(number);
    was_interrupted = true;
    stoppable *target = interruptible;
    if (target)
        request_stop(target);
    running_handlers--;
}

static bool catch_interrupts(stoppable *target) {
    if (PyThread_get_thread_ident() != main_thread || sigaction(SIGINT, NULL, &python_action) != 0 ||
        python_action.sa_flags & SA_SIGINFO || python_action.sa_handler == SIG_IGN ||
        python_action.sa_handler == SIG_DFL)
        return false;
    struct sigaction action = python_action;
    action.sa_handler = on_interrupt;
    was_interrupted = false;
    interruptible = target;
    sigaction(SIGINT, &action, NULL);
    return true;
}

static void stop_catching_interrupts(void) {
    sigaction(SIGINT, &python_action, NULL);
    interruptible = NULL;
    /* One on another thread may still be using the session. */
    while (running_handlers > 0)
        sched_yield();
}

dlp_status run_stoppably(stoppable *target, const dlp_tensor *inputs, dlp_tensor *outputs, bool *got_signal) {
    target->is_wanted = false;
    const bool catches = catch_interrupts(target);
    dlp_status status = DLP_OK;
    do
        status = dlp_session_run_and_wait(target->session, inputs, outputs);
    while (status == DLP_CANCELLED && !target->is_wanted);
    if (catches)
        stop_catching_interrupts();
    *got_signal = catches && was_interrupted;
    return status;
}

static void start_child(void) {
    depth++;
    threads_in_library = running_handlers = 0;
    main_thread = PyThread_get_thread_ident();
    if (interruptible)
        stop_catching_interrupts();
}

/* Daemon threads may still be in a driver, whose destructors come next. Python starts no more calls now. */
static void await_other_threads(void) {
    while (threads_in_library > 0) {
        for (stoppable *target = stoppables.next; target != &stoppables; target = target->next)
            request_stop(target);
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
}

bool watch_process(void) {
    PyObject *threading = PyImport_ImportModule("threading");
    PyObject *thread = threading ? PyObject_CallMethod(threading, "main_thread", NULL) : NULL;
    PyObject *ident = thread ? PyObject_GetAttrString(thread, "ident") : NULL;
    main_thread = ident ? PyLong_AsUnsignedLongLong(ident) : 0;
    Py_XDECREF(ident);
    Py_XDECREF(thread);
    Py_XDECREF(threading);
    if (!PyErr_Occurred() && (pthread_atfork(NULL, NULL, start_child) || Py_AtExit(await_other_threads)))
        PyErr_SetString(PyExc_ImportError, "dlprim has no room to register its handlers for fork and exit");
    return !PyErr_Occurred();
}
