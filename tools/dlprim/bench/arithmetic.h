/* One layer on one device: its time, its result's correctness, and the device's ceiling beside it. */
#ifndef TOOL_BENCH_ARITHMETIC_H
#define TOOL_BENCH_ARITHMETIC_H

#include "bench/layers.h"

typedef struct arithmetic {
    const layer_case *spec;
    const dlp_device_info *device;
    const char *kernel;
    double flops, median_ms;
    int64_t moved_bytes;
    bool correct;
} arithmetic;

/* The best rate of dlp_multiply_adds, in GFLOP/s. */
bool measure_ceiling(dlp_context *context, double *gflops);

/* A sample of the output's columns is compared with the reference's, which is too slow for all of them. */
bool measure_arithmetic(dlp_context *context, dlp_context *reference, const layer_case *spec, int32_t repeat,
                        arithmetic *result);

#endif
