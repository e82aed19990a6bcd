/* What the operators over the reduce primitive share: accepting operands, and submitting the job. */
#ifndef DLPRIM_OPS_REDUCTION_H
#define DLPRIM_OPS_REDUCTION_H

#include "runtime/operand.h"

/* The types that an operator takes; each set holds those before it. */
typedef enum type_set {
    TYPES_FLOAT,
    TYPES_NUMBER,
    TYPES_ORDERED,
} type_set;

typedef struct reduction {
    dlp_context *context;
    reduce_job job;
    operand operands[REDUCE_OPERANDS];
    const char *names[REDUCE_OPERANDS];
    dlp_tensor *outputs[REDUCE_OPERANDS]; /* the caller's */
} reduction;

/* Checks `shape`, and marks `axes` in a cleared `reduced`. */
dlp_status dlpi_mark_axes(const dlp_shape *shape, const dlp_ints *axes, bool reduced[REDUCE_MAX_AXES]);

/* `shape` with its reduced axes made 1, or dropped. */
dlp_shape dlpi_reduced_shape(const dlp_shape *shape, const bool *reduced, bool keep_dims);

/* Starts a reduction of `input`, with no axis marked. Follow it with dlpi_reduction_end, even if it fails. */
dlp_status dlpi_reduction_start(dlp_context *context, const dlp_tensor *input, type_set types,
                                reduction *made);

/* Adds a float input that broadcasts to the job's shape. NULL adds nothing. */
dlp_status dlpi_reduction_input(reduction *made, int32_t slot, const char *name, const dlp_tensor *input);

/* Adds an output, after all inputs. Its shape has the job's rank, or lacks the reduced axes. */
dlp_status dlpi_reduction_output(reduction *made, int32_t slot, const char *name, dlp_tensor *output,
                                 dlp_dtype dtype, const dlp_shape *shape);

/* Submits the job, or a launch of another primitive that uses its operands. */
dlp_status dlpi_reduction_run(const reduction *made);
dlp_status dlpi_reduction_submit(const reduction *made, dlpi_launch *launch);

/* Hands the outputs that were created to the caller, or after a failure releases them. */
dlp_status dlpi_reduction_settle(reduction *made, dlp_status status);

/* Runs the job unless `status` is a failure, and settles it. */
dlp_status dlpi_reduction_end(reduction *made, dlp_status status);

#endif
