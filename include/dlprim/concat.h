/* Joining tensors along an axis. */
#ifndef DLPRIM_CONCAT_H
#define DLPRIM_CONCAT_H

#include <dlprim/split.h>

DLP_BEGIN_DECLS

/* The inputs agree in type, and in every other axis. */
typedef struct dlp_concat_params {
    int32_t axis;
    int32_t count; /* 1 to DLP_MAX_PIECES */
    /* To stitch overlapped pieces back together: what dlp_split_ranges gave for them, scaled if they have
     * been resized. Only each piece's own part is used. By default the inputs are used whole. */
    const dlp_split_range *ranges;
} dlp_concat_params;

/* `inputs` has `count` entries. */
DLP_API dlp_status dlp_concat_shape(const dlp_shape *inputs, const dlp_concat_params *params,
                                    dlp_shape *output);
DLP_API dlp_status dlp_concat(dlp_context *context, const dlp_tensor *inputs, const dlp_concat_params *params,
                              dlp_tensor *output);

DLP_END_DECLS

#endif
