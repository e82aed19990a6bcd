/* Work whose time shows the most arithmetic that a device can do. */
#ifndef DLPRIM_CEILING_H
#define DLPRIM_CEILING_H

#include <dlprim/context.h>

DLP_BEGIN_DECLS

/* Enqueues float32 multiply-adds that stay in registers and keep the whole device busy, and gives their
 * number of operations, at two for each. `rounds`, from 1 to 2^24, sets the length: a round is a few dozen
 * cycles on a processor, and a few hundred on a GPU. */
DLP_API dlp_status dlp_multiply_adds(dlp_context *context, int64_t rounds, double *flops);

DLP_END_DECLS

#endif
