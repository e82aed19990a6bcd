#include "backend/cpu/store_race.h"

enum {
    TURN_RUNS = 4,
    TRIAL_TURNS = 2, /* of each kind of store; the first only fills or empties the caches */
    TURNS_BETWEEN_TRIALS = 128,
};

void dlpi_race_record(store_race *race, double seconds) {
    double *best = race->is_cached ? &race->cached_seconds : &race->streamed_seconds;
    if (race->runs % TURN_RUNS == 0 || seconds < *best)
        *best = seconds;
    race->runs = (race->runs + 1) % (TURN_RUNS * TURNS_BETWEEN_TRIALS);
    if (race->runs % TURN_RUNS != 0)
        return;
    /* Streaming must win clearly, because it also slows whatever reads the output next. */
    const int32_t turn = race->runs / TURN_RUNS;
    race->is_cached =
        turn < 2 * TRIAL_TURNS ? turn >= TRIAL_TURNS : race->streamed_seconds > 0.9 * race->cached_seconds;
}

store_race *dlpi_race_find(recent_races *recent, uint64_t signature) {
    for (int32_t i = 0; i < RECENT_RACES; i++)
        if (recent->signatures[i] == signature)
            return &recent->races[i];
    const int32_t place = recent->oldest;
    recent->oldest = (place + 1) % RECENT_RACES;
    recent->signatures[place] = signature;
    recent->races[place] = (store_race){0};
    return &recent->races[place];
}
