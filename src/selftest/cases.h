/* The self-test's checks. Between them they launch every kernel in every schedule, so whatever runs the
 * self-test (a user, a simulator, a fault injector) covers a new kernel as soon as it has a row here. */
#ifndef DLPRIM_SELFTEST_CASES_H
#define DLPRIM_SELFTEST_CASES_H

#include <dlprim/dlprim.h>

typedef struct selftest_case {
    const char *name;
    dlp_dtype dtype; /* of the input, which is random: any bits for integers, -1 to 1 for floats */
    dlp_shape shape;
    /* Creates `output` from `input`. */
    dlp_status (*run)(dlp_context *context, const dlp_tensor *input, const void *params, dlp_tensor *output);
    const void *params;
    double tolerance; /* the largest difference allowed; 0 compares bits */
} selftest_case;

typedef struct selftest_group {
    const selftest_case *cases;
    int32_t count;
} selftest_group;

extern const selftest_group dlpi_elementwise_checks;
extern const selftest_group dlpi_movement_checks, dlpi_resampling_checks;
extern const selftest_group dlpi_gemm_checks, dlpi_quantized_checks, dlpi_reduction_checks, dlpi_dense_checks;

/* The cases of all groups in order, and then NULL. */
const selftest_case *dlpi_selftest_case(int32_t index);

/* Runs a case on both contexts. Results that differ give DLP_DEVICE_ERROR. */
dlp_status dlpi_selftest_check(dlp_context *context, dlp_context *reference, const selftest_case *test);

#endif
