#include "ops/wide_matmul.h"

#include "base/error.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/dense_call.h"

#include <dlprim/rearrange.h>

static dlp_status check_options(const dlp_matmul_params *params, dlp_dtype dtype) {
    const dlp_epilogue *epilogue = &params->epilogue;
    TRY(CHECK_RESERVED(epilogue));
    const char *refused = params->scaled                              ? "alpha or beta"
                          : epilogue->bias                            ? "bias"
                          : epilogue->residual                        ? "residual"
                          : epilogue->slopes                          ? "slopes"
                          : epilogue->activation.kind != DLP_IDENTITY ? "activation"
                                                                      : NULL;
    return refused ? FAIL(DLP_UNSUPPORTED, "a product of %s takes no %s", dlp_dtype_name(dtype), refused)
                   : DLP_OK;
}

static dlp_status check_type(const dlp_tensor *a, const dlp_tensor *b) {
    return a->dtype == b->dtype
               ? DLP_OK
               : INVALID("a is %s, but b is %s", dlp_dtype_name(a->dtype), dlp_dtype_name(b->dtype));
}

/* The primitive takes one matrix for the whole batch, or one for each item. A vector counts as one matrix. */
static dlp_status view_matrices(const dlp_tensor *given, bool transposes, dlp_shape batch, dlp_tensor *view,
                                bool *is_batched) {
    const int32_t rank = given->shape.rank;
    dlp_tensor matrices = *given;
    if (transposes && rank > 1)
        for (int32_t i = 0; i < 2; i++) {
            matrices.shape.dims[rank - 2 + i] = given->shape.dims[rank - 1 - i];
            matrices.strides[rank - 2 + i] = given->strides[rank - 1 - i];
        }
    *view = matrices;
    *is_batched = false;
    for (int32_t axis = 0; axis < rank - 2; axis++)
        *is_batched |= given->shape.dims[axis] > 1;
    if (!*is_batched)
        return DLP_OK;
    batch.dims[batch.rank++] = matrices.shape.dims[rank - 2];
    batch.dims[batch.rank++] = matrices.shape.dims[rank - 1];
    return dlp_broadcast_view(&matrices, &(dlp_broadcast_params){.shape = batch}, view);
}

dlp_status dlpi_wide_matmul(dlp_context *context, const dlp_tensor *a, const dlp_tensor *b,
                            const dlp_matmul_params *params, const dlp_shape *shape, dlp_tensor *output) {
    TRY(check_type(a, b));
    TRY(check_options(params, a->dtype));
    dlp_shape batch = *shape;
    const int64_t columns = b->shape.rank > 1 ? batch.dims[--batch.rank] : 1;
    const int64_t rows = a->shape.rank > 1 ? batch.dims[--batch.rank] : 1;
    dlp_tensor left;
    dlp_tensor right;
    bool is_a_batched;
    bool is_b_batched;
    TRY(dlpi_within("a", view_matrices(a, params->transpose_a, batch, &left, &is_a_batched)));
    TRY(dlpi_within("b", view_matrices(b, params->transpose_b, batch, &right, &is_b_batched)));
    const int64_t depth = left.shape.dims[left.shape.rank - 1];
    const dense_job job = {
        .product = {dlpi_shape_elements(&batch), rows, depth, columns, is_a_batched, is_b_batched},
        .product_type = a->dtype};
    const dense_operand operands[] = {
        [WIDE_A] = {"operand a", &left, NULL, a->dtype, left.shape},
        [WIDE_B] = {"operand b", &right, NULL, a->dtype, right.shape},
        [WIDE_OUTPUT] = {"output", NULL, output, a->dtype, *shape},
    };
    return dlpi_call_dense(context, context->device->backend->prepare_wide_gemm, job, operands,
                           COUNT_OF(operands));
}
