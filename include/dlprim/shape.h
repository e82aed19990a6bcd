/* Shapes: plain values that need no device. Axes run outermost first; a negative axis counts from the end.
 * Size arithmetic that would overflow is an error. A call that fails leaves its results untouched. */
#ifndef DLPRIM_SHAPE_H
#define DLPRIM_SHAPE_H

#include <dlprim/status.h>

DLP_BEGIN_DECLS

#define DLP_MAX_RANK 8

/* Rank 0 is a scalar with one element. A size of 0 makes a valid, empty shape. */
typedef struct dlp_shape {
    int32_t rank;
    int64_t dims[DLP_MAX_RANK];
} dlp_shape;

/* The longest list that means anything: a slice that removes 8 axes, adds 8 and has an ellipsis. */
#define DLP_MAX_INTS (2 * DLP_MAX_RANK + 1)

/* A short list of axes, offsets or bounds. Left zero, it is empty and its parameter takes the default. */
typedef struct dlp_ints {
    int32_t count;
    int64_t values[DLP_MAX_INTS];
} dlp_ints;

/* Literals with at least one entry: DLP_SHAPE(1, 3, height, width), DLP_INTS(0, -1). */
#ifdef __cplusplus
extern "C++" template <typename List, typename... Values> constexpr List dlp_literal(Values... values) {
    return List{static_cast<int32_t>(sizeof...(values)), {static_cast<int64_t>(values)...}};
}
#define DLP_LITERAL(type, ...) dlp_literal<type>(__VA_ARGS__)
#else
#define DLP_LITERAL(type, ...)                                                                               \
    ((type){(int32_t)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})
#endif
#define DLP_SHAPE(...) DLP_LITERAL(dlp_shape, __VA_ARGS__)
#define DLP_INTS(...) DLP_LITERAL(dlp_ints, __VA_ARGS__)

/* Copies `rank` sizes into a shape and checks them. */
DLP_API dlp_status dlp_shape_from_range(const int64_t *dims, int32_t rank, dlp_shape *shape);

DLP_API bool dlp_shape_equal(dlp_shape a, dlp_shape b);
DLP_API dlp_status dlp_shape_get(dlp_shape shape, int32_t axis, int64_t *size);
DLP_API dlp_status dlp_shape_set(dlp_shape *shape, int32_t axis, int64_t size);

typedef struct dlp_shape_text {
    char text[DLP_MAX_RANK * 21 + 2];
} dlp_shape_text;

/* The shape as "(2,3)": printf("%s\n", dlp_shape_print(shape).text). */
DLP_API dlp_shape_text dlp_shape_print(dlp_shape shape);

/* The product of all axes, or of all but the first; -1 for a shape that is not valid. */
DLP_API int64_t dlp_shape_total_size(dlp_shape shape);
DLP_API int64_t dlp_shape_size_no_batch(dlp_shape shape);

/* (product before `axis`, its size, product after it): (2,3,4,5) at 2 gives (6,4,5). */
DLP_API dlp_status dlp_shape_split_and_merge_over_axis(dlp_shape shape, int32_t axis, dlp_shape *result);

/* Inserts a 1 that becomes axis `axis` of the result: -1 appends it. */
DLP_API dlp_status dlp_shape_unsqueeze(dlp_shape shape, int32_t axis, dlp_shape *result);

/* Removes the listed axes, which must be distinct and of size 1. */
DLP_API dlp_status dlp_shape_squeeze(dlp_shape shape, dlp_ints axes, dlp_shape *result);

/* Removes every axis of size 1: (1,1) gives rank 0. */
DLP_API dlp_status dlp_shape_squeeze_all(dlp_shape shape, dlp_shape *result);

/* In `dims`, 0 keeps the axis at that position and one -1 is inferred. The totals must agree. */
DLP_API dlp_status dlp_shape_reshape(dlp_shape shape, dlp_ints dims, dlp_shape *result);

/* NumPy's broadcasting rule. */
DLP_API dlp_status dlp_shape_broadcast(dlp_shape a, dlp_shape b, dlp_shape *result);

/* Element strides that read a dense `shape` as `target`, one for each axis of `target`, with 0 on a missing
 * or stretched axis: (3,1) to (2,3,4) gives 0, 1, 0. */
DLP_API dlp_status dlp_shape_broadcast_strides(dlp_shape shape, dlp_shape target,
                                               int64_t strides[DLP_MAX_RANK]);

/* Rewrites shapes that broadcast together with the fewest axes (one at least), merging those that are
 * contiguous for every operand: (2,3,4,5) and (1,3,4,1) become (2,12,5) and (1,12,1). */
DLP_API dlp_status dlp_shape_shrink_broadcast_ranges(dlp_shape *shapes, int32_t count);

DLP_END_DECLS

#endif
