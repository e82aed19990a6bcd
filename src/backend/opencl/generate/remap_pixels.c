/* Generates the body of kernels/remap/pixels.cl: straight-line code that turns a group of pixels into whole
 * vectors. It is unrolled here because mobile compilers unroll poorly. */
#include "backend/opencl/generate/remap.h"

#include "base/integer.h"

enum {
    MAX_WINDOWS = 8,
    LONG_LINE_GROUPS = 4096, /* in which a slow tail hardly counts */
    MOST_STAGED_LANES = 7,
    STAGE_BYTES = DESKTOP_GROUP_SIZE * (MOST_STAGED_LANES * LANE_BYTES + 8),
};

typedef struct pixel_group {
    int64_t width, item_bytes, items, item_stride, step;
    int64_t pixels;
    /* A group whose source is compact loads it as `windows` whole vectors from `window_start`. */
    int64_t windows, window_start;
    int64_t spare; /* the pixels that must follow the group, for those loads to stay inside the line */
} pixel_group;

static int64_t source_span(const pixel_group *group, int64_t *low) {
    const int64_t along_line = (group->pixels - 1) * group->step;
    const int64_t along_pixel = (group->items - 1) * group->item_stride;
    *low = min_i64(along_line, 0) + min_i64(along_pixel, 0);
    return abs_i64(along_line) + abs_i64(along_pixel) + group->item_bytes;
}

/* The step and item stride become part of the program, so only the few small ones of real pixels qualify. */
static void try_windows(pixel_group *group, bool is_staged) {
    const int64_t step = abs_i64(group->step);
    if (step == 0 || step > 4 * group->item_bytes * group->items || abs_i64(group->item_stride) >= step)
        return;
    pixel_group wide = *group;
    int64_t low = 0;
    while (source_span(&wide, &low) < LANE_BYTES && wide.pixels * step < LANE_BYTES)
        wide.pixels *= 2;
    /* With twice the pixels, every group's source starts on a vector. */
    if (is_staged && wide.pixels * step % LANE_BYTES == LANE_BYTES / 2 &&
        2 * wide.pixels * wide.items * wide.item_bytes <= (int64_t)MOST_STAGED_LANES * LANE_BYTES)
        wide.pixels *= 2;
    const int64_t span = source_span(&wide, &low);
    wide.windows = ceil_div(span, LANE_BYTES);
    const int64_t overread = wide.windows * LANE_BYTES - span;
    wide.window_start = group->step > 0 ? low : low - overread;
    wide.spare = ceil_div(overread, step);
    if (wide.windows <= MAX_WINDOWS &&
        wide.pixels * wide.items * wide.item_bytes <= (int64_t)MAX_WINDOWS * LANE_BYTES)
        *group = wide;
}

static void add_element(const pixel_group *group, int64_t byte, text_builder *text) {
    const int64_t pixel = byte / (group->item_bytes * group->items);
    const int64_t item = byte / group->item_bytes % group->items;
    const int64_t within = byte % group->item_bytes;
    if (group->windows == 0) {
        dlpi_text_add(text, "FETCH(%" PRId64 ",%" PRId64 ",%" PRId64 ")", pixel, item, within);
        return;
    }
    const int64_t at = pixel * group->step + item * group->item_stride + within - group->window_start;
    dlpi_text_add(text, "window%" PRId64 ".s%" PRIx64, at / LANE_BYTES,
                  (uint64_t)(at % LANE_BYTES / group->width));
}

static bool may_stage(const opencl_device *device) {
    return device->can.schedule == SCHEDULE_DESKTOP && device->can.local_bytes >= STAGE_BYTES;
}

static pixel_group plan_group(const opencl_device *device, const remap_layout *layout,
                              const remap_pixel *pixel, int32_t width) {
    const remap_axis *line = &layout->axes[pixel->line];
    pixel_group group = {
        .width = width,
        .item_bytes = layout->item_bytes,
        .items = pixel->items,
        .item_stride = pixel->item_stride,
        .step = line->src_stride,
        .pixels = LANE_BYTES / gcd_i64(layout->item_bytes * pixel->items, LANE_BYTES),
    };
    if (!line->table)
        try_windows(&group, may_stage(device));
    return group;
}

bool dlpi_pixels_are_compact(const opencl_device *device, const remap_layout *layout,
                             const remap_pixel *pixel, int32_t width) {
    return plan_group(device, layout, pixel, width).windows > 0;
}

bool dlpi_pixels_are_aligned(const opencl_device *device, const remap_layout *layout,
                             const remap_pixel *pixel, int32_t width) {
    const pixel_group group = plan_group(device, layout, pixel, width);
    const int64_t length = layout->axes[pixel->line].size;
    int64_t sources = (layout->src_offset + group.window_start) | group.pixels * group.step;
    int64_t destinations = layout->dst_offset;
    for (const remap_axis *axis = layout->axes; axis < layout->axes + pixel->line; axis++) {
        destinations |= axis->dst_stride;
        sources |= axis->table ? 0 : axis->src_stride;
        for (int64_t i = 0; axis->table && i < axis->size; i++)
            sources |= axis->table[i];
    }
    return sources % 4 == 0 && destinations % LANE_BYTES == 0 &&
           (length % group.pixels == 0 || length >= LONG_LINE_GROUPS * group.pixels);
}

int64_t dlpi_generate_pixels(const opencl_device *device, const remap_layout *layout,
                             const remap_pixel *pixel, int32_t width, text_builder *definitions) {
    const int64_t pixel_bytes = layout->item_bytes * pixel->items;
    const pixel_group group = plan_group(device, layout, pixel, width);
    const int64_t lanes = group.pixels * pixel_bytes / LANE_BYTES;
    dlpi_text_add(definitions, "#define STAGED_ITEMS %d\n",
                  may_stage(device) && lanes > 1 && lanes <= MOST_STAGED_LANES ? DESKTOP_GROUP_SIZE : 0);

    dlpi_text_add(definitions, "#define GROUP %" PRId64 "\n#define SPARE %" PRId64 "\n#define MOVE_GROUP",
                  group.pixels, group.spare);
    for (int64_t i = 0; i < group.windows; i++)
        dlpi_text_add(definitions, " WINDOW(%" PRId64 ",%" PRId64 ")", i,
                      group.window_start + i * LANE_BYTES);
    for (int64_t byte = 0, located = 0; byte < group.pixels * pixel_bytes; byte += LANE_BYTES) {
        for (; group.windows == 0 && located * pixel_bytes < byte + LANE_BYTES; located++)
            dlpi_text_add(definitions, " PIXEL(%" PRId64 ")", located);
        dlpi_text_add(definitions, " \\\n STORE(%" PRId64 ",(", byte);
        for (int64_t i = 0; i < LANE_BYTES; i += width) {
            add_element(&group, byte + i, definitions);
            dlpi_text_add(definitions, i + width < LANE_BYTES ? "," : "))");
        }
    }
    dlpi_text_add(definitions, "\n");
    return group.pixels;
}
