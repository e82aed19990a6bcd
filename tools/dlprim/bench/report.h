/* The benchmark's results on standard output: as tables, a part at a time, or as one JSON object. */
#ifndef TOOL_BENCH_REPORT_H
#define TOOL_BENCH_REPORT_H

#include "bench/arithmetic.h"
#include "bench/overhead.h"
#include "bench/throughput.h"

typedef struct bench_report {
    int32_t device_count;
    overhead devices[DLP_MAX_DEVICES];
    int32_t row_count;
    throughput *rows;                 /* case by case, one for each device */
    double ceilings[DLP_MAX_DEVICES]; /* in GFLOP/s; 0 for a device that times no layers */
    int32_t layer_count;
    arithmetic *layers;
} bench_report;

/* The devices and their overheads. */
void print_devices(const bench_report *report);

/* Each starts its table with a heading. */
void print_last_row(const bench_report *report);
void print_last_layer(const bench_report *report, int32_t device);

void print_means(const bench_report *report);
void print_report_as_json(const bench_report *report);

#endif
