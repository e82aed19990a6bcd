/* The matrix products and convolutions that `dlprim bench` times. */
#ifndef TOOL_BENCH_LAYERS_H
#define TOOL_BENCH_LAYERS_H

#include <dlprim/dlprim.h>

/* A convolution is channels last, has packed weights, a bias and ReLU, and pads by half its kernel unless it
 * is transposed. A matrix product has no epilogue. With DLP_UINT8 it is an integer layer that gives bytes. */
typedef struct layer_case {
    const char *name;
    dlp_shape input, weights;
    int64_t stride, groups; /* 0 for a matrix product */
    bool transposed, packed;
    dlp_dtype dtype;
    bool is_4_bit; /* the weights are then transposed, and their shape counts bytes */
} layer_case;

extern const layer_case layer_cases[];
extern const int32_t layer_case_count;

#endif
