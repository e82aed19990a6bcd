#include "schedule/remap/pixel_concat.h"

#include "base/error.h"
#include "base/integer.h"

enum {
    MAX_PIXEL_BYTES = 64,
    WIDEST_VECTOR = 64,
    LEAST_PIXELS = 256, /* fewer do not repay compiling the shuffles */
};

bool dlpi_pixel_concat_find(const remap_job *jobs, int32_t count, pixel_concat *concat) {
    if (count < 2 || count > PIXEL_CONCAT_MAX_SOURCES)
        return false;
    *concat = (pixel_concat){.count = count};
    int64_t filled = 0;
    for (int32_t i = 0; i < count; i++) {
        remap_layout layout;
        dlpi_remap_normalise(&jobs[i], &layout);
        const remap_axis *line = &layout.axes[0];
        if (i == 0) {
            concat->pixels = line->size;
            concat->pixel_bytes = line->dst_stride;
        }
        if (layout.rank != 1 || line->table || line->src_stride != layout.item_bytes ||
            layout.src_offset != jobs[i].src_offset || line->size != concat->pixels ||
            line->dst_stride != concat->pixel_bytes || jobs[i].dst != jobs[0].dst ||
            layout.dst_offset != jobs[0].dst_offset + filled)
            return false;
        concat->sources[i] = (pixel_concat_source){.start = filled, .bytes = layout.item_bytes};
        filled += layout.item_bytes;
    }
    if (filled != concat->pixel_bytes || filled > MAX_PIXEL_BYTES || concat->pixels < LEAST_PIXELS)
        return false;
    /* Enough for every source to span a window. */
    concat->block_pixels =
        max_i64(WIDEST_VECTOR / gcd_i64(filled, WIDEST_VECTOR), filled < LANE_BYTES ? 64 : LANE_BYTES);
    concat->tasks = max_i64(concat->pixels * filled / WALK_TASK_BYTES, 1);
    return true;
}

dlp_status dlpi_pixel_concat_compile(pixel_concat *concat, int64_t vector_bytes, walk_plan *plan) {
    for (pixel_concat_source *source = concat->sources; source < concat->sources + concat->count; source++) {
        /* The other sources' bytes count as filled with 0, so the results can be ORed. */
        int64_t within_pixel[MAX_PIXEL_BYTES];
        for (int64_t i = 0; i < concat->pixel_bytes; i++)
            within_pixel[i] =
                i >= source->start && i < source->start + source->bytes ? i - source->start : REMAP_FILL;
        const remap_axis block[] = {{concat->block_pixels, source->bytes, concat->pixel_bytes, NULL},
                                    {concat->pixel_bytes, 0, 1, within_pixel}};
        TRY(dlpi_shuffle_compile(block, COUNT_OF(block), 1, vector_bytes, 1, false, plan));
        source->offsets = plan->walk.shuffle.offsets;
        source->controls = plan->walk.shuffle.controls;
    }
    return DLP_OK;
}
