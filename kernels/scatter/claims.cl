/* A hash table that gives the last of a scatter's updates to each place. It follows the list, and has two
 * slots for each entry. A slot holds an entry's number, or is UNCLAIMED. Probing is linear. */
#define UNCLAIMED (-1)

#define CLAIMS_OF(entries, count) ((__global int *)((entries) + 2 * (count)))

INLINE uint first_slot(index_t offset, index_t count) {
    const uint mixed = ((uint)offset ^ (uint)(offset >> 16 >> 15)) * 0x9e3779b1U;
    return mul_hi((mixed ^ mixed >> 15) * 0x85ebca6bU, 2 * (uint)count);
}

INLINE uint next_slot(uint slot, index_t count) {
    return slot + 1 < 2 * (uint)count ? slot + 1 : 0;
}

INLINE bool is_superseded(__global const index_t *entries, index_t count, index_t own) {
    const index_t chosen = entries[2 * own];
    for (uint slot = first_slot(chosen, count);; slot = next_slot(slot, count)) {
        const int claimant = CLAIMS_OF(entries, count)[slot];
        if (claimant == UNCLAIMED || claimant == own)
            return false;
        if (entries[2 * (index_t)claimant] == chosen)
            return true;
    }
}
