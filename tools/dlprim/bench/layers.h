/* The matrix products and convolutions that `dlprim bench` times. */
#ifndef TOOL_BENCH_LAYERS_H
#define TOOL_BENCH_LAYERS_H

#include <dlprim/dlprim.h>

/* A convolution is channels last, has packed weights, a bias and ReLU, and pads by half its kernel unless it
 * is transposed. A matrix product has no epilogue. */
typedef struct layer_case {
    const char *name;
    dlp_shape input, weights;
    int64_t stride, groups; /* 0 for a matrix product */
    bool transposed, packed;
    dlp_dtype dtype;
} layer_case;

extern const layer_case layer_cases[];
extern const int32_t layer_case_count;

#endif
