/* Top-k with a heap for each work-item: every job in the cpu schedule, and short rows on a GPU. */
#include "kernels/reduce/work.cl"
#include "simd/reduce/top_k.h"

UNIT_KERNEL(top_k_heap) {
    REDUCE_WORK();
    FOR_EACH_UNIT(unit) {
        top_k_by_heap(MODE, &work, unit, TASK);
    }
}
