#include "schedule/common/strided.h"

#include "base/integer.h"

static bool continues(const strided_axis *inner, const strided_axis *outer, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        if (outer->strides[i] != inner->strides[i] * inner->size)
            return false;
    return true;
}

void dlpi_strided_loops(const dlp_shape *shape, int32_t first, int32_t end, const strided_view *views,
                        int32_t count, bool any_order, strided_loops *loops) {
    int32_t order[DLP_MAX_RANK] = {0};
    int32_t rank = 0;
    for (int32_t axis = end - 1; axis >= first; axis--) {
        if (shape->dims[axis] == 1)
            continue;
        const int64_t *strides = views[0].strides;
        int32_t at = rank++;
        for (; any_order && at > 0 && abs_i64(strides[order[at - 1]]) > abs_i64(strides[axis]); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }

    *loops = (strided_loops){.view_count = count};
    for (int32_t i = 0; i < DLP_MAX_RANK; i++)
        loops->axes[i].size = 1;
    for (int32_t i = 0; i < rank; i++) {
        strided_axis axis = {.size = shape->dims[order[i]]};
        for (int32_t view = 0; view < count; view++)
            axis.strides[view] = views[view].strides[order[i]];
        if (loops->rank > 0 && continues(&loops->axes[loops->rank - 1], &axis, count))
            loops->axes[loops->rank - 1].size *= axis.size;
        else
            loops->axes[loops->rank++] = axis;
    }
}

int64_t dlpi_strided_count(const strided_loops *loops) {
    int64_t count = 1;
    for (int32_t i = 0; i < loops->rank; i++)
        count *= loops->axes[i].size;
    return count;
}

int64_t dlpi_strided_bytes(const strided_loops *loops, int32_t view, int64_t width) {
    int64_t bytes = width;
    for (int32_t i = 0; i < loops->rank; i++)
        bytes *= loops->axes[i].strides[view] != 0 ? loops->axes[i].size : 1;
    return bytes;
}

void dlpi_strided_locate(const strided_loops *loops, int32_t first, int64_t number, int64_t *offsets) {
    for (int32_t i = first; i < loops->rank && number > 0; i++) {
        const strided_axis *axis = &loops->axes[i];
        const int64_t index = number % axis->size;
        number /= axis->size;
        for (int32_t view = 0; view < loops->view_count; view++)
            offsets[view] += index * axis->strides[view];
    }
}
