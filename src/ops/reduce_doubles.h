/* Reductions of float64, which is too rare to earn loops and kernels of its own. */
#ifndef DLPRIM_OPS_REDUCE_DOUBLES_H
#define DLPRIM_OPS_REDUCE_DOUBLES_H

#include <dlprim/reduce.h>

/* Folds a copy of the input in halves, with elementwise operators. The tensors have been checked, and
 * `reduced` marks the input's axes. */
dlp_status dlpi_reduce_doubles(dlp_context *context, const dlp_tensor *input, dlp_reduce_op op,
                               const bool *reduced, dlp_tensor *output);

#endif
