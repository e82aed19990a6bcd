/* Small int32 tensors for examples that a reader can check by eye. */
#ifndef SUPPORT_TENSORS_H
#define SUPPORT_TENSORS_H

#include "support/expect.h"
#include "support/operators.h"

#define SCALAR_SHAPE ((dlp_shape){0})

/* Holds 0, 1, 2, ... in row-major order. The caller releases it. */
dlp_tensor counting_tensor(dlp_context *context, dlp_shape shape);

/* An operator's result on a counting tensor. It lasts until the next call or the end of the test. */
const dlp_tensor *applied(dlp_context *context, const test_operator *op, dlp_shape input_shape,
                          const void *params);
void release_applied(void);

void expect_values(source_line where, const dlp_tensor *tensor, const int32_t *wanted, int32_t count);

/* The tensor's elements in row-major order. */
#define EXPECT_VALUES(tensor, ...)                                                                           \
    expect_values(HERE, tensor, (const int32_t[]){__VA_ARGS__}, COUNT_OF(((const int32_t[]){__VA_ARGS__})))

#endif
