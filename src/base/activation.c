#include "base/activation.h"

#include "base/error.h"

#include <math.h>

int32_t dlpi_activation_parameters(dlp_activation_kind kind) {
    if (kind == DLP_CLIP || kind == DLP_SELU || kind == DLP_HARD_SIGMOID)
        return 2;
    return kind == DLP_LEAKY_RELU || kind == DLP_ELU;
}

dlp_status dlpi_activation_check(dlp_activation activation) {
    const dlp_activation_kind kind = activation.kind;
    if ((uint32_t)kind > DLP_GELU_TANH)
        return INVALID("activation %" PRId32 " is not a dlp_activation_kind", (int32_t)kind);
    if (dlpi_activation_parameters(kind) > 0 && isnan(activation.alpha))
        return INVALID("the activation's alpha is NaN");
    if (dlpi_activation_parameters(kind) > 1 && isnan(activation.beta))
        return INVALID("the activation's beta is NaN");
    return DLP_OK;
}

static double clip(double x, double low, double high) {
    const double raised = x < low ? low : x;
    return raised > high ? high : raised;
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double softplus(double x) {
    return clip(x, 0, INFINITY) + log1p(exp(-fabs(x)));
}

double dlpi_activate(dlp_activation activation, double x) {
    const double alpha = activation.alpha;
    const double beta = activation.beta;
    switch (activation.kind) {
    case DLP_RELU:
        return clip(x, 0, INFINITY);
    case DLP_CLIP:
        return clip(x, alpha, beta);
    case DLP_LEAKY_RELU:
        return x < 0 ? alpha * x : x;
    case DLP_ELU:
        return x < 0 ? alpha * expm1(x) : x;
    case DLP_SELU:
        return beta * (x < 0 ? alpha * expm1(x) : x);
    case DLP_SIGMOID:
        return sigmoid(x);
    case DLP_HARD_SIGMOID:
        return clip(alpha * x + beta, 0, 1);
    case DLP_SILU:
        return x * sigmoid(x);
    case DLP_HARD_SWISH:
        return x * clip((x + 3) / 6, 0, 1);
    case DLP_TANH:
        return tanh(x);
    case DLP_SOFTPLUS:
        return softplus(x);
    case DLP_MISH:
        return x * tanh(softplus(x));
    case DLP_GELU:
        return x * (erfc(-x * sqrt(0.5)) / 2);
    case DLP_GELU_TANH:
        return x * sigmoid(sqrt(8 / acos(-1)) * (x + 0.044715 * x * x * x));
    default:
        return x;
    }
}
