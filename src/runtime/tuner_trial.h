/* A GEMM on made-up operands of its own, on which its variants are checked and timed. */
#ifndef DLPRIM_RUNTIME_TUNER_TRIAL_H
#define DLPRIM_RUNTIME_TUNER_TRIAL_H

#include "runtime/runtime.h"

typedef struct gemm_trial {
    dlp_context *context;
    gemm_job job;
    dlp_buffer *buffers[GEMM_OPERANDS];
    uint8_t *wanted, *got; /* the output's buffer after a direct sum, and after a candidate */
} gemm_trial;

/* Close the trial even after a failure. */
dlp_status dlpi_trial_open(dlp_context *context, const gemm_job *job, gemm_trial *trial);
void dlpi_trial_close(gemm_trial *trial);

/* Runs a variant once. *launch is NULL after a failure, and when its result is wrong. */
dlp_status dlpi_trial_check(gemm_trial *trial, gemm_variant variant, dlpi_launch **launch);

typedef struct duel_result {
    double seconds[2]; /* of one run of each: the least */
    bool second_wins;
} duel_result;

/* Times two launches in turns, since a device's speed drifts. */
dlp_status dlpi_duel(dlp_context *context, dlpi_launch *first, dlpi_launch *second, duel_result *result);

#endif
