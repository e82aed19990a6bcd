/* A scatter's last kernel. The grid covers one slice, once for each owner. Updates to one place have one
 * owner, who applies them in order. On a GPU each entry of the list may be one: with SORTED, the first of
 * each run of equal offsets owns the run, and with CLAIMED only the last update counts. On a processor, a
 * hash of the offset picks the owner. */
#include "kernels/common/strided.cl"
#include "kernels/scatter/claims.cl"

#if DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

enum {
    VIEW_LISTED,
    VIEW_INDEXED,
};

typedef struct {
    index_t count, owners;
    strided_grid grid;
} apply_params;

#define reduce_add(a, b) (a + b)
#define reduce_mul(a, b) ((PRODUCT_TYPE)a * b)
#define reduce_min(a, b) (a < b || a != a ? a : b)
#define reduce_max(a, b) (a > b || a != a ? a : b)

INLINE void update(__global TYPE *to, __global const TYPE *from) {
#if !defined(REDUCE)
    *to = *from;
#elif FLOAT16
    const float a = vload_half(0, (__global const half *)to);
    const float b = vload_half(0, (__global const half *)from);
    vstore_half(REDUCE(a, b), 0, (__global half *)to);
#elif BFLOAT16
    const float a = as_float((uint)*to << 16);
    const float b = as_float((uint)*from << 16);
    const float c = REDUCE(a, b);
    *to = c != c ? 0x7fc0 : (as_uint(c) + 0x7fff + (as_uint(c) >> 16 & 1)) >> 16;
#else
    const TYPE a = *to;
    const TYPE b = *from;
    *to = REDUCE(a, b);
#endif
}

__kernel void scatter_apply(ARGUMENTS) {
    START_VIEWS(at, updates_offset, output_offset, 0);
    LOCATE_CHUNK(at, params.grid);
    const index_t owner = number;
    const strided_axis line = params.grid.axes[0];
    __global const index_t *entries = (__global const index_t *)ADDRESS_OF(list, 0);
    move_along(at, line, first_column);
#if CLAIMED
    const index_t chosen = entries[2 * owner];
    if (chosen != FILL && !is_superseded(entries, params.count, owner))
        update((__global TYPE *)(output + (at[VIEW_INDEXED] + chosen)),
               (__global const TYPE *)ADDRESS_OF(updates, (at[VIEW_LISTED] + entries[2 * owner + 1])));
#elif SORTED
    const index_t chosen = entries[2 * owner];
    if (chosen == FILL || (owner > 0 && entries[2 * owner - 2] == chosen))
        return;
    for (index_t i = owner; i < params.count && entries[2 * i] == chosen; i++)
        update((__global TYPE *)(output + (at[VIEW_INDEXED] + chosen)),
               (__global const TYPE *)ADDRESS_OF(updates, (at[VIEW_LISTED] + entries[2 * i + 1])));
#else
    const strided_axis down = params.grid.axes[1];
    const index_t count = chunk_end(params.grid.length, params.grid.chunk, first_column) - first_column;
    const index_t rows = LEAST(params.grid.rows - first_row, params.grid.chunk_rows);
    const bool dense =
        line.strides[VIEW_LISTED] == sizeof(TYPE) && line.strides[VIEW_INDEXED] == sizeof(TYPE);
    for (index_t i = 0; i < params.count; i++) {
        const index_t chosen = entries[2 * i];
        if (chosen == FILL || (((ulong)chosen * 0x9e3779b97f4a7c15UL >> 32) * params.owners >> 32) != owner)
            continue;
        for (index_t row = 0; row < rows; row++) {
            __global uchar *to = output + (at[VIEW_INDEXED] + chosen + row * down.strides[VIEW_INDEXED]);
            __global const uchar *from =
                updates + (at[VIEW_LISTED] + entries[2 * i + 1] + row * down.strides[VIEW_LISTED]);
            /* The compiler makes vectors of the first loop. */
            for (index_t k = 0; dense && k < count; k++)
                update((__global TYPE *)to + k, (__global const TYPE *)from + k);
            for (index_t k = 0; !dense && k < count; k++)
                update((__global TYPE *)(to + k * line.strides[VIEW_INDEXED]),
                       (__global const TYPE *)(from + k * line.strides[VIEW_LISTED]));
        }
    }
#endif
}
