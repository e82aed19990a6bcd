/* Attention on a GPU, with an online softmax. A team takes four queries, as the lanes of its vectors, through
 * the keys a block at a time. Each member scores ITEM_KEYS keys, the team swaps its shares in local memory,
 * and each member sums four columns of the values.
 *
 * A group's first axis counts its teams, so neighbours read the same key. With `splits`, that many teams take
 * turns at the blocks of the same queries. QUADS says that every quad of features is whole and aligned. */
#include "kernels/common/activation.cl"
#include "kernels/common/elements.cl"
#include "schedule/attention/format.h"

/* Where a row of an operand starts. It is looked up anew for each `block`, so as to hold no registers. */
#define ROW_START(name, which, row, block)                                                                   \
    (name##_offset +                                                                                         \
     starts[((index_t)get_global_id(2) + (block & grid.zero)) * ATTENTION_OPERANDS + ATTENTION_##which] +    \
     (row)*ROW_STRIDE(which))
#define ROW_STRIDE(which) grid.shape.row_strides[ATTENTION_##which]
#define COLUMN_STRIDE(which) (QUADS ? ELEMENT_BYTES : grid.shape.column_strides[ATTENTION_##which])
#define load_quad(cursor, which, count)                                                                      \
    (QUADS ? read_aligned(cursor, 0) : read_elements(cursor, 0, COLUMN_STRIDE(which), count))
#define COLUMN_OF(rows, i)                                                                                   \
    (float4)(LANE_OF(rows[0], i), LANE_OF(rows[1], i), LANE_OF(rows[2], i), LANE_OF(rows[3], i))
#define sync() barrier(CLK_LOCAL_MEM_FENCE)

#define read_bool(tensor, offset) (READ(uchar, tensor, offset) ? 0.0F : -INFINITY)
#define read_float(tensor, offset) READ(float, tensor, offset)
/* A query past the last reads that one instead. */
#define READ_QUERY(read, tensor, from, stride, r)                                                            \
    read(tensor, (from) + LEAST(first_query + (start & grid.zero) + r, grid.shape.queries - 1) * (stride))
#define READ_QUERIES(read, tensor, from, stride)                                                             \
    (float4)(READ_QUERY(read, tensor, from, stride, 0), READ_QUERY(read, tensor, from, stride, 1),           \
             READ_QUERY(read, tensor, from, stride, 2), READ_QUERY(read, tensor, from, stride, 3))
#define OWN_KEY(j) (first_key + j * members + member)
/* A loop that takes scores[0], and puts its result last. It is short, as no compiler is told its length. */
#define EACH_SCORE ROLLED for (int j = 0; j < ITEM_KEYS + grid.zero; j++)
#define SHIFT_IN(last)                                                                                       \
    do {                                                                                                     \
        EACH(i, ITEM_KEYS - 1) scores[i] = scores[i + 1];                                                    \
        scores[ITEM_KEYS - 1] = last;                                                                        \
    } while (0)

/* What an item carries from block to block. With FEW_REGISTERS, that waits in local memory. */
enum {
    PEAK,
    TOTAL,
    SUMS,
    STATE_QUADS = SUMS + 4
};

/* What to take from the scores before exp. It is finite until a query sees a key. */
INLINE float4 pivot_for(float4 peak) {
    return peak == -INFINITY ? 0.0F : peak;
}

#define ADD_VALUE()                                                                                          \
    do {                                                                                                     \
        const float4 features = load_quad(cursor, VALUE, grid.shape.width - read_column);                    \
        EACH(i, 4) sums[i] += LANE_OF(features, i) * shares[at];                                             \
        cursor += ROW_STRIDE(VALUE);                                                                         \
        at += teams;                                                                                         \
    } while (0)

#define STORE_QUERY(r, unused)                                                                               \
    if (first_query + r < grid.shape.queries) {                                                              \
        __global uchar *to =                                                                                 \
            output + (ROW_START(output, OUTPUT, first_query + r, -1) + column * COLUMN_STRIDE(OUTPUT));      \
        if (QUADS)                                                                                           \
            store_aligned(to, COLUMN_OF(sums, r));                                                           \
        else                                                                                                 \
            store_elements(to, COLUMN_STRIDE(OUTPUT), grid.shape.width - column, COLUMN_OF(sums, r));        \
    }

__kernel void attention_teams(ARGUMENTS) {
    __local float4 queries[4 * GROUP_SIZE + MOST_TEAMS];
    __local float4 shares[4 * GROUP_SIZE];
    __local float4 board[GROUP_SIZE];
#if FEW_REGISTERS
    __local float4 parked[STATE_QUADS][GROUP_SIZE];
#define STATE(i) parked[i][own]
#else
    float4 state[STATE_QUADS];
#define STATE(i) state[i]
#endif
    const int teams = get_local_size(0);
    const int members = get_local_size(1);
    const int team = get_local_id(0);
    const int member = get_local_id(1);
    const int own = member * teams + team;
    /* A group that has had to shrink takes fewer splits, and those after it have nothing to do. */
    const int splits = LEAST((int)grid.splits, teams);
    const int split = (int)get_global_id(0) & ((int)grid.splits - 1);
    const int split_bits = 31 - clz((int)grid.splits);
    const index_t first_query = 4 * ((index_t)get_global_id(0) >> split_bits);
    const index_t last_in_group = 4 * (((index_t)get_global_id(0) - team + teams - 1) >> split_bits) + 3;
    const index_t end = split < splits ? LEAST(grid.shape.keys, grid.shape.first_sight + last_in_group) : 0;
    const index_t column = 4 * (index_t)get_global_id(1);

    /* The odd pitch spreads the teams over the banks. */
    const int staged_depth = 4 * GROUP_SIZE >> (31 - clz(teams));
    __local float4 *own_queries = queries + team * (staged_depth + 1);
    EACH(i, STATE_QUADS) STATE(i) = i == PEAK ? -INFINITY : 0.0F;
    const int block = ITEM_KEYS * members;
    ROLLED
    for (index_t start = 0; start < end; start += splits * block) {
        const index_t first_key = start + split * block;
        float4 scores[ITEM_KEYS];
        EACH(j, ITEM_KEYS) scores[j] = 0;
        ROLLED
        for (int from = 0; from < grid.shape.depth; from += staged_depth) {
            const int depth = LEAST((int)grid.shape.depth - from, staged_depth);
            if (start == 0 || grid.shape.depth > staged_depth) {
                sync();
                ROLLED
                for (int d = member; d < ((depth + 3) & ~3); d += members) {
                    const index_t first =
                        ROW_START(query, QUERY, 0, start) +
                        (from + LEAST(d, depth - 1)) * grid.shape.column_strides[ATTENTION_QUERY];
                    const float4 features = READ_QUERIES(read_element, query, first, ROW_STRIDE(QUERY));
                    own_queries[d] = d < depth ? features * grid.numbers.scale : 0.0F;
                }
                sync();
            }
            tensor_t cursors[ITEM_KEYS];
            EACH(j, ITEM_KEYS) {
                cursors[j] = ADDRESS_OF(key, ROW_START(key, KEY, LEAST(OWN_KEY(j), end - 1), start) +
                                                 from * COLUMN_STRIDE(KEY));
            }
            ROLLED
            for (int d = 0; d < depth; d += 4) {
                float4 features[ITEM_KEYS];
                EACH(j, ITEM_KEYS) {
                    features[j] = load_quad(cursors[j], KEY, depth - d);
                    cursors[j] += 4 * COLUMN_STRIDE(KEY);
                }
                EACH(i, 4) {
                    const float4 asked = own_queries[d + i];
                    EACH(j, ITEM_KEYS) scores[j] += LANE_OF(features[j], i) * asked;
                }
            }
        }

        float4 highest = STATE(PEAK);
        EACH_SCORE {
            float4 score = scores[0];
            if (grid.shape.mask_bytes > 0) {
                const index_t from = ROW_START(mask, MASK, 0, start) +
                                     LEAST(OWN_KEY(j), end - 1) * grid.shape.column_strides[ATTENTION_MASK];
                score += grid.shape.mask_bytes == 4   ? READ_QUERIES(read_float, mask, from, ROW_STRIDE(MASK))
                         : grid.shape.mask_bytes == 2 ? READ_QUERIES(read_half, mask, from, ROW_STRIDE(MASK))
                                                      : READ_QUERIES(read_bool, mask, from, ROW_STRIDE(MASK));
            }
            /* The first of the four queries that sees this key. */
            const index_t lane = OWN_KEY(j) < end ? OWN_KEY(j) + 1 - grid.shape.first_sight - first_query : 4;
            score = (int4)(0, 1, 2, 3) < (int)clamp(lane, (index_t)0, (index_t)4) ? -INFINITY : score;
            highest = fmax(highest, score);
            SHIFT_IN(score);
        }
        board[own] = highest;
        sync();
        ROLLED
        for (int at = team; at < members * teams; at += teams)
            highest = fmax(highest, board[at]);
        const float4 kept = floats_exp_bounded(STATE(PEAK) - pivot_for(highest));
        STATE(PEAK) = highest;
        float4 total = STATE(TOTAL) * kept;
        EACH_SCORE {
            const float4 share = floats_exp_bounded(scores[0] - pivot_for(highest));
            SHIFT_IN(share);
            shares[j * members * teams + own] = share;
            total += share;
        }
        STATE(TOTAL) = total;
        sync();

        float4 sums[4];
        EACH(i, 4) sums[i] = STATE(SUMS + i) * kept;
        const index_t read_column = LEAST(column + (start & grid.zero), (grid.shape.width - 1) & ~3);
        tensor_t cursor = ADDRESS_OF(value, ROW_START(value, VALUE, LEAST(first_key, end - 1), start) +
                                                read_column * COLUMN_STRIDE(VALUE));
        int left = (int)clamp(end - first_key, (index_t)0, (index_t)block);
        int at = team;
        ROLLED
        for (; left >= 4; left -= 4)
            EACH(j, 4) ADD_VALUE();
        ROLLED
        for (; left > 0; left--)
            ADD_VALUE();
        EACH(i, 4) STATE(SUMS + i) = sums[i];
    }

    /* The splits come to one scale, and the first adds them up. */
    board[own] = STATE(PEAK);
    sync();
    float4 highest = -INFINITY;
    ROLLED
    for (int i = 0; i < splits; i++)
        highest = fmax(highest, board[(own & -splits) + i]);
    const float4 kept = floats_exp_bounded(STATE(PEAK) - pivot_for(highest));
    queries[own] = STATE(TOTAL) * kept;
    float4 sums[4];
    EACH(i, 4) shares[i * GROUP_SIZE + own] = sums[i] = STATE(SUMS + i) * kept;
    sync();
    if ((((int)get_global_id(0) + (int)grid.zero) & ((int)grid.splits - 1)) > 0 || column >= grid.shape.width)
        return;
    float4 total = 0;
    ROLLED
    for (int other = 0; other < splits; other++) {
        EACH(i, 4) sums[i] += other > 0 ? shares[i * GROUP_SIZE + own + other] : 0.0F;
        ROLLED
        for (int at = team + other; at < members * teams; at += teams)
            total += queries[at];
    }
    const float4 factor = 1.0F / (total < grid.numbers.least_total ? grid.numbers.least_total : total);
    EACH(i, 4) sums[i] *= factor;
    REPEAT(4, STORE_QUERY, 0)
}
