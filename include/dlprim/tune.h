/* Finds the fastest way to run each step of some work on this device. */
#ifndef DLPRIM_TUNE_H
#define DLPRIM_TUNE_H

#include <dlprim/plan.h>

DLP_BEGIN_DECLS

/* GEMMs of the same sizes, strides and epilogue are tuned once, as one layer. So are other steps with the
 * same kernel and size. */
typedef struct dlp_tuned_layer {
    int32_t number, count;     /* from 1, with the most arithmetic first */
    int32_t uses;              /* how often the work runs it */
    const char *product;       /* such as "3136x64 from 3x3x64", or "pool on 50176 items" */
    const char *winner;        /* such as "Winograd, rows 4, columns 8, group 64", or "the default" */
    int32_t candidates, tried; /* all that there are, and those that the time allowed */
    int32_t wrong;             /* those that were dropped for their result */
    double default_ms, tuned_ms;
} dlp_tuned_layer;

/* The layer lasts until the callback returns. It must not use the context. Returning false gives
 * DLP_CANCELLED, and keeps the winners so far. */
typedef bool dlp_tune_callback(void *user, const dlp_tuned_layer *layer);

typedef struct dlp_tune_params {
    /* By default 60. No candidate is started after this, but one that is being compiled is waited for. */
    double seconds;
    dlp_tune_callback *progress; /* after each layer; may be NULL */
    void *user;
    DLP_RESERVED(4);
} dlp_tune_params;

/* Tries tiles, work-group sizes and algorithms for the GEMMs that `work` calls, and on a GPU, work-group
 * sizes for its other kernels. It does so on made-up data: the work itself never runs. A candidate wins only
 * if it gives the direct sum's result and is faster than the default. Each winner is stored at once in the
 * cache folder, and serves calls and plans that are made from then on, by this context and by later ones.
 * With no_disk_cache it serves this one alone. `params` may be NULL. */
DLP_API dlp_status dlp_tune(dlp_context *context, dlp_work_callback *work, void *user,
                            const dlp_tune_params *params);

DLP_END_DECLS

#endif
