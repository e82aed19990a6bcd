/* Writes a map as a formula, whose names are those of C variables:
 *
 *     FORMULA(g, "size = abs(x); size > limit ? x : 0", TENSOR(x), REAL(limit))
 *
 * It has C's operators ?: | ^ & == != < <= > >= + - * / ! and %, which takes the divisor's sign. It has the
 * functions and casts that formula.c lists, and index(axis). The text is always the library's own.
 *
 * Operands are promoted to the wider of their types. A number takes the other operand's type if that can hold
 * it, but one with a point, or a REAL, is never an integer. Floats are float32, or float64 if any tensor is.
 */
#ifndef DLPRIM_MODEL_LOWER_FORMULA_H
#define DLPRIM_MODEL_LOWER_FORMULA_H

#include "model/graph/graph.h"

#define PI 3.14159265358979323846

typedef struct formula_argument {
    const char *name;
    graph_value *tensor;
    double number;
    bool is_real;
    dlp_shape shape;
} formula_argument;

/* A tensor that is NULL stands for 0. */
#define TENSOR(variable)                                                                                     \
    { #variable, .tensor = (variable) }
#define REAL(variable)                                                                                       \
    { #variable, .number = (double)(variable), .is_real = true }
#define WHOLE(variable)                                                                                      \
    { #variable, .number = (double)(variable) }
/* The result's shape, where the tensors do not give all of it. index() needs it. */
#define SHAPED(whole)                                                                                        \
    { "", .shape = (whole) }

/* The arguments end with one that has no name. */
graph_value *dlpi_formula(graph *g, const char *text, const formula_argument *arguments);

#define FORMULA(g, text, ...) dlpi_formula(g, text, (const formula_argument[]){__VA_ARGS__, {0}})

#endif
