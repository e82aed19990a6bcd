/* Turns a resample's column taps into the byte shuffles of a pick_table. */
#include "schedule/resample/plan.h"

#include "base/error.h"
#include "base/integer.h"

#include <string.h>

enum {
    WINDOW_BYTES = 16,
    WINDOW_LANES = 4,
    PICK_NOTHING = 0x80,
};

typedef struct picker {
    const resample_plan *plan;
    const resample_taps *taps;
    int32_t components;
    int32_t lead[3];        /* the first component whose rows lie a fixed distance from this one's */
    byte_range readable[3]; /* from the start of any row of a lead */
    int64_t per_column;     /* lanes */
    int64_t lanes, length;  /* of a vector and of the whole line */
    int64_t most_taps;
    int32_t windows[3]; /* of each lead */
} picker;

/* What four lanes want from one lead's row: where each part starts, and its byte in the result. */
typedef struct wanted_parts {
    int32_t count;
    int64_t from[3 * WINDOW_LANES];
    int32_t to[3 * WINDOW_LANES];
} wanted_parts;

static bool share_rows(const resample_input *a, const resample_input *b) {
    return a->memory == b->memory && a->plane.row_stride == b->plane.row_stride &&
           a->plane.row_pair_stride == b->plane.row_pair_stride && a->plane.row_shift == b->plane.row_shift;
}

/* Also writes the lanes' weights. Lanes past the line's end, or past their last tap, want nothing. */
static void list_parts(const picker *pick, int64_t first, int64_t tap, wanted_parts *parts, float *weights) {
    const resample_input *inputs = pick->plan->inputs;
    int64_t column = first / pick->per_column;
    int64_t channel = first % pick->per_column;
    for (int32_t c = 0; c < pick->components; c++)
        parts[c].count = 0;
    for (int32_t lane = 0; lane < WINDOW_LANES && first + lane < pick->length; lane++) {
        const tap_span *span = &pick->taps->spans[column];
        for (int32_t c = 0; c < pick->components && tap < span->count; c++) {
            wanted_parts *list = &parts[pick->lead[c]];
            list->from[list->count] = inputs[c].offset - inputs[pick->lead[c]].offset +
                                      PLANE_COLUMN(inputs[c].plane, span->first + tap) +
                                      channel * pick->plan->grid.src_channel_stride;
            list->to[list->count++] = lane * (int32_t)sizeof(float) + c;
            weights[lane] = pick->taps->weights[span->weights + tap];
        }
        if (++channel == pick->per_column) {
            channel = 0;
            column++;
        }
    }
}

/* Places a window over the lowest part, and moves those that it covers from the list to `control`. */
static int64_t take_window(wanted_parts *parts, byte_range readable, int32_t bytes, uint8_t *control) {
    memset(control, PICK_NOTHING, WINDOW_BYTES);
    if (parts->count == 0)
        return readable.low > 0 ? readable.low : min_i64(0, readable.end - WINDOW_BYTES);
    int64_t start = readable.end - WINDOW_BYTES;
    for (int32_t i = 0; i < parts->count; i++)
        start = min_i64(start, parts->from[i]);
    int32_t left = 0;
    for (int32_t i = 0; i < parts->count; i++) {
        if (parts->from[i] + bytes > start + WINDOW_BYTES) {
            parts->from[left] = parts->from[i];
            parts->to[left++] = parts->to[i];
            continue;
        }
        for (int32_t byte = 0; byte < bytes; byte++)
            control[parts->to[i] + byte] = (uint8_t)(parts->from[i] - start + byte);
    }
    parts->count = left;
    return start;
}

static void count_windows(picker *pick) {
    const int32_t bytes = SAMPLE_BYTES(pick->plan->grid.source);
    for (int64_t first = 0; first < pick->length; first += WINDOW_LANES) {
        for (int64_t tap = 0; tap < pick->most_taps; tap++) {
            wanted_parts parts[3];
            float weights[WINDOW_LANES];
            uint8_t control[WINDOW_BYTES];
            list_parts(pick, first, tap, parts, weights);
            for (int32_t c = 0; c < pick->components; c++) {
                int32_t windows = 0;
                for (; parts[c].count > 0; windows++)
                    take_window(&parts[c], pick->readable[c], bytes, control);
                pick->windows[c] = (int32_t)max_i64(pick->windows[c], windows);
            }
        }
    }
}

static void write_windows(const picker *pick, const pick_table *table) {
    const int32_t bytes = SAMPLE_BYTES(pick->plan->grid.source);
    const int64_t groups = pick->lanes / WINDOW_LANES;
    for (int64_t first = 0; first < round_up(pick->length, pick->lanes); first += WINDOW_LANES) {
        const int64_t lane = first % pick->lanes;
        for (int64_t tap = 0; tap < pick->most_taps; tap++) {
            const int64_t record = first / pick->lanes * pick->most_taps + tap;
            int32_t *shuffles =
                pick->plan->table + table->shuffles + record * (1 + table->windows) * pick->lanes + lane;
            int64_t *offsets = (int64_t *)(pick->plan->table + table->offsets) +
                               record * table->windows * groups + lane / WINDOW_LANES;
            wanted_parts parts[3];
            list_parts(pick, first, tap, parts, (float *)shuffles);
            for (int32_t i = 0; i < table->windows; i++)
                offsets[i * groups] = take_window(&parts[table->plane[i]], pick->readable[table->plane[i]],
                                                  bytes, (uint8_t *)(shuffles + (1 + i) * pick->lanes));
        }
    }
}

static dlp_status add_picks(resample_plan *plan, picker pick, const resample_taps *taps, int32_t region) {
    pick.taps = taps;
    pick.length = (taps->end - taps->begin) * pick.per_column;
    pick.most_taps = dlpi_resample_region(plan, region)->columns.most_taps;
    if (pick.length > INT32_MAX / pick.most_taps)
        return FAIL(DLP_UNSUPPORTED, "a row of %" PRId64 " elements with %" PRId64 " taps each is too long",
                    pick.length, pick.most_taps);
    count_windows(&pick);
    pick_table table = {0};
    for (int32_t c = 0; c < pick.components; c++) {
        for (int32_t i = 0; i < pick.windows[c]; i++)
            table.plane[table.windows++] = c;
        table.narrow |= pick.windows[c] > 0 && pick.readable[c].end - pick.readable[c].low < WINDOW_BYTES;
    }
    const int64_t lanes = round_up(pick.length, pick.lanes) * pick.most_taps;
    TRY(dlpi_resample_table_grow(plan, lanes * (1 + table.windows), &table.shuffles));
    TRY(dlpi_resample_table_grow(plan, lanes / WINDOW_LANES * table.windows * 2, &table.offsets));
    write_windows(&pick, &table);
    dlpi_resample_region(plan, region)->picks = table;
    return DLP_OK;
}

dlp_status dlpi_resample_add_picks(const resample_job *job, int32_t lanes, resample_plan *plan) {
    const bool pixels = SAMPLE_IS_PIXEL(plan->grid.source);
    picker pick = {.plan = plan,
                   .components = pixels ? 3 : 1,
                   .per_column = pixels ? 1 : plan->grid.channels,
                   .lanes = lanes};
    for (int32_t c = 0; c < pick.components; c++) {
        while (!share_rows(&plan->inputs[pick.lead[c]], &plan->inputs[c]))
            pick.lead[c]++;
        pick.readable[c] = dlpi_resample_readable(job, plan, c);
    }
    for (int32_t i = 0; i < job->region_count; i++)
        TRY(add_picks(plan, pick, &job->regions[i].columns, i));
    return DLP_OK;
}
