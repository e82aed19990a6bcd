#include "report/supervisor.h"

#include "job.h"
#include "message.h"
#include "os/os.h"
#include "os/worker.h"
#include "report/page.h"
#include "text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* After this many, the driver is past helping. */
#define MOST_DEATHS 8
#define POLLS_PER_SECOND 50
#define DYING_SECONDS 5
#define KERNEL_NAME_BYTES 64

/* The child writes this, and its parent reads it. */
typedef struct report_state {
    _Atomic int32_t pulse;
    int32_t step; /* among all sections' */
    int32_t failures;
    bool is_started, is_in_step;
    bool wants_new_context; /* a failure may have been a reset, which ends the old one */
    char kernel[KERNEL_NAME_BYTES];
    dlp_trace_event event;
    device_limits limits;
    int32_t deaths; /* the parent writes these two */
    char deadly_kernels[MOST_DEATHS][KERNEL_NAME_BYTES];
} report_state;

typedef struct report_watch {
    report_run run;
    report_state *state;
    const char *device;
    int32_t steps;
    step_name name;
    char warning[1024]; /* the library's first in this step */
    void *log_user;
} report_watch;

/* Only a program's first launch is waited for, so a later fault may be an earlier kernel's. */
static const char *doing(const report_state *state) {
    return state->event == DLP_TRACE_BUILD          ? "while building"
           : state->event == DLP_TRACE_FIRST_LAUNCH ? "while running"
                                                    : "after launching";
}

static bool is_deadly(const report_state *state, const char *kernel) {
    for (int32_t i = 0; *kernel && i < state->deaths; i++)
        if (strcmp(state->deadly_kernels[i], kernel) == 0)
            return true;
    return false;
}

/* Turns a step's number among all into that within the section returned. */
static const report_section *section_of(const report_run *run, int32_t *step) {
    const report_section *section = report_sections;
    for (; *step >= section->count(run); section++)
        *step -= section->count(run);
    return section;
}

/* A terminal keeps one line, which names the kernel even if the whole machine stops. */
static void show_progress(const report_watch *watch) {
    const report_state *state = watch->state;
    const bool is_terminal = isatty(STDERR_FILENO);
    fprintf(stderr, "%s[%" PRId32 "/%" PRId32 "] ", is_terminal ? "\r\x1b[K" : "", state->step + 1,
            watch->steps);
    put_escaped(stderr, watch->name.text, "");
    if (*state->kernel)
        fprintf(stderr, ": %s %s", state->event == DLP_TRACE_BUILD ? "building" : "running", state->kernel);
    fputs(is_terminal ? "" : "\n", stderr);
}

static void clear_progress(void) {
    fputs(isatty(STDERR_FILENO) ? "\r\x1b[K" : "", stderr);
}

static void note_kernel(void *user, const char *kernel, dlp_trace_event event) {
    const report_watch *watch = user;
    report_state *state = watch->state;
    state->pulse++;
    state->event = event;
    if (strcmp(state->kernel, kernel) != 0)
        snprintf(state->kernel, sizeof state->kernel, "%s", kernel);
    if (event == DLP_TRACE_BUILD && is_deadly(state, kernel))
        _exit(EXIT_FAILURE);
    if (event != DLP_TRACE_LAUNCH && isatty(STDERR_FILENO))
        show_progress(watch);
}

static void note_warning(void *user, dlp_log_level level, const char *message) {
    report_watch *watch = user;
    show_library_log(watch->log_user, level, message);
    if (level == DLP_LOG_WARNING && !*watch->warning)
        snprintf(watch->warning, sizeof watch->warning, "%s", message);
}

/* An earlier page is kept until there is something to replace it with. */
static void start_page(const report_watch *watch) {
    FILE *page = watch->run.page;
    if (watch->state->is_started)
        return;
    if (page != stdout && ftruncate(fileno(page), 0) != 0 && errno != EINVAL)
        say("the earlier page could not be removed: %s", strerror(errno));
    fprintf(page, "# dlprim %s report\n", dlp_version());
    watch->state->is_started = true;
}

static void start_row(FILE *page, step_name name) {
    fputs("| ", page);
    put_code(page, name.text);
    fputs(" |", page);
}

static void skip_figures(FILE *page, const report_section *section) {
    for (int32_t i = 0; i < section->figures; i++)
        fputs(" |", page);
}

/* The row is held back until the step ends, so that it is whole wherever the progress goes. */
static bool take_step(report_watch *watch) {
    report_state *state = watch->state;
    FILE *page = watch->run.page;
    int32_t step = state->step;
    const report_section *section = section_of(&watch->run, &step);
    if (step == 0)
        fprintf(page, "\n%s", section->heading);
    if (!commit_page(page))
        return false;
    watch->name = section->name(&watch->run, step);
    state->kernel[0] = watch->warning[0] = '\0';
    state->is_in_step = true;
    state->pulse++;
    show_progress(watch);

    char figures[512] = "";
    report_run run = watch->run;
    run.page = open_text_stream(figures, sizeof figures);
    if (!run.page)
        return FAIL("out of memory");
    bool is_right = false;
    const bool is_measured = section->measure(&run, step, &is_right);
    close_text_stream(run.page, figures, sizeof figures);
    clear_progress();
    start_row(page, watch->name);
    if (is_measured) {
        fprintf(page, "%s %s", figures, is_right ? "ok" : "**WRONG**");
    } else {
        skip_figures(page, section);
        fputs(" **FAILED**: ", page);
        put_reason(page, last_said(), run.models);
    }
    if (*watch->warning) {
        fputs(", with a **WARNING**: ", page);
        put_reason(page, watch->warning, run.models);
    }
    fputs(" |\n", page);
    state->failures += !is_measured || !is_right || *watch->warning;
    /* A context warns of a fallback only once. */
    state->wants_new_context = !is_measured || *watch->warning;
    state->is_in_step = false;
    state->step++;
    return commit_page(page);
}

/* Contexts are not released, since a driver may hang there too. */
static _Noreturn void work(void *user) {
    report_watch *watch = user;
    report_run *run = &watch->run;
    report_state *state = watch->state;
    /* A cache would hide the compiler's faults, or repeat one that has passed. */
    watch->log_user = context_options()->log_user;
    *context_options() = (dlp_context_options){.no_disk_cache = true,
                                               .log = note_warning,
                                               .log_user = watch,
                                               .trace = note_kernel,
                                               .trace_user = watch};
    bool good = (state->is_started || check_models(run)) && open_context(watch->device, &run->context) &&
                open_context("reference", &run->reference);
    if (!good && state->is_started) {
        fputs("\nThe device could not be opened again: ", run->page);
        put_reason(run->page, last_said(), run->models);
        fputs("\n", run->page);
    } else if (good && !state->is_started) {
        start_page(watch);
        say_fallback(run->context);
        describe_device(run);
    }
    good = commit_page(run->page) && good;
    while (good && state->step < watch->steps && !state->wants_new_context && !is_orphan())
        good = take_step(watch);
    _exit(good ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* False if the child's pulse stopped first. Polls are counted, so that time spent suspended is not. */
static bool await(const report_state *state, int32_t seconds, bool may_stop, worker_end *end) {
    int32_t pulse = state->pulse;
    for (int64_t polls = 0; polls < (int64_t)seconds * POLLS_PER_SECOND && !(may_stop && is_stopped());
         polls++) {
        if (await_worker(1000 / POLLS_PER_SECOND, end))
            return true;
        if (state->pulse != pulse)
            polls = 0;
        pulse = state->pulse;
    }
    return false;
}

static void record_death(const report_watch *watch, const char *cause) {
    report_state *state = watch->state;
    FILE *page = watch->run.page;
    clear_progress();
    start_page(watch);
    state->failures++;
    if (!state->is_in_step) {
        fprintf(page, "\n%s outside any step, such as while the device was opened.\n", cause);
        return;
    }
    int32_t step = state->step++;
    const report_section *section = section_of(&watch->run, &step);
    start_row(page, section->name(&watch->run, step));
    skip_figures(page, section);
    if (*state->kernel)
        fprintf(page, " %s %s `%s` |\n", cause, doing(state), state->kernel);
    else
        fprintf(page, " %s before any kernel |\n", cause);
}

/* Whether another child should take over. */
static bool run_child(report_watch *watch, int32_t patience) {
    report_state *state = watch->state;
    state->is_in_step = state->wants_new_context = false;
    if (!commit_page(watch->run.page) || !start_worker(work, watch))
        return FAIL("the report could not go on: %s", strerror(errno));
    worker_end end = {0};
    char cause[96];
    const bool has_ended = await(state, patience, true, &end);
    if (!has_ended) {
        kill_worker();
        await(state, DYING_SECONDS, false, &end);
    }
    state->kernel[sizeof state->kernel - 1] = '\0';
    const bool is_known = state->is_in_step && is_deadly(state, state->kernel);
    if (is_stopped())
        snprintf(cause, sizeof cause, "**STOPPED** by the user");
    else if (is_known)
        snprintf(cause, sizeof cause, "**SKIPPED**, since it failed above,");
    else if (!has_ended)
        snprintf(cause, sizeof cause, "**HUNG** for %" PRId32 " s", patience);
    else if (end.is_crash || state->is_in_step)
        snprintf(cause, sizeof cause, "**CRASHED** with %s", end.cause);
    else
        return state->wants_new_context && end.is_success;
    record_death(watch, cause);
    if (!is_known)
        memcpy(state->deadly_kernels[state->deaths++], state->kernel, sizeof state->kernel);
    if (state->deaths == MOST_DEATHS)
        fprintf(watch->run.page, "\nThe driver has failed %d times, so the report ends here.\n", MOST_DEATHS);
    return state->is_in_step && !is_stopped() && state->deaths < MOST_DEATHS;
}

static bool end_page(const report_watch *watch, double seconds) {
    const report_state *state = watch->state;
    fprintf(watch->run.page,
            "\n%" PRId32 " of %" PRId32 " steps were taken in %.0f s, and %" PRId32 " failed.\n", state->step,
            watch->steps, seconds, state->failures);
    return commit_page(watch->run.page) &&
           ((state->step == watch->steps && state->failures == 0) ||
            FAIL("not every step passed; please put the page in a bug report"));
}

bool supervise_report(report_run run, const char *device, int32_t patience) {
    report_state *state = share_with_workers(sizeof *state);
    if (!state)
        return FAIL("out of memory");
    run.limits = &state->limits;
    report_watch watch = {run, state, .device = device};
    for (int32_t i = 0; i < report_section_count; i++)
        watch.steps += report_sections[i].count(&run);
    const double start = now_ms();
    catch_stops();
    while (state->step < watch.steps && run_child(&watch, patience))
        continue;
    return state->is_started && end_page(&watch, (now_ms() - start) / 1e3);
}
