#include "support/suite.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The user's settings must not steer the tests, and the tests must not fill the user's caches. */
static void reset_environment(void) {
    unsetenv("DLPRIM_DEVICE");
    unsetenv("DLPRIM_SCHEDULE");
    unsetenv("DLPRIM_CPU");
    unsetenv("DLPRIM_THREADS");
    unsetenv("DLPRIM_BUILD_THREADS");
    unsetenv("DLPRIM_OPENCL_LIBRARY");
    setenv("DLPRIM_CACHE_DIR", SCRATCH_DIR "/programs", 1);
    setenv("POCL_CACHE_DIR", SCRATCH_DIR "/pocl", 1);
}

static void start_test(void) {
    reset_environment();
    forget_case();
}

static struct sigaction earlier_actions[NSIG];

/* The fault recurs on return, and then reaches the default action or a sanitizer's report. */
static void report_crash(int number) {
    sigaction(number, &earlier_actions[number], NULL);
    const char *description = case_description();
    if (write(STDERR_FILENO, description, strlen(description)) < 0)
        _exit(EXIT_FAILURE);
}

static void describe_case_on_crash(void) {
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    for (int32_t i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = report_crash}, &earlier_actions[crashes[i]]);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        fprintf(stderr, "%s takes no arguments; docs/testing.md lists its environment variables\n", argv[0]);
        return 2;
    }
    mkdir(SCRATCH_DIR, 0700);
    reset_environment();
    describe_case_on_crash();
    if (!choose_targets())
        return EXIT_FAILURE;

    TCase *tests = tcase_create("all");
    tcase_add_checked_fixture(tests, start_test, release_applied);
    add_tests(tests);
    Suite *suite = suite_create(argv[0]);
    suite_add_tcase(suite, tests);

    /* Tests share contexts to share compiled programs, and no driver survives a fork. */
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    const bool all_built = release_targets();
    return failed || !all_built ? EXIT_FAILURE : EXIT_SUCCESS;
}
