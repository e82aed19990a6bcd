#include "schedule/remap/walk.h"

#include "base/error.h"
#include "base/integer.h"

#include <stdlib.h>
#include <string.h>

enum {
    STRETCH_BYTES = 32 << 10,     /* the most that one line writes, give or take a factor of two */
    REVISIT_BYTES = 8 << 10,      /* the same where neighbouring lines read the same source */
    SPARSE_STRETCH_ITEMS = 64,    /* enough to hide starting a line */
    BLOCK_BYTES = 256,            /* a shuffled block is at least this long, if the line allows */
    WHOLE_AXIS_BYTES = 1536,      /* an axis this short is shuffled as one block */
    TABLE_BLOCK_BYTES = 96 << 10, /* a table has no period, so its block is all of it */
    BLOCK_USES = 6,               /* compiling a block costs about as much as moving it by items this often */
    SHUFFLE_JOB_BYTES = 2 << 10,
    PERIODIC_LINE_VECTORS = 3, /* the most that one turn of its loop writes */
    TILE_SOURCE_BYTES = 512,   /* the runs that a tile reads and writes */
    TILE_DESTINATION_BYTES = 128,
    STREAMED_TILE_ROWS = 128,
    CACHE_SET_PERIOD = 1 << 10, /* rows a multiple of this apart compete for a few sets of the first cache */
    CACHE_WAY_BYTES = 4 << 10,
    CACHE_WAYS = 8,
    PREFETCH_BYTES = 2 << 10,
    PREFETCHED_JOB_BYTES = 1 << 20, /* a smaller job may well be in the second cache */
    STREAMED_TRAFFIC = 44 << 20,    /* for a copy, about the largest cache that a core sees */
    CORE_BYTES = 1 << 10,
    STREAM_PIECE_BYTES = 1 << 10, /* short, so that reading and writing overlap */
};

static const remap_axis single = {1, 0, 0, NULL};

/* The inner loop's share of a layout: axes from `outer_rank` on, of which `line` is the one it runs along. */
typedef struct inner_loop {
    int32_t outer_rank;
    remap_axis line;
    int64_t least; /* no stretch may be shorter */
} inner_loop;

dlp_status dlpi_walk_reserve(walk_plan *plan, int64_t count, int64_t *place) {
    int64_t *grown = realloc(plan->data, (size_t)(plan->data_count + count) * sizeof *grown);
    if (!grown)
        return NO_HOST_MEMORY("an index table");
    plan->data = grown;
    *place = plan->data_count;
    plan->data_count += count;
    return DLP_OK;
}

/* A plan starts as a copy, and no other job is one. */
static bool is_planned(const walk_plan *plan) {
    return plan->walk.method != WALK_COPY;
}

static dlp_status store_axis(walk_plan *plan, const remap_axis *axis, walk_axis *stored) {
    *stored = (walk_axis){axis->size, axis->src_stride, axis->dst_stride, -1};
    if (axis->table) {
        TRY(dlpi_walk_reserve(plan, axis->size, &stored->table));
        memcpy(plan->data + stored->table, axis->table, (size_t)axis->size * sizeof *axis->table);
    }
    return DLP_OK;
}

static dlp_status cut_axis(walk_plan *plan, const remap_axis *axis, int64_t stretch, walk_cut *cut) {
    remap_walk *walk = &plan->walk;
    TRY(store_axis(plan, axis, &cut->along));
    cut->counter = -1;
    cut->last_size = axis->size;
    if (axis->size < 2 * stretch)
        return DLP_OK;
    cut->along.size = stretch;
    cut->last_size = stretch + axis->size % stretch;
    cut->counter = walk->rank;
    walk->axes[walk->rank++] =
        (walk_axis){axis->size / stretch, stretch * axis->src_stride, stretch * axis->dst_stride, -1};
    return DLP_OK;
}

static dlp_status add_outer_axes(walk_plan *plan, const remap_layout *layout, int32_t count, int32_t except) {
    for (int32_t i = 0; i < count; i++)
        if (i != except)
            TRY(store_axis(plan, &layout->axes[i], &plan->walk.axes[plan->walk.rank++]));
    return DLP_OK;
}

static int64_t layout_bytes(const remap_layout *layout) {
    int64_t bytes = layout->item_bytes;
    for (int32_t i = 0; i < layout->rank; i++)
        bytes *= layout->axes[i].size;
    return bytes;
}

static void count_tasks(const remap_layout *layout, remap_walk *walk) {
    walk->lines = 1;
    for (int64_t i = 0; i < walk->rank; i++)
        walk->lines *= walk->axes[i].size;
    walk->tasks = clamp_i64(layout_bytes(layout) / WALK_TASK_BYTES, 1, walk->lines);
}

static int64_t read_bytes(const remap_layout *layout) {
    int64_t read = layout->item_bytes;
    for (int32_t i = 0; i < layout->rank; i++)
        read *= layout->axes[i].table || layout->axes[i].src_stride != 0 ? layout->axes[i].size : 1;
    /* Whole cache lines are read, whatever part of them is wanted. */
    const int64_t step = abs_i64(layout->axes[layout->rank - 1].src_stride);
    if (layout->cross < 0 && step > layout->item_bytes && step < CACHE_LINE_BYTES)
        read = read / layout->item_bytes * step;
    return read;
}

bool dlpi_walk_outgrows_caches(const remap_job *jobs, int32_t count) {
    int64_t read = 0;
    int64_t most_read = 0;
    int64_t written = 0;
    for (int32_t i = 0; i < count; i++) {
        remap_layout layout;
        dlpi_remap_normalise(&jobs[i], &layout);
        read = saturating_add(read, read_bytes(&layout));
        most_read = max_i64(most_read, read_bytes(&layout));
        written = saturating_add(written, layout_bytes(&layout));
    }
    /* The thin pieces of a split share the cache lines that they read. */
    read = max_i64(most_read, min_i64(read, written));
    /* Streaming has a top speed of its own, which a job that mostly writes reaches first. */
    return saturating_add(saturating_add(read, read), written) >= STREAMED_TRAFFIC;
}

/* `least` is the shortest piece that the line's loop takes. */
static void plan_streaming(int64_t least, walk_plan *plan) {
    remap_walk *walk = &plan->walk;
    const walk_axis *line = &walk->line.along;
    const int64_t piece = round_up(ceil_div(STREAM_PIECE_BYTES, walk->item_bytes), least);
    const int64_t staged =
        min_i64(2 * piece - 1, walk->line.last_size) * walk->item_bytes * walk->cross.last_size;
    const bool dense = line->dst_stride == walk->item_bytes || line->size == 1;
    const bool rows_adjoin = walk->cross.along.dst_stride == line->size * walk->item_bytes;
    const int64_t run = line->size * walk->item_bytes * (rows_adjoin ? walk->cross.along.size : 1);
    /* A shuffle that expands is busy enough to hide ordinary stores, and staging would only add to its work.
     */
    const bool expands = (walk->method == WALK_SHUFFLE || walk->method == WALK_PERIODIC) &&
                         walk->shuffle.block_bytes > 4 * walk->shuffle.span_bytes;
    if (dense && !expands && run >= BLOCK_BYTES && staged <= WALK_STAGE_BYTES - 2 * CACHE_LINE_BYTES &&
        plan->bypasses_caches)
        walk->stream_items = piece;
}

/* A stretch does not span much more of the source than of the destination. The pieces of a split then advance
 * together, however thin some are. */
static int64_t stretch_items(int64_t item_bytes, int64_t step) {
    return min_i64(STRETCH_BYTES / item_bytes,
                   max_i64(STRETCH_BYTES / max_i64(step, 1), SPARSE_STRETCH_ITEMS));
}

/* When an outer axis reads between the line's items, it goes inside the line's stretches, and they are kept
 * short, so that each source byte comes from memory once. */
static dlp_status lay_out_lines(const remap_layout *layout, const inner_loop *inner, walk_plan *plan) {
    remap_walk *walk = &plan->walk;
    const int64_t step = abs_i64(inner->line.src_stride);
    const bool revisits = layout->cross >= 0 && layout->cross < inner->outer_rank &&
                          abs_i64(layout->axes[layout->cross].src_stride) < min_i64(step, CACHE_LINE_BYTES);
    const int64_t items = revisits
                              ? REVISIT_BYTES / max_i64(min_i64(step, CACHE_LINE_BYTES), walk->item_bytes)
                              : stretch_items(walk->item_bytes, step);
    TRY(add_outer_axes(plan, layout, inner->outer_rank, revisits ? layout->cross : -1));
    TRY(cut_axis(plan, &inner->line, max_i64(items / inner->least, 1) * inner->least, &walk->line));
    if (revisits)
        TRY(store_axis(plan, &layout->axes[layout->cross], &walk->axes[walk->rank++]));
    count_tasks(layout, walk);
    plan_streaming(inner->least, plan);
    /* The hardware follows one long run, but not from row to row. */
    const int64_t ahead = ceil_div(PREFETCH_BYTES, max_i64(min_i64(step, walk->item_bytes), 1));
    walk->prefetch = inner->line.src_stride * ahead;
    if (inner->line.table)
        walk->prefetch = PREFETCH_BYTES;
    else if (inner->line.size == 1 && walk->rank > 0)
        walk->prefetch = walk->axes[walk->rank - 1].src_stride;
    return DLP_OK;
}

/* Short lines cost much to start, so the periodic loop takes several at once, as rows along `cross`. */
static dlp_status lay_out_rows(const remap_layout *layout, const inner_loop *inner, walk_plan *plan) {
    remap_walk *walk = &plan->walk;
    const int64_t row_bytes = inner->line.size * walk->item_bytes;
    int32_t outer = inner->outer_rank - 1;
    const remap_axis *axes = layout->axes;
    const bool repeats = outer > 0 && !axes[outer].table && axes[outer].src_stride == 0 &&
                         axes[outer - 1].dst_stride == axes[outer].size * axes[outer].dst_stride;
    outer -= repeats;
    const int64_t rows = repeats ? axes[outer + 1].size : 1;
    const bool needs_stage = plan->bypasses_caches && row_bytes % CACHE_LINE_BYTES != 0;
    if (outer < 0 || axes[outer].table || row_bytes * rows > STRETCH_BYTES || needs_stage)
        return lay_out_lines(layout, inner, plan);
    walk->repeats = rows;
    TRY(add_outer_axes(plan, layout, outer, -1));
    TRY(cut_axis(plan, &axes[outer], STRETCH_BYTES / (row_bytes * rows), &walk->cross));
    TRY(cut_axis(plan, &inner->line, inner->line.size, &walk->line));
    walk->cross.along.dst_stride /= rows;
    walk->stream_items = plan->bypasses_caches ? inner->line.size : 0;
    count_tasks(layout, walk);
    /* The hardware follows one long run, but not from row to row. */
    walk->prefetch = axes[outer].src_stride *
                     ceil_div(PREFETCH_BYTES, max_i64(abs_i64(inner->line.src_stride) * inner->line.size, 1));
    return DLP_OK;
}

static dlp_status plan_copy(const remap_job *job, const remap_layout *layout, walk_plan *plan) {
    plan->walk.method = WALK_COPY;
    plan->walk.item_bytes = job->width;
    const inner_loop inner = {
        layout->rank, {layout->item_bytes / job->width, job->width, job->width, NULL}, 1};
    return lay_out_lines(layout, &inner, plan);
}

static dlp_status plan_items(const remap_layout *layout, walk_plan *plan) {
    plan->walk.method = WALK_ITEMS;
    plan->walk.item_bytes = layout->item_bytes;
    /* A line of a few items costs more to start than to move, so a longer neighbour takes its place. */
    remap_layout turned;
    const int32_t last = layout->rank - 1;
    if (last > 0 && layout->axes[last].size <= 4 && layout->item_bytes < CACHE_LINE_BYTES &&
        layout->axes[last - 1].size > layout->axes[last].size) {
        turned = *layout;
        turned.axes[last] = layout->axes[last - 1];
        turned.axes[last - 1] = layout->axes[last];
        turned.cross = turned.axes[last - 1].table ? -1 : last - 1;
        layout = &turned;
    }
    return lay_out_lines(layout, &(inner_loop){last, layout->axes[last], 1}, plan);
}

/* Whether `count` rows, `stride` apart, need more ways of a set than the first cache has. */
static bool rows_collide(int64_t count, int64_t stride) {
    return count * gcd_i64(abs_i64(stride), CACHE_WAY_BYTES) > (int64_t)CACHE_WAYS * CACHE_WAY_BYTES;
}

static dlp_status plan_transpose(const remap_layout *layout, const walk_abilities *can, walk_plan *plan) {
    remap_walk *walk = &plan->walk;
    const remap_axis *line = &layout->axes[layout->rank - 1];
    const remap_axis *cross = &layout->axes[layout->cross];
    const int64_t width = layout->item_bytes == 3 ? 4 : layout->item_bytes; /* in a vector */
    int64_t rows = plan->bypasses_caches ? STREAMED_TILE_ROWS : TILE_DESTINATION_BYTES / width;
    int64_t columns = (can->is_native ? TILE_SOURCE_BYTES / 2 : TILE_SOURCE_BYTES) / width;
    walk->method = WALK_TRANSPOSE;
    walk->item_bytes = layout->item_bytes;
    walk->far_source = can->is_native ? rows_collide(min_i64(rows, line->size), line->src_stride)
                                      : line->src_stride % CACHE_SET_PERIOD == 0 &&
                                            abs_i64(line->src_stride) > abs_i64(cross->dst_stride);
    TRY(add_outer_axes(plan, layout, layout->rank - 1, layout->cross));
    if (plan->bypasses_caches) {
        /* One cache line of each source row, and runs long enough to stream. */
        TRY(cut_axis(plan, line, rows, &walk->line));
        TRY(cut_axis(plan, cross, CACHE_LINE_BYTES / layout->item_bytes, &walk->cross));
    } else {
        if (can->is_native && rows_collide(min_i64(columns, cross->size) / 2, cross->dst_stride)) {
            rows *= 2;
            columns /= 2;
        }
        TRY(cut_axis(plan, cross, columns, &walk->cross));
        TRY(cut_axis(plan, line, rows, &walk->line));
    }
    count_tasks(layout, walk);
    plan_streaming(walk->line.last_size, plan);
    /* A streamed tile reads more rows than the hardware can follow: a few tiles on, or else the next rows. */
    const bool long_rows = cross->size * layout->item_bytes > 2 * (int64_t)TILE_SOURCE_BYTES;
    if (walk->stream_items > 0)
        walk->prefetch = long_rows ? 3 * (int64_t)CACHE_LINE_BYTES : STREAMED_TILE_ROWS * line->src_stride;
    else if (!can->is_native || layout_bytes(layout) < PREFETCHED_JOB_BYTES)
        walk->prefetch = 0;
    else if (cross->size * layout->item_bytes <= CACHE_LINE_BYTES)
        walk->prefetch = CACHE_LINE_BYTES;
    else if (walk->line.counter >= 0 && (walk->far_source || !rows_collide(2 * rows, line->src_stride)))
        walk->prefetch = rows * line->src_stride;
    return DLP_OK;
}

static dlp_status plan_padded(const remap_layout *layout, int64_t core_begin, int64_t core_end,
                              walk_plan *plan) {
    remap_walk *walk = &plan->walk;
    walk_axis row;
    TRY(store_axis(plan, &layout->axes[layout->rank - 1], &row));
    walk->method = WALK_PADDED;
    walk->item_bytes = row.size * layout->item_bytes;
    walk->padding = (walk_padding){row.size, layout->item_bytes, row.table, core_begin, core_end};
    return lay_out_lines(layout, &(inner_loop){layout->rank - 2, layout->axes[layout->rank - 2], 1}, plan);
}

/* Leaves the plan's method alone unless most of the innermost table is one contiguous run. */
static dlp_status try_bordered(const remap_layout *layout, const walk_abilities *can, walk_plan *plan) {
    const remap_axis *line = &layout->axes[layout->rank - 1];
    const int64_t middle = line->size / 2;
    if (!line->table || line->dst_stride != layout->item_bytes || line->table[middle] == REMAP_FILL)
        return DLP_OK;
    int64_t begin = middle;
    int64_t end = middle + 1;
    while (begin > 0 && line->table[begin - 1] == line->table[begin] - layout->item_bytes)
        begin--;
    while (end < line->size && line->table[end] == line->table[end - 1] + layout->item_bytes)
        end++;
    const int64_t core_bytes = (end - begin) * layout->item_bytes;
    const int64_t border = line->size - (end - begin);
    if (can->is_native && can->vector_bytes > 0 && layout->rank > 1 && layout->item_bytes < LANE_BYTES &&
        core_bytes >= max_i64(border, 1) * LANE_BYTES && core_bytes <= REVISIT_BYTES)
        return plan_padded(layout, begin, end, plan);
    /* Each item outside the core costs about as much as a cache line inside it. */
    if (core_bytes < max_i64(CORE_BYTES, border * CACHE_LINE_BYTES))
        return DLP_OK;
    remap_walk *walk = &plan->walk;
    walk->method = WALK_BORDERED;
    walk->item_bytes = layout->item_bytes;
    TRY(lay_out_lines(layout, &(inner_loop){layout->rank - 1, *line, 1}, plan));
    walk->core_begin = walk->line.along.table + begin;
    walk->core_end = walk->line.along.table + end;
    return DLP_OK;
}

/* A transpose whose pixels are too short for square tiles. Leaves the plan's method alone for any other job.
 */
static dlp_status try_interleave(const remap_layout *layout, walk_plan *plan) {
    const int64_t item = layout->item_bytes;
    const int32_t last = layout->rank - 1;
    if (layout->cross < 0 || LANE_BYTES % item != 0 || layout->axes[layout->cross].src_stride != item)
        return DLP_OK;
    const remap_axis *inner = &layout->axes[last];
    const remap_axis *cross = &layout->axes[layout->cross];
    const bool to_pixels = cross->dst_stride == inner->size * item && inner->size <= INTERLEAVE_MAX_WAYS;
    const bool to_planes = inner->src_stride == cross->size * item && cross->size <= INTERLEAVE_MAX_WAYS;
    const remap_axis *line = to_pixels ? cross : inner;
    if ((!to_pixels && !to_planes) || line->size * item < CACHE_LINE_BYTES)
        return DLP_OK;

    remap_walk *walk = &plan->walk;
    walk->method = WALK_INTERLEAVE;
    walk->item_bytes = to_pixels ? inner->size * item : item;
    walk->interleave = (walk_interleave){(to_pixels ? inner : cross)->size, LANE_BYTES / item,
                                         to_pixels ? inner->src_stride : LANE_BYTES, 0};
    TRY(dlpi_interleave_compile(to_pixels, plan));
    TRY(add_outer_axes(plan, layout, last, layout->cross));
    TRY(cut_axis(plan, line, STRETCH_BYTES / 4 / item, &walk->line));
    if (!to_pixels)
        TRY(cut_axis(plan, cross, cross->size, &walk->cross));
    count_tasks(layout, walk);
    plan_streaming(CACHE_LINE_BYTES, plan);
    walk->prefetch = PREFETCH_BYTES / 2;
    return DLP_OK;
}

/* Gathers dense inner axes into the block of a shuffle, and any that is too short for a `batch` of blocks.
 * Returns the outermost one taken whole. */
static int32_t absorb_axes(const remap_layout *layout, int64_t batch, int64_t *bytes) {
    const int64_t affordable = layout_bytes(layout) / BLOCK_USES;
    int32_t first = layout->rank;
    for (*bytes = layout->item_bytes; first > 0; *bytes *= layout->axes[--first].size) {
        const remap_axis *axis = &layout->axes[first - 1];
        if (*bytes >= BLOCK_BYTES && axis->size >= batch)
            break;
        const int64_t limit = min_i64(affordable, axis->table ? TABLE_BLOCK_BYTES : WHOLE_AXIS_BYTES);
        if (axis->dst_stride != *bytes || (axis->table && *bytes >= CACHE_LINE_BYTES) ||
            *bytes * axis->size > limit)
            break;
    }
    return first;
}

/* How many indices of a dense line make a block: whole cache lines if that is not too many. */
static int64_t block_items(int64_t item_bytes, int64_t line_size) {
    int64_t period = CACHE_LINE_BYTES / gcd_i64(item_bytes, CACHE_LINE_BYTES);
    if (period * item_bytes > WHOLE_AXIS_BYTES / 2)
        period = 1;
    return min_i64(round_up(ceil_div(BLOCK_BYTES, item_bytes), period), line_size);
}

/* A block is `items` indices of `line`, each of which writes the axes from `first` on. */
static dlp_status compile_block(const remap_layout *layout, int32_t first, remap_axis items,
                                int64_t vector_bytes, int64_t max_windows, bool is_period, walk_plan *plan) {
    remap_axis block[LAYOUT_MAX_RANK + 1] = {items};
    memcpy(block + 1, layout->axes + first, (size_t)(layout->rank - first) * sizeof *block);
    /* As many loads as moving the items takes are no better, unless their lines are too short for that. */
    const int64_t item_loads = LANE_BYTES % layout->item_bytes == 0 ? 1 : 2;
    if (layout->axes[layout->rank - 1].size >= LANE_BYTES)
        max_windows = min_i64(max_windows, ceil_div(item_loads * LANE_BYTES, layout->item_bytes) - 1);
    TRY(dlpi_shuffle_compile(block, layout->rank - first + 1, layout->item_bytes, vector_bytes, max_windows,
                             is_period, plan));
    plan->walk.item_bytes = items.dst_stride;
    plan->walk.shuffle.block_items = items.size;
    return DLP_OK;
}

/* Leaves the plan's method alone unless a long line repeats its pattern every one or three vectors. */
static dlp_status try_periodic(const remap_layout *layout, int64_t vector_bytes, walk_plan *plan) {
    int64_t bytes = layout->item_bytes;
    for (int32_t axis = layout->rank - 1; axis >= 0 && layout->axes[axis].dst_stride == bytes;
         bytes *= layout->axes[axis--].size) {
        const remap_axis *line = &layout->axes[axis];
        const int64_t vectors = bytes / gcd_i64(bytes, vector_bytes);
        if (line->table || (vectors != 1 && vectors != 3) ||
            line->size * bytes < PERIODIC_LINE_VECTORS * vector_bytes)
            continue;
        const remap_axis period = {vectors * vector_bytes / bytes, line->src_stride, bytes, NULL};
        TRY(compile_block(layout, axis + 1, period, vector_bytes,
                          min_i64(PERIOD_MAX_SHUFFLES / vectors, PERIOD_MAX_WINDOWS), true, plan));
        const walk_shuffle *shuffle = &plan->walk.shuffle;
        if (shuffle->windows == 0 || shuffle->fills >= 0 || shuffle->span_bytes < LANE_BYTES)
            break;
        plan->walk.method = WALK_PERIODIC;
        return lay_out_rows(layout, &(inner_loop){axis, *line, 2 * period.size}, plan);
    }
    return DLP_OK;
}

/* Leaves the plan's method alone if shuffles would not pay. */
static dlp_status try_shuffle(const remap_layout *layout, const walk_abilities *can, walk_plan *plan) {
    if (can->is_native)
        TRY(try_periodic(layout, can->vector_bytes, plan));
    if (is_planned(plan))
        return DLP_OK;
    int64_t bytes = 0;
    const int64_t batch = can->is_native ? SHUFFLE_BATCH : 1;
    const int32_t first = absorb_axes(layout, batch, &bytes);
    const bool has_line = first > 0;
    inner_loop inner = {first - has_line, has_line ? layout->axes[first - 1] : single, 1};
    if (has_line && inner.line.dst_stride == bytes && !inner.line.table)
        inner.least = block_items(bytes, inner.line.size);
    const int64_t block_bytes = inner.least * bytes;
    if (block_bytes < can->narrowest)
        return DLP_OK;
    int64_t vector_bytes = can->vector_bytes;
    while (vector_bytes > block_bytes)
        vector_bytes /= 2;
    TRY(compile_block(layout, first, (remap_axis){inner.least, inner.line.src_stride, bytes, NULL},
                      vector_bytes, LANE_BYTES, false, plan));
    if (plan->walk.shuffle.windows == 0)
        return DLP_OK;
    plan->walk.method = WALK_SHUFFLE;
    plan->walk.shuffle.copies_repeats = can->is_native && inner.least == 1 && bytes >= BLOCK_BYTES &&
                                        (inner.line.table || inner.line.src_stride == 0);
    inner.least *= batch;
    return lay_out_lines(layout, &inner, plan);
}

static void start_plan(const remap_job *job, walk_plan *plan) {
    plan->data = NULL;
    plan->data_count = 0;
    plan->bypasses_caches = false;
    memset(&plan->walk, 0, offsetof(remap_walk, axes));
    plan->walk.repeats = 1;
    plan->walk.fill = (int64_t)job->fill;
    plan->walk.cross = (walk_cut){{1, 0, 0, -1}, -1, 1};
}

static dlp_status choose_method(const remap_job *job, const remap_layout *layout, const walk_abilities *can,
                                walk_plan *plan) {
    const int64_t vector_bytes = can->vector_bytes;
    if (layout->item_bytes >= (plan->bypasses_caches ? STREAM_PIECE_BYTES : 2 * (int64_t)STRETCH_BYTES))
        return plan_copy(job, layout, plan);
    if (vector_bytes > 0 && (layout->pattern == PATTERN_PIXELS || layout->pattern == PATTERN_TILE))
        TRY(try_interleave(layout, plan));
    TRY(try_bordered(layout, can, plan));
    if (is_planned(plan))
        return DLP_OK;
    if (vector_bytes > 0 && layout->pattern == PATTERN_TILE)
        return plan_transpose(layout, can, plan);
    const bool short_runs = layout->item_bytes < CACHE_LINE_BYTES && layout->axes[layout->rank - 1].size <= 4;
    if (vector_bytes > 0 && (layout->pattern == PATTERN_PIXELS || short_runs) &&
        layout_bytes(layout) >= SHUFFLE_JOB_BYTES)
        TRY(try_shuffle(layout, can, plan));
    return is_planned(plan) ? DLP_OK : plan_items(layout, plan);
}

/* Whether the job writes each source item twice or more, on average. */
static bool mostly_writes(const remap_layout *layout) {
    double copies = 1;
    for (const remap_axis *axis = layout->axes; axis < layout->axes + layout->rank; axis++) {
        int64_t changes = axis->table || axis->src_stride == 0 ? 1 : axis->size;
        for (int64_t i = 1; axis->table && i < axis->size; i++)
            changes += axis->table[i] != axis->table[i - 1];
        copies *= (double)axis->size / (double)changes;
    }
    return copies >= 2;
}

/* Rows that are written side by side prefetch past each other. */
static void plan_write_prefetch(const remap_layout *layout, int64_t least, remap_walk *walk) {
    if (walk->stream_items > 0 || layout_bytes(layout) < PREFETCHED_JOB_BYTES || !mostly_writes(layout))
        return;
    const int64_t rows_bytes = walk->repeats > 1 ? abs_i64(walk->cross.along.dst_stride) * walk->repeats : 1;
    walk->write_prefetch = round_up(least, max_i64(rows_bytes, 1));
}

dlp_status dlpi_walk_plan(const remap_job *job, const remap_layout *layout, const walk_abilities *can,
                          walk_plan *plan) {
    start_plan(job, plan);
    plan->bypasses_caches = can->bypasses_caches;
    TRY(choose_method(job, layout, can, plan));
    if (can->write_prefetch > 0)
        plan_write_prefetch(layout, can->write_prefetch, &plan->walk);
    return DLP_OK;
}

dlp_status dlpi_walk_plan_pixels(const remap_job *job, const remap_layout *layout, const remap_pixel *pixel,
                                 walk_plan *plan) {
    start_plan(job, plan);
    plan->walk.method = WALK_PIXELS;
    plan->walk.item_bytes = pixel->items * layout->item_bytes;
    plan->walk.item_stride = pixel->item_stride;
    return lay_out_lines(layout, &(inner_loop){pixel->line, layout->axes[pixel->line], CACHE_LINE_BYTES},
                         plan);
}
