/* Finding a work-item's place in VIEWS strided views. src/backend/opencl/generate/strided.c fills these
 * structs. */
#include "schedule/common/divisor.h"

typedef struct {
    divisor count;
    index_t strides[VIEWS];
} strided_axis;

/* Axis 0 runs along a line of `length`, and axis 1 across `rows`. A work-item takes `chunk` and `chunk_rows`
 * of those, and the sizes of these two axes count work-items. */
typedef struct {
    index_t items, length, rows, chunk, chunk_rows, rank;
    strided_axis axes[AXES]; /* innermost first */
} strided_grid;

/* Mesa keeps an array in private memory if it has a list of initial values. */
#define START_VIEWS(at, first, second, third)                                                                \
    index_t at[VIEWS];                                                                                       \
    EACH(view, VIEWS) at[view] = view == 0 ? first : view == 1 ? second : view == 2 ? third : 0

INLINE void move_along(index_t *offsets, const strided_axis axis, index_t index) {
#pragma unroll
    for (int view = 0; view < VIEWS; view++)
        offsets[view] += index * axis.strides[view];
}

/* On a processor the last chunk of a line takes what is left, so that none is short. */
INLINE index_t chunk_end(index_t length, index_t chunk, index_t first_column) {
    return length - first_column < 2 * chunk ? length : first_column + chunk;
}

/* Moves the offsets to the start of the work-item's first line, and declares its `first_column`, its
 * `first_row`, and `number`, which counts repeats of the grid. Unrolling keeps the arrays in registers. */
#define LOCATE_CHUNK(offsets, grid)                                                                          \
    if (get_global_id(0) >= (size_t)grid.items)                                                              \
        return;                                                                                              \
    index_t number = get_global_id(0);                                                                       \
    const index_t first_column = take_remainder(&number, grid.axes[0].count) * grid.chunk;                   \
    const index_t first_row = take_remainder(&number, grid.axes[1].count) * grid.chunk_rows;                 \
    move_along(offsets, grid.axes[1], first_row);                                                            \
    _Pragma("unroll") for (int axis = 2; axis < AXES; axis++) {                                              \
        if (axis < grid.rank)                                                                                \
            move_along(offsets, grid.axes[axis], take_remainder(&number, grid.axes[axis].count));            \
    }
