/* A target is one way to run an operator: the reference, a CPU level, or OpenCL under a schedule.
 * DLPRIM_TEST_TARGETS chooses among them, and those chosen are numbered from 0. */
#ifndef SUPPORT_TARGETS_H
#define SUPPORT_TARGETS_H

#include <dlprim/dlprim.h>

typedef struct test_target {
    const char *name;
    dlp_backend backend;
    const char *variant; /* the CPU level or the schedule */
} test_target;

typedef struct target_range {
    int32_t begin, end;
} target_range;

/* Prints why and returns false if a target that was asked for is missing. */
bool choose_targets(void);
/* False if a kernel did not build, which its fallback would otherwise hide. */
bool release_targets(void);

int32_t target_count(void);
target_range targets_of(dlp_backend backend);
const test_target *target_at(int32_t target);
bool has_gpu_schedule(int32_t target);
dlp_context_options target_options(int32_t target);

/* Contexts that all tests share, and must leave as they found them. */
dlp_context *target_context(int32_t target);
dlp_context *reference_context(void);

/* A context of the test's own, which it releases. */
dlp_context *new_context(int32_t target);

#endif
