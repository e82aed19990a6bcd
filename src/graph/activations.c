/* SiLU, hard swish, Mish and GELU are all x * gate(x), which exporters bracket and scale in many ways. */
#include "graph/maps.h"

#include <math.h>

enum {
    MAX_FACTORS = 4
};

/* A term as a number times other terms. */
typedef struct product {
    double scale;
    int32_t count; /* past MAX_FACTORS, it is not one that we look for */
    dlp_term factors[MAX_FACTORS];
} product;

static bool is_near(double value, double wanted) {
    return fabs(value - wanted) <= 1e-6 * fabs(wanted);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the expression
static void multiply(const dlp_term_definition *terms, dlp_term term, product *result) {
    const dlp_term *operands = terms[term].operands;
    double number = 0;
    if (result->count > MAX_FACTORS)
        return;
    if (dlpi_term_number(&terms[term], &number)) {
        result->scale *= number;
    } else if (terms[term].op == DLP_OP_MUL) {
        multiply(terms, operands[0], result);
        multiply(terms, operands[1], result);
    } else if (terms[term].op == DLP_OP_DIV && dlpi_term_number(&terms[operands[1]], &number)) {
        multiply(terms, operands[0], result);
        result->scale /= number;
    } else if (terms[term].op == DLP_OP_POW && dlpi_term_number(&terms[operands[1]], &number) &&
               number == 3) {
        for (int32_t i = 0; i < 3; i++)
            multiply(terms, operands[0], result);
    } else if (result->count++ < MAX_FACTORS) {
        result->factors[result->count - 1] = term;
    }
}

static product factorise(const dlp_term_definition *terms, dlp_term term) {
    product result = {.scale = 1};
    multiply(terms, term, &result);
    return result;
}

/* Whether the term is scale * x to the given power. */
static bool is_power(const dlp_term_definition *terms, dlp_term term, double scale, dlp_term x,
                     int32_t power) {
    const product found = factorise(terms, term);
    bool same = found.count == power && is_near(found.scale, scale);
    for (int32_t i = 0; same && i < power; i++)
        same = found.factors[i] == x;
    return same;
}

/* The y of y + number, or -1. */
static dlp_term without_addend(const dlp_term_definition *terms, dlp_term term, double wanted) {
    double number = 0;
    for (int32_t side = 0; side < 2 && terms[term].op == DLP_OP_ADD; side++)
        if (dlpi_term_number(&terms[terms[term].operands[side]], &number) && number == wanted)
            return terms[term].operands[1 - side];
    return -1;
}

/* The y of activation(y), or -1. */
static dlp_term before_activation(const dlp_term_definition *terms, dlp_term term, dlp_activation_kind kind) {
    return term >= 0 && terms[term].op == DLP_OP_ACTIVATE && terms[term].activation.kind == kind
               ? terms[term].operands[0]
               : -1;
}

/* sqrt(2 / pi) * (x + 0.044715 * x^3) */
static bool is_gelu_cubic(const dlp_term_definition *terms, dlp_term term, dlp_term x) {
    const product outer = factorise(terms, term);
    if (outer.count != 1 || !is_near(outer.scale, 0.7978845608) || terms[outer.factors[0]].op != DLP_OP_ADD)
        return false;
    const dlp_term *sum = terms[outer.factors[0]].operands;
    return (sum[0] == x && is_power(terms, sum[1], 0.044715, x, 3)) ||
           (sum[1] == x && is_power(terms, sum[0], 0.044715, x, 3));
}

/* The activation that is scale * x * gate, or DLP_IDENTITY. */
static dlp_activation_kind gated_kind(const dlp_term_definition *terms, double scale, dlp_term x,
                                      dlp_term gate) {
    const dlp_activation *outer = &terms[gate].activation;
    if (scale == 1 && before_activation(terms, gate, DLP_SIGMOID) == x)
        return DLP_SILU;
    if (scale == 1 && before_activation(terms, before_activation(terms, gate, DLP_TANH), DLP_SOFTPLUS) == x)
        return DLP_MISH;
    if (scale == 1 && before_activation(terms, gate, DLP_HARD_SIGMOID) == x &&
        is_near(outer->alpha, 1.0 / 6) && outer->beta == 0.5F)
        return DLP_HARD_SWISH;
    const dlp_term clipped = before_activation(terms, gate, DLP_CLIP);
    if (is_near(scale, 1.0 / 6) && clipped >= 0 && outer->alpha == 0 && outer->beta == 6 &&
        without_addend(terms, clipped, 3) == x)
        return DLP_HARD_SWISH;

    const dlp_term curve = scale == 0.5 ? without_addend(terms, gate, 1) : -1;
    if (curve >= 0 && terms[curve].op == DLP_OP_ERF &&
        is_power(terms, terms[curve].operands[0], sqrt(0.5), x, 1))
        return DLP_GELU;
    const dlp_term cubic = before_activation(terms, curve, DLP_TANH);
    return cubic >= 0 && is_gelu_cubic(terms, cubic, x) ? DLP_GELU_TANH : DLP_IDENTITY;
}

void dlpi_recognise_activations(dlp_expression *expression) {
    for (dlp_term term = 0; term < expression->count; term++) {
        const product found = factorise(expression->terms, term);
        for (int32_t side = 0; side < 2 && found.count == 2; side++) {
            const dlp_activation_kind kind =
                gated_kind(expression->terms, found.scale, found.factors[side], found.factors[1 - side]);
            if (kind != DLP_IDENTITY)
                expression->terms[term] = (dlp_term_definition){
                    .op = DLP_OP_ACTIVATE, .operands = {found.factors[side]}, .activation.kind = kind};
        }
    }
}
