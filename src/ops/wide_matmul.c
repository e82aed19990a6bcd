#include <dlprim/wide_matmul.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/dense_call.h"

static dlp_status wide_matmul_rule(const dlp_shape *a, const dlp_shape *b, dlp_shape *output) {
    REQUIRE_POINTER(output);
    TRY(dlpi_within("a", dlpi_shape_check(a)));
    TRY(dlpi_within("b", dlpi_shape_check(b)));
    if (a->rank != 3 || b->rank != 3 || a->dims[2] != b->dims[1] ||
        (a->dims[0] != b->dims[0] && a->dims[0] != 1 && b->dims[0] != 1))
        return INVALID("a %s and b %s must be (B, M, K) and (B, K, N)", SHAPE_TEXT(*a), SHAPE_TEXT(*b));
    const dlp_shape shape = DLP_SHAPE(a->dims[0] == 1 ? b->dims[0] : a->dims[0], a->dims[1], b->dims[2]);
    TRY(dlpi_within("output", dlpi_shape_check(&shape)));
    *output = shape;
    return DLP_OK;
}

static dlp_status wide_matmul(dlp_context *context, const dlp_tensor *a, const dlp_tensor *b,
                              dlp_tensor *output) {
    REQUIRE_POINTER(context);
    REQUIRE_POINTER(a);
    REQUIRE_POINTER(b);
    REQUIRE_POINTER(output);
    dlp_shape shape;
    TRY(wide_matmul_rule(&a->shape, &b->shape, &shape));
    if (a->dtype == DLP_FLOAT32 || dlp_dtype_size(a->dtype) < 4)
        return FAIL(DLP_UNSUPPORTED, "a: it must be float64, or an integer of 32 or 64 bits");
    const dense_job job = {.product = {shape.dims[0], shape.dims[1], a->shape.dims[2], shape.dims[2],
                                       a->shape.dims[0] > 1, b->shape.dims[0] > 1},
                           .product_type = a->dtype};
    const dense_operand operands[] = {
        [WIDE_A] = {"a", a, NULL, a->dtype, a->shape},
        [WIDE_B] = {"b", b, NULL, a->dtype, b->shape},
        [WIDE_OUTPUT] = {"output", NULL, output, a->dtype, shape},
    };
    return dlpi_call_dense(context, context->device->backend->prepare_wide_gemm, job, operands,
                           COUNT_OF(operands));
}

dlp_status dlp_wide_matmul_shape(dlp_shape a, dlp_shape b, dlp_shape *output) {
    return dlpi_within("wide_matmul", wide_matmul_rule(&a, &b, output));
}

dlp_status dlp_wide_matmul(dlp_context *context, const dlp_tensor *a, const dlp_tensor *b,
                           dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("wide_matmul", wide_matmul(context, a, b, output));
}
