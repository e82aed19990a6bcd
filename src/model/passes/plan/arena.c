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
    return round_up(min_i64(value_elements(root) * dlp_dtype_size(root->tensor.dtype), INT64_MAX - ALIGNMENT),
                    ALIGNMENT);
}

typedef struct tenant {
    graph_value *root;
    int64_t bytes;
    int32_t first_step, last_step;
} tenant;

/* Steps count from 1, so that 0 marks a value that is never touched. Returns how many roots need room. */
static size_t find_lifetimes(graph *g, tenant *tenants) {
    size_t count = 0;
    for (const graph_node *node = g->first; node; node = node->next) {
        g->step_count++;
        for (int32_t i = 0; i < node->input_count + node->output_count; i++) {
            const graph_value *value =
                i < node->input_count ? node->inputs[i] : node->outputs[i - node->input_count];
            if (!value || value->constant)
                continue;
            graph_value *root = value->root;
            if (root->first_step == 0 && root->storage == STORAGE_ARENA && value_elements(root) > 0)
                tenants[count++] = (tenant){root, room_for(root), .first_step = g->step_count};
            root->first_step = root->first_step ? root->first_step : g->step_count;
            root->last_step = g->step_count;
        }
    }
    dlpi_graph_find_chains(g);
    for (size_t i = 0; i < count; i++)
        tenants[i].last_step = tenants[i].root->last_step;
    return count;
}

static int largest_first(const void *first, const void *second) {
    const tenant *a = first;
    const tenant *b = second;
    return a->bytes != b->bytes ? (a->bytes < b->bytes) - (a->bytes > b->bytes)
                                : a->first_step - b->first_step;
}

static void measure_live_bytes(graph *g, const tenant *tenants, size_t count) {
    int64_t *changes = dlpi_graph_keep(g, NULL, ((size_t)g->step_count + 2) * sizeof *changes);
    for (const tenant *each = tenants; changes && each < tenants + count; each++) {
        changes[each->first_step] = saturating_add(changes[each->first_step], each->bytes);
        changes[each->last_step + 1] = saturating_sub(changes[each->last_step + 1], each->bytes);
    }
    int64_t live = 0;
    for (int32_t step = 1; changes && step <= g->step_count; step++) {
        live = saturating_add(live, changes[step]);
        g->live_bytes = max_i64(g->live_bytes, live);
    }
}

void dlpi_graph_allocate(graph *g) {
    tenant *tenants = dlpi_region_take(&g->memory, (size_t)g->value_count * sizeof *tenants);
    if (!tenants)
        return;
    const size_t count = find_lifetimes(g, tenants);
    qsort(tenants, count, sizeof *tenants, largest_first);
    occupancy *taken = dlpi_occupancy_create(&g->memory, g->step_count + 1);
    for (const tenant *each = tenants; each < tenants + count && dlpi_graph_is_sound(g); each++) {
        each->root->arena_offset = dlpi_occupy(taken, each->first_step, each->last_step + 1, each->bytes);
        g->arena_bytes = max_i64(g->arena_bytes, saturating_add(each->root->arena_offset, each->bytes));
    }
    measure_live_bytes(g, tenants, count);
}
