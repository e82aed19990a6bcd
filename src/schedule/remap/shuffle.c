/* Compiles byte maps into the loads and shuffle controls of a walk_shuffle or a walk_interleave. */
#include "schedule/remap/walk.h"

#include "base/error.h"
#include "base/integer.h"
#include "schedule/common/windows.h"

#include <stdlib.h>
#include <string.h>

enum {
    NO_BYTE = 0x80
};

/* Covers a lane's source bytes with windows, lowest first, and returns how many it took.
 * The results may be NULL; successive windows' results lie `lanes` lanes apart. */
static int64_t cover_lane(const int64_t *sources, const walk_shuffle *shuffle, int64_t lanes,
                          int64_t *offsets, uint8_t *controls) {
    const int64_t last_start = shuffle->span_start + max_i64(shuffle->span_bytes - LANE_BYTES, 0);
    int64_t covered_below = shuffle->span_start;
    for (int64_t window = 0;; window++) {
        int64_t lowest = INT64_MAX;
        for (int32_t i = 0; i < LANE_BYTES; i++)
            lowest = sources[i] >= covered_below && sources[i] < lowest ? sources[i] : lowest;
        if (lowest == INT64_MAX)
            return window;
        const int64_t start = min_i64(lowest, last_start);
        covered_below = start + LANE_BYTES;
        if (!offsets)
            continue;
        offsets[window * lanes] = start - shuffle->span_start;
        for (int32_t i = 0; i < LANE_BYTES; i++)
            if (sources[i] >= lowest && sources[i] < covered_below)
                controls[window * lanes * LANE_BYTES + i] = (uint8_t)(sources[i] - start);
    }
}

static int64_t vector_start(const walk_shuffle *shuffle, int64_t vector) {
    return min_i64(vector * shuffle->vector_bytes, shuffle->block_bytes - shuffle->vector_bytes);
}

/* Finds the span and the number of windows. Returns whether any byte is filled. */
static bool measure(const int64_t *sources, walk_shuffle *shuffle) {
    int64_t low = INT64_MAX;
    int64_t high = REMAP_FILL;
    bool fills = false;
    for (int64_t i = 0; i < shuffle->block_bytes; i++) {
        fills |= sources[i] == REMAP_FILL;
        low = sources[i] == REMAP_FILL ? low : min_i64(low, sources[i]);
        high = max_i64(high, sources[i]);
    }
    if (high == REMAP_FILL)
        return true;
    shuffle->span_start = low;
    shuffle->span_bytes = high - low + 1;
    for (int64_t vector = 0; vector < shuffle->vectors; vector++)
        for (int64_t at = 0; at < shuffle->vector_bytes; at += LANE_BYTES)
            shuffle->windows =
                max_i64(shuffle->windows,
                        cover_lane(sources + vector_start(shuffle, vector) + at, shuffle, 0, NULL, NULL));
    return fills;
}

static void emit_vector(const int64_t *sources, int64_t vector, walk_plan *plan) {
    const walk_shuffle *shuffle = &plan->walk.shuffle;
    const int64_t lanes = shuffle->vector_bytes / LANE_BYTES;
    const int64_t start = vector_start(shuffle, vector);
    int64_t *offsets = plan->data + shuffle->offsets + vector * shuffle->windows * lanes;
    uint8_t *controls =
        (uint8_t *)(plan->data + shuffle->controls) + vector * shuffle->windows * shuffle->vector_bytes;
    memset(controls, NO_BYTE, (size_t)(shuffle->windows * shuffle->vector_bytes));
    for (int64_t lane = 0; lane < lanes; lane++) {
        const int64_t used = cover_lane(sources + start + lane * LANE_BYTES, shuffle, lanes, offsets + lane,
                                        controls + lane * LANE_BYTES);
        /* A window that is not needed reloads the one before it, which is in the cache. */
        for (int64_t window = used; window < shuffle->windows; window++)
            offsets[window * lanes + lane] = window > 0 ? offsets[(window - 1) * lanes + lane] : 0;
    }
    if (shuffle->fills < 0)
        return;
    const uint8_t *fill = (const uint8_t *)&plan->walk.fill;
    uint8_t *fills = (uint8_t *)(plan->data + shuffle->fills) + vector * shuffle->vector_bytes;
    for (int64_t i = 0; i < shuffle->vector_bytes; i++)
        fills[i] = sources[start + i] == REMAP_FILL ? fill[(start + i) % 8] : 0;
}

static dlp_status emit(const int64_t *sources, bool fills, walk_plan *plan) {
    walk_shuffle *shuffle = &plan->walk.shuffle;
    const int64_t lanes = shuffle->vectors * shuffle->vector_bytes / LANE_BYTES;
    const int64_t entries_per_lane = LANE_BYTES / (int64_t)sizeof *plan->data;
    const int64_t control_entries = lanes * shuffle->windows * entries_per_lane;
    const int64_t fill_entries = fills ? lanes * entries_per_lane : 0;
    TRY(dlpi_walk_reserve(plan, control_entries + fill_entries + lanes * shuffle->windows,
                          &shuffle->controls));
    shuffle->fills = fills ? shuffle->controls + control_entries : -1;
    shuffle->offsets = shuffle->controls + control_entries + fill_entries;
    for (int64_t vector = 0; vector < shuffle->vectors; vector++)
        emit_vector(sources, vector, plan);
    return DLP_OK;
}

/* Loading lane by lane is what limits the widest vectors, so they take whole windows if that needs no more.
 */
static bool takes_whole_windows(const int64_t *sources, const window_rule *rule,
                                const walk_shuffle *shuffle) {
    if (shuffle->vector_bytes < WINDOW_MOST_BYTES || shuffle->span_bytes < shuffle->vector_bytes ||
        shuffle->windows > PERIOD_MAX_WHOLE_WINDOWS)
        return false;
    for (int64_t at = 0; at < shuffle->block_bytes; at += shuffle->vector_bytes)
        if (dlpi_windows_needed(rule, sources + at, (int32_t)shuffle->windows) > shuffle->windows)
            return false;
    return true;
}

static dlp_status emit_whole_windows(int64_t *sources, const window_rule *rule, walk_plan *plan) {
    walk_shuffle *shuffle = &plan->walk.shuffle;
    const int64_t windows = shuffle->vectors * shuffle->windows;
    const int64_t entries = WINDOW_MOST_CONTROLS * shuffle->vector_bytes / (int64_t)sizeof *plan->data;
    TRY(dlpi_walk_reserve(plan, windows * (entries + 1), &shuffle->controls));
    shuffle->whole_windows = true;
    shuffle->fills = -1;
    shuffle->offsets = shuffle->controls + windows * entries;
    for (int64_t i = 0; i < windows; i++) {
        int64_t *offset = plan->data + shuffle->offsets + i;
        int32_t controls[WINDOW_MOST_BYTES / sizeof(int32_t) * WINDOW_MOST_CONTROLS];
        dlpi_take_window(rule, sources + i / shuffle->windows * shuffle->vector_bytes, offset, controls);
        memcpy(plan->data + shuffle->controls + i * entries, controls, sizeof controls);
        *offset -= shuffle->span_start;
    }
    return DLP_OK;
}

dlp_status dlpi_shuffle_compile(const remap_axis *axes, int32_t count, int64_t item_bytes,
                                int64_t vector_bytes, int64_t max_windows, bool is_period, walk_plan *plan) {
    walk_shuffle *shuffle = &plan->walk.shuffle;
    *shuffle = (walk_shuffle){.block_bytes = item_bytes, .vector_bytes = vector_bytes};
    for (int32_t i = 0; i < count; i++)
        shuffle->block_bytes *= axes[i].size;
    shuffle->vectors = ceil_div(shuffle->block_bytes, vector_bytes);

    int64_t *sources = malloc((size_t)shuffle->block_bytes * sizeof *sources);
    if (!sources)
        return NO_HOST_MEMORY("an index table");
    dlpi_remap_expand(axes, count, item_bytes, sources);
    const bool fills = measure(sources, shuffle);
    if (shuffle->windows > max_windows)
        shuffle->windows = 0;
    const window_rule rule = {(int32_t)vector_bytes, 1, shuffle->span_start + shuffle->span_bytes};
    dlp_status status = DLP_OK;
    if (shuffle->windows > 0)
        status = is_period && !fills && takes_whole_windows(sources, &rule, shuffle)
                     ? emit_whole_windows(sources, &rule, plan)
                     : emit(sources, fills, plan);
    free(sources);
    return status;
}

dlp_status dlpi_interleave_compile(bool to_pixels, walk_plan *plan) {
    walk_interleave *interleave = &plan->walk.interleave;
    const int64_t ways = interleave->ways;
    const int64_t item = LANE_BYTES / interleave->lane_items;
    TRY(dlpi_walk_reserve(plan, ways * ways * LANE_BYTES / (int64_t)sizeof *plan->data,
                          &interleave->controls));
    uint8_t *controls = (uint8_t *)(plan->data + interleave->controls);
    memset(controls, NO_BYTE, (size_t)(ways * ways * LANE_BYTES));
    for (int64_t in_pixels = 0; in_pixels < ways * LANE_BYTES; in_pixels++) {
        const int64_t in_planes =
            in_pixels / item % ways * LANE_BYTES + in_pixels / (item * ways) * item + in_pixels % item;
        const int64_t from = to_pixels ? in_planes : in_pixels;
        const int64_t to = to_pixels ? in_pixels : in_planes;
        controls[(to / LANE_BYTES * ways + from / LANE_BYTES) * LANE_BYTES + to % LANE_BYTES] =
            (uint8_t)(from % LANE_BYTES);
    }
    return DLP_OK;
}
