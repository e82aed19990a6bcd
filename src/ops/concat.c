#include <dlprim/concat.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/shape.h"
#include "ops/movement.h"

static dlp_status check_params(const dlp_concat_params *params, const void *inputs) {
    REQUIRE_POINTER(params);
    if (params->count < 1 || params->count > DLP_MAX_PIECES)
        return INVALID("count %" PRId32 " is outside 1 to %d", params->count, DLP_MAX_PIECES);
    REQUIRE_POINTER(inputs);
    return DLP_OK;
}

/* The indices of a piece that are used. */
static dlp_status own_part(const dlp_concat_params *params, int32_t piece, int64_t size, int64_t *start,
                           int64_t *length) {
    *start = 0;
    *length = size;
    if (!params->ranges)
        return DLP_OK;
    const dlp_split_range *range = &params->ranges[piece];
    if (range->begin < 0 || range->end < range->begin || range->end - range->begin != size)
        return INVALID("its size is %" PRId64 ", but its range runs from %" PRId64 " to %" PRId64, size,
                       range->begin, range->end);
    *length = 0;
    if (range->own_begin == range->own_end)
        return DLP_OK;
    if (range->own_begin < range->begin || range->own_end < range->own_begin || range->end < range->own_end)
        return INVALID("it runs from %" PRId64 " to %" PRId64 ", which does not hold its own part, %" PRId64
                       " to %" PRId64,
                       range->begin, range->end, range->own_begin, range->own_end);
    *start = range->own_begin - range->begin;
    *length = range->own_end - range->own_begin;
    return DLP_OK;
}

static dlp_status name_input(int32_t piece, dlp_status status) {
    if (status != DLP_OK)
        dlp_private_prefix_error("input %" PRId32, piece);
    return status;
}

/* Adds a piece's shape to `joined`, which the first piece starts. */
static dlp_status join_shape(const dlp_concat_params *params, int32_t piece, const dlp_shape *shape,
                             dlp_shape *joined) {
    int32_t axis = 0;
    TRY(dlpi_shape_check(shape));
    TRY(dlpi_resolve_axis(params->axis, shape->rank, &axis));
    dlp_shape others = *shape;
    others.dims[axis] = piece == 0 ? 0 : joined->dims[axis];
    if (piece > 0 && !dlp_shape_equal(others, *joined))
        return INVALID("its shape %s does not fit %s, the inputs before it, on the other axes than %" PRId32,
                       SHAPE_TEXT(*shape), SHAPE_TEXT(*joined), params->axis);
    int64_t start = 0;
    int64_t length = 0;
    TRY(own_part(params, piece, shape->dims[axis], &start, &length));
    *joined = others;
    if (__builtin_add_overflow(others.dims[axis], length, &joined->dims[axis]))
        return INVALID("the joined size overflows 64 bits");
    return dlpi_shape_check(joined);
}

static dlp_status concat_shape(const dlp_shape *inputs, const dlp_concat_params *params, dlp_shape *output) {
    TRY(check_params(params, inputs));
    REQUIRE_POINTER(output);
    dlp_shape joined = {0};
    for (int32_t i = 0; i < params->count; i++)
        TRY(name_input(i, join_shape(params, i, &inputs[i], &joined)));
    *output = joined;
    return DLP_OK;
}

static dlp_status check_input(const dlp_context *context, const dlp_tensor *inputs,
                              const dlp_concat_params *params, int32_t piece, dlp_shape *joined) {
    operand input;
    TRY(dlpi_accept_input(context, &inputs[piece], &input));
    if (inputs[piece].dtype != inputs[0].dtype)
        return INVALID("it is %s, but input 0 is %s", dlp_dtype_name(inputs[piece].dtype),
                       dlp_dtype_name(inputs[0].dtype));
    return join_shape(params, piece, &inputs[piece].shape, joined);
}

static dlp_status enqueue(dlp_context *context, const dlp_tensor *inputs, const dlp_concat_params *params,
                          const operand *output, job_batch *batch) {
    dlp_tensor place = output->tensor;
    int32_t axis = 0;
    TRY(dlpi_resolve_axis(params->axis, place.shape.rank, &axis));
    int64_t at = 0;
    for (int32_t i = 0; i < params->count; i++) {
        operand input;
        TRY(dlpi_accept_input(context, &inputs[i], &input));
        if (dlpi_operands_meet(&input, output))
            return INVALID("the output overlaps input %" PRId32, i);
        int64_t start = 0;
        TRY(own_part(params, i, inputs[i].shape.dims[axis], &start, &place.shape.dims[axis]));
        if (dlpi_shape_elements(&place.shape) == 0)
            continue;
        mapped_view view;
        dlpi_view_of_tensor(&inputs[i], &view);
        TRY(dlpi_view_take(&view, axis, start, 1, place.shape.dims[axis]));
        place.offset = output->tensor.offset + at * place.strides[axis] * view.width;
        dlpi_batch_add(batch, &view, &inputs[i], &place);
        /* The places have gaps, but together they fill the output. */
        batch->uses[2 * batch->count - 1] = dlpi_writing(&output->tensor);
        at += place.shape.dims[axis];
    }
    return dlpi_batch_submit(context, batch);
}

static dlp_status concat(dlp_context *context, const dlp_tensor *inputs, const dlp_concat_params *params,
                         dlp_tensor *output) {
    REQUIRE_POINTER(context);
    TRY(check_params(params, inputs));
    dlp_shape joined = {0};
    for (int32_t i = 0; i < params->count; i++)
        TRY(name_input(i, check_input(context, inputs, params, i, &joined)));
    operand to;
    TRY(dlpi_within("output", dlpi_accept_output(context, output, inputs[0].dtype, &joined, &to)));
    job_batch batch;
    dlp_status status = dlpi_batch_start(params->count, &batch);
    if (status == DLP_OK)
        status = enqueue(context, inputs, params, &to, &batch);
    dlpi_batch_free(&batch);
    dlpi_settle_output(&to, status, output);
    return status;
}

dlp_status dlp_concat_shape(const dlp_shape *inputs, const dlp_concat_params *params, dlp_shape *output) {
    return dlpi_within("concat", concat_shape(inputs, params, output));
}

dlp_status dlp_concat(dlp_context *context, const dlp_tensor *inputs, const dlp_concat_params *params,
                      dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("concat", concat(context, inputs, params, output));
}
