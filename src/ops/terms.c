/* Building expressions. */
#include <dlprim/expression.h>

#include "base/float_mode.h"
#include "base/scalar.h"

#include <string.h>

/* A full expression counts one term more, so that using it is refused. */
static dlp_term append(dlp_expression *expression, dlp_term_definition term) {
    if (!expression || expression->count < 0)
        return -1;
    if (expression->count >= DLP_MAX_EXPRESSION_TERMS) {
        expression->count = DLP_MAX_EXPRESSION_TERMS + 1;
        return -1;
    }
    expression->terms[expression->count] = term;
    return expression->count++;
}

dlp_term dlp_term_input(dlp_expression *expression, int32_t input) {
    return append(expression, (dlp_term_definition){DLP_OP_INPUT, {-1, -1, -1}, .index = input});
}

dlp_term dlp_term_unary(dlp_expression *expression, dlp_op op, dlp_term a) {
    return dlp_term_ternary(expression, op, a, -1, -1);
}

dlp_term dlp_term_binary(dlp_expression *expression, dlp_op op, dlp_term a, dlp_term b) {
    return dlp_term_ternary(expression, op, a, b, -1);
}

/* Operations that need more than operands have builders of their own, and here come out as mistakes. */
dlp_term dlp_term_ternary(dlp_expression *expression, dlp_op op, dlp_term a, dlp_term b, dlp_term c) {
    const dlp_term first = op == DLP_OP_CAST || op == DLP_OP_ACTIVATE ? -1 : a;
    return append(expression, (dlp_term_definition){op, .operands = {first, b, c}});
}

dlp_term dlp_term_activate(dlp_expression *expression, dlp_term a, dlp_activation activation) {
    return append(expression, (dlp_term_definition){DLP_OP_ACTIVATE, {a, -1, -1}, .activation = activation});
}

dlp_term dlp_term_cast(dlp_expression *expression, dlp_term a, dlp_dtype dtype) {
    return append(expression, (dlp_term_definition){DLP_OP_CAST, {a, -1, -1}, .dtype = dtype});
}

dlp_term dlp_term_element(dlp_expression *expression, dlp_dtype dtype, const void *element) {
    dlp_term_definition term = {DLP_OP_CONSTANT, {-1, -1, -1}, .dtype = element ? dtype : DLP_DTYPE_COUNT};
    if (element)
        memcpy(&term.bits, element, (size_t)dlp_dtype_size(dtype));
    return append(expression, term);
}

static dlp_term append_scalar(dlp_expression *expression, dlp_dtype dtype, scalar value) {
    uint64_t element = 0;
    if (dlp_dtype_size(dtype) > 0)
        dlpi_scalar_write(dlpi_scalar_cast(value, dtype), &element);
    return dlp_term_element(expression, dtype, &element);
}

dlp_term dlp_term_float(dlp_expression *expression, dlp_dtype dtype, double value) {
    USE_DEFAULT_FLOAT_MODE();
    return append_scalar(expression, dtype, dlpi_scalar_real(DLP_FLOAT64, value));
}

dlp_term dlp_term_integer(dlp_expression *expression, dlp_dtype dtype, int64_t value) {
    USE_DEFAULT_FLOAT_MODE();
    return append_scalar(expression, dtype, dlpi_scalar_whole(DLP_INT64, (uint64_t)value));
}

dlp_term dlp_term_index(dlp_expression *expression, dlp_dtype dtype, int32_t axis) {
    return append(expression,
                  (dlp_term_definition){DLP_OP_INDEX, {-1, -1, -1}, .index = axis, .dtype = dtype});
}
