/* A job may check that no finite result becomes infinite as it is stored in float16. A launch that is done
 * when it returns then gives DLP_OVERFLOW, and one that is only queued marks its run's record. */
#ifndef DLPRIM_PRIMITIVE_OVERFLOW_H
#define DLPRIM_PRIMITIVE_OVERFLOW_H

#include "base/error.h"
#include "primitive/overflow_types.h"

#include <math.h>

static inline bool dlpi_overflows_fp16(double value) {
    return fabs(value) >= FP16_OVERFLOW_LIMIT && isfinite(value);
}

static inline dlp_status dlpi_report_overflow(bool has_overflowed) {
    return has_overflowed ? FAIL(DLP_OVERFLOW, "a value did not fit float16; the session's later runs "
                                               "store its values in float32")
                          : DLP_OK;
}

#endif
