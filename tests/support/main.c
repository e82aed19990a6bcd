#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>

/* The user's settings must not steer the tests, and the tests must not fill the user's caches. */
static void reset_environment(void) {
    set_variable("DLPRIM_DEVICE", NULL);
    set_variable("DLPRIM_SCHEDULE", NULL);
    set_variable("DLPRIM_CPU", NULL);
    set_variable("DLPRIM_THREADS", NULL);
    set_variable("DLPRIM_BUILD_THREADS", NULL);
    set_variable("DLPRIM_OPENCL_LIBRARY", NULL);
    set_variable("DLPRIM_CACHE_DIR", SCRATCH_DIR "/programs");
    set_variable("POCL_CACHE_DIR", SCRATCH_DIR "/pocl");
}

static void start_test(void) {
    reset_environment();
    forget_case();
}

int main(int argc, char **argv) {
    if (argc > 1) {
        fprintf(stderr, "%s takes no arguments; docs/testing.md lists its environment variables\n", argv[0]);
        return 2;
    }
    free(make_folder(SCRATCH_DIR));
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
