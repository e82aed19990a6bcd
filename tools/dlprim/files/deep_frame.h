/* Preprocessing for 16-bit pictures, which the library's one-pass operator does not take. */
#ifndef TOOL_DEEP_FRAME_H
#define TOOL_DEEP_FRAME_H

#include <dlprim/dlprim.h>

/* dlp_preprocess, for uint16 too. 65535 counts as level 255 and the fractions are kept, so that every
 * parameter means the same at both depths. */
dlp_status preprocess_any_depth(dlp_context *context, const dlp_tensor *frame,
                                const dlp_preprocess_params *params, dlp_tensor *output);

#endif
