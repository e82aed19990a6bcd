/* How the fast back ends run a reduction. The cuts depend on the job alone, never on a count of threads. */
#ifndef DLPRIM_SCHEDULE_REDUCE_PLAN_H
#define DLPRIM_SCHEDULE_REDUCE_PLAN_H

#include "primitive/reduce.h"
#include "schedule/reduce/format.h"

#define REDUCE_MAX_PHASES 3

/* What a GPU's schedule asks for. */
typedef struct team_rules {
    int64_t max_team;
    int64_t steps; /* the vectors that a work-item should have to itself */
    int64_t items; /* the work-items that fill the device */
} team_rules;

typedef struct reduce_plan {
    int32_t phase_count;
    reduce_grid phases[REDUCE_MAX_PHASES]; /* each must end before the next starts */
    reduce_axis axes[REDUCE_MAX_AXES];     /* the grids' table */
    int64_t workspace_bytes;
} reduce_plan;

/* The later ones give up speed so that more sizes share a program. */
typedef enum reduce_form {
    FORM_NATIVE, /* for the loops that only the CPU back end has */
    FORM_FASTEST,
    FORM_WHOLE, /* rows are not cut into pieces */
    FORM_ALONG, /* nor does a GPU's vector span rows */
} reduce_form;

/* `gpu` is NULL for a processor. */
void dlpi_reduce_plan(const reduce_job *job, const team_rules *gpu, reduce_form form, reduce_plan *plan);

#endif
