#include "schedule/remap/layout.h"

#include "base/integer.h"

enum {
    SHORT_PIXEL_ITEMS = 8
};

/* Visits an axis with no table from its other end. */
static void reverse_axis(remap_layout *layout, remap_axis *axis) {
    layout->src_offset += (axis->size - 1) * axis->src_stride;
    layout->dst_offset += (axis->size - 1) * axis->dst_stride;
    axis->src_stride = -axis->src_stride;
    axis->dst_stride = -axis->dst_stride;
}

static void insert_sorted(remap_layout *layout, remap_axis axis) {
    if (axis.dst_stride < 0 && !axis.table)
        reverse_axis(layout, &axis);
    int32_t place = layout->rank++;
    for (; place > 0 && abs_i64(layout->axes[place - 1].dst_stride) < abs_i64(axis.dst_stride); place--)
        layout->axes[place] = layout->axes[place - 1];
    layout->axes[place] = axis;
}

/* Finds strided axes that give the same offsets as a table, as for a resize by a whole factor.
 * Returns how many, or -1 if there are none or it would take more than `room`. */
static int32_t factor_table(const remap_axis *axis, int32_t room, remap_axis *factors) {
    const int64_t *table = axis->table;
    for (int64_t i = 0; i < axis->size; i++)
        if (table[i] == REMAP_FILL)
            return -1;
    int32_t count = 0;
    for (int64_t spacing = 1; spacing < axis->size; count++) {
        const int64_t entries = axis->size / spacing;
        const int64_t stride = table[spacing] - table[0];
        int64_t period = 2;
        while (period < entries && table[period * spacing] == table[0] + period * stride)
            period++;
        if (count == room || entries % period != 0)
            return -1;
        for (int64_t first = period; first < entries; first += period)
            for (int64_t i = 1; i < period; i++)
                if (table[(first + i) * spacing] != table[first * spacing] + i * stride)
                    return -1;
        factors[count] = (remap_axis){period, stride, axis->dst_stride * spacing, NULL};
        spacing *= period;
    }
    return count;
}

static void collect_axes(const remap_job *job, remap_layout *layout) {
    for (int32_t i = 0; i < job->rank; i++) {
        const remap_axis *axis = &job->axes[i];
        remap_axis factors[LAYOUT_MAX_RANK];
        const int32_t room = LAYOUT_MAX_RANK - layout->rank - (job->rank - i);
        const int32_t count = axis->table ? factor_table(axis, room, factors) : -1;
        if (count >= 0)
            layout->src_offset += axis->table[0];
        else if (axis->size > 1)
            insert_sorted(layout, *axis);
        for (int32_t factor = 0; factor < count; factor++)
            insert_sorted(layout, factors[factor]);
    }
}

static bool is_all_fill(const remap_job *job) {
    for (int32_t i = 0; i < job->rank; i++)
        if (job->axes[i].size == 1 && job->axes[i].table && job->axes[i].table[0] == REMAP_FILL)
            return true;
    return job->src_offset == REMAP_FILL;
}

/* With nothing to read, the source may as well be laid out like the destination: that merges most. */
static void collect_fill_axes(const remap_job *job, remap_layout *layout) {
    layout->src_offset = 0;
    for (int32_t i = 0; i < job->rank; i++)
        if (job->axes[i].size > 1)
            insert_sorted(layout, (remap_axis){job->axes[i].size, job->axes[i].dst_stride,
                                               job->axes[i].dst_stride, NULL});
}

static void merge_axes(remap_layout *layout) {
    int32_t kept = 0;
    for (int32_t i = 0; i < layout->rank; i++) {
        remap_axis inner = layout->axes[i];
        const remap_axis *outer = kept > 0 ? &layout->axes[kept - 1] : NULL;
        if (outer && !outer->table && !inner.table && outer->src_stride == inner.size * inner.src_stride &&
            outer->dst_stride == inner.size * inner.dst_stride) {
            inner.size *= outer->size;
            kept--;
        }
        layout->axes[kept++] = inner;
    }
    layout->rank = kept;

    const remap_axis *last = kept > 0 ? &layout->axes[kept - 1] : NULL;
    if (last && !last->table && last->src_stride == layout->item_bytes &&
        last->dst_stride == layout->item_bytes) {
        layout->item_bytes *= last->size;
        layout->rank--;
    }
}

static void name_pattern(remap_layout *layout) {
    const remap_axis *inner = &layout->axes[layout->rank - 1];
    const int64_t item = layout->item_bytes;
    int64_t least = abs_i64(inner->src_stride);
    layout->cross = -1;
    for (int32_t i = 0; i < layout->rank - 1; i++) {
        const int64_t stride = abs_i64(layout->axes[i].src_stride);
        if (stride != 0 && stride < least) {
            least = stride;
            layout->cross = i;
        }
    }
    remap_axis *cross = layout->cross >= 0 ? &layout->axes[layout->cross] : NULL;
    /* A rotation is a transpose that writes its rows backwards. */
    if (cross && cross->src_stride == -item && inner->size > SHORT_PIXEL_ITEMS)
        reverse_axis(layout, cross);
    if (item >= LANE_BYTES)
        layout->pattern = PATTERN_RUN;
    else if (inner->dst_stride != item)
        layout->pattern = PATTERN_SCATTER;
    else if (cross && cross->src_stride == item && (LANE_BYTES % item == 0 || item == 3) &&
             min_i64(cross->size, inner->size) * item >= LANE_BYTES)
        layout->pattern = PATTERN_TILE;
    else
        layout->pattern = PATTERN_PIXELS;
}

void dlpi_remap_normalise(const remap_job *job, remap_layout *layout) {
    layout->src_offset = job->src_offset;
    layout->dst_offset = job->dst_offset;
    layout->item_bytes = job->width;
    layout->rank = 0;
    const bool all_fill = is_all_fill(job);
    if (all_fill)
        collect_fill_axes(job, layout);
    else
        collect_axes(job, layout);
    merge_axes(layout);
    if (layout->rank == 0)
        layout->axes[layout->rank++] = (remap_axis){1, 0, 0, NULL};
    if (all_fill) {
        static const int64_t only_fill[] = {REMAP_FILL};
        for (int32_t i = layout->rank++; i > 0; i--)
            layout->axes[i] = layout->axes[i - 1];
        layout->axes[0] = (remap_axis){1, 0, 0, only_fill};
    }
    name_pattern(layout);
}

bool dlpi_remap_join_split(const remap_job *jobs, int32_t count, remap_layout *joined) {
    remap_axis line = {0};
    for (int32_t i = 0; i < count; i++) {
        dlpi_remap_normalise(&jobs[i], joined);
        const remap_axis *own = joined->axes;
        const int64_t item = joined->item_bytes;
        line = i == 0 ? *own : line;
        if (joined->rank != 1 || joined->pattern != PATTERN_PIXELS || LANE_BYTES % item != 0 || own->table ||
            own->size != line.size || item != line.dst_stride || own->src_stride != count * item ||
            jobs[i].src != jobs->src || joined->src_offset != jobs->src_offset + i * item ||
            joined->dst_offset != jobs[i].dst_offset)
            return false;
    }
    joined->axes[0] = (remap_axis){count, line.dst_stride, line.size * line.dst_stride, NULL};
    joined->axes[joined->rank++] = line;
    joined->cross = 0;
    return true;
}

remap_pixel dlpi_remap_pixel(const remap_layout *layout) {
    const int32_t last = layout->rank - 1;
    const remap_axis *inner = &layout->axes[last];
    const int64_t bytes = inner->size * layout->item_bytes;
    /* A few vectors must hold a whole number of pixels. */
    const bool is_short = inner->size <= SHORT_PIXEL_ITEMS && bytes / gcd_i64(bytes, LANE_BYTES) <= 7;
    if (last > 0 && !inner->table && is_short && layout->axes[last - 1].dst_stride == bytes)
        return (remap_pixel){inner->size, inner->src_stride, last - 1};
    return (remap_pixel){1, 0, last};
}

void dlpi_remap_expand(const remap_axis *axes, int32_t count, int64_t item_bytes, int64_t *offsets) {
    for (int64_t i = 0; i < item_bytes; i++)
        offsets[i] = i;
    int64_t filled = item_bytes;
    for (int32_t outer = count - 1; outer >= 0; filled *= axes[outer--].size) {
        const remap_axis *axis = &axes[outer];
        /* Backwards, so that the first stretch is the last to be overwritten. */
        for (int64_t index = axis->size - 1; index >= 0; index--) {
            const int64_t more = axis->table ? axis->table[index] : index * axis->src_stride;
            for (int64_t i = 0; i < filled; i++)
                offsets[index * filled + i] = dlpi_remap_add(offsets[i], more);
        }
    }
}
