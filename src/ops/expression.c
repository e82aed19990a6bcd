#include "ops/expression.h"

#include "base/activation.h"
#include "base/element.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "base/shape.h"
#include "primitive/map.h"

dlp_status dlpi_expression_check(const dlp_expression *expression, const void *inputs, int32_t count) {
    REQUIRE_POINTER(expression);
    if (expression->count > DLP_MAX_EXPRESSION_TERMS)
        return FAIL(DLP_UNSUPPORTED, "the expression has more than %d terms", DLP_MAX_EXPRESSION_TERMS);
    if (expression->count < 1)
        return INVALID("the expression has no terms");
    if (count < 0 || count > DLP_MAX_EXPRESSION_INPUTS)
        return FAIL(count < 0 ? DLP_INVALID_ARGUMENT : DLP_UNSUPPORTED,
                    "count %" PRId32 " is outside 0 to %d inputs", count, DLP_MAX_EXPRESSION_INPUTS);
    if (count > 0)
        REQUIRE_POINTER(inputs);
    return DLP_OK;
}

static dlp_status known_dtype(dlp_dtype dtype, dlp_dtype *type) {
    *type = dtype;
    return dlp_dtype_size(dtype) > 0 ? DLP_OK
                                     : INVALID("dtype %" PRId32 " is not a dlp_dtype", (int32_t)dtype);
}

static dlp_status check_domain(dlp_op op, dlp_dtype dtype) {
    const char *wanted = NULL;
    if (op >= DLP_OP_SQRT && op <= DLP_OP_IS_NEGATIVE_INF)
        wanted = dlpi_dtype_is_float(dtype) ? NULL : "floats";
    else if (op == DLP_OP_NOT || (op >= DLP_OP_AND && op <= DLP_OP_XOR))
        wanted = dlpi_dtype_is_float(dtype) ? "bools or integers" : NULL;
    else if (op < DLP_OP_EQUAL || op == DLP_OP_CLIP)
        wanted = dtype == DLP_BOOL ? "numbers" : NULL;
    return wanted ? INVALID("it takes %s, not %s", wanted, dlp_dtype_name(dtype)) : DLP_OK;
}

static dlp_status quantized_type(bool quantizes, const dlp_dtype *operands, dlp_dtype *type) {
    const dlp_dtype real = operands[1];
    const dlp_dtype whole = operands[2];
    if (!dlpi_dtype_is_float(real))
        return INVALID("the scale is %s, not a float", dlp_dtype_name(real));
    if (dlpi_dtype_is_float(whole) || whole == DLP_BOOL || dlp_dtype_size(whole) > (quantizes ? 2 : 4))
        return INVALID("the zero point is %s, not an integer of up to %d bits", dlp_dtype_name(whole),
                       quantizes ? 16 : 32);
    if (operands[0] != (quantizes ? real : whole))
        return INVALID("the value is %s, but the %s is %s", dlp_dtype_name(operands[0]),
                       quantizes ? "scale" : "zero point", dlp_dtype_name(quantizes ? real : whole));
    *type = quantizes ? whole : real;
    return DLP_OK;
}

static dlp_status operation_type(const dlp_term_definition *term, const dlp_dtype *operands,
                                 dlp_dtype *type) {
    const dlp_op op = term->op;
    if (op >= DLP_OP_QUANTIZE)
        return quantized_type(op == DLP_OP_QUANTIZE, operands, type);
    if (op == DLP_OP_SELECT && operands[0] != DLP_BOOL)
        return INVALID("the condition is %s, not bool", dlp_dtype_name(operands[0]));
    const int32_t first = op == DLP_OP_SELECT;
    for (int32_t k = first; k < dlpi_op_arity(op); k++) {
        if (operands[k] != operands[first] && op != DLP_OP_POW)
            return INVALID("the operands are %s and %s; cast one of them", dlp_dtype_name(operands[first]),
                           dlp_dtype_name(operands[k]));
        TRY(check_domain(op, operands[k]));
    }
    if (op == DLP_OP_ACTIVATE) {
        TRY(dlpi_activation_check(term->activation));
        if (term->activation.kind > DLP_RELU && !dlpi_dtype_is_float(operands[0]))
            return INVALID("it takes floats, not %s", dlp_dtype_name(operands[0]));
    }
    const bool tests = (op >= DLP_OP_IS_NAN && op <= DLP_OP_IS_NEGATIVE_INF) ||
                       (op >= DLP_OP_EQUAL && op <= DLP_OP_GREATER_EQUAL);
    *type = tests ? DLP_BOOL : operands[first];
    return DLP_OK;
}

static dlp_status term_type(const dlp_expression *expression, dlp_term number, const dlp_dtype *inputs,
                            int32_t count, dlp_dtype *types) {
    const dlp_term_definition *term = &expression->terms[number];
    if ((uint32_t)term->op >= DLP_OP_COUNT)
        return INVALID("op %" PRId32 " is not a dlp_op", (int32_t)term->op);
    const int32_t arity = dlpi_op_arity(term->op);
    dlp_dtype operands[3] = {0};
    for (int32_t k = 0; k < 3; k++) {
        const dlp_term operand = term->operands[k];
        if (k >= arity && operand >= 0)
            return INVALID("it takes %" PRId32 " operands, but has more", arity);
        if (k < arity && (operand < 0 || operand >= number))
            return INVALID("operand %" PRId32 " is %" PRId32 ", which is not an earlier term", k, operand);
        if (k < arity)
            operands[k] = types[operand];
    }
    if (term->op == DLP_OP_INPUT && (term->index < 0 || term->index >= count))
        return INVALID("there is no input %" PRId32 " among %" PRId32, term->index, count);
    if (term->op <= DLP_OP_CAST)
        return known_dtype(term->op == DLP_OP_INPUT ? inputs[term->index] : term->dtype, &types[number]);
    return operation_type(term, operands, &types[number]);
}

static dlp_status name_term(const dlp_expression *expression, dlp_term number, dlp_status status) {
    if (status != DLP_OK)
        dlp_private_prefix_error("term %" PRId32 ", %s", number, dlp_op_name(expression->terms[number].op));
    return status;
}

dlp_status dlpi_expression_types(const dlp_expression *expression, const dlp_dtype *inputs, int32_t count,
                                 bool name_terms, dlp_dtype *types) {
    for (dlp_term i = 0; i < expression->count; i++) {
        const dlp_status status = term_type(expression, i, inputs, count, types);
        TRY(name_terms ? name_term(expression, i, status) : status);
    }
    return DLP_OK;
}

dlp_status dlpi_expression_shape(const dlp_expression *expression, const dlp_shape *inputs, int32_t count,
                                 dlp_shape *shape) {
    dlp_shape joined = expression->shape;
    TRY(dlpi_within("the expression's shape", dlpi_shape_check(&joined)));
    for (int32_t i = 0; i < count; i++)
        TRY(dlp_shape_broadcast(joined, inputs[i], &joined));
    for (dlp_term i = 0; i < expression->count; i++) {
        int32_t axis = 0;
        if (expression->terms[i].op == DLP_OP_INDEX)
            TRY(name_term(expression, i, dlpi_resolve_axis(expression->terms[i].index, joined.rank, &axis)));
    }
    *shape = joined;
    return DLP_OK;
}

static dlp_status evaluate_shape(const dlp_shape *inputs, int32_t count, const dlp_expression *expression,
                                 dlp_shape *output) {
    TRY(dlpi_expression_check(expression, inputs, count));
    REQUIRE_POINTER(output);
    return dlpi_expression_shape(expression, inputs, count, output);
}

static dlp_status evaluate_dtype(const dlp_dtype *inputs, int32_t count, const dlp_expression *expression,
                                 dlp_dtype *output) {
    TRY(dlpi_expression_check(expression, inputs, count));
    REQUIRE_POINTER(output);
    dlp_dtype types[DLP_MAX_EXPRESSION_TERMS] = {0};
    TRY(dlpi_expression_types(expression, inputs, count, true, types));
    *output = types[expression->count - 1];
    return DLP_OK;
}

dlp_status dlp_evaluate_shape(const dlp_shape *inputs, int32_t count, const dlp_expression *expression,
                              dlp_shape *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("evaluate", evaluate_shape(inputs, count, expression, output));
}

dlp_status dlp_evaluate_dtype(const dlp_dtype *inputs, int32_t count, const dlp_expression *expression,
                              dlp_dtype *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("evaluate", evaluate_dtype(inputs, count, expression, output));
}
