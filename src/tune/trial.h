/* A product on made-up operands of its own, on which its variants are checked and timed. */
#ifndef DLPRIM_TUNE_TRIAL_H
#define DLPRIM_TUNE_TRIAL_H

#include "runtime/runtime.h"

typedef struct product_trial {
    dlp_context *context;
    product_job job;
    dlp_buffer *buffers[PRODUCT_OPERANDS];
    uint8_t *wanted, *got; /* the output's buffer after a direct sum, and after a candidate */
} product_trial;

/* Close the trial even after a failure. */
dlp_status dlpi_trial_open(dlp_context *context, const product_job *job, product_trial *trial);
void dlpi_trial_close(product_trial *trial);

/* Runs a variant once. *launch is NULL after a failure, and when its result is wrong. */
dlp_status dlpi_trial_check(product_trial *trial, product_variant variant, dlpi_launch **launch);

typedef struct duel_result {
    double seconds[2]; /* of one run of each: the least */
    bool second_wins;
} duel_result;

/* Times two launches in turns, since a device's speed drifts. */
dlp_status dlpi_trial_duel(const product_trial *trial, dlpi_launch *first, dlpi_launch *second,
                           duel_result *result);

#endif
