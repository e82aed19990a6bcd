/* The checks of an expression that need no device. */
#ifndef DLPRIM_OPS_EXPRESSION_H
#define DLPRIM_OPS_EXPRESSION_H

#include <dlprim/expression.h>

/* The counts are within the limits. The other two functions rely on that. */
dlp_status dlpi_expression_check(const dlp_expression *expression, const void *inputs, int32_t count);

/* The type of every term. Messages number the term only if `name_terms`. */
dlp_status dlpi_expression_types(const dlp_expression *expression, const dlp_dtype *inputs, int32_t count,
                                 bool name_terms, dlp_dtype *types);

dlp_status dlpi_expression_shape(const dlp_expression *expression, const dlp_shape *inputs, int32_t count,
                                 dlp_shape *shape);

#endif
