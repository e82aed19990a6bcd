/* The jobs that `dlprim bench` times. A new operator needs only a row in cases.c. */
#ifndef TOOL_BENCH_CASES_H
#define TOOL_BENCH_CASES_H

#include "operation.h"

typedef struct bench_case {
    const char *name; /* starts with the operator's name, so that a pattern can pick by it */
    dlp_dtype dtype;
    dlp_shape shape;
    operation op;
    double unread; /* the share of the input's 64-byte cache lines that the job has no need to touch */
    double
        tolerance; /* of uint8 or float32 results, whose float inputs then lie in 0 to 1; 0 compares bits */
} bench_case;

extern const bench_case bench_cases[];
extern const int32_t bench_case_count;

/* A job so small that its time is all overhead: the cost of a call, and of starting up. */
extern const bench_case small_case;

#endif
