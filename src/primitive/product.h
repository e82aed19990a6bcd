/* The product primitive, to which matrix products and convolutions are lowered. For each batch:
 *
 *     output[row, column] = finish(sum over taps and channels of
 *                                  input[row's window at tap, channel] * weights[tap, channel, column])
 *
 * In a depthwise job there is one channel, and the input moves with the column instead. */
#ifndef DLPRIM_PRIMITIVE_PRODUCT_H
#define DLPRIM_PRIMITIVE_PRODUCT_H

#include "primitive/product_format.h"
#include "primitive/remap.h"

#define PRODUCT_MAX_BATCH_RANK (DLP_MAX_RANK - 2)

/* An operand that is absent or empty has the output's memory, and is not read. */
typedef struct product_operand {
    const dlpi_memory *memory;
    int64_t offset;
} product_operand;

/* The output is not empty, but the sums may be. */
typedef struct product_job {
    product_operand operands[PRODUCT_OPERANDS];
    int32_t batch_rank;
    product_batch batches[PRODUCT_MAX_BATCH_RANK];
    product_shape shape;
    product_finish finish;
    bool depthwise;
    bool packed; /* the last panel of the weights is filled with zeros */
} product_job;

static inline int64_t dlpi_product_width(const product_finish *finish) {
    return finish->is_float16 ? 2 : 4;
}

/* An axis of `size` rows with no window. */
static inline product_row_axis dlpi_plain_rows(int64_t size) {
    return (product_row_axis){.size = size, .step = 1, .taps = 1, .dilation = 1, .extent = size};
}

#endif
