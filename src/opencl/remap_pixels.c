/* Generates the body of kernels/remap_pixels.cl: straight-line code that turns a group of pixels into whole
 * vectors. It is unrolled here because mobile compilers unroll poorly. */
#include "opencl/remap.h"

#include "core/integer.h"

enum {
    MAX_WINDOWS = 8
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
static void try_windows(pixel_group *group) {
    const int64_t step = abs_i64(group->step);
    if (step == 0 || step > 4 * group->item_bytes * group->items || abs_i64(group->item_stride) >= step)
        return;
    pixel_group wide = *group;
    int64_t low = 0;
    while (source_span(&wide, &low) < LANE_BYTES && wide.pixels * step < LANE_BYTES)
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

int64_t dlpi_generate_pixels(const remap_layout *layout, const remap_pixel *pixel, int32_t width,
                             text_builder *definitions) {
    const remap_axis *line = &layout->axes[pixel->line];
    const int64_t pixel_bytes = layout->item_bytes * pixel->items;
    pixel_group group = {
        .width = width,
        .item_bytes = layout->item_bytes,
        .items = pixel->items,
        .item_stride = pixel->item_stride,
        .step = line->src_stride,
        .pixels = LANE_BYTES / gcd_i64(pixel_bytes, LANE_BYTES),
    };
    if (!line->table)
        try_windows(&group);

    dlpi_text_add(definitions,
                  "#define ITEM_BYTES %" PRId64 "\n#define ITEMS %" PRId64 "\n#define GROUP %" PRId64
                  "\n#define SPARE %" PRId64 "\n#define HAS_TABLE %d\n#define MOVE_GROUP",
                  group.item_bytes, group.items, group.pixels, group.spare, line->table != NULL);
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
