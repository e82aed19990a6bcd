/* Whether streaming pays depends on how much of a shared cache the job really gets, which no query tells. So
 * a streamed launch that runs again and again tries ordinary stores now and then, and keeps the faster kind.
 */
#ifndef DLPRIM_BACKEND_CPU_STORE_RACE_H
#define DLPRIM_BACKEND_CPU_STORE_RACE_H

#include <stdbool.h>
#include <stdint.h>

#define RECENT_RACES 8

/* It starts zeroed. */
typedef struct store_race {
    int32_t runs;
    bool is_cached;                          /* the next run takes ordinary stores */
    double streamed_seconds, cached_seconds; /* the best of each kind's latest turn */
} store_race;

void dlpi_race_record(store_race *race, double seconds);

typedef struct recent_races {
    uint64_t signatures[RECENT_RACES];
    store_race races[RECENT_RACES];
    int32_t oldest;
} recent_races;

/* A signature that is not there starts a new race, in place of the oldest. */
store_race *dlpi_race_find(recent_races *recent, uint64_t signature);

#endif
