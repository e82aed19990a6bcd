/* Top-k with a heap for each work-item: every job in the cpu schedule, and short rows on a GPU. */

__kernel UNIT_GROUPS void top_k_heap(REDUCE_ARGUMENTS) {
    REDUCE_WORK();
    FOR_EACH_UNIT(unit) {
        top_k_by_heap(MODE, &work, unit, get_global_id(0));
    }
}
