/* Several elementwise operations as one pass over memory. This is x * sigmoid(x + bias):
 *
 *     dlp_expression e = {0};
 *     const dlp_term x = dlp_term_input(&e, 0);
 *     const dlp_term sum = dlp_term_binary(&e, DLP_OP_ADD, x, dlp_term_input(&e, 1));
 *     dlp_term_binary(&e, DLP_OP_MUL, x, dlp_term_activate(&e, sum, (dlp_activation){DLP_SIGMOID}));
 *     dlp_evaluate(context, (dlp_tensor[]){features, bias}, 2, &e, &output);
 *
 * The result has the same bits as the operations of elementwise.h one by one, except that float16 and
 * bfloat16 values stay float32 between steps, unless a cast rounds them. */
#ifndef DLPRIM_EXPRESSION_H
#define DLPRIM_EXPRESSION_H

#include <dlprim/elementwise.h>

DLP_BEGIN_DECLS

/* Past these, an expression is refused with DLP_UNSUPPORTED. Inputs and constants count as terms. */
#define DLP_MAX_EXPRESSION_INPUTS 8
#define DLP_MAX_EXPRESSION_TERMS 48

/* A place in an expression's list of terms. Any number of later terms may use it. */
typedef int32_t dlp_term;

typedef struct dlp_term_definition {
    dlp_op op;
    dlp_term operands[3]; /* -1 where there is none */
    int32_t index;        /* which input, or the axis of DLP_OP_INDEX */
    dlp_dtype dtype;      /* of a constant, an index or a cast */
    uint64_t bits;        /* a constant's element, in the low bytes */
    dlp_activation activation;
} dlp_term_definition;

/* A plain value: start from zero, and copy it freely. The last term is the result. */
typedef struct dlp_expression {
    int32_t count;
    dlp_term_definition terms[DLP_MAX_EXPRESSION_TERMS];
    dlp_shape shape; /* broadcast with the inputs' shapes; it sizes an expression that has no input */
} dlp_expression;

/* Each of these adds a term. None fails: mistakes are reported when the expression is used. */
DLP_API dlp_term dlp_term_input(dlp_expression *expression, int32_t input);
DLP_API dlp_term dlp_term_unary(dlp_expression *expression, dlp_op op, dlp_term a);
DLP_API dlp_term dlp_term_binary(dlp_expression *expression, dlp_op op, dlp_term a, dlp_term b);
DLP_API dlp_term dlp_term_ternary(dlp_expression *expression, dlp_op op, dlp_term a, dlp_term b, dlp_term c);
DLP_API dlp_term dlp_term_activate(dlp_expression *expression, dlp_term a, dlp_activation activation);
DLP_API dlp_term dlp_term_cast(dlp_expression *expression, dlp_term a, dlp_dtype dtype);

/* Constants: `value` cast to `dtype`, or one element of that type. A new value compiles nothing. */
DLP_API dlp_term dlp_term_float(dlp_expression *expression, dlp_dtype dtype, double value);
DLP_API dlp_term dlp_term_integer(dlp_expression *expression, dlp_dtype dtype, int64_t value);
DLP_API dlp_term dlp_term_element(dlp_expression *expression, dlp_dtype dtype, const void *element);

/* Each element's position along an axis of the output, cast to `dtype`. */
DLP_API dlp_term dlp_term_index(dlp_expression *expression, dlp_dtype dtype, int32_t axis);

/* `inputs` has `count` entries, and may be NULL if that is 0. Every input takes part in broadcasting. */
DLP_API dlp_status dlp_evaluate_shape(const dlp_shape *inputs, int32_t count,
                                      const dlp_expression *expression, dlp_shape *output);
DLP_API dlp_status dlp_evaluate_dtype(const dlp_dtype *inputs, int32_t count,
                                      const dlp_expression *expression, dlp_dtype *output);
DLP_API dlp_status dlp_evaluate(dlp_context *context, const dlp_tensor *inputs, int32_t count,
                                const dlp_expression *expression, dlp_tensor *output);

DLP_END_DECLS

#endif
