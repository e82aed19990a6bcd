#include "primitive/weave.h"

#include "core/error.h"
#include "core/integer.h"

enum {
    MAX_PIXEL_BYTES = 64,
    WIDEST_VECTOR = 64,
    LEAST_PIXELS = 256, /* fewer do not repay compiling the shuffles */
};

bool dlpi_weave_find(const remap_job *jobs, int32_t count, remap_weave *weave) {
    if (count < 2 || count > WEAVE_MAX_SOURCES)
        return false;
    *weave = (remap_weave){.count = count};
    int64_t filled = 0;
    for (int32_t i = 0; i < count; i++) {
        remap_layout layout;
        dlpi_remap_normalise(&jobs[i], &layout);
        const remap_axis *line = &layout.axes[0];
        if (i == 0) {
            weave->pixels = line->size;
            weave->pixel_bytes = line->dst_stride;
        }
        if (layout.rank != 1 || line->table || line->src_stride != layout.item_bytes ||
            layout.src_offset != jobs[i].src_offset || line->size != weave->pixels ||
            line->dst_stride != weave->pixel_bytes || jobs[i].dst != jobs[0].dst ||
            layout.dst_offset != jobs[0].dst_offset + filled)
            return false;
        weave->sources[i] = (weave_source){.start = filled, .bytes = layout.item_bytes};
        filled += layout.item_bytes;
    }
    if (filled != weave->pixel_bytes || filled > MAX_PIXEL_BYTES || weave->pixels < LEAST_PIXELS)
        return false;
    /* Enough for every source to span a window. */
    weave->block_pixels =
        max_i64(WIDEST_VECTOR / gcd_i64(filled, WIDEST_VECTOR), filled < LANE_BYTES ? 64 : LANE_BYTES);
    weave->tasks = max_i64(weave->pixels * filled / WALK_TASK_BYTES, 1);
    return true;
}

dlp_status dlpi_weave_compile(remap_weave *weave, int64_t vector_bytes, walk_plan *plan) {
    for (weave_source *source = weave->sources; source < weave->sources + weave->count; source++) {
        /* The other sources' bytes count as filled with 0, so the results can be ORed. */
        int64_t within_pixel[MAX_PIXEL_BYTES];
        for (int64_t i = 0; i < weave->pixel_bytes; i++)
            within_pixel[i] =
                i >= source->start && i < source->start + source->bytes ? i - source->start : REMAP_FILL;
        const remap_axis block[] = {{weave->block_pixels, source->bytes, weave->pixel_bytes, NULL},
                                    {weave->pixel_bytes, 0, 1, within_pixel}};
        TRY(dlpi_shuffle_compile(block, COUNT_OF(block), 1, vector_bytes, 1, plan));
        source->offsets = plan->walk.shuffle.offsets;
        source->controls = plan->walk.shuffle.controls;
    }
    return DLP_OK;
}
