/* Top-k of a long row by a work-group: a radix select finds the worst winner, and a bitonic network sorts the
 * winners. No two candidates are equal, so the order in which work-items arrive leaves no trace.
 *
 * A few long rows are cut into pieces. PHASE_GATHER finds the winners of each, and PHASE_MERGE the winners
 * among those. */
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

/* A group's candidates: `count` of the row's from `begin` on, or in PHASE_MERGE its pieces' winners. */
typedef struct candidate_list {
    __global const uchar *row;
    __global const ulong *winners;
    index_t begin, count;
} candidate_list;

/* Every item takes as many turns, so `i` may pass the end. PoCL miscompiles a loop that some items skip. */
#define EACH_LISTED(i, list)                                                                                 \
    for (index_t first = 0, i = get_local_id(0); first < (list)->count;                                      \
         first += get_local_size(0), i += get_local_size(0))

INLINE candidate listed_at(const reduce_grid *grid, const candidate_list *list, index_t i) {
    if (grid->phase == PHASE_MERGE)
        return kept_at(MODE, list->winners, i);
    return candidate_at(MODE, grid, list->row, list->begin + i);
}

/* Exactly k of the candidates are no worse than the result. */
INLINE candidate find_threshold(const reduce_grid *grid, const candidate_list *list, __local int *counts) {
    candidate threshold = {0, 0};
    candidate known = {0, 0};
    int wanted = grid->k;
    int contenders = list->count;
    for (int place = 0; contenders > wanted; place++) {
        for (int digit = get_local_id(0); digit < DIGITS; digit += get_local_size(0))
            counts[digit] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_LISTED(i, list) {
            const candidate one = listed_at(grid, list, LEAST(i, list->count - 1));
            if (i < list->count && (one.high & known.high) == threshold.high &&
                (one.low & known.low) == threshold.low)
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
    const reduce_tile tile = tile_of(&work, GROUP_NUMBER);
    const reduce_place row = tile.start;
    const bool merges = grid.phase == PHASE_MERGE;
    /* The last piece takes what is left over, so that each has k candidates. */
    const index_t length = tile.piece == grid.pieces - 1 ? grid.length - tile.begin : grid.piece_length;
    const index_t first_room = tile.first_row * grid.pieces;
    const candidate_list list = {PLACE_OF(&work, row, OPERAND_SRC), room_of(MODE, &work, first_room),
                                 tile.begin, merges ? grid.pieces * grid.k : length};
    __global ulong *kept =
        room_of(MODE, &work, merges ? grid.rows * grid.pieces + tile.first_row : first_room + tile.piece);
    if (get_local_id(0) == 0)
        taken = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    const candidate threshold = find_threshold(&work.grid, &list, counts);
    EACH_LISTED(i, &list) {
        const candidate one = listed_at(&work.grid, &list, LEAST(i, list.count - 1));
        if (i < list.count && !is_better(threshold, one))
            keep(MODE, kept, atomic_inc(&taken), one);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    const int ranks = grid.phase == PHASE_GATHER ? 0 : grid.k;
    sort_winners(kept, ranks);
    for (index_t rank = get_local_id(0); rank < ranks; rank += get_local_size(0))
        write_winner(MODE, &work, row, rank, kept_at(MODE, kept, rank));
}
