/* The movement that changes nothing. */
#include "ops/movement.h"

#include "base/error.h"
#include "base/float_mode.h"

dlp_status dlpi_keep(mapped_view *view, const void *params) {
    (void)view, (void)params;
    return DLP_OK;
}

dlp_status dlp_copy(dlp_context *context, const dlp_tensor *input, dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("copy", dlpi_move(dlpi_keep, context, input, "", output));
}
