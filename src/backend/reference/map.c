#include "backend/reference/reference.h"

#include "backend/reference/operation.h"
#include "backend/reference/strided.h"
#include "base/activation.h"
#include "base/element.h"
#include "base/error.h"

#include <stdlib.h>

typedef struct map_launch {
    dlpi_launch base;
    dlpi_device *device;
    map_job job;
    dlp_expression expression;
} map_launch;

static scalar activate(dlp_activation activation, scalar x) {
    if (dlpi_dtype_is_float(x.dtype))
        return dlpi_scalar_real(x.dtype, dlpi_activate(activation, x.real));
    return activation.kind == DLP_RELU ? dlpi_reference_binary(DLP_OP_MAX, x, dlpi_scalar_whole(x.dtype, 0))
                                       : x;
}

static scalar quantize(scalar x, scalar scale, scalar zero_point) {
    const scalar steps = dlpi_reference_unary(DLP_OP_ROUND, dlpi_reference_binary(DLP_OP_DIV, x, scale));
    const scalar level = dlpi_reference_binary(DLP_OP_ADD, steps, dlpi_scalar_cast(zero_point, DLP_FLOAT32));
    return level.real == level.real ? dlpi_scalar_cast(level, zero_point.dtype) : zero_point;
}

static scalar dequantize(scalar level, scalar scale, scalar zero_point) {
    const dlp_dtype real = dlpi_arithmetic_dtype(scale.dtype);
    const scalar steps =
        dlpi_reference_binary(DLP_OP_SUB, dlpi_scalar_cast(level, real), dlpi_scalar_cast(zero_point, real));
    return dlpi_reference_binary(DLP_OP_MUL, scale, steps);
}

static scalar compute(const map_job *job, const dlp_term_definition *term, const int64_t *index,
                      const scalar *values) {
    const dlp_term *operands = term->operands;
    switch (term->op) {
    case DLP_OP_INPUT:
        return dlpi_scalar_read(job->inputs[term->index].dtype,
                                view_element(&job->inputs[term->index], index));
    case DLP_OP_CONSTANT:
        return dlpi_scalar_read(term->dtype, &term->bits);
    case DLP_OP_INDEX: {
        const int32_t axis = term->index < 0 ? term->index + job->shape.rank : term->index;
        return dlpi_scalar_cast(dlpi_scalar_read(DLP_INT64, &index[axis]), term->dtype);
    }
    case DLP_OP_CAST:
        return dlpi_scalar_cast(values[operands[0]], term->dtype);
    case DLP_OP_ACTIVATE:
        return activate(term->activation, values[operands[0]]);
    case DLP_OP_SELECT:
        return values[operands[values[operands[0]].whole ? 1 : 2]];
    case DLP_OP_CLIP:
        return dlpi_reference_binary(
            DLP_OP_MIN, dlpi_reference_binary(DLP_OP_MAX, values[operands[0]], values[operands[1]]),
            values[operands[2]]);
    case DLP_OP_QUANTIZE:
        return quantize(values[operands[0]], values[operands[1]], values[operands[2]]);
    case DLP_OP_DEQUANTIZE:
        return dequantize(values[operands[0]], values[operands[1]], values[operands[2]]);
    default:
        return dlpi_op_arity(term->op) == 1
                   ? dlpi_reference_unary(term->op, values[operands[0]])
                   : dlpi_reference_binary(term->op, values[operands[0]], values[operands[1]]);
    }
}

static dlp_status run(dlpi_launch *base) {
    const map_launch *launch = (map_launch *)base;
    const dlp_expression *expression = &launch->expression;
    int64_t index[DLP_MAX_RANK] = {0};
    scalar values[DLP_MAX_EXPRESSION_TERMS] = {0};
    const dlp_term_definition *last = &expression->terms[expression->count - 1];
    const bool checks_overflow =
        launch->job.checks_overflow && last->op == DLP_OP_CAST && last->dtype == DLP_FLOAT16;
    bool has_overflowed = false;
    do {
        for (int32_t i = 0; i < expression->count; i++)
            values[i] = compute(&launch->job, &expression->terms[i], index, values);
        dlpi_scalar_write(values[expression->count - 1], view_element(&launch->job.output, index));
        has_overflowed |= checks_overflow &&
                          dlpi_overflows_fp16(dlpi_scalar_cast(values[last->operands[0]], DLP_FLOAT32).real);
    } while (next_element(&launch->job.shape, index));
    dlpi_count_launch(launch->device, "reference map");
    return dlpi_report_overflow(has_overflowed);
}

static void destroy(dlpi_launch *launch) {
    free(launch);
}

dlp_status dlpi_reference_map(dlpi_device *device, const map_job *job, dlpi_launch **launch) {
    map_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (map_launch){{.run = run, .destroy = destroy}, device, *job, *job->expression};
    made->job.expression = &made->expression;
    *launch = &made->base;
    return DLP_OK;
}
