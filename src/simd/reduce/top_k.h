/* Top-k of one row by one thread, with a heap. This file is both C and OpenCL C.
 *
 * An element and its index make a candidate, a 128-bit number that is larger for the better of any two. With
 * MODE_PACKED only its high half is used, or stored. */
#ifndef DLPRIM_SIMD_REDUCE_TOP_K_H
#define DLPRIM_SIMD_REDUCE_TOP_K_H

#include "simd/reduce/walk.h"

typedef struct candidate {
    uint64_t high, low;
} candidate;

/* Ordered as unsigned numbers. The zeros are equal, and so are the NaNs, above everything. */
ALWAYS_INLINE uint32_t float_key(uint32_t bits, uint32_t sign, uint32_t infinity) {
    const uint32_t size = bits & (sign - 1);
    return size > infinity ? 2 * sign - 1 : bits & sign ? sign - size : sign + size;
}

ALWAYS_INLINE uint64_t double_key(uint64_t bits) {
    const uint64_t size = bits & ~TOP_BIT;
    return size > DOUBLE_INFINITY ? ~(uint64_t)0 : bits & TOP_BIT ? TOP_BIT - size : TOP_BIT + size;
}

ALWAYS_INLINE candidate candidate_at(int32_t mode, const reduce_grid *grid, GLOBAL const uint8_t *row,
                                     index_t index) {
    const index_t width = grid->widths[OPERAND_SRC];
    uint64_t key = bits_at(row + index * grid->line.strides[OPERAND_SRC], width);
    if (grid->is_float)
        key = width == 4 ? float_key((uint32_t)key, 0x80000000U, 0x7f800000)
                         : float_key((uint32_t)key, 0x8000, 0x7c00);
    else if (!(mode & MODE_PACKED) && grid->is_double)
        key = double_key(key);
    else
        key ^= (uint64_t)grid->is_signed << (8 * width - 1);
    candidate made = {(grid->smallest ? ~key : key) << (64 - 8 * width), ~(uint64_t)index};
    if (mode & MODE_PACKED) {
        made.high |= (uint32_t)made.low;
        made.low = 0;
    }
    return made;
}

ALWAYS_INLINE bool is_better(candidate a, candidate b) {
    return (a.high > b.high) | ((a.high == b.high) & (a.low > b.low));
}

ALWAYS_INLINE candidate kept_at(int32_t mode, GLOBAL const uint64_t *kept, index_t place) {
    const candidate one = {kept[mode & MODE_PACKED ? place : 2 * place],
                           mode & MODE_PACKED ? 0 : kept[2 * place + 1]};
    return one;
}

ALWAYS_INLINE void keep(int32_t mode, GLOBAL uint64_t *kept, index_t place, candidate one) {
    kept[mode & MODE_PACKED ? place : 2 * place] = one.high;
    if (!(mode & MODE_PACKED))
        kept[2 * place + 1] = one.low;
}

/* The workspace's room for k candidates. */
ALWAYS_INLINE GLOBAL uint64_t *room_of(int32_t mode, const reduce_work *work, index_t task) {
    return (GLOBAL uint64_t *)work->workspace + task * work->grid.k * (mode & MODE_PACKED ? 1 : 2);
}

/* The value is read again, because its key has lost a zero's sign and a NaN's bits. */
ALWAYS_INLINE void write_winner(int32_t mode, const reduce_work *work, reduce_place row, index_t rank,
                                candidate winner) {
    const reduce_grid *grid = &work->grid;
    const index_t index = (index_t)(mode & MODE_PACKED ? (uint32_t)~winner.high : ~winner.low);
    const reduce_place place = place_moved(row, &grid->line, rank);
    const index_t width = grid->widths[OPERAND_SRC];
    put_bits(PLACE_OF(work, place, OPERAND_DST), width,
             bits_at(PLACE_OF(work, row, OPERAND_SRC) + index * grid->line.strides[OPERAND_SRC], width));
    *(GLOBAL int64_t *)PLACE_OF(work, place, OPERAND_INDICES) = index;
}

/* Puts `one` at or below `place`, in a heap whose root is its worst. */
ALWAYS_INLINE void sift_down(int32_t mode, GLOBAL uint64_t *heap, index_t size, index_t place,
                             candidate one) {
    for (index_t child = 2 * place + 1; child < size; child = 2 * place + 1) {
        const index_t right = LEAST(child + 1, size - 1);
        child += is_better(kept_at(mode, heap, child), kept_at(mode, heap, right));
        if (!is_better(one, kept_at(mode, heap, child)))
            break;
        keep(mode, heap, place, kept_at(mode, heap, child));
        place = child;
    }
    keep(mode, heap, place, one);
}

/* Whether a block of contiguous float32 has anything better than `worst`. The loop becomes vectors. */
ALWAYS_INLINE bool block_competes(const reduce_grid *grid, GLOBAL const uint32_t *block, candidate worst) {
    const uint32_t flip = grid->smallest ? ~0U : 0;
    uint32_t competes = 0;
    for (int32_t i = 0; i < TOP_K_BLOCK; i++)
        competes |= (float_key(block[i], 0x80000000U, 0x7f800000) ^ flip) > (uint32_t)(worst.high >> 32);
    return competes != 0;
}

ALWAYS_INLINE void top_k_by_heap(int32_t mode, const reduce_work *work, index_t unit, index_t task) {
    const reduce_grid grid = work->grid;
    const reduce_place row = tile_of(work, unit).start;
    GLOBAL const uint8_t *src = PLACE_OF(work, row, OPERAND_SRC);
    GLOBAL uint64_t *heap = room_of(mode, work, task);
    for (index_t i = grid.k - 1; i >= 0; i--)
        sift_down(mode, heap, grid.k, i, candidate_at(mode, &grid, src, i));
    for (index_t at = grid.k; at < grid.length; at += TOP_K_BLOCK) {
        if ((mode & MODE_PLAIN) && at + TOP_K_BLOCK <= grid.length &&
            !block_competes(&grid, (GLOBAL const uint32_t *)src + at, kept_at(mode, heap, 0)))
            continue;
        for (index_t i = at; i < LEAST(at + TOP_K_BLOCK, grid.length); i++) {
            const candidate one = candidate_at(mode, &grid, src, i);
            /* It comes later, so it loses a tie. */
            if (one.high > heap[0])
                sift_down(mode, heap, grid.k, 0, one);
        }
    }
    for (index_t size = grid.k - 1; size >= 0; size--) {
        write_winner(mode, work, row, size, kept_at(mode, heap, 0));
        sift_down(mode, heap, size, 0, kept_at(mode, heap, size));
    }
}

#endif
