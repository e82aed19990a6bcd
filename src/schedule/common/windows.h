/* Covers the scattered source bytes of one result vector with windows, each of which is one load of a whole
 * vector. If that is wider than 16 bytes, a first control permutes its 32-bit words. A control then shuffles
 * the bytes of each 16-byte lane, unless the words were all that had to move. The top bit of a control's word
 * or byte stands for zero, so the result is the OR of its windows. */
#ifndef DLPRIM_SCHEDULE_COMMON_WINDOWS_H
#define DLPRIM_SCHEDULE_COMMON_WINDOWS_H

#include <stdbool.h>
#include <stdint.h>

#define WINDOW_MOST_BYTES 64
#define WINDOW_MOST_CONTROLS 2
#define WINDOW_WANTS_NOTHING INT64_MAX

typedef struct window_rule {
    int32_t vector_bytes;
    int32_t element_bytes; /* 1 or 4 */
    int64_t source_end;    /* no window goes past it */
} window_rule;

static inline int32_t window_controls(const window_rule *rule) {
    return rule->vector_bytes > 16 && rule->element_bytes == 1 ? 2 : 1;
}

/* `wanted` has the source offset of each of the result's elements. This places a window over the lowest, and
 * moves those that it can serve to `controls`. Returns whether any are left. */
bool dlpi_take_window(const window_rule *rule, int64_t *wanted, int64_t *start, int32_t *controls);

/* How many windows take all of `wanted`: at least one, and `most` + 1 for any more than `most`. */
int32_t dlpi_windows_needed(const window_rule *rule, const int64_t *wanted, int32_t most);

#endif
