#include "ops/mapped_view.h"

#include "base/error.h"
#include "base/shape.h"

#include <stdlib.h>

void dlpi_view_of_shape(const dlp_shape *shape, mapped_view *view) {
    *view = (mapped_view){.shape = *shape, .rehearsal = true};
}

/* Nothing bounds the strides of an empty tensor or of an axis of size 1, so they are not multiplied. */
static void byte_strides(const dlp_tensor *tensor, int32_t width, int64_t *strides) {
    const bool empty = dlpi_shape_elements(&tensor->shape) == 0;
    for (int32_t axis = 0; axis < tensor->shape.rank; axis++)
        strides[axis] = empty || tensor->shape.dims[axis] == 1 ? 0 : tensor->strides[axis] * width;
}

void dlpi_view_of_tensor(const dlp_tensor *tensor, mapped_view *view) {
    *view = (mapped_view){.shape = tensor->shape,
                          .dtype = tensor->dtype,
                          .width = dlp_dtype_size(tensor->dtype),
                          .offset = tensor->offset};
    byte_strides(tensor, view->width, view->strides);
}

void dlpi_view_rehearse(const dlp_tensor *tensor, mapped_view *view) {
    dlpi_view_of_tensor(tensor, view);
    view->rehearsal = true;
}

static void replace_table(mapped_view *view, int32_t axis, int64_t *table) {
    free(view->tables[axis]);
    view->tables[axis] = table;
}

void dlpi_view_free(mapped_view *view) {
    for (int32_t axis = 0; axis < view->shape.rank; axis++)
        replace_table(view, axis, NULL);
}

static int64_t offset_at(const mapped_view *view, int32_t axis, int64_t index) {
    return view->tables[axis] ? view->tables[axis][index] : index * view->strides[axis];
}

/* *table stays NULL in a rehearsal, and for an empty axis. */
static dlp_status new_table(const mapped_view *view, int64_t count, int64_t **table) {
    if (count > DLP_MAX_TABLE_AXIS)
        return FAIL(DLP_UNSUPPORTED, "an axis of %" PRId64 " is past the limit of %" PRId64, count,
                    DLP_MAX_TABLE_AXIS);
    if (view->rehearsal || count == 0)
        return DLP_OK;
    *table = malloc((size_t)count * sizeof **table);
    return *table ? DLP_OK : NO_HOST_MEMORY("an index table");
}

static void set_table(mapped_view *view, int32_t axis, int64_t count, int64_t *table) {
    replace_table(view, axis, table);
    view->indirect[axis] = true;
    view->strides[axis] = 0;
    view->shape.dims[axis] = count;
}

dlp_status dlpi_view_gather(mapped_view *view, int32_t axis, int64_t count, index_rule *rule,
                            const void *user) {
    dlp_shape shape = view->shape;
    shape.dims[axis] = count;
    int64_t *table = NULL;
    TRY(dlpi_shape_check(&shape));
    TRY(new_table(view, count, &table));
    if (table) {
        rule(user, view->shape.dims[axis], count, table);
        for (int64_t i = 0; i < count; i++)
            table[i] = table[i] < 0 ? REMAP_FILL : offset_at(view, axis, table[i]);
    }
    set_table(view, axis, count, table);
    return DLP_OK;
}

static void stepped_indices(const void *user, int64_t input_size, int64_t count, int64_t *indices) {
    (void)input_size;
    const int64_t *start_and_step = user;
    for (int64_t i = 0; i < count; i++)
        indices[i] = start_and_step[0] + i * start_and_step[1];
}

dlp_status dlpi_view_take(mapped_view *view, int32_t axis, int64_t start, int64_t step, int64_t count) {
    if (view->tables[axis])
        return dlpi_view_gather(view, axis, count, stepped_indices, (const int64_t[]){start, step});
    if (count > 0)
        view->offset = dlpi_remap_add(view->offset, start * view->strides[axis]);
    if (count > 1)
        view->strides[axis] *= step;
    view->shape.dims[axis] = count;
    return DLP_OK;
}

void dlpi_view_rearrange(mapped_view *view, const int32_t *order, int32_t rank) {
    mapped_view old = *view;
    view->shape = (dlp_shape){.rank = rank};
    for (int32_t axis = 0; axis < DLP_MAX_RANK; axis++) {
        const int32_t from = axis < rank ? order[axis] : -1;
        if (axis < rank)
            view->shape.dims[axis] = from < 0 ? 1 : old.shape.dims[from];
        view->strides[axis] = from < 0 ? 0 : old.strides[from];
        view->tables[axis] = from < 0 ? NULL : old.tables[from];
        view->indirect[axis] = from >= 0 && old.indirect[from];
        if (from >= 0)
            old.tables[from] = NULL;
    }
    for (int32_t axis = 0; axis < old.shape.rank; axis++)
        view->offset = dlpi_remap_add(view->offset, offset_at(&old, axis, 0));
    dlpi_view_free(&old);
}

void dlpi_view_stretch(mapped_view *view, int32_t axis, int64_t size) {
    view->offset = dlpi_remap_add(view->offset, offset_at(view, axis, 0));
    set_table(view, axis, size, NULL);
    view->indirect[axis] = false;
}

dlp_status dlpi_view_split(mapped_view *view, int32_t axis, int64_t outer, int64_t inner) {
    int32_t order[DLP_MAX_RANK];
    for (int32_t i = 0; i <= view->shape.rank; i++)
        order[i] = i == axis ? -1 : i - (i > axis);
    view->inexact |= view->indirect[axis];
    dlpi_view_rearrange(view, order, view->shape.rank + 1);
    view->shape.dims[axis] = outer;
    view->shape.dims[axis + 1] = inner;
    view->strides[axis] = outer > 1 ? inner * view->strides[axis + 1] : 0;
    return dlpi_shape_check(&view->shape);
}

dlp_status dlpi_view_merge(mapped_view *view, int32_t axis) {
    const int64_t inner = view->shape.dims[axis + 1];
    const int64_t count = view->shape.dims[axis] * inner;
    int64_t *table = NULL;
    TRY(new_table(view, count, &table));
    for (int64_t i = 0; table && i < count; i++)
        table[i] = dlpi_remap_add(offset_at(view, axis, i / inner), offset_at(view, axis + 1, i % inner));
    set_table(view, axis, count, table);
    set_table(view, axis + 1, 1, NULL);
    int32_t order[DLP_MAX_RANK];
    for (int32_t i = 0; i < view->shape.rank - 1; i++)
        order[i] = i + (i > axis);
    dlpi_view_rearrange(view, order, view->shape.rank - 1);
    return DLP_OK;
}

void dlpi_view_set_fill(mapped_view *view, const uint8_t *element) {
    uint64_t fill = 0;
    for (int32_t byte = 0; byte < 8; byte++)
        fill |= (uint64_t)element[byte % view->width] << 8 * byte;
    view->inexact |= view->has_fill && fill != view->fill;
    view->has_fill = true;
    view->fill = fill;
}

void dlpi_view_to_job(const mapped_view *view, const dlp_tensor *output, remap_job *job) {
    int64_t dst_strides[DLP_MAX_RANK] = {0};
    byte_strides(output, view->width, dst_strides);
    job->src_offset = view->offset;
    job->dst_offset = output->offset;
    job->width = view->width;
    job->fill = view->fill;
    job->rank = view->shape.rank;
    for (int32_t axis = 0; axis < job->rank; axis++)
        job->axes[axis] =
            (remap_axis){view->shape.dims[axis], view->strides[axis], dst_strides[axis], view->tables[axis]};
}

dlp_tensor dlpi_view_to_tensor(const mapped_view *view, const dlp_tensor *input) {
    dlp_tensor tensor = {
        .buffer = input->buffer, .offset = view->offset, .dtype = input->dtype, .shape = view->shape};
    for (int32_t axis = 0; axis < view->shape.rank; axis++)
        tensor.strides[axis] = view->strides[axis] / view->width;
    return tensor;
}
