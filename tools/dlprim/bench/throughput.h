/* One case on one device: its time, its result's correctness, and the time of a plain copy beside it. */
#ifndef TOOL_BENCH_THROUGHPUT_H
#define TOOL_BENCH_THROUGHPUT_H

#include "bench/cases.h"

/* A case with seeded random input and the reference device's answer. Both lie in host memory. */
typedef struct solved_case {
    const bench_case *spec;
    void *data;
    dlp_tensor *answers;
    int64_t moved_bytes; /* what the job must read and write */
} solved_case;

typedef struct throughput {
    const bench_case *spec;
    const dlp_device_info *device;
    const char *kernel;
    int64_t moved_bytes;
    double median_ms;
    double copy_ms; /* of a dlp_copy that moves as many bytes */
    bool correct;
} throughput;

/* Release `solved` whether or not this succeeds. */
bool solve_case(dlp_context *reference, const bench_case *spec, solved_case *solved);
void release_solved_case(solved_case *solved);

/* A dlp_copy that reads and writes this many bytes in all. */
bool time_copy(dlp_context *context, dlp_dtype dtype, int64_t moved_bytes, int32_t repeat, double *median_ms);

bool measure_throughput(dlp_context *context, const solved_case *solved, int32_t repeat, throughput *result);

#endif
