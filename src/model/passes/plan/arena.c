/* Places roots in one buffer, so that only those which are never alive together share bytes. The largest go
 * first, each into the lowest gap that is free for all its life. */
#include "model/passes/plan/passes.h"

#include "base/integer.h"
#include "model/passes/plan/occupancy.h"

#include <stdlib.h>

enum {
    ALIGNMENT = 128
};

static int64_t room_for(const graph_value *root) {
    return round_up(min_i64(dlp_tensor_bytes(&root->tensor), INT64_MAX - ALIGNMENT), ALIGNMENT);
}

static void touch(const graph_value *value, int32_t step) {
    if (!value || value->constant)
        return;
    if (value->root->first_step == 0)
        value->root->first_step = step;
    value->root->last_step = step;
}

/* Steps count from 1, so that 0 marks a value that is never touched. */
static void find_lifetimes(graph *g) {
    for (const graph_node *node = g->first; node; node = node->next) {
        g->step_count++;
        for (int32_t i = 0; i < node->input_count; i++)
            touch(node->inputs[i], g->step_count);
        for (int32_t i = 0; i < node->output_count; i++)
            touch(node->outputs[i], g->step_count);
    }
}

static bool needs_room(const graph_value *value) {
    return value->first_step > 0 && value->storage == STORAGE_ARENA && room_for(value) > 0;
}

static int largest_first(const void *first, const void *second) {
    const graph_value *a = *(graph_value *const *)first;
    const graph_value *b = *(graph_value *const *)second;
    return room_for(a) != room_for(b) ? (room_for(a) < room_for(b)) - (room_for(a) > room_for(b))
                                      : a->first_step - b->first_step;
}

static void measure_live_bytes(graph *g, graph_value *const *roots, size_t count) {
    int64_t *changes = dlpi_graph_keep(g, NULL, ((size_t)g->step_count + 2) * sizeof *changes);
    for (size_t i = 0; changes && i < count; i++) {
        changes[roots[i]->first_step] = saturating_add(changes[roots[i]->first_step], room_for(roots[i]));
        changes[roots[i]->last_step + 1] =
            saturating_sub(changes[roots[i]->last_step + 1], room_for(roots[i]));
    }
    int64_t live = 0;
    for (int32_t step = 1; changes && step <= g->step_count; step++) {
        live = saturating_add(live, changes[step]);
        g->live_bytes = max_i64(g->live_bytes, live);
    }
}

void dlpi_graph_allocate(graph *g) {
    find_lifetimes(g);
    size_t count = 0;
    for (const graph_value *value = g->values; value; value = value->next)
        count += needs_room(value);
    graph_value **roots = dlpi_graph_keep(g, NULL, count * sizeof(graph_value *));
    if (!roots)
        return;
    count = 0;
    for (graph_value *value = g->values; value; value = value->next)
        if (needs_room(value))
            roots[count++] = value;
    qsort(roots, count, sizeof(graph_value *), largest_first);
    occupancy *taken = NULL;
    dlpi_graph_check(g, dlpi_occupancy_create(g->step_count + 1, &taken));
    for (size_t i = 0; i < count && dlpi_graph_is_sound(g); i++) {
        graph_value *root = roots[i];
        dlpi_graph_check(g, dlpi_occupy(taken, root->first_step, root->last_step + 1, room_for(root),
                                        &root->arena_offset));
        g->arena_bytes = max_i64(g->arena_bytes, saturating_add(root->arena_offset, room_for(root)));
    }
    dlpi_occupancy_release(taken);
    measure_live_bytes(g, roots, count);
}
