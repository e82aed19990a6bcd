/* What a report does, as steps that each add one row to the page. */
#ifndef TOOL_REPORT_STEPS_H
#define TOOL_REPORT_STEPS_H

#include "model/feed_options.h"

#include <stdio.h>

/* What later steps are set against. It outlasts a process that a driver takes down. */
typedef struct device_limits {
    double gb_per_s, gflops;
} device_limits;

typedef struct report_run {
    FILE *page;
    text_list models;
    const feed_options *feed; /* their open sizes */
    device_limits *limits;
    dlp_context *context, *reference;
} report_run;

typedef struct step_name {
    char text[160];
} step_name;

/* A table of the page, whose first column names the step and whose last gives its verdict. */
typedef struct report_section {
    const char *heading; /* with the table's head */
    int32_t figures;     /* the columns between */
    int32_t (*count)(const report_run *run);
    step_name (*name)(const report_run *run, int32_t step);
    /* Writes the figures' cells and sets *is_right. Otherwise it writes nothing, says why, and is false. */
    bool (*measure)(const report_run *run, int32_t step, bool *is_right);
} report_section;

extern const report_section report_sections[];
extern const int32_t report_section_count;

/* Refuses a model that no device could run, so that it does not fail only at the end. */
bool check_models(const report_run *run);

/* The library, the system, and the device with its driver and limits. */
void describe_device(const report_run *run);

#endif
