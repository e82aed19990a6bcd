/* A segment tree over the steps, whose nodes hold merged spans of bytes. */
#include "model/passes/plan/occupancy.h"

#include "base/integer.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A set with more gives up its smallest gap, which wastes those bytes but bounds the work. */
    MOST_SPANS = 32,
    /* A range of steps meets at most four nodes at each level. */
    MOST_VISITS = 4 * 32,
};

typedef struct span {
    int64_t begin, end;
} span;

/* In order, with gaps between them. */
typedef struct span_set {
    span *spans;
    int32_t count, capacity;
} span_set;

typedef struct tree_node {
    span_set throughout; /* taken for all of the node's steps, and not so for its parent's */
    span_set sometime;   /* those, and what its descendants have */
} tree_node;

struct occupancy {
    region *memory;
    int64_t leaves;
    span found[MOST_VISITS * MOST_SPANS];
    tree_node *nodes; /* the root is 1, and the children of n are 2n and 2n + 1 */
};

typedef struct visit {
    tree_node *node;
    bool is_covered; /* the range holds all its steps */
} visit;

occupancy *dlpi_occupancy_create(region *memory, int32_t steps) {
    int64_t leaves = 1;
    while (leaves < steps)
        leaves *= 2;
    occupancy *taken = dlpi_region_take(memory, sizeof *taken);
    tree_node *nodes = dlpi_region_keep(memory, NULL, 2 * (size_t)leaves * sizeof *nodes);
    if (!nodes)
        return NULL;
    taken->memory = memory;
    taken->leaves = leaves;
    taken->nodes = nodes;
    return taken;
}

// NOLINTNEXTLINE(misc-no-recursion): one level for each of the tree's
static void list_visits(occupancy *taken, int64_t node, span own, span steps, visit *visits, int32_t *count) {
    if (steps.end <= own.begin || own.end <= steps.begin)
        return;
    const bool is_covered = steps.begin <= own.begin && own.end <= steps.end;
    visits[(*count)++] = (visit){&taken->nodes[node], is_covered};
    if (is_covered)
        return;
    const int64_t middle = (own.begin + own.end) / 2;
    list_visits(taken, 2 * node, (span){own.begin, middle}, steps, visits, count);
    list_visits(taken, 2 * node + 1, (span){middle, own.end}, steps, visits, count);
}

/* Spans `first` up to `end` become this one. */
static void replace_spans(span_set *set, int32_t first, int32_t end, span joined) {
    if (end != first + 1 && end < set->count)
        memmove(set->spans + first + 1, set->spans + end, (size_t)(set->count - end) * sizeof(span));
    set->spans[first] = joined;
    set->count += 1 - (end - first);
}

static void close_smallest_gap(span_set *set) {
    const span *spans = set->spans;
    int32_t best = 0;
    for (int32_t i = 1; i + 1 < set->count; i++)
        if (spans[i + 1].begin - spans[i].end < spans[best + 1].begin - spans[best].end)
            best = i;
    replace_spans(set, best, best + 2, (span){spans[best].begin, spans[best + 1].end});
}

static void add_span(region *memory, span_set *set, span added) {
    if (set->count == set->capacity) {
        span *grown = dlpi_region_take(memory, (2 * (size_t)set->capacity + 2) * sizeof *grown);
        if (!grown)
            return;
        for (int32_t i = 0; i < set->count; i++)
            grown[i] = set->spans[i];
        *set = (span_set){grown, set->count, 2 * set->capacity + 2};
    }
    int32_t first = 0;
    while (first < set->count && set->spans[first].end < added.begin)
        first++;
    int32_t end = first;
    for (; end < set->count && set->spans[end].begin <= added.end; end++)
        added = (span){min_i64(added.begin, set->spans[end].begin), max_i64(added.end, set->spans[end].end)};
    replace_spans(set, first, end, added);
    if (set->count > MOST_SPANS)
        close_smallest_gap(set);
}

static int by_begin(const void *a, const void *b) {
    return (((const span *)a)->begin > ((const span *)b)->begin) -
           (((const span *)a)->begin < ((const span *)b)->begin);
}

/* There are usually a few. */
static void sort_spans(span *spans, size_t count) {
    if (count > MOST_SPANS) {
        qsort(spans, count, sizeof(span), by_begin);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        const span moved = spans[i];
        size_t place = i;
        for (; place > 0 && spans[place - 1].begin > moved.begin; place--)
            spans[place] = spans[place - 1];
        spans[place] = moved;
    }
}

int64_t dlpi_occupy(occupancy *taken, int32_t begin, int32_t end, int64_t bytes) {
    visit visits[MOST_VISITS];
    int32_t visit_count = 0;
    list_visits(taken, 1, (span){0, taken->leaves}, (span){begin, end}, visits, &visit_count);
    size_t count = 0;
    for (int32_t i = 0; i < visit_count; i++) {
        const span_set *set = visits[i].is_covered ? &visits[i].node->sometime : &visits[i].node->throughout;
        for (int32_t k = 0; k < set->count; k++)
            taken->found[count++] = set->spans[k];
    }
    sort_spans(taken->found, count);
    int64_t offset = 0;
    for (size_t i = 0; i < count && taken->found[i].begin < saturating_add(offset, bytes); i++)
        offset = max_i64(offset, taken->found[i].end);

    const span added = {offset, saturating_add(offset, bytes)};
    for (int32_t i = 0; i < visit_count; i++) {
        add_span(taken->memory, &visits[i].node->sometime, added);
        if (visits[i].is_covered)
            add_span(taken->memory, &visits[i].node->throughout, added);
    }
    return offset;
}
