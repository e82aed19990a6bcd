/* The loops of gather and scatter. They work on batches: one loop turns indices into offsets, and another
 * moves a *unit* for each, which is an element or a short, dense row. */
#ifndef DLPRIM_BACKEND_CPU_INDEXING_LOOPS_H
#define DLPRIM_BACKEND_CPU_INDEXING_LOOPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INDEX_BATCH 256

/* The limit and the step in bytes of each index in a batch, in which every `depth` make one offset. */
typedef struct index_rule {
    int32_t limits[INDEX_BATCH], steps[INDEX_BATCH];
    ptrdiff_t depth;
} index_rule;

/* Makes `count` offsets from dense indices, unless one is out of range. `offsets` has INDEX_BATCH places. */
typedef bool locate_loop(int32_t *offsets, const void *indices, const index_rule *rule, ptrdiff_t count);

/* Joins the element at from + sources[i] to that at to + offsets[i], in order. */
typedef void element_reduction(uint8_t *to, const int32_t *offsets, const uint8_t *from,
                               const int32_t *sources, ptrdiff_t count);

typedef struct indexing_loops {
    locate_loop *locate_int32, *locate_int64;
    /* Unit i goes from from + i * from_stride + offsets[i] to to + i * to_stride. */
    void (*gather_units)(uint8_t *to, ptrdiff_t to_stride, const uint8_t *from, ptrdiff_t from_stride,
                         const int32_t *offsets, ptrdiff_t count, ptrdiff_t bytes);
    /* Unit i goes from from + sources[i] to to + offsets[i], in order. */
    void (*scatter_units)(uint8_t *to, const int32_t *offsets, const uint8_t *from, const int32_t *sources,
                          ptrdiff_t count, ptrdiff_t bytes);
    /* While it copies a long row, it prefetches the one at the same place in `later`. */
    void (*copy_rows)(uint8_t *to, ptrdiff_t stride, const uint8_t *const *rows, const uint8_t *const *later,
                      ptrdiff_t count, ptrdiff_t bytes);
    element_reduction *add_halves;
} indexing_loops;

#endif
