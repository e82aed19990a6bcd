/* The arithmetic of sliding windows that convolution, pooling and the graph must agree on. */
#ifndef DLPRIM_BASE_WINDOW_H
#define DLPRIM_BASE_WINDOW_H

#include "base/integer.h"

#include <dlprim/pad.h>

/* How far `count` windows of `extent` reach past an axis of `size`; negative if they fall short. */
static inline int64_t window_overhang(int64_t count, int64_t stride, int64_t extent, int64_t size) {
    return (count - 1) * stride - size + extent;
}

/* The part of an overhang that automatic padding puts before the axis. */
static inline int64_t padding_before(dlp_padding padding, int64_t overhang) {
    const int64_t total = max_i64(overhang, 0);
    return padding == DLP_PADDING_SAME_UPPER ? total / 2 : total - total / 2;
}

#endif
