#include "support/layout.h"

/* How many times its elements a view's buffer may hold, roughly. */
#define MAX_GROWTH 8

view_layout dense_layout(dlp_dtype dtype, dlp_shape shape) {
    view_layout layout = {.dtype = dtype, .shape = shape};
    int64_t elements = 1;
    for (int32_t axis = shape.rank - 1; axis >= 0; axis--) {
        layout.strides[axis] = elements;
        elements *= shape.dims[axis];
    }
    layout.buffer_bytes = elements * dlp_dtype_size(dtype);
    return layout;
}

/* The axes from outermost to innermost in memory. */
static void random_order(random_source *random, int32_t rank, int32_t *order) {
    for (int32_t axis = 0; axis < rank; axis++)
        order[axis] = axis;
    if (rank < 2 || random_chance(random, 60))
        return;
    /* Moving one axis turns NHWC into NCHW, or the reverse; moving several shuffles them all. */
    for (int64_t moves = random_chance(random, 70) ? 1 : rank; moves > 0; moves--) {
        const int32_t other = (int32_t)random_between(random, 0, rank - 2);
        const bool inwards = random_chance(random, 50);
        for (int32_t i = 0; i < rank - 1 - other; i++) {
            const int32_t at = inwards ? other + i : rank - 2 - i;
            const int32_t moved = order[at];
            order[at] = order[at + 1];
            order[at + 1] = moved;
        }
    }
}

static void randomize_strides(random_source *random, bool may_broadcast, view_layout *layout) {
    int32_t order[DLP_MAX_RANK] = {0};
    random_order(random, layout->shape.rank, order);
    int64_t span = 1;
    int64_t elements = 1;
    for (int32_t i = layout->shape.rank - 1; i >= 0; i--) {
        const int64_t length = layout->shape.dims[order[i]];
        int64_t stride = span;
        if (2 * span <= MAX_GROWTH * elements && random_chance(random, 15))
            stride += random_between(random, 1, span < 8 ? 2 : 9);
        else if (4 * span <= MAX_GROWTH * elements && random_chance(random, 12))
            stride *= random_between(random, 2, 4);
        if (may_broadcast && random_chance(random, 6)) {
            layout->strides[order[i]] = 0;
            continue;
        }
        layout->strides[order[i]] = random_chance(random, 15) ? -stride : stride;
        span = stride * length;
        elements *= length;
    }
}

/* Sizes the buffer to hold the view exactly, with these margins in bytes. */
static void place(view_layout *layout, int64_t before, int64_t after) {
    const int64_t size = dlp_dtype_size(layout->dtype);
    layout->offset = before;
    layout->buffer_bytes = before + after;
    if (dlp_shape_total_size(layout->shape) == 0)
        return;
    layout->buffer_bytes += size;
    for (int32_t axis = 0; axis < layout->shape.rank; axis++) {
        const int64_t reach = (layout->shape.dims[axis] - 1) * layout->strides[axis] * size;
        layout->offset += reach < 0 ? -reach : 0;
        layout->buffer_bytes += reach < 0 ? -reach : reach;
    }
}

static view_layout random_layout(random_source *random, dlp_dtype dtype, dlp_shape shape, bool is_input) {
    view_layout layout = dense_layout(dtype, shape);
    if (layout.buffer_bytes > 0 && random_chance(random, is_input ? 60 : 35))
        randomize_strides(random, is_input, &layout);
    const int64_t guard = is_input ? 0 : GUARD_BYTES;
    const int64_t shift = random_chance(random, 40) ? random_between(random, 1, 67) : 0;
    place(&layout, guard + shift * dlp_dtype_size(dtype), guard);
    return layout;
}

view_layout random_input_layout(random_source *random, dlp_dtype dtype, dlp_shape shape) {
    return random_layout(random, dtype, shape, true);
}

view_layout random_output_layout(random_source *random, dlp_dtype dtype, dlp_shape shape) {
    return random_layout(random, dtype, shape, false);
}

void describe_layout(const char *name, const view_layout *layout) {
    describe_case("%s %s%s offset=%" PRId64, name, dlp_dtype_name(layout->dtype),
                  dlp_shape_print(layout->shape).text, layout->offset);
    describe_ints("strides", layout->strides, layout->shape.rank);
}

dlp_tensor view_with_layout(dlp_buffer *buffer, const view_layout *layout) {
    dlp_tensor view = {0};
    EXPECT_OK(dlp_tensor_view(buffer, layout->offset, layout->dtype, layout->shape, layout->strides, &view));
    return view;
}

void copy_elements(const view_layout *from, const uint8_t *source, const view_layout *to,
                   uint8_t *destination) {
    const int64_t size = dlp_dtype_size(from->dtype);
    int64_t index[DLP_MAX_RANK] = {0};
    int64_t read = from->offset;
    int64_t written = to->offset;
    for (int64_t left = dlp_shape_total_size(from->shape); left > 0; left--) {
        for (int64_t byte = 0; byte < size; byte++)
            destination[written + byte] = source[read + byte];
        for (int32_t axis = from->shape.rank - 1; axis >= 0; axis--) {
            const int64_t step = index[axis] + 1 < from->shape.dims[axis] ? 1 : -index[axis];
            index[axis] += step;
            read += step * from->strides[axis] * size;
            written += step * to->strides[axis] * size;
            if (step == 1)
                break;
        }
    }
}
