/* The broadcasting functions of dlprim/shape.h. */
#include "base/error.h"
#include "base/shape.h"

/* The size of `shape` along axis `axis` of a shape of rank `rank`, with the two aligned at their ends. */
static int64_t aligned_size(const dlp_shape *shape, int32_t rank, int32_t axis) {
    const int32_t own = axis - (rank - shape->rank);
    return own < 0 ? 1 : shape->dims[own];
}

static dlp_status broadcast(const dlp_shape *a, const dlp_shape *b, dlp_shape *result) {
    REQUIRE_POINTER(result);
    TRY(dlpi_shape_check(a));
    TRY(dlpi_shape_check(b));
    dlp_shape made = {.rank = a->rank > b->rank ? a->rank : b->rank};
    for (int32_t axis = 0; axis < made.rank; axis++) {
        const int64_t first = aligned_size(a, made.rank, axis);
        const int64_t second = aligned_size(b, made.rank, axis);
        if (first != second && first != 1 && second != 1)
            return INVALID("%s and %s do not broadcast: %" PRId64 " meets %" PRId64, SHAPE_TEXT(*a),
                           SHAPE_TEXT(*b), first, second);
        made.dims[axis] = first == 1 ? second : first;
    }
    TRY(dlpi_shape_check(&made));
    *result = made;
    return DLP_OK;
}

dlp_status dlp_shape_broadcast(dlp_shape a, dlp_shape b, dlp_shape *result) {
    return dlpi_within("shape_broadcast", broadcast(&a, &b, result));
}

dlp_status dlpi_check_stretch(const dlp_shape *shape, const dlp_shape *target) {
    dlp_shape both;
    TRY(broadcast(shape, target, &both));
    if (!dlp_shape_equal(both, *target))
        return INVALID("%s cannot be stretched to %s", SHAPE_TEXT(*shape), SHAPE_TEXT(*target));
    return DLP_OK;
}

static dlp_status broadcast_strides(const dlp_shape *shape, const dlp_shape *target, int64_t *strides) {
    REQUIRE_POINTER(strides);
    TRY(dlpi_check_stretch(shape, target));
    int64_t dense[DLP_MAX_RANK] = {0};
    dlpi_dense_strides(shape, dense);
    for (int32_t axis = 0; axis < target->rank; axis++) {
        const int32_t own = axis - (target->rank - shape->rank);
        strides[axis] = own >= 0 && shape->dims[own] == target->dims[axis] ? dense[own] : 0;
    }
    return DLP_OK;
}

dlp_status dlp_shape_broadcast_strides(dlp_shape shape, dlp_shape target, int64_t strides[DLP_MAX_RANK]) {
    return dlpi_within("shape_broadcast_strides", broadcast_strides(&shape, &target, strides));
}

/* Two axes of the result merge when no operand is stretched along just one of them. */
static bool stretch_alike(const dlp_shape *shapes, int32_t count, int32_t rank, int32_t a, int32_t b) {
    for (int32_t i = 0; i < count; i++)
        if ((aligned_size(&shapes[i], rank, a) == 1) != (aligned_size(&shapes[i], rank, b) == 1))
            return false;
    return true;
}

static dlp_status shrink_ranges(dlp_shape *shapes, int32_t count) {
    if (count < 0)
        return INVALID("count %" PRId32 " is negative", count);
    if (count > 0)
        REQUIRE_POINTER(shapes);
    dlp_shape whole = {0};
    for (int32_t i = 0; i < count; i++)
        TRY(broadcast(&whole, &shapes[i], &whole));

    int32_t merged_axis[DLP_MAX_RANK] = {0};
    int32_t last = 0;
    int32_t previous = -1;
    for (int32_t axis = 0; axis < whole.rank; axis++) {
        if (whole.dims[axis] != 1) {
            last += previous >= 0 && !stretch_alike(shapes, count, whole.rank, previous, axis);
            previous = axis;
        }
        merged_axis[axis] = last;
    }
    for (int32_t i = 0; i < count; i++) {
        dlp_shape merged = {.rank = last + 1};
        for (int32_t axis = 0; axis <= last; axis++)
            merged.dims[axis] = 1;
        for (int32_t axis = 0; axis < whole.rank; axis++)
            merged.dims[merged_axis[axis]] *= aligned_size(&shapes[i], whole.rank, axis);
        shapes[i] = merged;
    }
    return DLP_OK;
}

dlp_status dlp_shape_shrink_broadcast_ranges(dlp_shape *shapes, int32_t count) {
    return dlpi_within("shape_shrink_broadcast_ranges", shrink_ranges(shapes, count));
}
