/* Top-k of a long row by a work-group: a radix select finds the worst winner, and a bitonic network sorts the
 * winners. No two candidates are equal, so the order in which work-items arrive leaves no trace. */
#include "kernels/reduce/work.cl"
#include "simd/reduce/top_k.h"

#define DIGITS 256

/* A candidate's bytes count from its most significant. */
INLINE candidate with_digit(candidate one, int place, ulong digit) {
    one.high |= place < 8 ? digit << (56 - 8 * place) : 0;
    one.low |= place < 8 ? 0 : digit << (120 - 8 * place);
    return one;
}

INLINE int digit_of(candidate one, int place) {
    return (place < 8 ? one.high : one.low) >> (56 - 8 * (place & 7)) & (DIGITS - 1);
}

/* Exactly k of the row's candidates are no worse than the result. */
INLINE candidate find_threshold(const reduce_grid *grid, __global const uchar *row, __local int *counts) {
    candidate threshold = {0, 0};
    candidate known = {0, 0};
    int wanted = grid->k;
    int contenders = grid->length;
    for (int place = 0; contenders > wanted; place++) {
        for (int digit = get_local_id(0); digit < DIGITS; digit += get_local_size(0))
            counts[digit] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (index_t i = get_local_id(0); i < grid->length; i += get_local_size(0)) {
            const candidate one = candidate_at(MODE, grid, row, i);
            if ((one.high & known.high) == threshold.high && (one.low & known.low) == threshold.low)
                atomic_inc(&counts[digit_of(one, place)]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        int digit = DIGITS - 1;
        for (; counts[digit] < wanted; digit--)
            wanted -= counts[digit];
        contenders = counts[digit];
        threshold = with_digit(threshold, place, digit);
        known = with_digit(known, place, DIGITS - 1);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return threshold;
}

/* Every comparison puts the better first, so `count` need not be a power of two. */
INLINE void sort_winners(__global ulong *kept, int count) {
    for (int run = 1; run < count; run *= 2)
        for (int distance = run; distance > 0; distance /= 2) {
            for (int pair = get_local_id(0);; pair += get_local_size(0)) {
                const int first = 2 * pair - (pair & (distance - 1));
                const int second = first ^ (distance == run ? 2 * run - 1 : distance);
                if (first >= count)
                    break;
                if (second >= count)
                    continue;
                const candidate a = kept_at(MODE, kept, first);
                const candidate b = kept_at(MODE, kept, second);
                if (is_better(b, a)) {
                    keep(MODE, kept, first, b);
                    keep(MODE, kept, second, a);
                }
            }
            barrier(CLK_GLOBAL_MEM_FENCE);
        }
}

__kernel void top_k_select(ARGUMENTS) {
    __local int counts[DIGITS];
    __local int taken;
    REDUCE_WORK();
    const reduce_place row = tile_of(&work, GROUP_NUMBER).start;
    __global ulong *kept = room_of(MODE, &work, GROUP_NUMBER);
    if (get_local_id(0) == 0)
        taken = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    const candidate threshold = find_threshold(&work.grid, PLACE_OF(&work, row, OPERAND_SRC), counts);
    for (index_t i = get_local_id(0); i < grid.length; i += get_local_size(0)) {
        const candidate one = candidate_at(MODE, &work.grid, PLACE_OF(&work, row, OPERAND_SRC), i);
        if (!is_better(threshold, one))
            keep(MODE, kept, atomic_inc(&taken), one);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    sort_winners(kept, grid.k);
    for (index_t rank = get_local_id(0); rank < grid.k; rank += get_local_size(0))
        write_winner(MODE, &work, row, rank, kept_at(MODE, kept, rank));
}
