/* A view in which an axis may read through a table. Movement operators are edits to one, so any
 * sequence of them composes into a single remap. */
#ifndef DLPRIM_OPS_MAPPED_VIEW_H
#define DLPRIM_OPS_MAPPED_VIEW_H

#include "primitive/remap.h"

#include <dlprim/tensor.h>

typedef struct mapped_view {
    dlp_shape shape;
    dlp_dtype dtype;
    int32_t width;                 /* 0 when the type is not known */
    int64_t offset;                /* bytes; may be REMAP_FILL */
    int64_t strides[DLP_MAX_RANK]; /* bytes */
    int64_t *tables[DLP_MAX_RANK]; /* owned; byte offsets, or REMAP_FILL, that stand in for the stride */
    bool indirect[DLP_MAX_RANK];   /* the axis has a table, or would have one were this no rehearsal */
    bool has_fill;
    uint64_t fill;
    bool rehearsal; /* edits build no tables, so the view needs no freeing and makes no job */
    bool inexact;   /* an edit could not be composed; only the shape is still right */
} mapped_view;

/* Rehearsals, from a checked shape or tensor. */
void dlpi_view_of_shape(const dlp_shape *shape, mapped_view *view);
void dlpi_view_rehearse(const dlp_tensor *tensor, mapped_view *view);

void dlpi_view_of_tensor(const dlp_tensor *tensor, mapped_view *view);
void dlpi_view_free(mapped_view *view);

/* Keeps `count` indices of an axis, from `start` in steps of `step`. They are in range. */
dlp_status dlpi_view_take(mapped_view *view, int32_t axis, int64_t start, int64_t step, int64_t count);

/* Writes the index that each of `count` outputs reads, or -1 for the fill value. */
typedef void index_rule(const void *user, int64_t input_size, int64_t count, int64_t *indices);
dlp_status dlpi_view_gather(mapped_view *view, int32_t axis, int64_t count, index_rule *rule,
                            const void *user);

/* Axis i of the result is axis order[i], or a new axis of size 1 where that is -1.
 * Axes that are not listed must have size 1. */
void dlpi_view_rearrange(mapped_view *view, const int32_t *order, int32_t rank);

/* Repeats an axis of size 1. The new shape is a checked one. */
void dlpi_view_stretch(mapped_view *view, int32_t axis, int64_t size);

/* Turns an axis into two, whose product is its size. An indirect axis makes the view inexact. */
dlp_status dlpi_view_split(mapped_view *view, int32_t axis, int64_t outer, int64_t inner);

/* Turns an axis and the next into one. */
dlp_status dlpi_view_merge(mapped_view *view, int32_t axis);

/* A second, different value makes the view inexact. */
void dlpi_view_set_fill(mapped_view *view, const uint8_t *element);

/* The job that copies the view to `output`, which has its shape. It borrows the view's tables. */
void dlpi_view_to_job(const mapped_view *view, const dlp_tensor *output, remap_job *job);

/* A view with no tables, as a tensor that borrows the buffer of `input`. */
dlp_tensor dlpi_view_to_tensor(const mapped_view *view, const dlp_tensor *input);

#endif
