#include "base/shape.h"

#include "base/error.h"
#include "base/integer.h"

#include <stdio.h>
#include <string.h>

static dlp_status check_rank(int32_t rank) {
    if (rank < 0 || rank > DLP_MAX_RANK)
        return INVALID("rank %" PRId32 " is outside 0 to %d", rank, DLP_MAX_RANK);
    return DLP_OK;
}

dlp_status dlpi_shape_check(const dlp_shape *shape) {
    TRY(check_rank(shape->rank));
    int64_t product = 1;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] < 0)
            return INVALID("shape %s has a negative size", SHAPE_TEXT(*shape));
        if (__builtin_mul_overflow(product, max_i64(shape->dims[axis], 1), &product))
            return INVALID("the size of shape %s overflows 64 bits", SHAPE_TEXT(*shape));
    }
    return DLP_OK;
}

void dlpi_dense_strides(const dlp_shape *shape, int64_t *strides) {
    int64_t stride = 1;
    for (int32_t axis = shape->rank - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= max_i64(shape->dims[axis], 1);
    }
}

dlp_status dlpi_resolve_axis(int64_t axis, int32_t rank, int32_t *resolved) {
    if (axis < -rank || axis >= rank)
        return INVALID("axis %" PRId64 " is out of range for rank %" PRId32, axis, rank);
    *resolved = (int32_t)(axis < 0 ? axis + rank : axis);
    return DLP_OK;
}

dlp_status dlpi_resolve_axes(const dlp_ints *axes, int32_t rank, int32_t resolved[DLP_MAX_RANK]) {
    TRY(dlpi_ints_check("axes", axes));
    bool seen[DLP_MAX_RANK] = {false};
    for (int32_t i = 0; i < axes->count; i++) {
        int32_t axis = 0;
        TRY(dlpi_resolve_axis(axes->values[i], rank, &axis));
        if (seen[axis])
            return INVALID("axis %" PRId64 " is listed twice", axes->values[i]);
        seen[axis] = true;
        resolved[i] = axis;
    }
    return DLP_OK;
}

dlp_status dlpi_ints_check(const char *name, const dlp_ints *list) {
    if (list->count < 0 || list->count > DLP_MAX_INTS)
        return INVALID("%s has %" PRId32 " entries; a list holds 0 to %d", name, list->count, DLP_MAX_INTS);
    return DLP_OK;
}

dlp_status dlpi_ints_check_per_axis(const char *name, const dlp_ints *list, const dlp_shape *shape) {
    if (list->count != 0 && list->count != shape->rank)
        return INVALID("%s has %" PRId32 " entries, but the input %s has %" PRId32 " axes", name, list->count,
                       SHAPE_TEXT(*shape), shape->rank);
    return DLP_OK;
}

static dlp_status publish(const dlp_shape *shape, dlp_shape *result) {
    REQUIRE_POINTER(result);
    TRY(dlpi_shape_check(shape));
    *result = *shape;
    return DLP_OK;
}

static dlp_status from_range(const int64_t *dims, int32_t rank, dlp_shape *shape) {
    TRY(check_rank(rank));
    if (rank > 0)
        REQUIRE_POINTER(dims);
    dlp_shape made = {.rank = rank};
    for (int32_t axis = 0; axis < rank; axis++)
        made.dims[axis] = dims[axis];
    return publish(&made, shape);
}

dlp_status dlp_shape_from_range(const int64_t *dims, int32_t rank, dlp_shape *shape) {
    return dlpi_within("shape_from_range", from_range(dims, rank, shape));
}

bool dlp_shape_equal(dlp_shape a, dlp_shape b) {
    return a.rank == b.rank && a.rank >= 0 && a.rank <= DLP_MAX_RANK &&
           memcmp(a.dims, b.dims, (size_t)a.rank * sizeof a.dims[0]) == 0;
}

static dlp_status get(const dlp_shape *shape, int32_t axis, int64_t *size) {
    REQUIRE_POINTER(size);
    TRY(dlpi_shape_check(shape));
    TRY(dlpi_resolve_axis(axis, shape->rank, &axis));
    *size = shape->dims[axis];
    return DLP_OK;
}

dlp_status dlp_shape_get(dlp_shape shape, int32_t axis, int64_t *size) {
    return dlpi_within("shape_get", get(&shape, axis, size));
}

static dlp_status set(dlp_shape *shape, int32_t axis, int64_t size) {
    REQUIRE_POINTER(shape);
    TRY(check_rank(shape->rank));
    TRY(dlpi_resolve_axis(axis, shape->rank, &axis));
    dlp_shape changed = *shape;
    changed.dims[axis] = size;
    return publish(&changed, shape);
}

dlp_status dlp_shape_set(dlp_shape *shape, int32_t axis, int64_t size) {
    return dlpi_within("shape_set", set(shape, axis, size));
}

dlp_shape_text dlp_shape_print(dlp_shape shape) {
    dlp_shape_text printed = {"("};
    size_t length = 1;
    for (int32_t axis = 0; axis < shape.rank && axis < DLP_MAX_RANK; axis++)
        length += (size_t)snprintf(printed.text + length, sizeof printed.text - length, "%s%" PRId64,
                                   axis ? "," : "", shape.dims[axis]);
    printed.text[length] = ')';
    return printed;
}

static int64_t gemm_between(const dlp_shape *shape, int32_t first, int32_t end) {
    int64_t product = 1;
    for (int32_t axis = first; axis < end; axis++)
        product *= shape->dims[axis];
    return product;
}

int64_t dlp_shape_total_size(dlp_shape shape) {
    return dlpi_within("shape_total_size", dlpi_shape_check(&shape)) ? -1 : dlpi_shape_elements(&shape);
}

int64_t dlp_shape_size_no_batch(dlp_shape shape) {
    return dlpi_within("shape_size_no_batch", dlpi_shape_check(&shape)) ? -1
                                                                        : gemm_between(&shape, 1, shape.rank);
}

static dlp_status split_and_merge(const dlp_shape *shape, int32_t axis, dlp_shape *result) {
    TRY(dlpi_shape_check(shape));
    TRY(dlpi_resolve_axis(axis, shape->rank, &axis));
    return publish(&DLP_SHAPE(gemm_between(shape, 0, axis), shape->dims[axis],
                              gemm_between(shape, axis + 1, shape->rank)),
                   result);
}

dlp_status dlp_shape_split_and_merge_over_axis(dlp_shape shape, int32_t axis, dlp_shape *result) {
    return dlpi_within("shape_split_and_merge_over_axis", split_and_merge(&shape, axis, result));
}

static dlp_status unsqueeze(const dlp_shape *shape, int32_t axis, dlp_shape *result) {
    TRY(dlpi_shape_check(shape));
    const int32_t rank = shape->rank + 1;
    TRY(check_rank(rank));
    if (axis < 0)
        axis = (axis % rank + rank) % rank;
    TRY(dlpi_resolve_axis(axis, rank, &axis));
    dlp_shape made = {.rank = rank};
    for (int32_t i = 0; i < rank; i++)
        made.dims[i] = i == axis ? 1 : shape->dims[i - (i > axis)];
    return publish(&made, result);
}

dlp_status dlp_shape_unsqueeze(dlp_shape shape, int32_t axis, dlp_shape *result) {
    return dlpi_within("shape_unsqueeze", unsqueeze(&shape, axis, result));
}

/* NULL `axes` removes every 1. */
static dlp_status squeeze(const dlp_shape *shape, const dlp_ints *axes, dlp_shape *result) {
    TRY(dlpi_shape_check(shape));
    bool removable[DLP_MAX_RANK] = {false};
    int32_t listed[DLP_MAX_RANK] = {0};
    if (axes)
        TRY(dlpi_resolve_axes(axes, shape->rank, listed));
    for (int32_t i = 0; axes && i < axes->count; i++) {
        if (shape->dims[listed[i]] != 1)
            return INVALID("axis %" PRId64 " of %s is not 1", axes->values[i], SHAPE_TEXT(*shape));
        removable[listed[i]] = true;
    }
    dlp_shape made = {0};
    for (int32_t axis = 0; axis < shape->rank; axis++)
        if (axes ? !removable[axis] : shape->dims[axis] != 1)
            made.dims[made.rank++] = shape->dims[axis];
    return publish(&made, result);
}

dlp_status dlp_shape_squeeze(dlp_shape shape, dlp_ints axes, dlp_shape *result) {
    return dlpi_within("shape_squeeze", squeeze(&shape, &axes, result));
}

dlp_status dlp_shape_squeeze_all(dlp_shape shape, dlp_shape *result) {
    return dlpi_within("shape_squeeze_all", squeeze(&shape, NULL, result));
}

static dlp_status reshape(const dlp_shape *shape, const dlp_ints *dims, dlp_shape *result) {
    TRY(dlpi_shape_check(shape));
    TRY(check_rank(dims->count));
    dlp_shape asked = {.rank = dims->count};
    memcpy(asked.dims, dims->values, (size_t)dims->count * sizeof asked.dims[0]);

    dlp_shape made = asked;
    int32_t inferred = -1;
    for (int32_t axis = 0; axis < made.rank; axis++) {
        if (asked.dims[axis] == 0) {
            if (axis >= shape->rank)
                return INVALID("the 0 at position %" PRId32 " of %s has no axis of %s to keep", axis,
                               SHAPE_TEXT(asked), SHAPE_TEXT(*shape));
            made.dims[axis] = shape->dims[axis];
        } else if (asked.dims[axis] < 0) {
            if (asked.dims[axis] < -1 || inferred >= 0)
                return INVALID("%s may hold one -1 and no other negative size", SHAPE_TEXT(asked));
            inferred = axis;
            made.dims[axis] = 1;
        }
    }
    TRY(dlpi_shape_check(&made));
    const int64_t total = dlpi_shape_elements(shape);
    if (inferred >= 0) {
        const int64_t known = dlpi_shape_elements(&made);
        if (known == 0)
            return INVALID("the -1 in %s could be any size, because %s is empty", SHAPE_TEXT(asked),
                           SHAPE_TEXT(*shape));
        made.dims[inferred] = total / known;
    }
    if (dlpi_shape_elements(&made) != total)
        return INVALID("%s has %" PRId64 " elements, which do not fill %s", SHAPE_TEXT(*shape), total,
                       SHAPE_TEXT(asked));
    return publish(&made, result);
}

dlp_status dlp_shape_reshape(dlp_shape shape, dlp_ints dims, dlp_shape *result) {
    return dlpi_within("shape_reshape", reshape(&shape, &dims, result));
}

dlp_status dlpi_check_layout(dlp_layout layout) {
    return (uint32_t)layout <= DLP_NCHW ? DLP_OK
                                        : INVALID("layout %" PRId32 " is not a dlp_layout", (int32_t)layout);
}

dlp_status dlpi_check_picture(const dlp_shape *input, dlp_layout layout) {
    TRY(dlpi_check_layout(layout));
    return input->rank == 4 ? DLP_OK : INVALID("the input %s does not have rank 4", SHAPE_TEXT(*input));
}
