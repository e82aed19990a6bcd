/* The GEMM primitive, to which matrix products and convolutions are lowered. For each batch:
 *
 *     output[row, column] = epilogue(sum over taps and channels of
 *                                  input[row's window at tap, channel] * weights[tap, channel, column])
 *
 * In a depthwise job there is one channel, and the input moves with the column instead. In a job of narrow
 * groups it moves with every fourth or eighth column.
 *
 * Quantised weights make either an integer job, which has no narrow groups, or a float job with one tap. */
#ifndef DLPRIM_PRIMITIVE_GEMM_H
#define DLPRIM_PRIMITIVE_GEMM_H

#include "primitive/quantized_types.h"
#include "primitive/remap.h"

#define GEMM_MAX_BATCH_RANK (DLP_MAX_RANK - 2)

/* An operand that is absent or empty has the output's memory, and is not read. */
typedef struct gemm_operand {
    const dlpi_memory *memory;
    int64_t offset;
} gemm_operand;

typedef enum gemm_method {
    METHOD_USUAL, /* whichever the back end expects to be faster */
    METHOD_DIRECT,
    METHOD_WINOGRAD,
} gemm_method;

/* One way to run a GEMM, as the tuner tries and stores it. Zero means the back end's own choice.
 *
 * On a processor the three sizes bound a block, and `group` is the tasks for each thread. On a GPU they are
 * those of an item's tile and its work-group, or with a depth, those of a tile in local memory. `splits`
 * items then share each tile's channels, and the group is `across` tiles wide. */
typedef struct gemm_variant {
    int32_t method;
    int32_t rows, columns, depth, group, splits, across;
    uint16_t added_paths, dropped_paths; /* dlp_path bits, beside the usual ones */
} gemm_variant;

#define GEMM_MAX_VARIANTS 48

/* The output is not empty, but the sums may be. */
typedef struct gemm_job {
    gemm_operand operands[GEMM_OPERANDS];
    int32_t batch_rank;
    gemm_batch batches[GEMM_MAX_BATCH_RANK];
    gemm_shape shape;
    gemm_epilogue epilogue;
    weight_format format;
    /* For an integer job. Its last two operands are the input's scale and zero point, if `integers` says so.
     * The table lasts only while the job is prepared. */
    integer_epilogue integers;
    gemm_operand input_quantization[2];
    const float *table;
    bool is_integer;
    bool depthwise;
    bool packed;           /* the last panel of the weights is filled with zeros */
    bool may_transform;    /* Winograd's method is allowed */
    bool may_split_phases; /* and with stride 2 too, which only the CPU back end serves */
    bool may_keep_filters; /* with the weights, once they are transformed */
    bool may_sum_in_fp16;  /* short runs of a float16 job may be summed in float16 */
    bool checks_overflow;  /* of a float16 output; see primitive/overflow.h */
    int64_t max_scratch_bytes;
    gemm_variant variant;
    /* An offer of a whole convolution, as its tensors lie, for schedule/gemm/stencil.h. It is made only to
     * the CPU back end, which may decline it with a NULL launch. A transposed convolution has its strides in
     * `upsampling`, and its input i then reaches the rows at first + i * stride + tap * dilation. */
    bool offers_stencil;
    int64_t upsampling[WINDOW_AXES];
} gemm_job;

/* Lays out quantised weights. */
typedef struct packing_job {
    gemm_operand operands[PACK_OPERANDS];
    packing_shape shape;
    packing_values values;
    int64_t columns; /* of all batches, in whole panels; not 0 */
} packing_job;

static inline int64_t dlpi_gemm_width(const gemm_epilogue *epilogue, int32_t operand) {
    return (operand == GEMM_WEIGHTS ? epilogue->has_fp16_weights : epilogue->is_float16) ? 2 : 4;
}

/* An axis of `size` rows with no window. */
static inline gemm_row_axis dlpi_plain_rows(int64_t size) {
    return (gemm_row_axis){.size = size, .step = 1, .taps = 1, .dilation = 1, .extent = size};
}

#endif
