/* Top-k with a heap for each work-item: every job in the cpu schedule, and short rows on a GPU. */
#include "kernels/reduce/work.cl"
#include "simd/reduce/top_k.h"

__kernel UNIT_GROUPS void top_k_heap(ARGUMENTS) {
    REDUCE_WORK();
    FOR_EACH_UNIT(unit) {
        top_k_by_heap(MODE, &work, unit, get_global_id(0));
    }
}
