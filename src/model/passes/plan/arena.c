/* Places roots in one buffer, so that only those which are never alive together share bytes. The largest go
 * first, each into the lowest gap that is free for all its life, unless two threads are better served by
 * slots. */
#include "model/passes/plan/passes.h"

#include "base/integer.h"
#include "model/passes/plan/occupancy.h"

#include <stdlib.h>

enum {
    ALIGNMENT = 128,
    /* Threads do not share the work on a smaller tensor. */
    LEAST_SHARED_BYTES = 16 << 10,
    MOST_SLOTS = 32,
    /* What the slots may take beyond the bytes that are alive at once. */
    MOST_SPARE_BYTES = 8 << 20,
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

/* Each of two threads works on one half of a tensor, and taking a cache line from the other core costs
 * several times as much as writing it. So tensors that share a slot are centred in it, and each half of the
 * slot stays with one core. Returns how many of the first tenants it has placed. */
static size_t centre_in_slots(graph *g, const tenant *tenants, size_t count) {
    const dlp_device_info *device = dlp_context_device(g->devices.device);
    if (g->has_budget || device->backend != DLP_BACKEND_CPU || device->compute_units != 2)
        return 0;
    uint32_t *busy = dlpi_graph_keep(g, NULL, ((size_t)g->step_count + 1) * sizeof *busy);
    int64_t bounds[MOST_SLOTS + 1] = {0};
    int32_t slots = 0;
    const tenant *each = tenants;
    for (; busy && each < tenants + count && each->bytes >= LEAST_SHARED_BYTES; each++) {
        uint32_t taken = 0;
        for (int32_t step = each->first_step; step <= each->last_step; step++)
            taken |= busy[step];
        if (taken == UINT32_MAX)
            return 0;
        const int32_t slot = __builtin_ctz(~taken);
        if (slot == slots)
            bounds[++slots] = saturating_add(bounds[slot], each->bytes);
        if (bounds[slots] - MOST_SPARE_BYTES > g->live_bytes)
            return 0;
        for (int32_t step = each->first_step; step <= each->last_step; step++)
            busy[step] |= UINT32_C(1) << slot;
        const int64_t margin = (bounds[slot + 1] - bounds[slot] - each->bytes) / 2;
        each->root->arena_offset = bounds[slot] + margin / ALIGNMENT * ALIGNMENT;
    }
    g->arena_bytes = bounds[slots];
    return (size_t)(each - tenants);
}

void dlpi_graph_allocate(graph *g) {
    tenant *tenants = dlpi_region_take(&g->memory, (size_t)g->value_count * sizeof *tenants);
    if (!tenants)
        return;
    const size_t count = find_lifetimes(g, tenants);
    qsort(tenants, count, sizeof *tenants, largest_first);
    measure_live_bytes(g, tenants, count);
    const tenant *each = tenants + centre_in_slots(g, tenants, count);
    const int64_t start = g->arena_bytes;
    occupancy *taken = dlpi_occupancy_create(&g->memory, g->step_count + 1);
    for (; each < tenants + count && dlpi_graph_is_sound(g); each++) {
        each->root->arena_offset =
            saturating_add(start, dlpi_occupy(taken, each->first_step, each->last_step + 1, each->bytes));
        g->arena_bytes = max_i64(g->arena_bytes, saturating_add(each->root->arena_offset, each->bytes));
    }
}
