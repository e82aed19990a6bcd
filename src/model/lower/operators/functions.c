/* Functions of one element that no single operation computes. */
#include "model/lower/call.h"

#include "base/element.h"

#include <float.h>

typedef enum function_kind {
    CELU,
    COSH,
    QUICK_GELU,
    SHRINK,
    SINH,
    SOFTSIGN,
    TAN,
    THRESHOLDED_RELU,
    ACOS,
    ASIN,
    ATAN,
    ACOSH,
    ASINH,
    ATANH
} function_kind;

/* log(1 + u), which makes up for the rounding of that sum. */
#define LOG_AFTER_ONE "v = 1 + u; l = v == 1 ? u : log(v) * (u / (v - 1)); "
#define LOG_OF_2 "0.6931471805599453"

/* In float32, the arc sine r of |x| up to a half, and past that half of its arc cosine. */
#define HALF_ARC_SINE                                                                                        \
    "a = abs(x); s = min(a * a, 0.5 - 0.5 * a); t = a > 0.5 ? sqrt(s) : a;"                                  \
    "p = (((0.0422117971 * s + 0.0241520926) * s + 0.0454760417) * s + 0.0749525204) * s + 0.166667536;"     \
    "r = p * s * t + t; "

static const char *const formulas[] = {
    [CELU] = "u = x / alpha; max(x, 0) + min(0, alpha * (u < 0 ? elu(u) : exp(u) - 1))",
    /* By halves, so that it overflows no sooner than its result. */
    [COSH] = "w = exp(0.5 * abs(x)); 0.5 * w * w + 0.5 / w / w",
    [QUICK_GELU] = "x * sigmoid(alpha * x)",
    [SHRINK] = "x < -lambd ? x + bias : x > lambd ? x - bias : 0",
    [SINH] = "w = exp(0.5 * abs(x)); (0.5 * w * w + 0.5 / w / w) * tanh(x)",
    [SOFTSIGN] = "x / (1 + abs(x))",
    [TAN] = "sin(x) / cos(x)",
    [THRESHOLDED_RELU] = "x > alpha ? x : 0",
    /* These three give the angle's tangent, and the first that of half the angle. */
    [ACOS] = "sqrt((1 - x) / (1 + x))",
    [ASIN] = "x / sqrt((1 - x) * (1 + x))",
    [ATAN] = "x",
    [ACOSH] = "t = x - 1; u = t + sqrt(t) * sqrt(t + 2); " LOG_AFTER_ONE "x > 1000000000 ? log(x) + " LOG_OF_2
              " : l",
    [ASINH] = "a = abs(x); u = a + a * a / (1 + sqrt(1 + a * a)); " LOG_AFTER_ONE
              "sign(x) * (a > 1000000000 ? log(a) + " LOG_OF_2 " : l)",
    [ATANH] = "a = abs(x); u = 2 * a / (1 - a); " LOG_AFTER_ONE "a == 1 ? x / 0 : 0.5 * sign(x) * l",
};

/* The coefficients are from tools/fit_polynomials.py. A step of Newton's method makes them enough for
 * float64. */
static graph_value *arc_tangent(graph *g, graph_value *x) {
    graph_value *angle =
        FORMULA(g,
                "a = abs(x); t = min(a, 1 / a); s = t * t;"
                "p = ((0.00292035984 * s - 0.0163665209) * s + 0.0432094261) * s - 0.0755199343;"
                "p = (((p * s + 0.106658928) * s - 0.142110243) * s + 0.199937686) * s - 0.333331525;"
                "r = p * s * t + t; sign(x) * (a > 1 ? pi / 2 - r : r)",
                TENSOR(x));
    const double most = FLT_MAX;
    return type_of(x) != DLP_FLOAT64 ? angle
                                     : FORMULA(g,
                                               "t = min(max(x, -most), most); s = sin(angle); c = "
                                               "cos(angle); angle + (t * c - s) / (c + t * s)",
                                               TENSOR(x), TENSOR(angle), REAL(most));
}

static graph_value *lower_function(const operator_call *call) {
    graph *g = call->g;
    const function_kind kind = (function_kind)call->node->op->variant;
    graph_value *x = call->inputs[0];
    const float alpha = dlpi_call_float(call, "alpha", kind == QUICK_GELU ? 1.702F : 1);
    const float bias = dlpi_call_float(call, "bias", 0);
    const float lambd = dlpi_call_float(call, "lambd", 0.5F);
    if (!dlpi_dtype_is_float(type_of(x)) && kind != SHRINK)
        return REFUSE(call, "it takes floats, not %s", dlp_dtype_name(type_of(x)));
    /* float32 would round a large integer. */
    x = dlpi_dtype_is_float(type_of(x)) || dlp_dtype_size(type_of(x)) < 4
            ? x
            : dlpi_graph_cast(g, x, DLP_FLOAT64);
    if ((kind == ACOS || kind == ASIN) && type_of(x) != DLP_FLOAT64)
        return cast_like(g,
                         FORMULA(g,
                                 kind == ASIN ? HALF_ARC_SINE "sign(x) * (a > 0.5 ? pi / 2 - 2 * r : r)"
                                              : HALF_ARC_SINE
                                     "r = sign(x) * r; a > 0.5 ? 2 * r + (x < 0 ? pi : 0) : pi / 2 - r",
                                 TENSOR(x)),
                         x);
    graph_value *y = FORMULA(g, formulas[kind], TENSOR(x), REAL(alpha), REAL(bias), REAL(lambd));
    y = kind >= ACOS && kind <= ATAN ? arc_tangent(g, y) : y;
    return cast_like(g, kind == ACOS ? FORMULA(g, "2 * y", TENSOR(y)) : y, call->inputs[0]);
}

const model_operator dlpi_function_operators[] = {
    {"Acos", lower_function, ACOS, INPUTS(1, 1)},
    {"Acosh", lower_function, ACOSH, INPUTS(1, 1)},
    {"Asin", lower_function, ASIN, INPUTS(1, 1)},
    {"Asinh", lower_function, ASINH, INPUTS(1, 1)},
    {"Atan", lower_function, ATAN, INPUTS(1, 1)},
    {"Atanh", lower_function, ATANH, INPUTS(1, 1)},
    {"Celu", lower_function, CELU, INPUTS(1, 1), .attributes = "alpha:f"},
    {"Cosh", lower_function, COSH, INPUTS(1, 1)},
    {"Shrink", lower_function, SHRINK, INPUTS(1, 1), .attributes = "bias:f lambd:f"},
    {"Sinh", lower_function, SINH, INPUTS(1, 1)},
    {"Softsign", lower_function, SOFTSIGN, INPUTS(1, 1)},
    {"Tan", lower_function, TAN, INPUTS(1, 1)},
    {"ThresholdedRelu", lower_function, THRESHOLDED_RELU, INPUTS(1, 1), .attributes = "alpha:f"},
    {ONNX_RUNTIME "QuickGelu", lower_function, QUICK_GELU, INPUTS(1, 1), .attributes = "alpha:f"},
    {0},
};
