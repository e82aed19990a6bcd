/* One round of a stable merge sort of a scatter's list, by the offsets that the indices choose. It merges
 * WAYS runs into one, and an entry finds its place by searching the others. */
typedef struct {
    index_t count, run;
} merge_params;

__kernel void scatter_merge(ARGUMENTS) {
    const index_t id = get_global_id(0);
    if (id >= params.count)
        return;
    __global const index_t *entries = (__global const index_t *)ADDRESS_OF(list, 0);
    const index_t key = entries[2 * id];
    const index_t own = id & -params.run;
    const index_t first = id & -(WAYS * params.run);
    index_t place = first + id - own;
    for (index_t other = first; other < LEAST(first + WAYS * params.run, params.count); other += params.run) {
        index_t low = other;
        for (index_t high = other == own ? low : LEAST(other + params.run, params.count); low < high;) {
            const index_t middle = low + (high - low) / 2;
            if (entries[2 * middle] < key || (entries[2 * middle] == key && other < own))
                low = middle + 1;
            else
                high = middle;
        }
        place += low - other;
    }
    __global index_t *to = (__global index_t *)merged + 2 * place;
    to[0] = key;
    to[1] = entries[2 * id + 1];
}
