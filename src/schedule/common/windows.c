#include "schedule/common/windows.h"

#include "base/integer.h"

#include <stddef.h>
#include <string.h>

enum {
    WORD_BYTES = 4,
    LANE_WORDS = 4,
    PICK_NOTHING = 0x80,
};

/* Gives a lane the lowest words that it wants of a window, which lets the next window start further on. */
static void choose_words(const int64_t *wanted, int64_t start, int32_t vector_bytes, int32_t *chosen) {
    uint32_t words = 0;
    for (int32_t i = 0; i < LANE_WORDS * WORD_BYTES; i++)
        if (wanted[i] < start + vector_bytes)
            words |= UINT32_C(1) << (wanted[i] - start) / WORD_BYTES;
    for (int32_t i = 0; i < LANE_WORDS && words != 0; i++, words &= words - 1)
        chosen[i] = __builtin_ctz(words);
}

/* Where a window's byte is among a lane's chosen words, or -1. */
static int32_t place_in_lane(const int32_t *chosen, int32_t at) {
    for (int32_t i = 0; i < LANE_WORDS; i++)
        if (chosen[i] == at / WORD_BYTES)
            return i * WORD_BYTES + at % WORD_BYTES;
    return -1;
}

bool dlpi_take_window(const window_rule *rule, int64_t *wanted, int64_t *start, int32_t *controls) {
    const int32_t count = rule->vector_bytes / rule->element_bytes;
    const bool is_wide = rule->vector_bytes > LANE_WORDS * WORD_BYTES;
    *start = rule->source_end - rule->vector_bytes;
    for (int32_t i = 0; i < count; i++)
        *start = min_i64(*start, wanted[i]);
    memset(controls, PICK_NOTHING, (size_t)window_controls(rule) * (size_t)rule->vector_bytes);
    uint8_t *bytes = (uint8_t *)controls + (ptrdiff_t)(window_controls(rule) - 1) * rule->vector_bytes;
    bool any_left = false;
    for (int32_t i = 0; i < count; i++) {
        int32_t at = wanted[i] < *start + rule->vector_bytes ? (int32_t)(wanted[i] - *start) : -1;
        if (window_controls(rule) > 1) {
            int32_t *chosen = controls + (i / WORD_BYTES & -LANE_WORDS);
            if (i % (LANE_WORDS * WORD_BYTES) == 0)
                choose_words(wanted + i, *start, rule->vector_bytes, chosen);
            at = at < 0 ? at : place_in_lane(chosen, at);
        }
        if (at < 0) {
            any_left |= wanted[i] != WINDOW_WANTS_NOTHING;
            continue;
        }
        wanted[i] = WINDOW_WANTS_NOTHING;
        if (is_wide && rule->element_bytes == WORD_BYTES)
            controls[i] = at / WORD_BYTES;
        else
            for (int32_t byte = 0; byte < rule->element_bytes; byte++)
                bytes[i * rule->element_bytes + byte] = (uint8_t)(at + byte);
    }
    return any_left;
}

int32_t dlpi_windows_needed(const window_rule *rule, const int64_t *wanted, int32_t most) {
    int64_t left[WINDOW_MOST_BYTES] = {0};
    int32_t controls[WINDOW_MOST_CONTROLS * WINDOW_MOST_BYTES / WORD_BYTES];
    int64_t start = 0;
    int32_t windows = 1;
    memcpy(left, wanted, (size_t)(rule->vector_bytes / rule->element_bytes) * sizeof *left);
    while (windows <= most && dlpi_take_window(rule, left, &start, controls))
        windows++;
    return windows;
}
