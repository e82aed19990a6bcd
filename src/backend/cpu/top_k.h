/* Top-k of one row of packed candidates, in linear time.
 *
 * Elements that beat a threshold join a list. When that has about 2k, the best k stay, and the worst of those
 * is the new threshold. Candidates with equal keys are always in the order of their indices. */
#ifndef DLPRIM_BACKEND_CPU_TOP_K_H
#define DLPRIM_BACKEND_CPU_TOP_K_H

#include "backend/cpu/typed_lanes.h"
#include "simd/reduce/top_k.h"

enum {
    RANKED_CANDIDATES = 128, /* more are sorted by radix */
    DIGITS = 256,
};

static inline int32_t signed_key(uint64_t packed) {
    return (int32_t)((packed ^ TOP_BIT) >> 32);
}

/* A candidate's place is the number of better ones. */
SLOW_PATH void sort_by_rank(const uint64_t *from, int32_t count, uint64_t *to) {
    ints keys[RANKED_CANDIDATES / FLOAT_LANES];
    const int32_t vectors = (count + FLOAT_LANES - 1) / FLOAT_LANES;
    keys[vectors - 1] = ints_splat(INT32_MIN);
    for (int32_t i = 0; i < count; i++)
        ((int32_t *)keys)[i] = signed_key(from[i]);
    uint8_t taken[RANKED_CANDIDATES] = {0};
    for (int32_t v = 0; v < vectors; v++) {
        ints ranks = {0};
        _Pragma("GCC unroll 2") for (int32_t i = 0; i < count; i++) ranks -=
            ints_splat(((const int32_t *)keys)[i]) > keys[v];
        for (int32_t lane = 0; lane < LANES_OF(count - v * FLOAT_LANES); lane++)
            to[ranks[lane] + taken[ranks[lane]]++] = from[v * FLOAT_LANES + lane];
    }
}

/* Best first. It returns whichever of the two lists has the result. */
SLOW_PATH uint64_t *sort_candidates(uint64_t *list, index_t count, uint64_t *spare) {
    if (count <= RANKED_CANDIDATES) {
        sort_by_rank(list, (int32_t)count, spare);
        return spare;
    }
    uint32_t places[4][DIGITS] = {{0}};
    for (index_t i = 0; i < count; i++) {
        UNROLL
        for (int32_t pass = 0; pass < 4; pass++)
            places[pass][(uint8_t)(list[i] >> (32 + 8 * pass))]++;
    }
    for (int32_t pass = 0; pass < 4; pass++) {
        const int32_t shift = 32 + 8 * pass;
        if (places[pass][(uint8_t)(list[0] >> shift)] == count)
            continue;
        uint32_t end = (uint32_t)count;
        for (int32_t digit = 0; digit < DIGITS; digit++)
            places[pass][digit] = end -= places[pass][digit];
        for (index_t i = 0; i < count; i++)
            spare[places[pass][(uint8_t)(list[i] >> shift)]++] = list[i];
        uint64_t *const sorted = spare;
        spare = list;
        list = sorted;
    }
    return list;
}

/* The k-th best, by radix select on the highest bits that differ. `spare` ends up as anything. */
SLOW_PATH uint64_t select_candidate(const uint64_t *list, index_t count, index_t k, uint64_t *spare) {
    for (; count > 1; list = spare) {
        uint64_t least = list[0];
        uint64_t most = list[0];
        for (index_t i = 1; i < count; i++) {
            least = LEAST(least, list[i]);
            most = list[i] > most ? list[i] : most;
        }
        const int32_t digit_bits = count > DIGITS ? 8 : 5;
        const int32_t shift = (int32_t)max_i64(64 - __builtin_clzll(most - least) - digit_bits, 0);
        uint32_t counts[DIGITS];
        memset(counts, 0, sizeof *counts << digit_bits);
        for (index_t i = 0; i < count; i++)
            counts[(most - list[i]) >> shift]++;
        uint64_t digit = 0;
        for (; counts[digit] < k; digit++)
            k -= counts[digit];
        for (index_t i = 0, kept = 0; i < count; i++) {
            const uint64_t one = list[i];
            spare[kept] = one;
            kept += (most - one) >> shift == digit;
        }
        count = counts[digit];
    }
    return list[0];
}

/* Leaves the best k in their order, and returns the worst of them. */
static inline uint64_t keep_best(uint64_t *list, index_t count, index_t k, uint64_t *spare) {
    const uint64_t worst = select_candidate(list, count, k, spare);
    for (index_t i = 0, kept = 0; i < count; i++) {
        const uint64_t one = list[i];
        list[kept] = one;
        kept += one >= worst;
    }
    return worst;
}

/* A bit for each of a block of floats that may beat `threshold`. `flip` makes the smallest the largest. */
ALWAYS_INLINE uint32_t floats_competing(const uint8_t *block, int32_t flip, floats threshold) {
    ints loses[TOP_K_BLOCK / FLOAT_LANES];
    ints all_lose = ints_splat(-1);
    UNROLL
    for (int32_t v = 0; v < TOP_K_BLOCK / FLOAT_LANES; v++) {
        loses[v] = floats_less_equal((floats)(ints_load(block + (size_t)v * sizeof(ints)) ^ flip), threshold);
        all_lose &= loses[v];
    }
    uint32_t bits = 0;
    if (lanes_mask(all_lose) != (1U << FLOAT_LANES) - 1) {
        UNROLL
        for (int32_t v = 0; v < TOP_K_BLOCK / FLOAT_LANES; v++)
            bits |= lanes_mask(~loses[v]) << (v * FLOAT_LANES);
    }
    return bits;
}

/* Adds those of the elements from `at` to `end` that beat `worst`, and returns the list's new end. */
ALWAYS_INLINE uint64_t *admit_at_width(index_t width, bool is_float, reduce_grid grid, const uint8_t *src,
                                       index_t at, index_t end, uint64_t worst, uint64_t *last) {
    grid.widths[OPERAND_SRC] = width;
    grid.is_float = is_float;
    for (; at < end; at++) {
        const uint64_t one = candidate_at(MODE_PACKED, &grid, src, at).high;
        *last = one;
        last += one >= worst;
    }
    return last;
}

static inline uint64_t *admit(const reduce_grid *grid, const uint8_t *src, index_t at, index_t end,
                              uint64_t worst, uint64_t *last) {
    if (grid->widths[OPERAND_SRC] == 4)
        return grid->is_float ? admit_at_width(4, true, *grid, src, at, end, worst, last)
                              : admit_at_width(4, false, *grid, src, at, end, worst, last);
    return admit_at_width(grid->widths[OPERAND_SRC] == 2 ? 2 : 1, grid->is_float, *grid, src, at, end, worst,
                          last);
}

static inline void top_k_by_threshold(const reduce_work *work, index_t unit, index_t task) {
    const reduce_grid *grid = &work->grid;
    const index_t length = grid->length;
    const reduce_place row = tile_of(work, unit).start;
    const uint8_t *src = PLACE_OF(work, row, OPERAND_SRC);
    uint64_t *list = (uint64_t *)work->workspace + 2 * task * TOP_K_ROOM(grid);
    uint64_t *spare = list + TOP_K_ROOM(grid);
    const uint64_t *full = spare - TOP_K_BLOCK;
    const int32_t flip = grid->smallest ? INT32_MIN : 0;
    index_t at = LEAST(full - list, length);
    uint64_t *last = admit(grid, src, 0, at, 0, list);
    while (at < length) {
        const uint64_t worst = keep_best(list, last - list, grid->k, spare);
        last = list + grid->k;
        if (grid->mode & MODE_PLAIN) {
            const floats threshold =
                (floats)(ints_splat(*(const int32_t *)(src + 4 * (index_t)(uint32_t)~worst)) ^ flip);
            for (; at + TOP_K_BLOCK <= length && last < full; at += TOP_K_BLOCK)
                for (uint32_t bits = floats_competing(src + 4 * at, flip, threshold); bits;
                     bits &= bits - 1) {
                    const index_t index = at + __builtin_ctz(bits);
                    last = admit_at_width(4, true, *grid, src, index, index + 1, worst, last);
                }
        }
        for (; at < length && last < full; at += TOP_K_BLOCK)
            last = admit(grid, src, at, LEAST(at + TOP_K_BLOCK, length), worst, last);
    }
    if (last - list > max_i64(grid->k + grid->k / 4, TOP_K_BLOCK)) {
        keep_best(list, last - list, grid->k, spare);
        last = list + grid->k;
    }
    const uint64_t *sorted = sort_candidates(list, last - list, spare);
    const reduce_work copy = *work; /* which no store can change */
    for (index_t rank = 0; rank < copy.grid.k; rank++)
        write_winner(MODE_PACKED, &copy, row, rank, (candidate){sorted[rank], 0});
}

#endif
