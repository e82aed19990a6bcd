/* Each entry of a scatter's list claims its place, and the last one keeps it. */
#include "kernels/scatter/claims.cl"

__kernel void scatter_claim(ARGUMENTS) {
    const index_t id = get_global_id(0);
    __global index_t *entries = (__global index_t *)list;
    if (id >= count || entries[2 * id] == FILL)
        return;
    const index_t chosen = entries[2 * id];
    for (uint slot = first_slot(chosen, count);; slot = next_slot(slot, count)) {
        __global int *claim = CLAIMS_OF(entries, count) + slot;
        const int claimant = atomic_cmpxchg(claim, UNCLAIMED, (int)id);
        if (claimant == UNCLAIMED)
            return;
        if (entries[2 * (index_t)claimant] == chosen) {
            atomic_max(claim, (int)id);
            return;
        }
    }
}
