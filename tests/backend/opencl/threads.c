/* Contexts in several threads at once, and one context passed between threads. ThreadSanitizer runs this. */
#include "support/suite.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum {
    THREADS = 4
};

/* Check's assertions belong to the main thread, so a worker only leaves word of what went wrong. */
typedef struct worker {
    pthread_t thread;
    int32_t number;
    dlp_context_options options;
    dlp_context *context;
    dlp_device_list list;
    dlp_selftest_report report;
    char trouble[1024];
} worker;

static worker workers[THREADS];

static void *test_own_context(void *argument) {
    worker *self = argument;
    if (dlp_list_devices(&self->options, &self->list) || dlp_context_create(&self->options, &self->context) ||
        dlp_selftest(self->context, &self->report))
        snprintf(self->trouble, sizeof self->trouble, "%s", dlp_last_error());
    return NULL;
}

static void *test_neighbours_context(void *argument) {
    worker *self = argument;
    dlp_context *context = workers[(self->number + 1) % THREADS].context;
    if (dlp_selftest(context, &self->report))
        snprintf(self->trouble, sizeof self->trouble, "%s", dlp_last_error());
    dlp_context_release(context);
    return NULL;
}

static void *fail_in_own_way(void *argument) {
    worker *self = argument;
    const int64_t size = -1 - self->number;
    char wanted[32];
    snprintf(wanted, sizeof wanted, "%" PRId64, size);
    for (int32_t i = 0; i < 2000; i++) {
        dlp_shape shape;
        if (dlp_shape_from_range(&size, 1, &shape) == DLP_OK || !strstr(dlp_last_error(), wanted))
            snprintf(self->trouble, sizeof self->trouble, "another's message: %s", dlp_last_error());
    }
    return NULL;
}

static void run_workers(void *(*work)(void *)) {
    for (int32_t i = 0; i < THREADS; i++) {
        workers[i].number = i;
        workers[i].trouble[0] = '\0';
    }
    for (int32_t i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    for (int32_t i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    for (int32_t i = 0; i < THREADS; i++)
        EXPECT(!workers[i].trouble[0], "thread %" PRId32 ": %s", i, workers[i].trouble);
}

START_TEST(contexts_are_independent_and_may_change_threads) {
    /* Otherwise every thread would compile every program. */
    EXPECT_OK(dlp_selftest(target_context(_i), &workers[0].report));
    for (int32_t i = 0; i < THREADS; i++)
        workers[i].options = target_options(_i);
    run_workers(test_own_context);
    run_workers(test_neighbours_context);
}
END_TEST

START_TEST(each_thread_has_its_own_message) {
    run_workers(fail_in_own_way);
}
END_TEST

void add_tests(TCase *tests) {
    add_target_test(tests, contexts_are_independent_and_may_change_threads);
    tcase_add_test(tests, each_thread_has_its_own_message);
}
