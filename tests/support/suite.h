/* What every suite includes. A suite is one file that defines add_tests; main.c runs it. */
#ifndef SUPPORT_SUITE_H
#define SUPPORT_SUITE_H

#include "support/expect.h"
#include "support/targets.h"
#include "support/tensors.h"

#include <check.h>
#include <dlprim/dlprim.h>

void add_tests(TCase *tests);

/* Runs a test once on each target, or on each of one back end's. Check passes the target's number as _i. */
#define add_target_test(tests, test) tcase_add_loop_test(tests, test, 0, target_count())
#define add_backend_test(tests, test, backend)                                                               \
    tcase_add_loop_test(tests, test, targets_of(backend).begin, targets_of(backend).end)

#endif
