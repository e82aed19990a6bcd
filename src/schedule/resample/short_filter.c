#include "schedule/resample/short_filter.h"

#include "base/error.h"
#include "base/integer.h"
#include "schedule/common/windows.h"

#include <math.h>
#include <string.h>

enum {
    WORD_BYTES = 4,
    MOST_COLUMN_BITS = 6, /* a weight is a signed byte */
    MOST_WINDOWS = 4,
    LONGEST_PERIOD = 24,         /* in vectors */
    STRIP_TERM_BYTES = 24 << 10, /* so that a strip's terms stay in the first cache */
    MOST_LENGTH = 1 << 20,
};

typedef struct term_planner {
    const resample_plan *plan;
    const resample_taps *columns;
    window_rule rule;
    int32_t sums; /* in a vector */
    float column_scale;
} term_planner;

/* How many bits the weights have after the point, or more than a 16-bit sum has room for. */
static int32_t fraction_bits(const resample_taps *taps) {
    int32_t bits = 0;
    for (int32_t i = 0; i < taps->weight_count; i++)
        for (; bits <= SHORT_FILTER_FRACTION_BITS; bits++) {
            const float scaled = taps->weights[i] * (float)(1 << bits);
            if (scaled >= 0 && scaled == floorf(scaled))
                break;
        }
    return bits;
}

/* Writes one term's weights, and the offset in a source row of each element that they multiply. */
static void list_taps(const term_planner *planner, int64_t first, int32_t term, int64_t *taps,
                      uint8_t *weights) {
    const resample_grid *grid = &planner->plan->grid;
    const bool is_pair = planner->rule.element_bytes == 1;
    int64_t column = first / grid->channels;
    int64_t channel = first % grid->channels;
    for (int32_t sum = 0; sum < planner->sums; sum++) {
        const tap_span *span = &planner->columns->spans[column];
        for (int32_t tap = term; tap <= term + is_pair;
             tap++, taps++, weights += planner->rule.element_bytes) {
            const float weight = tap < span->count ? planner->columns->weights[span->weights + tap] : 0;
            *taps = tap < span->count ? PLANE_COLUMN(grid->planes[0], span->first + tap) +
                                            channel * grid->src_channel_stride
                                      : WINDOW_WANTS_NOTHING;
            if (is_pair)
                *weights = (uint8_t)(weight * planner->column_scale);
            else
                memcpy(weights, &weight, sizeof weight);
        }
        if (++channel == grid->channels) {
            channel = 0;
            column++;
        }
    }
}

static int64_t first_sum(const term_planner *planner, const short_filter *filter, int64_t vector) {
    return min_i64(vector * planner->sums, filter->length - planner->sums);
}

/* Stops counting once there are too many. */
static int32_t count_windows(const term_planner *planner, const short_filter *filter) {
    int32_t most = 1;
    for (int32_t vector = 0; vector < filter->vectors && most <= MOST_WINDOWS; vector++)
        for (int32_t term = 0; term < filter->terms; term++) {
            int64_t taps[WINDOW_MOST_BYTES] = {0};
            uint8_t weights[WINDOW_MOST_BYTES];
            list_taps(planner, first_sum(planner, filter, vector), term, taps, weights);
            most = (int32_t)max_i64(most, dlpi_windows_needed(&planner->rule, taps, MOST_WINDOWS));
        }
    return most;
}

/* Returns how many words of terms it kept. Whole ratios repeat after a few vectors, and so need few. */
static int32_t write_terms(const term_planner *planner, const short_filter *filter, int32_t start) {
    const ptrdiff_t vector_words = planner->rule.vector_bytes / WORD_BYTES;
    int32_t *table = planner->plan->table;
    int32_t *place = table + filter->places;
    int32_t end = start;
    for (int32_t vector = 0; vector < filter->vectors; vector++) {
        int32_t *own = place++;
        int32_t *next = table + end;
        for (int32_t term = 0; term < filter->terms; term++) {
            int64_t taps[WINDOW_MOST_BYTES] = {0};
            list_taps(planner, first_sum(planner, filter, vector), term, taps, (uint8_t *)next);
            next += vector_words;
            for (int32_t i = 0; i < filter->windows;
                 i++, next += window_controls(&planner->rule) * vector_words) {
                int64_t offset = 0;
                dlpi_take_window(&planner->rule, taps, &offset, next);
                *place++ = (int32_t)offset;
            }
        }
        const int32_t words = (int32_t)(next - table) - end;
        *own = (int32_t)max_i64(start, end - LONGEST_PERIOD * words);
        while (memcmp(table + *own, table + end, (size_t)words * sizeof *table) != 0)
            *own += words;
        end += *own == end ? words : 0;
    }
    return end - start;
}

static dlp_status add_terms(const term_planner *planner, resample_plan *plan, short_filter *filter) {
    const int64_t vectors = filter->vectors;
    const int64_t vector_words = planner->rule.vector_bytes / WORD_BYTES;
    const int64_t words =
        filter->terms * vector_words * (1 + filter->windows * window_controls(&planner->rule));
    int32_t start = 0;
    TRY(dlpi_resample_table_grow(plan, vectors * (1 + filter->terms * filter->windows), &filter->places));
    TRY(dlpi_resample_table_grow(plan, vectors * words, &start));
    const int64_t kept = write_terms(planner, filter, start);
    plan->words = start + kept;
    const int64_t strips = max_i64(ceil_div(vectors * planner->rule.vector_bytes, SHORT_FILTER_LINE_BYTES),
                                   ceil_div(kept * WORD_BYTES, STRIP_TERM_BYTES));
    filter->strip_vectors = (int32_t)ceil_div(vectors, max_i64(strips, 1));
    return DLP_OK;
}

static bool rows_are_their_sums(const resample_grid *grid, const resample_taps *columns) {
    for (int32_t i = 0; i < grid->width; i++)
        if (columns->spans[i].count != 1 || columns->spans[i].first != i)
            return false;
    return grid->source == SAMPLE_FLOAT32 &&
           (grid->channels == 1 || grid->src_channel_stride == WORD_BYTES) &&
           (grid->width == 1 || grid->planes[0].column_stride == grid->channels * WORD_BYTES);
}

/* Where columns are not filtered, the layers that continue a row on both sides may as well be part of it. */
static void lengthen_rows(resample_grid *grid, short_filter *filter) {
    for (; grid->rank > 0; grid->rank--) {
        const carried_axis *axis = &grid->carried[grid->rank - 1];
        if (axis->src_stride != filter->length * WORD_BYTES || axis->dst_stride != axis->src_stride ||
            grid->rows / axis->size < grid->tasks || filter->length * axis->size > MOST_LENGTH)
            return;
        filter->length *= axis->size;
        grid->layers /= axis->size;
        grid->rows /= axis->size;
    }
}

static bool has_short_filters(const resample_job *job, const resample_plan *plan) {
    const region_table *region = dlpi_resample_region(plan, 0);
    const bool is_float = job->source == SAMPLE_FLOAT32;
    return job->region_count == 1 && job->source == job->target &&
           (is_float || job->source == SAMPLE_UINT8) && plan->grid.interleaved &&
           region->rows.end - region->rows.begin == job->height &&
           region->columns.end - region->columns.begin == job->width &&
           region->rows.most_taps <= SHORT_FILTER_TAPS &&
           region->columns.most_taps <= (is_float ? SHORT_FILTER_TAPS : 2);
}

dlp_status dlpi_short_filter_plan(const resample_job *job, int32_t vector_bytes, resample_plan *plan,
                                  short_filter *filter) {
    *filter = (short_filter){0};
    if (!has_short_filters(job, plan))
        return DLP_OK;
    const bool is_float = job->source == SAMPLE_FLOAT32;
    term_planner planner = {.plan = plan,
                            .columns = &job->regions->columns,
                            .rule = {vector_bytes, SAMPLE_BYTES(job->source), 0},
                            .sums = vector_bytes / (is_float ? WORD_BYTES : 2)};
    const byte_range readable = dlpi_resample_readable(job, plan, 0);
    /* Windows stay within the reach of a row's own taps where they can, so their offsets have 32 bits. */
    const tap_span *spans = planner.columns->spans;
    const int64_t last_column = max_i64(spans[0].first, spans[job->width - 1].first) + SHORT_FILTER_TAPS;
    const int64_t reach = abs_i64(plan->grid.planes[0].column_stride) * last_column +
                          abs_i64(plan->grid.src_channel_stride) * plan->grid.channels + vector_bytes;
    planner.rule.source_end = min_i64(readable.end, reach) & -(int64_t)planner.rule.element_bytes;
    short_filter made = {.length = job->width * plan->grid.channels};
    if (made.length < planner.sums || made.length > MOST_LENGTH || reach > INT32_MAX ||
        planner.rule.source_end - readable.low < vector_bytes)
        return DLP_OK;
    if (!is_float) {
        const int32_t bits = fraction_bits(planner.columns);
        if (bits > MOST_COLUMN_BITS || bits + fraction_bits(&job->regions->rows) > SHORT_FILTER_FRACTION_BITS)
            return DLP_OK;
        planner.column_scale = (float)(1 << bits);
        made.row_scale = (float)(1 << (SHORT_FILTER_FRACTION_BITS - bits));
    }
    if (rows_are_their_sums(&plan->grid, planner.columns))
        lengthen_rows(&plan->grid, &made);
    else
        made.terms = is_float ? (int32_t)round_up(dlpi_resample_region(plan, 0)->columns.most_taps, 2) : 1;
    made.vectors = (int32_t)ceil_div(made.length, planner.sums);
    made.windows = count_windows(&planner, &made);
    if (made.windows > MOST_WINDOWS)
        return DLP_OK;
    TRY(add_terms(&planner, plan, &made));
    *filter = made;
    return DLP_OK;
}
