/* The inner loops of reductions of integers and doubles: one template, made for each fold and lane type.
 * Their data is contiguous, and their totals are values of the lanes' type. */
#ifndef DLPRIM_BACKEND_CPU_REDUCE_TYPED_LOOPS_H
#define DLPRIM_BACKEND_CPU_REDUCE_TYPED_LOOPS_H

#include "backend/cpu/typed_lanes.h"
#include "simd/reduce/integers.h"

typedef enum typed_fold {
    TYPED_SUM,
    TYPED_MAX,
    TYPED_PRODUCT,
    TYPED_ABS,
    TYPED_SQUARE,
    TYPED_FOLDS,
} typed_fold;

/* `count` lines of `bytes` bytes, `stride` apart. A loop reads the vector that ends a line, so what comes
 * before a shorter line must be readable. */
typedef struct typed_lines {
    const uint8_t *from;
    index_t bytes, count, stride;
} typed_lines;

typedef struct typed_rule {
    ints flip;    /* makes any order that of a signed maximum */
    ints neutral; /* the total of nothing */
    bool last_wins, exclusive;
} typed_rule;

ALWAYS_INLINE ints typed_joined(typed_fold fold, lane_type type, ints a, ints b) {
    if (fold == TYPED_MAX)
        return typed_max(type, a, b);
    return fold == TYPED_PRODUCT ? typed_mul(type, a, b) : typed_add(type, a, b);
}

ALWAYS_INLINE ints typed_term(typed_fold fold, lane_type type, ints flip, const uint8_t *from) {
    const ints x = ints_load(from) ^ flip;
    return fold == TYPED_ABS ? typed_abs(type, x) : fold == TYPED_SQUARE ? typed_mul(type, x, x) : x;
}

/* Folds each line into its own total. */
ALWAYS_INLINE void fold_along(typed_fold fold, lane_type type, const typed_rule *rule, typed_lines lines,
                              uint8_t *totals) {
    const ints flip = fold == TYPED_MAX ? rule->flip : (ints){0};
    const ints neutral = rule->neutral ^ flip;
    const index_t whole = (lines.bytes - 1) & -LANES_BYTES;
    const ints tail = last_bytes(lines.bytes - whole);
    for (index_t line = 0; line < lines.count; line++, totals += lane_width(type)) {
        const uint8_t *from = lines.from + line * lines.stride;
        ints total =
            typed_select(tail, typed_term(fold, type, flip, from + lines.bytes - LANES_BYTES), neutral);
        index_t at = 0;
        for (; (fold <= TYPED_MAX || type == LANE_DOUBLE) && at + 4 * LANES_BYTES <= whole;
             at += 4 * LANES_BYTES) {
            ints terms[4];
            UNROLL
            for (index_t i = 0; i < 4; i++)
                terms[i] = typed_term(fold, type, flip, from + at + i * LANES_BYTES);
            total = typed_joined(fold, type, total,
                                 typed_joined(fold, type, typed_joined(fold, type, terms[0], terms[1]),
                                              typed_joined(fold, type, terms[2], terms[3])));
        }
        for (; at < whole; at += LANES_BYTES)
            total = typed_joined(fold, type, total, typed_term(fold, type, flip, from + at));
        UNROLL
        for (int32_t level = 5; level >= 0; level--)
            if (1 << level < LANES_BYTES && 1 << level >= lane_width(type))
                total = typed_joined(fold, type, total, bytes_moved_down(total, 1 << level));
        total = typed_joined(fold, type, typed_splat(type, bits_at(totals, lane_width(type))) ^ flip, total);
        put_bits(totals, lane_width(type), ((LANES(uint64_t))(total ^ flip))[0]);
    }
}

/* Runs over the vectors of a line of totals. The last steps back to end in place, and so must start from
 * what the totals were before the others changed them. */
#define EACH_TOTAL(totals, bytes)                                                                            \
    const ints last_total = ints_load((totals) + (bytes)-LANES_BYTES);                                       \
    for (index_t next = 0, at = LEAST(0, (bytes)-LANES_BYTES); next < (bytes);                               \
         next += LANES_BYTES, at = LEAST(next, (bytes)-LANES_BYTES))
#define TOTAL_AT(totals) (at == next ? ints_load((totals) + at) : last_total)

/* Folds the lines into one line of totals. */
ALWAYS_INLINE void fold_across(typed_fold fold, lane_type type, const typed_rule *rule, typed_lines lines,
                               uint8_t *totals) {
    const ints flip = fold == TYPED_MAX ? rule->flip : (ints){0};
    EACH_TOTAL(totals, lines.bytes) {
        ints total = TOTAL_AT(totals) ^ flip;
        index_t line = 0;
        for (; fold <= TYPED_MAX && line + 2 <= lines.count; line += 2) {
            const uint8_t *from = lines.from + line * lines.stride + at;
            total = typed_joined(fold, type, total,
                                 typed_joined(fold, type, typed_term(fold, type, flip, from),
                                              typed_term(fold, type, flip, from + lines.stride)));
        }
        for (; line < lines.count; line++)
            total = typed_joined(fold, type, total,
                                 typed_term(fold, type, flip, lines.from + line * lines.stride + at));
        ints_store(totals + at, total ^ flip);
    }
}

/* Whether `x`, which comes later, takes the place of `best`. `last_wins` is all ones or none. */
ALWAYS_INLINE ints typed_wins(lane_type type, ints x, ints best, ints last_wins) {
    return typed_greater(type, x, best) | (typed_equal(type, x, best) & last_wins) |
           (typed_are_nan(type, x) & (last_wins | ~typed_are_nan(type, best)));
}

/* fold_across for a maximum of under 256 lines. A lane of `winners` is 1 more than the line that the new
 * total came from, or 0. */
ALWAYS_INLINE void find_across(lane_type type, const typed_rule *rule, typed_lines lines, uint8_t *totals,
                               uint8_t *winners) {
    const lane_type counter = LEAST(type, LANE_64);
    const ints flip = rule->flip;
    const ints last_wins = ints_splat(-(int32_t)rule->last_wins);
    EACH_TOTAL(totals, lines.bytes) {
        ints best = TOTAL_AT(totals) ^ flip;
        ints winner = {0};
        ints number = {0};
        for (index_t line = 0; line < lines.count; line++) {
            const ints x = ints_load(lines.from + line * lines.stride + at) ^ flip;
            const ints wins = typed_wins(type, x, best, last_wins);
            number = typed_add(counter, number, typed_splat(counter, 1));
            best = typed_select(wins, x, best);
            winner = typed_select(wins, number, winner);
        }
        ints_store(totals + at, best ^ flip);
        ints_store(winners + at, winner);
    }
}

/* If the line's maximum `peak` takes the place of `best`, this returns its index, and otherwise -1. */
ALWAYS_INLINE index_t find_along(lane_type type, const typed_rule *rule, const uint8_t *from, index_t bytes,
                                 uint64_t peak, uint64_t best) {
    const ints wanted = typed_splat(type, peak);
    if (!(typed_wins(type, wanted ^ rule->flip, typed_splat(type, best) ^ rule->flip,
                     ints_splat(-(int32_t)rule->last_wins))[0] &
          1))
        return -1;
    for (index_t done = 0;; done += LANES_BYTES) {
        const index_t end = rule->last_wins ? max_i64(bytes - done, LEAST(bytes, LANES_BYTES))
                                            : LEAST(done + LANES_BYTES, bytes);
        const ints x = ints_load(from + end - LANES_BYTES);
        const ints found =
            (typed_equal(type, x, wanted) | typed_are_nan(type, x)) & last_bytes(LEAST(bytes, LANES_BYTES));
        const uint32_t words = lanes_mask(~(found == 0));
        if (words == 0)
            continue;
        const int32_t word = rule->last_wins ? 31 - __builtin_clz(words) : __builtin_ctz(words);
        const uint32_t bits = (uint32_t)found[word];
        const int32_t bit = rule->last_wins ? 31 - __builtin_clz(bits) : __builtin_ctz(bits);
        return (end - LANES_BYTES + 4 * (index_t)word + bit / 8) / lane_width(type);
    }
}

/* Running sums down lines that are at least a vector long. */
ALWAYS_INLINE void scan_across(lane_type type, const typed_rule *rule, typed_lines lines, uint8_t *totals,
                               uint8_t *to, index_t to_stride) {
    const bool exclusive = rule->exclusive;
    EACH_TOTAL(totals, lines.bytes) {
        ints total = TOTAL_AT(totals);
        for (index_t line = 0; line < lines.count; line++) {
            const ints before = total;
            total = typed_add(type, total, ints_load(lines.from + line * lines.stride + at));
            ints_store(to + line * to_stride + at, exclusive ? before : total);
        }
        ints_store(totals + at, total);
    }
}

ALWAYS_INLINE uint64_t scalar_add(lane_type type, uint64_t a, uint64_t b) {
    return type == LANE_DOUBLE ? bits_of(real_of(a) + real_of(b)) : a + b;
}

/* Running sums down lines of one element. */
ALWAYS_INLINE void scan_down(lane_type type, const typed_rule *rule, typed_lines lines, uint8_t *total,
                             uint8_t *to, index_t to_stride) {
    const index_t width = lane_width(type);
    const index_t lag = rule->exclusive;
    uint64_t whole = bits_at(total, width);
    put_bits(to, width, whole);
    const index_t written = lines.count - lag;
    _Pragma("GCC unroll 2") for (index_t line = 0; line < written; line++) {
        whole = scalar_add(type, whole, bits_at(lines.from + line * lines.stride, width));
        put_bits(to + (line + lag) * to_stride, width, whole);
    }
    if (lag && lines.count > 0)
        whole = scalar_add(type, whole, bits_at(lines.from + written * lines.stride, width));
    put_bits(total, width, whole);
}

typedef void typed_folder(const typed_rule *rule, const typed_lines *lines, uint8_t *totals);
typedef void typed_scanner(const typed_rule *rule, const typed_lines *lines, uint8_t *totals, uint8_t *to,
                           index_t to_stride);

typedef struct typed_loops {
    typed_folder *folds[TYPED_FOLDS][2]; /* along, and across */
    index_t (*find_along)(const typed_rule *rule, const uint8_t *from, index_t bytes, uint64_t peak,
                          uint64_t best);
    void (*find_across)(const typed_rule *rule, const typed_lines *lines, uint8_t *totals, uint8_t *winners);
    typed_scanner *scan_down, *scan_across;
} typed_loops;

#define DEFINE_FOLDER(way, fold, type)                                                                       \
    static void way##_##fold##_##type(const typed_rule *rule, const typed_lines *lines, uint8_t *totals) {   \
        way(TYPED_##fold, LANE_##type, rule, *lines, totals);                                                \
    }
#define DEFINE_SCANNER(way, type)                                                                            \
    static void way##_##type(const typed_rule *rule, const typed_lines *lines, uint8_t *totals, uint8_t *to, \
                             index_t to_stride) {                                                            \
        way(LANE_##type, rule, *lines, totals, to, to_stride);                                               \
    }
#define DEFINE_FOLDERS(fold, type)                                                                           \
    DEFINE_FOLDER(fold_along, fold, type) DEFINE_FOLDER(fold_across, fold, type)
#define NAME_FOLDERS(fold, type) [TYPED_##fold] = {fold_along_##fold##_##type, fold_across_##fold##_##type},
#define EACH_FOLD(f, type) f(SUM, type) f(MAX, type) f(PRODUCT, type) f(ABS, type) f(SQUARE, type)

#define DEFINE_LOOPS(type)                                                                                   \
    EACH_FOLD(DEFINE_FOLDERS, type)                                                                          \
    DEFINE_SCANNER(scan_down, type)                                                                          \
    DEFINE_SCANNER(scan_across, type)                                                                        \
    static index_t find_along_##type(const typed_rule *rule, const uint8_t *from, index_t bytes,             \
                                     uint64_t peak, uint64_t best) {                                         \
        return find_along(LANE_##type, rule, from, bytes, peak, best);                                       \
    }                                                                                                        \
    static void find_across_##type(const typed_rule *rule, const typed_lines *lines, uint8_t *totals,        \
                                   uint8_t *winners) {                                                       \
        find_across(LANE_##type, rule, *lines, totals, winners);                                             \
    }
#define NAME_LOOPS(type)                                                                                     \
    [LANE_##type] = {{EACH_FOLD(NAME_FOLDERS, type)},                                                        \
                     find_along_##type,                                                                      \
                     find_across_##type,                                                                     \
                     scan_down_##type,                                                                       \
                     scan_across_##type},
#define EACH_LANE_TYPE(f) f(8) f(16) f(32) f(64) f(DOUBLE)

EACH_LANE_TYPE(DEFINE_LOOPS)

static const typed_loops loops_by_type[LANE_TYPES] = {EACH_LANE_TYPE(NAME_LOOPS)};

#endif
