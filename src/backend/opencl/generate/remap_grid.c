/* Picks a GPU kernel for a remap's pattern, and spreads the work over a grid. */
#include "backend/opencl/generate/remap.h"

#include "base/integer.h"
#include "schedule/remap/grid_format.h"

#include <stdlib.h>
#include <string.h>

static const kernel_source run_kernel = {"remap_run", .file = "kernels/remap/run.cl"};
static const kernel_source pixels_kernel = {"remap_pixels", .file = "kernels/remap/pixels.cl"};
static const kernel_source spans_kernel = {"remap_spans", .file = "kernels/remap/spans.cl"};
static const kernel_source items_kernel = {"remap_items", .file = "kernels/remap/items.cl"};
static const kernel_source local_tile_kernel = {"remap_local_tile", .file = "kernels/remap/local_tile.cl"};
static const kernel_source register_tile_kernel = {"remap_register_tile",
                                                   .file = "kernels/remap/register_tile.cl"};

/* Kernels come for this many outer axes or for the most, so that a change of rank rarely compiles. */
#define FEW_AXES 4

enum {
    SPAN_TEAM = 32,
    SPAN_MEMBER_BYTES = 48,
    SPAN_MOST_ROUNDS = 16,
    /* A shorter line would leave most of a team idle. */
    SPAN_LEAST_BYTES = 256,
};

typedef struct grid_builder {
    remap_grid grid;
    int64_t *tables;
    int64_t table_count;
} grid_builder;

static grid_axis place_axis(grid_builder *builder, const remap_axis *axis, int64_t work_items) {
    grid_axis placed = {dlpi_divisor(work_items), axis->src_stride, axis->dst_stride, .table = -1};
    if (axis->table) {
        placed.table = builder->table_count;
        memcpy(builder->tables + placed.table, axis->table, (size_t)axis->size * sizeof *axis->table);
        builder->table_count += axis->size;
    }
    builder->grid.items *= work_items;
    return placed;
}

static void place_line(grid_builder *builder, const remap_axis *line, int64_t per_work_item) {
    builder->grid.line_length = line->size;
    builder->grid.line = place_axis(builder, line, ceil_div(line->size, per_work_item));
}

static void place_outer_axes(grid_builder *builder, const remap_layout *layout, int32_t count,
                             int32_t except) {
    for (int32_t i = count - 1; i >= 0; i--)
        if (i != except)
            builder->grid.axes[builder->grid.rank++] =
                place_axis(builder, &layout->axes[i], layout->axes[i].size);
}

/* Work-items write aligned vectors, so a run that may start off a boundary needs one more. */
static void spread_runs(const remap_layout *layout, grid_builder *builder, kernel_request *request) {
    int64_t misalignment = layout->dst_offset;
    for (int32_t i = 0; i < layout->rank; i++)
        misalignment |= layout->axes[i].dst_stride;
    const int64_t reach = layout->item_bytes + (misalignment % LANE_BYTES ? LANE_BYTES - 1 : 0);
    request->source = &run_kernel;
    place_line(builder, &(remap_axis){.size = reach}, LANE_BYTES);
    place_outer_axes(builder, layout, layout->rank, -1);
}

static int64_t span_rounds(const remap_layout *layout) {
    return min_i64(SPAN_MEMBER_BYTES / layout->item_bytes, SPAN_MOST_ROUNDS);
}

/* Spans are equal, so that none is nearly empty. */
static void spread_spans(const remap_layout *layout, const remap_pixel *pixel, grid_builder *builder,
                         kernel_request *request) {
    const remap_axis *line = &layout->axes[pixel->line];
    const int64_t spans = ceil_div(line->size, SPAN_TEAM * span_rounds(layout) / pixel->items);
    request->team = request->least_group_size = SPAN_TEAM;
    builder->grid.cross_length = ceil_div(line->size, spans);
    place_line(builder, line, builder->grid.cross_length);
}

static void spread_pixels(const opencl_device *device, const remap_layout *layout, int32_t width,
                          grid_builder *builder, kernel_request *request) {
    const remap_pixel pixel = dlpi_remap_pixel(layout);
    const remap_axis *line = &layout->axes[pixel.line];
    const bool may_span = device->can.schedule == SCHEDULE_DESKTOP &&
                          device->can.local_bytes >= INT64_C(2) * DESKTOP_GROUP_SIZE * SPAN_MEMBER_BYTES;
    const bool is_compact = dlpi_pixels_are_compact(device, layout, &pixel, width);
    const bool takes_spans = may_span && line->size * pixel.items * layout->item_bytes >= SPAN_LEAST_BYTES &&
                             !(is_compact && dlpi_pixels_are_aligned(device, layout, &pixel, width));
    text_builder *definitions = &request->definitions;
    dlpi_text_add(definitions,
                  "#define ITEM_BYTES %" PRId64 "\n#define ITEMS %" PRId64 "\n#define HAS_TABLE %d\n",
                  layout->item_bytes, pixel.items, line->table != NULL);
    if (takes_spans || (may_span && is_compact))
        dlpi_text_add(definitions, "#define ROUNDS %" PRId64 "\n#define TEAM %d\n#define GROUP_SIZE %d\n",
                      span_rounds(layout), SPAN_TEAM, DESKTOP_GROUP_SIZE);
    const bool has_groups = is_compact || !takes_spans;
    const int64_t group = has_groups ? dlpi_generate_pixels(device, layout, &pixel, width, definitions) : 0;
    request->source = has_groups ? &pixels_kernel : &spans_kernel;
    builder->grid.item_stride = pixel.item_stride;
    if (takes_spans)
        spread_spans(layout, &pixel, builder, request);
    else
        place_line(builder, line, group);
    place_outer_axes(builder, layout, pixel.line, -1);
}

static void spread_tiles(const opencl_device *device, const remap_layout *layout, grid_builder *builder,
                         kernel_request *request) {
    const remap_axis *line = &layout->axes[layout->rank - 1];
    const remap_axis *cross = &layout->axes[layout->cross];
    const int64_t width = layout->item_bytes;
    int64_t side = width <= 2 ? 64 : 32;
    /* A thin tile would leave most of a work-group idle. */
    request->group_per_item = device->can.schedule == SCHEDULE_DESKTOP && device->choice == CHOICE_BEST &&
                              min_i64(line->size, cross->size) >= side / 2 &&
                              side * (side + 4) * width <= device->can.local_bytes;
    if (!request->group_per_item)
        side = width == 1 ? 8 : min_i64(4, LANE_BYTES / width);
    request->source = request->group_per_item ? &local_tile_kernel : &register_tile_kernel;
    dlpi_text_add(&request->definitions, "#define SIDE %" PRId64 "\n", side);
    place_line(builder, line, side);
    builder->grid.cross_length = cross->size;
    builder->grid.cross = place_axis(builder, cross, ceil_div(cross->size, side));
    place_outer_axes(builder, layout, layout->rank - 1, layout->cross);
}

static void spread(const opencl_device *device, const remap_job *job, const remap_layout *layout,
                   grid_builder *builder, kernel_request *request) {
    const bool is_plain = device->is_plain || device->choice == CHOICE_GENERAL;
    const bool has_runs = layout->pattern == PATTERN_RUN && !is_plain;
    dlpi_text_add(&request->definitions, "#define WIDTH %" PRId32 "\n", has_runs ? 4 : job->width);
    request->needs_int64 = !has_runs && job->width == 8;
    if (has_runs) {
        spread_runs(layout, builder, request);
    } else if (layout->pattern == PATTERN_SCATTER || is_plain) {
        request->source = &items_kernel;
        place_line(builder, &(remap_axis){.size = layout->item_bytes}, job->width);
        place_outer_axes(builder, layout, layout->rank, -1);
    } else if (layout->pattern == PATTERN_TILE && layout->item_bytes == job->width) {
        /* Only an element's alignment is certain, so an item of several moves as a pixel. */
        spread_tiles(device, layout, builder, request);
    } else {
        spread_pixels(device, layout, job->width, builder, request);
    }
}

dlp_status dlpi_remap_on_grid(const opencl_device *device, const remap_job *job, const remap_layout *layout,
                              kernel_request *request, dlpi_launch *launch) {
    size_t entries = 1;
    for (int32_t i = 0; i < layout->rank; i++)
        entries += layout->axes[i].table ? (size_t)layout->axes[i].size : 0;
    grid_builder builder = {
        .grid = {.items = 1,
                 .item_bytes = layout->item_bytes,
                 .fill_low = (uint32_t)job->fill,
                 .fill_high = (int64_t)(job->fill >> 32)},
        .tables = malloc(entries * sizeof(int64_t)),
    };
    if (!builder.tables)
        return NO_HOST_MEMORY("an index table");
    spread(device, job, layout, &builder, request);

    const size_t axes =
        builder.grid.rank <= FEW_AXES && device->choice != CHOICE_GENERAL ? FEW_AXES : GRID_AXES;
    dlpi_text_add(&request->definitions, "#define GRID_AXES %zu\n", axes);
    request->wide = dlpi_request_needs_wide(request);
    request->items = builder.grid.items;
    const size_t indices = (offsetof(remap_grid, axes) + axes * sizeof(grid_axis)) / sizeof(index_t);
    dlpi_pass_table(request, "index_t", "tables", builder.tables,
                    dlpi_request_pack(request, builder.tables, (size_t)builder.table_count));
    dlpi_pass_value(request, "remap_grid", "grid", &builder.grid,
                    dlpi_request_pack(request, &builder.grid, indices));
    const dlp_status status = dlpi_launch_add(launch, request);
    free(builder.tables);
    return status;
}
