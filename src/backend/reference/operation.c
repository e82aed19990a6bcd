#include "backend/reference/operation.h"

#include "base/element.h"
#include "base/os/sine.h"

#include <math.h>

static scalar truth(bool value) {
    return dlpi_scalar_whole(DLP_BOOL, value);
}

static bool is_less(scalar a, scalar b) {
    if (dlpi_dtype_is_float(a.dtype))
        return a.real < b.real;
    return dlpi_dtype_is_signed_integer(a.dtype) ? (int64_t)a.whole < (int64_t)b.whole : a.whole < b.whole;
}

static bool is_equal(scalar a, scalar b) {
    return dlpi_dtype_is_float(a.dtype) ? a.real == b.real : a.whole == b.whole;
}

static bool is_negative(scalar a) {
    return is_less(a, (scalar){.dtype = a.dtype});
}

static uint64_t magnitude(scalar a) {
    return is_negative(a) ? -a.whole : a.whole;
}

static double real_unary(dlp_op op, double x) {
    static double (*const functions[DLP_OP_COUNT])(double) = {
        [DLP_OP_ABS] = fabs,        [DLP_OP_SQRT] = sqrt,       [DLP_OP_EXP] = exp, [DLP_OP_LOG] = log,
        [DLP_OP_SIN] = dlpi_os_sin, [DLP_OP_COS] = dlpi_os_cos, [DLP_OP_ERF] = erf, [DLP_OP_FLOOR] = floor,
        [DLP_OP_CEIL] = ceil,       [DLP_OP_ROUND] = nearbyint};
    if (op == DLP_OP_SIGN)
        return x > 0 ? 1 : x < 0 ? -1 : x;
    if (op == DLP_OP_RECIPROCAL)
        return 1 / x;
    return op == DLP_OP_NEG ? -x : functions[op](x);
}

scalar dlpi_reference_unary(dlp_op op, scalar a) {
    switch (op) {
    case DLP_OP_IS_NAN:
        return truth(isnan(a.real));
    case DLP_OP_IS_INF:
        return truth(isinf(a.real));
    case DLP_OP_IS_POSITIVE_INF:
        return truth(a.real == INFINITY);
    case DLP_OP_IS_NEGATIVE_INF:
        return truth(a.real == -INFINITY);
    case DLP_OP_NOT:
        return a.dtype == DLP_BOOL ? truth(!a.whole) : dlpi_scalar_whole(a.dtype, ~a.whole);
    default:
        break;
    }
    if (dlpi_dtype_is_float(a.dtype))
        return dlpi_scalar_real(a.dtype, real_unary(op, a.real));
    if (op == DLP_OP_SIGN)
        return dlpi_scalar_whole(a.dtype, is_negative(a) ? UINT64_MAX : a.whole != 0);
    return dlpi_scalar_whole(a.dtype, op == DLP_OP_NEG ? -a.whole : magnitude(a));
}

static double real_binary(dlp_op op, double a, double b) {
    switch (op) {
    case DLP_OP_ADD:
        return a + b;
    case DLP_OP_SUB:
        return a - b;
    case DLP_OP_MUL:
        return a * b;
    case DLP_OP_DIV:
        return a / b;
    case DLP_OP_PRELU:
        return a < 0 ? a * b : a;
    default: {
        const double rest = fmod(a, b);
        return op == DLP_OP_MOD && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    }
}

static uint64_t divide(dlp_op op, scalar a, scalar b) {
    if (b.whole == 0)
        return 0;
    const bool opposed = is_negative(a) != is_negative(b);
    const uint64_t quotient = magnitude(a) / magnitude(b);
    const uint64_t signed_quotient = opposed ? -quotient : quotient;
    const uint64_t rest = a.whole - signed_quotient * b.whole;
    if (op == DLP_OP_DIV)
        return signed_quotient;
    return op == DLP_OP_MOD && rest != 0 && opposed ? rest + b.whole : rest;
}

static uint64_t whole_binary(dlp_op op, scalar a, scalar b) {
    switch (op) {
    case DLP_OP_ADD:
        return a.whole + b.whole;
    case DLP_OP_SUB:
        return a.whole - b.whole;
    case DLP_OP_MUL:
        return a.whole * b.whole;
    case DLP_OP_PRELU:
        return is_negative(a) ? a.whole * b.whole : a.whole;
    case DLP_OP_AND:
        return a.whole & b.whole;
    case DLP_OP_OR:
        return a.whole | b.whole;
    case DLP_OP_XOR:
        return a.whole ^ b.whole;
    default:
        return divide(op, a, b);
    }
}

static scalar real_power(scalar base, scalar exponent, dlp_dtype dtype) {
    const dlp_dtype arithmetic = dlpi_arithmetic_dtype(dtype);
    const double x = dlpi_scalar_cast(base, arithmetic).real;
    const double result = pow(x, dlpi_scalar_cast(exponent, arithmetic).real);
    const bool is_odd =
        dlpi_dtype_is_float(exponent.dtype) ? fabs(fmod(exponent.real, 2)) == 1 : exponent.whole % 2 == 1;
    return dlpi_scalar_real(dtype, is_odd && x < 0 ? -fabs(result) : result);
}

static scalar power(scalar base, scalar exponent) {
    if (dlpi_dtype_is_float(base.dtype))
        return real_power(base, exponent, base.dtype);
    if (dlpi_dtype_is_float(exponent.dtype)) {
        if (exponent.real != floor(exponent.real))
            return dlpi_scalar_cast(real_power(base, exponent, exponent.dtype), base.dtype);
        exponent = dlpi_scalar_cast(exponent, DLP_INT64);
    }
    if (is_negative(exponent) && magnitude(base) != 1)
        return dlpi_scalar_whole(base.dtype, 0);
    uint64_t result = 1;
    for (int32_t bit = 63; bit >= 0; bit--)
        result *= result * (magnitude(exponent) >> bit & 1 ? base.whole : 1);
    return dlpi_scalar_whole(base.dtype, result);
}

scalar dlpi_reference_binary(dlp_op op, scalar a, scalar b) {
    switch (op) {
    case DLP_OP_POW:
        return power(a, b);
    case DLP_OP_MIN:
        return is_less(a, b) || !is_equal(a, a) ? a : b;
    case DLP_OP_MAX:
        return is_less(b, a) || !is_equal(a, a) ? a : b;
    case DLP_OP_EQUAL:
        return truth(is_equal(a, b));
    case DLP_OP_NOT_EQUAL:
        return truth(!is_equal(a, b));
    case DLP_OP_LESS:
        return truth(is_less(a, b));
    case DLP_OP_LESS_EQUAL:
        return truth(is_less(a, b) || is_equal(a, b));
    case DLP_OP_GREATER:
        return truth(is_less(b, a));
    case DLP_OP_GREATER_EQUAL:
        return truth(is_less(b, a) || is_equal(a, b));
    default:
        return dlpi_dtype_is_float(a.dtype) ? dlpi_scalar_real(a.dtype, real_binary(op, a.real, b.real))
                                            : dlpi_scalar_whole(a.dtype, whole_binary(op, a, b));
    }
}
