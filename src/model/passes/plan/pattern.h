/* Patterns of nodes, written as the formulas that they stand for, and the matcher that serves them all.
 *
 * A pattern names what it finds with the letters of pattern_name. A name that occurs twice must be the same
 * value both times. Operations whose operands commute match in either order. */
#ifndef DLPRIM_MODEL_PASSES_PLAN_PATTERN_H
#define DLPRIM_MODEL_PASSES_PLAN_PATTERN_H

#include "model/graph/graph.h"

typedef enum pattern_name {
    UNNAMED,
    X,
    Y,
    Z,
    A,
    B,
    C,
    PATTERN_NAMES
} pattern_name;

typedef enum pattern_kind {
    PATTERN_ANY,
    PATTERN_CONSTANT,
    PATTERN_NUMBER,
    PATTERN_EQUAL,
    PATTERN_OPERATION,
    PATTERN_ACTIVATION,
    PATTERN_PRODUCT,
    PATTERN_NODE,
    PATTERN_EITHER,
} pattern_kind;

#define PATTERN_MAX_OPERANDS 3

typedef struct pattern {
    pattern_kind kind;
    pattern_name name;
    int32_t which; /* a dlp_op, a dlp_activation_kind or a node_kind */
    double numbers[2];
    const struct pattern *operands[PATTERN_MAX_OPERANDS]; /* NULL matches anything */
} pattern;

#define PATTERN(...) (&(const pattern){__VA_ARGS__})

/* A tensor, and one whose elements are known. Neither matches a constant of one element, which is a number.
 */
#define ANY(letter) PATTERN(.kind = PATTERN_ANY, .name = (letter))
#define CONSTANT(letter) PATTERN(.kind = PATTERN_CONSTANT, .name = (letter))
/* A constant of one float: any, or this one to within a millionth of it. */
#define NUMBER(letter) PATTERN(.kind = PATTERN_NUMBER, .name = (letter))
#define EQUAL(number) PATTERN(.kind = PATTERN_EQUAL, .numbers = {number})

/* An elementwise operation, by its dlp_op without the prefix: OP(ADD, ANY(X), EQUAL(1)). */
#define OP(op, ...) NAMED_OP(UNNAMED, op, __VA_ARGS__)
#define NAMED_OP(letter, op, ...) PATTERN(PATTERN_OPERATION, letter, DLP_OP_##op, .operands = {__VA_ARGS__})
/* An activation, by its dlp_activation_kind without the prefix, with its alpha and beta or with none. */
#define ACTIVATION(kind, operand) ACTIVATION_WITH(kind, 0, 0, operand)
#define ACTIVATION_WITH(kind, alpha, beta, operand)                                                          \
    PATTERN(PATTERN_ACTIVATION, UNNAMED, DLP_##kind, {alpha, beta}, {operand})
/* A number times up to three factors, however that is ordered and bracketed, and with any divisions by
 * numbers and small powers. */
#define PRODUCT(scale, ...) PATTERN(.kind = PATTERN_PRODUCT, .numbers = {scale}, .operands = {__VA_ARGS__})
/* Any other node with one result, by its node_kind without the prefix, and its first inputs. */
#define NODE(letter, kind, ...) PATTERN(PATTERN_NODE, letter, NODE_##kind, .operands = {__VA_ARGS__})
/* The first of up to three that matches. It initialises a variable, so that formulas stay shallow: the time
 * that clang-tidy takes doubles with each level. */
#define ONE_OF(...)                                                                                          \
    {                                                                                                        \
        .kind = PATTERN_EITHER, .operands = { __VA_ARGS__ }                                                  \
    }

/* What each name stands for. */
typedef struct match {
    graph_value *values[PATTERN_NAMES];
    double numbers[PATTERN_NAMES];
    bool has_number[PATTERN_NAMES];
    int32_t variant; /* the rewrite's */
} match;

typedef struct rewrite {
    const pattern *formula;
    /* Builds the value that replaces the formula's, or returns NULL to leave it. One of another type or shape
     * is ignored. */
    graph_value *(*replace)(graph *g, const match *found);
    int32_t variant; /* for a `replace` that serves several rewrites */
} rewrite;

/* Tries the rewrites on each node from the first, and removes what they leave unused. Each elementwise node
 * must still hold one operation, as it does before fusion. */
void dlpi_apply_rewrites(graph *g, const rewrite *rewrites, int32_t count);

#endif
