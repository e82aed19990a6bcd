#include "ops/reduce_doubles.h"

#include "base/error.h"
#include "base/shape.h"

#include <dlprim/expression.h>

#include <math.h>

static const struct {
    dlp_op fold;
    double of_nothing;
} rules[] = {
    [DLP_REDUCE_SUM] = {DLP_OP_ADD, 0},         [DLP_REDUCE_MEAN] = {DLP_OP_ADD, NAN},
    [DLP_REDUCE_MAX] = {DLP_OP_MAX, -INFINITY}, [DLP_REDUCE_MIN] = {DLP_OP_MIN, INFINITY},
    [DLP_REDUCE_PRODUCT] = {DLP_OP_MUL, 1},     [DLP_REDUCE_L1] = {DLP_OP_ADD, 0},
    [DLP_REDUCE_L2] = {DLP_OP_ADD, 0},          [DLP_REDUCE_SUM_SQUARE] = {DLP_OP_ADD, 0},
};

/* Even a plain copy multiplies, so that a device without doubles refuses before any work is enqueued. */
static dlp_status make_terms(dlp_context *context, const dlp_tensor *input, dlp_reduce_op op,
                             dlp_tensor *terms) {
    dlp_expression e = {0};
    const dlp_term x = dlp_term_input(&e, 0);
    const bool squares = op == DLP_REDUCE_L2 || op == DLP_REDUCE_SUM_SQUARE;
    if (op == DLP_REDUCE_L1)
        dlp_term_unary(&e, DLP_OP_ABS, x);
    else
        dlp_term_binary(&e, DLP_OP_MUL, x, squares ? x : dlp_term_float(&e, DLP_FLOAT64, 1));
    return dlp_evaluate(context, input, 1, &e, terms);
}

/* Shortens the axis of `terms` to 1. */
static dlp_status fold_axis(dlp_context *context, dlp_op fold, int32_t axis, dlp_tensor *terms) {
    for (int64_t *size = &terms->shape.dims[axis]; *size > 1; *size -= *size / 2) {
        dlp_tensor front = *terms;
        front.shape.dims[axis] = *size / 2;
        dlp_tensor back = front;
        back.offset += (*size - *size / 2) * terms->strides[axis] * (int64_t)sizeof(double);
        TRY(dlp_binary(context, &front, &back, fold, &front));
    }
    return DLP_OK;
}

static dlp_status fold_terms(dlp_context *context, dlp_tensor terms, dlp_reduce_op op, const bool *reduced,
                             dlp_tensor *output) {
    const int64_t count = dlpi_shape_elements(&terms.shape) / dlpi_shape_elements(&output->shape);
    for (int32_t axis = 0; axis < terms.shape.rank; axis++)
        if (reduced[axis])
            TRY(fold_axis(context, rules[op].fold, axis, &terms));

    dlp_tensor folded = terms;
    folded.shape = output->shape;
    for (int32_t axis = 0, kept = 0; output->shape.rank < terms.shape.rank && axis < terms.shape.rank; axis++)
        if (!reduced[axis])
            folded.strides[kept++] = terms.strides[axis];
    dlp_expression e = {0};
    const dlp_term total = dlp_term_input(&e, 0);
    if (op == DLP_REDUCE_MEAN)
        dlp_term_binary(&e, DLP_OP_DIV, total, dlp_term_integer(&e, DLP_FLOAT64, count));
    else if (op == DLP_REDUCE_L2)
        dlp_term_unary(&e, DLP_OP_SQRT, total);
    return dlp_evaluate(context, &folded, 1, &e, output);
}

dlp_status dlpi_reduce_doubles(dlp_context *context, const dlp_tensor *input, dlp_reduce_op op,
                               const bool *reduced, dlp_tensor *output) {
    if (dlpi_shape_elements(&input->shape) == 0) {
        dlp_expression e = {.shape = output->shape};
        dlp_term_float(&e, DLP_FLOAT64, rules[op].of_nothing);
        return dlp_evaluate(context, NULL, 0, &e, output);
    }
    dlp_tensor terms = {0};
    TRY(make_terms(context, input, op, &terms));
    const dlp_status status = fold_terms(context, terms, op, reduced, output);
    dlp_tensor_release(&terms);
    return status;
}
