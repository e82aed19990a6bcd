/* Top-k of one row of packed candidates, in linear time.
 *
 * Elements that reach a threshold join a list. When that has about 2k, the best k stay, and the worst of
 * those is the new threshold. Candidates with equal keys are always in the order of their indices. */
#ifndef DLPRIM_BACKEND_CPU_TOP_K_H
#define DLPRIM_BACKEND_CPU_TOP_K_H

#include "backend/cpu/typed_lanes.h"
#include "simd/reduce/top_k.h"

enum {
    RANKED_CANDIDATES = 128, /* more are sorted by radix */
    DIGITS = 256,
    BLOCK_VECTORS = TOP_K_BLOCK / FLOAT_LANES,
    SAMPLED_ELEMENTS = 4096,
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

ALWAYS_INLINE void gather_block(index_t width, const uint8_t *from, index_t stride, int32_t count,
                                uint32_t *bits) {
    const index_t shift = width < 4 ? 32 - 8 * width : 0;
    if (stride == width && count == TOP_K_BLOCK) {
        _Pragma("omp simd") for (int32_t i = 0; i < TOP_K_BLOCK; i++) bits[i] =
            (uint32_t)bits_at(from + i * width, width) << shift;
        return;
    }
    memset(bits, 0, TOP_K_BLOCK * sizeof *bits);
    for (int32_t i = 0; i < count; i++)
        bits[i] = (uint32_t)bits_at(from + i * stride, width) << shift;
}

/* The keys of a block's first `count` elements, as signed numbers that are larger for the better. */
SLOW_PATH void find_keys(const reduce_grid *grid, const uint8_t *from, int32_t count, ints *keys) {
    const index_t width = grid->widths[OPERAND_SRC];
    const index_t stride = grid->line.strides[OPERAND_SRC];
    const bool is_float = grid->is_float;
    const int32_t infinity = width == 4 ? 0x7f800000 : 0x7c000000;
    const int32_t flip = (grid->is_signed || is_float ? 0 : INT32_MIN) ^ -(int32_t)grid->smallest;
    uint32_t gathered[TOP_K_BLOCK];
    const uint8_t *words = (const uint8_t *)gathered;
    if (width == 4 && stride == 4 && count == TOP_K_BLOCK)
        words = from;
    else if (width == 8)
        gather_block(8, from, stride, count, gathered);
    else if (width == 4)
        gather_block(4, from, stride, count, gathered);
    else if (width == 2)
        gather_block(2, from, stride, count, gathered);
    else
        gather_block(1, from, stride, count, gathered);
    UNROLL
    for (size_t v = 0; v < BLOCK_VECTORS; v++) {
        const ints bits = ints_load(words + v * sizeof(ints));
        const ints size = bits & INT32_MAX;
        const ints real =
            typed_select(size > infinity, ints_splat(INT32_MAX), (size ^ bits >> 31) - (bits >> 31));
        keys[v] = (is_float ? real : bits) ^ flip;
    }
}

/* A key that k elements reach, and few more: the k-th best of the maxima of about 2k groups. It leaves the
 * keys of the first `known` elements in `sampled`. */
SLOW_PATH int32_t first_threshold(const reduce_grid *grid, const uint8_t *src, ints *sampled,
                                  index_t *known) {
    const int32_t groups = (int32_t)round_up(LEAST(2 * grid->k, RANKED_CANDIDATES + 1), TOP_K_BLOCK);
    if (groups > RANKED_CANDIDATES || grid->length < groups)
        return INT32_MIN;
    ints peaks[RANKED_CANDIDATES / FLOAT_LANES];
    const int32_t vectors = groups / FLOAT_LANES;
    *known = LEAST(grid->length, SAMPLED_ELEMENTS) / TOP_K_BLOCK * TOP_K_BLOCK;
    for (index_t at = 0, v = 0; at < *known; at += TOP_K_BLOCK) {
        ints *keys = sampled + at / FLOAT_LANES;
        find_keys(grid, src + at * grid->line.strides[OPERAND_SRC], TOP_K_BLOCK, keys);
        UNROLL
        for (int32_t i = 0; i < BLOCK_VECTORS; i++, v++)
            peaks[v] = at < groups ? keys[i] : typed_max(LANE_32, peaks[v], keys[i]);
        v = v < vectors ? v : 0;
    }
    int32_t threshold = INT32_MAX;
    for (int32_t v = 0; v < vectors; v++) {
        ints better = {0};
        for (int32_t i = 0; i < groups; i++)
            better -= ints_splat(((const int32_t *)peaks)[i]) > peaks[v];
        const ints among_best = typed_select(better < (int32_t)grid->k, peaks[v], ints_splat(INT32_MAX));
        for (int32_t lane = 0; lane < FLOAT_LANES; lane++)
            threshold = LEAST(threshold, among_best[lane]);
    }
    return threshold;
}

/* Steps over the blocks of contiguous float32 that have no key of `threshold` or more, without making keys.
 */
static inline index_t skip_losers(const reduce_grid *grid, const uint8_t *src, index_t at,
                                  int32_t threshold) {
    const int32_t flip = grid->smallest ? INT32_MIN : 0;
    const uint32_t key = (uint32_t)threshold + (uint32_t)grid->smallest;
    const floats least = (floats)ints_splat((int32_t)(key >> 31 ? -key | 1U << 31 : key));
    for (; at + TOP_K_BLOCK <= grid->length; at += TOP_K_BLOCK) {
        ints lose = ints_splat(-1);
        UNROLL
        for (index_t v = 0; v < BLOCK_VECTORS; v++)
            lose &= floats_less((floats)(ints_load(src + 4 * (at + v * FLOAT_LANES)) ^ flip), least);
        if (lanes_mask(~lose))
            break;
    }
    return at;
}

SLOW_PATH void top_k_by_threshold(const reduce_work *work, index_t unit, index_t task) {
    const reduce_grid *grid = &work->grid;
    const reduce_place row = tile_of(work, unit).start;
    const uint8_t *src = PLACE_OF(work, row, OPERAND_SRC);
    uint64_t *list = (uint64_t *)work->workspace + 2 * task * TOP_K_ROOM(grid);
    uint64_t *spare = list + TOP_K_ROOM(grid);
    uint64_t *last = list;
    ints sampled[SAMPLED_ELEMENTS / FLOAT_LANES];
    index_t known = 0;
    int32_t threshold = first_threshold(grid, src, sampled, &known);
    for (index_t at = 0; at < grid->length; at += TOP_K_BLOCK) {
        if (last >= spare - TOP_K_BLOCK) {
            const int32_t worst = signed_key(keep_best(list, last - list, grid->k, spare));
            last = list + grid->k;
            if (worst == INT32_MAX)
                break;
            threshold = worst + 1;
        }
        if ((grid->mode & MODE_PLAIN) && threshold > INT32_MIN && threshold < INT32_MAX)
            at = skip_losers(grid, src, at, threshold);
        const int32_t count = (int32_t)LEAST(grid->length - at, TOP_K_BLOCK);
        if (count == 0)
            break;
        ints *keys = sampled + (at < known ? at / FLOAT_LANES : 0);
        if (at >= known)
            find_keys(grid, src + at * grid->line.strides[OPERAND_SRC], count, keys);
        uint32_t losers = 0;
        UNROLL
        for (int32_t v = 0; v < BLOCK_VECTORS; v++)
            losers |= lanes_mask(keys[v] < threshold) << (v * FLOAT_LANES);
        for (uint32_t bits = ~losers & UINT32_MAX >> (TOP_K_BLOCK - count); bits; bits &= bits - 1) {
            const int32_t i = __builtin_ctz(bits);
            *last++ = ((uint64_t)((const uint32_t *)keys)[i] << 32 ^ TOP_BIT) | (uint32_t) ~(at + i);
        }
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

/* Most 64-bit integers are sizes and indices, which pack as 32-bit ones do. */
static inline bool row_fits_words(const reduce_work *work, index_t unit) {
    const reduce_grid *grid = &work->grid;
    const uint8_t *src = PLACE_OF(work, tile_of(work, unit).start, OPERAND_SRC);
    const index_t stride = grid->line.strides[OPERAND_SRC];
    const uint64_t bias = (uint64_t)grid->is_signed << 31;
    uint64_t all = (uint64_t)grid->length;
    if (stride == 8) {
        _Pragma("omp simd reduction(| : all)") for (index_t i = 0; i < grid->length; i++) all |=
            bits_at(src + 8 * i, 8) + bias;
    } else {
        for (index_t i = 0; i < grid->length; i++)
            all |= bits_at(src + i * stride, 8) + bias;
    }
    return all >> 32 == 0;
}

/* The heap takes what does not pack. Its loop is several times faster when the compiler knows the type. */
static inline void top_k_unpacked(const reduce_work *work, index_t unit, index_t task) {
    reduce_work own = *work;
    own.workspace += 16 * task * TOP_K_ROOM(&work->grid);
    if (work->grid.widths[OPERAND_SRC] != 8 || work->grid.is_double) {
        top_k_by_heap(0, &own, unit, 0);
    } else if (row_fits_words(work, unit)) {
        top_k_by_threshold(work, unit, task);
    } else {
        own.grid.widths[OPERAND_SRC] = 8;
        own.grid.is_float = own.grid.is_double = false;
        top_k_by_heap(0, &own, unit, 0);
    }
}

#endif
