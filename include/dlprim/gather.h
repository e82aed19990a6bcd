/* Reading and writing at indices that come from a tensor, as in ONNX. Elements have any type. Indices are
 * int32 or int64, and a negative one counts from the end.
 *
 * An index out of range touches no other memory: a gather gives zeros for it, and a scatter skips it. The
 * error is DLP_INVALID_ARGUMENT, and on "cpu" and "reference" the operator, plan or model returns it. On
 * OpenCL that call has already returned. There its outputs, and whatever dlprim computes from them, fail to
 * download or map until they are overwritten. The next dlp_finish reports an error that no such call has, so
 * call it before other code reads the memory. The context stays usable. */
#ifndef DLPRIM_GATHER_H
#define DLPRIM_GATHER_H

#include <dlprim/tensor.h>

DLP_BEGIN_DECLS

typedef struct dlp_gather_params {
    int32_t axis;
} dlp_gather_params;

/* The indices' axes replace `axis`: at axis 1, output[i, j, k, l] = input[i, indices[j, k], l]. */
DLP_API dlp_status dlp_gather_shape(dlp_shape input, dlp_shape indices, const dlp_gather_params *params,
                                    dlp_shape *output);
DLP_API dlp_status dlp_gather(dlp_context *context, const dlp_tensor *input, const dlp_tensor *indices,
                              const dlp_gather_params *params, dlp_tensor *output);

/* The output has the indices' shape: at axis 1, output[i, j, k] = input[i, indices[i, j, k], k]. On the other
 * axes the indices are no larger than the input. */
DLP_API dlp_status dlp_gather_elements_shape(dlp_shape input, dlp_shape indices,
                                             const dlp_gather_params *params, dlp_shape *output);
DLP_API dlp_status dlp_gather_elements(dlp_context *context, const dlp_tensor *input,
                                       const dlp_tensor *indices, const dlp_gather_params *params,
                                       dlp_tensor *output);

typedef struct dlp_gather_nd_params {
    int32_t batch_dims; /* leading axes that the input and the indices share */
} dlp_gather_nd_params;

/* The indices' last axis holds coordinates on the input's first axes after the batch:
 * output[i, j] = input[indices[i, 0], indices[i, 1], j]. */
DLP_API dlp_status dlp_gather_nd_shape(dlp_shape input, dlp_shape indices, const dlp_gather_nd_params *params,
                                       dlp_shape *output);
DLP_API dlp_status dlp_gather_nd(dlp_context *context, const dlp_tensor *input, const dlp_tensor *indices,
                                 const dlp_gather_nd_params *params, dlp_tensor *output);

/* Weighted sums of a table's rows, which is how a picture is sampled at computed places:
 * output[b, m, c] is the sum over k of weights[b, k, m] * table[b, indices[b, k, m], c].
 *
 * The indices are int32, and all else is float32. Unlike above, an index that is negative or out of range is
 * no error, and adds nothing. Views that are not dense are copied first. */
DLP_API dlp_status dlp_gather_sum_shape(dlp_shape table, dlp_shape indices, dlp_shape *output);
DLP_API dlp_status dlp_gather_sum(dlp_context *context, const dlp_tensor *table, const dlp_tensor *indices,
                                  const dlp_tensor *weights, dlp_tensor *output);

/* All but the first follow the operations of elementwise.h; on bool, ADD and MAX mean "or", and MUL and MIN
 * mean "and". */
typedef enum dlp_scatter_op {
    DLP_SCATTER_REPLACE = 0,
    DLP_SCATTER_ADD = 1,
    DLP_SCATTER_MUL = 2,
    DLP_SCATTER_MAX = 3,
    DLP_SCATTER_MIN = 4,
} dlp_scatter_op;

typedef struct dlp_scatter_nd_params {
    dlp_scatter_op op;
} dlp_scatter_nd_params;

/* A copy of the input, with `updates` put where dlp_gather_nd would read them. Updates to one place apply in
 * the row-major order of their indices, so a sum has the same bits on every run, and without a reduction the
 * last wins. float16 is rounded after each. The output may be the very same view as the input, which saves
 * the copy. */
DLP_API dlp_status dlp_scatter_nd_shape(dlp_shape input, dlp_shape indices, dlp_shape updates,
                                        const dlp_scatter_nd_params *params, dlp_shape *output);
DLP_API dlp_status dlp_scatter_nd(dlp_context *context, const dlp_tensor *input, const dlp_tensor *indices,
                                  const dlp_tensor *updates, const dlp_scatter_nd_params *params,
                                  dlp_tensor *output);

DLP_END_DECLS

#endif
