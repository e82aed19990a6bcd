/* Lowers filtered axes of a tensor to the resample primitive. */
#ifndef DLPRIM_OPS_RESAMPLE_H
#define DLPRIM_OPS_RESAMPLE_H

#include "ops/taps.h"
#include "runtime/operand.h"

typedef struct filtered_axes {
    dlp_shape shape; /* the result's */
    int32_t count;
    int32_t axes[DLP_MAX_RANK]; /* ascending */
    axis_filter filters[DLP_MAX_RANK];
    float fill;
    bool clamp_rows; /* as in resample_job */
} filtered_axes;

/* Validates an operator's parameters, and says what it does to an input of a checked shape. */
typedef dlp_status filter_rule(const dlp_shape *input, const void *params, filtered_axes *filtered);

dlp_status dlpi_filter_shape(filter_rule *rule, const dlp_shape *input, const void *params,
                             dlp_shape *output);
dlp_status dlpi_filter(filter_rule *rule, dlp_context *context, const dlp_tensor *input, const void *params,
                       dlp_tensor *output);

/* The SAMPLE_ kind of a type that can be filtered. */
dlp_status dlpi_sample_kind(dlp_dtype dtype, int32_t *kind);

/* In bytes. An axis of size 1 may have any stride, and gives 0; so does the axis -1. */
int64_t dlpi_byte_stride(const dlp_tensor *tensor, int32_t axis);

resample_input dlpi_resample_input(const dlp_tensor *tensor, int64_t row_stride, int64_t column_stride);

dlp_status dlpi_check_side(const char *name, int64_t side);

#endif
