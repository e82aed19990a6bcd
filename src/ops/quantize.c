#include "ops/quantize.h"

#include "base/element.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/shape.h"

#include <dlprim/expression.h>

static dlp_status check_numbers(const dlp_quantization *quantization, dlp_dtype dtype) {
    TRY(CHECK_RESERVED(quantization));
    if (dlp_dtype_size(dtype) == 0 || dlpi_dtype_is_float(dtype) || dtype == DLP_BOOL)
        return INVALID("the quantised type is %s, not an integer type", dlp_dtype_name(dtype));
    if (!quantization->zero_points && !dlpi_element_write(dtype, quantization->zero_point, &(uint64_t){0}))
        return INVALID("the zero point %" PRId32 " does not fit %s", quantization->zero_point,
                       dlp_dtype_name(dtype));
    if (quantization->block_size < 0)
        return INVALID("block_size %" PRId64 " is negative", quantization->block_size);
    return DLP_OK;
}

dlp_status dlpi_check_plain_quantization(const dlp_quantization *quantization, dlp_dtype dtype) {
    if (quantization->scales || quantization->zero_points || quantization->block_size ||
        quantization->is_4_bit)
        return FAIL(DLP_UNSUPPORTED, "it takes one scale and one zero point, as numbers, and whole bytes");
    return check_numbers(quantization, dtype);
}

static dlp_status spread(const dlp_context *context, const dlp_quantization *quantization,
                         const dlp_tensor *given, const dlp_shape *shape, int32_t *axis, dlp_tensor *view) {
    *view = (dlp_tensor){.shape = *shape};
    if (!given)
        return DLP_OK;
    TRY(dlpi_accept_input(context, given, &(operand){0}));
    *view = (dlp_tensor){
        .buffer = given->buffer, .offset = given->offset, .dtype = given->dtype, .shape = *shape};
    const int64_t block = quantization->block_size;
    if (block == 0 && dlpi_shape_elements(&given->shape) == 1)
        return DLP_OK;
    TRY(dlpi_resolve_axis(quantization->axis, shape->rank, axis));
    dlp_shape wanted = block > 0 ? *shape : DLP_SHAPE(shape->dims[*axis]);
    if (block > 0)
        wanted.dims[*axis] = shape->dims[*axis] > 0 ? (shape->dims[*axis] - 1) / block + 1 : 0;
    if (!dlp_shape_equal(given->shape, wanted))
        return INVALID("their shape is %s, but %s with axis %" PRId32 " and block_size %" PRId64 " needs %s",
                       SHAPE_TEXT(given->shape), SHAPE_TEXT(*shape), *axis, block, SHAPE_TEXT(wanted));
    for (int32_t i = 0; i < wanted.rank; i++)
        view->strides[block > 0 ? i : *axis] = wanted.dims[i] > 1 ? given->strides[i] : 0;
    return DLP_OK;
}

dlp_status dlpi_accept_quantization(const dlp_context *context, const dlp_quantization *quantization,
                                    dlp_dtype dtype, const dlp_shape *shape, quantization_views *views) {
    TRY(check_numbers(quantization, dtype));
    const dlp_tensor *scales = quantization->scales;
    const dlp_tensor *zero_points = quantization->zero_points;
    if (quantization->block_size > 0 && !scales && !zero_points)
        return INVALID("block_size is %" PRId64 ", but there are no scales", quantization->block_size);
    views->axis = 0;
    TRY(dlpi_within("scales", spread(context, quantization, scales, shape, &views->axis, &views->scales)));
    TRY(dlpi_within("zero_points",
                    spread(context, quantization, zero_points, shape, &views->axis, &views->zero_points)));
    if (scales && !dlpi_dtype_is_float(scales->dtype))
        return INVALID("the scales are %s, not floats", dlp_dtype_name(scales->dtype));
    if (zero_points && zero_points->dtype != dtype)
        return INVALID("the zero points are %s, but the integers are %s", dlp_dtype_name(zero_points->dtype),
                       dlp_dtype_name(dtype));
    return DLP_OK;
}

/* The output, the input, and then the scales and the zero points where those are tensors. */
typedef struct conversion {
    dlp_expression expression;
    int32_t count;
    dlp_tensor tensors[4];
} conversion;

static dlp_term add_input(conversion *call, const dlp_tensor *tensor) {
    call->tensors[++call->count] = *tensor;
    return dlp_term_input(&call->expression, call->count - 1);
}

/* Runs it on `blocks` blocks of `size` from block `first` on, with the place in a block as a last axis. */
static dlp_status convert_blocks(dlp_context *context, conversion call, int32_t axis, int64_t block_size,
                                 int64_t first, int64_t blocks, int64_t size) {
    if (blocks == 0 || size == 0)
        return DLP_OK;
    for (int32_t i = 0; i <= call.count; i++) {
        dlp_tensor *view = &call.tensors[i];
        const bool has_every_place = i < 2;
        view->owns_buffer = view->is_result = false;
        view->strides[view->shape.rank] = has_every_place ? view->strides[axis] : 0;
        view->strides[axis] *= has_every_place ? block_size : 1;
        view->offset += first * view->strides[axis] * dlp_dtype_size(view->dtype);
        view->shape.dims[axis] = blocks;
        view->shape.dims[view->shape.rank++] = size;
    }
    return dlp_evaluate(context, call.tensors + 1, call.count, &call.expression, call.tensors);
}

static dlp_status convert_in_blocks(dlp_context *context, const conversion *call, int32_t axis,
                                    int64_t block_size) {
    const dlp_shape *shape = &call->tensors[0].shape;
    if (shape->rank == DLP_MAX_RANK)
        return FAIL(DLP_UNSUPPORTED, "blocks need a rank below %d", DLP_MAX_RANK);
    if (dlpi_shape_elements(shape) == 0)
        return DLP_OK;
    const int64_t length = shape->dims[axis];
    const int64_t size = min_i64(block_size, length);
    TRY(convert_blocks(context, *call, axis, size, 0, length / size, size));
    return convert_blocks(context, *call, axis, size, length / size, 1, length % size);
}

static dlp_status convert(dlp_context *context, const dlp_tensor *input, const dlp_quantization *quantization,
                          dlp_op op, dlp_tensor *output) {
    REQUIRE_POINTER(context);
    REQUIRE_POINTER(quantization);
    TRY(dlpi_within("input", dlpi_accept_input(context, input, &(operand){0})));
    if (quantization->is_4_bit)
        return FAIL(DLP_UNSUPPORTED, "only a layer's weights may have 4 bits");
    const bool quantizes = op == DLP_OP_QUANTIZE;
    if (quantizes && !dlpi_dtype_is_float(input->dtype))
        return INVALID("the input is %s, not a float", dlp_dtype_name(input->dtype));
    const dlp_dtype whole = quantizes ? quantization->dtype : input->dtype;
    quantization_views views;
    TRY(dlpi_accept_quantization(context, quantization, whole, &input->shape, &views));
    if (dlp_dtype_size(whole) > (quantizes ? 2 : 4))
        return FAIL(DLP_UNSUPPORTED, "%s has more than %d bits", dlp_dtype_name(whole), quantizes ? 16 : 32);

    conversion call = {0};
    dlp_expression *terms = &call.expression;
    const dlp_dtype real = views.scales.buffer ? views.scales.dtype : DLP_FLOAT32;
    dlp_term value = add_input(&call, input);
    if (quantizes && input->dtype != real)
        value = dlp_term_cast(terms, value, real);
    const dlp_term scale = views.scales.buffer ? add_input(&call, &views.scales)
                                               : dlp_term_float(terms, real, quantization->scale);
    const dlp_term zero_point = views.zero_points.buffer
                                    ? add_input(&call, &views.zero_points)
                                    : dlp_term_integer(terms, whole, quantization->zero_point);
    dlp_term_ternary(terms, op, value, scale, zero_point);
    operand to;
    TRY(dlpi_within("output",
                    dlpi_accept_output(context, output, quantizes ? whole : real, &input->shape, &to)));
    call.tensors[0] = to.tensor;
    const dlp_status status = quantization->block_size > 0
                                  ? convert_in_blocks(context, &call, views.axis, quantization->block_size)
                                  : dlp_evaluate(context, call.tensors + 1, call.count, terms, call.tensors);
    dlpi_settle_output(&to, status, output);
    return status;
}

dlp_status dlp_quantize(dlp_context *context, const dlp_tensor *input, const dlp_quantization *quantization,
                        dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("quantize", convert(context, input, quantization, DLP_OP_QUANTIZE, output));
}

dlp_status dlp_dequantize(dlp_context *context, const dlp_tensor *input, const dlp_quantization *quantization,
                          dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("dequantize", convert(context, input, quantization, DLP_OP_DEQUANTIZE, output));
}
