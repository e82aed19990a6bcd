/* Seeded random cases. A case depends only on DLPRIM_TEST_SEED and its number, on every machine. */
#ifndef SUPPORT_RANDOM_H
#define SUPPORT_RANDOM_H

#include "support/expect.h"

typedef struct random_source {
    uint64_t state;
} random_source;

/* Both ends are included. */
int64_t random_between(random_source *random, int64_t low, int64_t high);
bool random_chance(random_source *random, int32_t percent);
void random_fill(random_source *random, uint8_t *data, int64_t bytes);

#define RANDOM_PICK(random, array) ((array)[random_between(random, 0, COUNT_OF(array) - 1)])

/* From 1 to `limit`, often at the edge of a vector or a tile. */
int64_t random_length(random_source *random, int64_t limit);

/* Mostly the low ranks that real tensors have. */
int32_t random_rank(random_source *random);

/* A shape of roughly that many elements, whose last axis is often a pixel or a very long row. */
dlp_shape random_shape(random_source *random, int32_t rank, int64_t elements);

typedef struct random_case {
    int32_t target;
    random_source random;
    dlp_dtype dtype;
    int64_t elements; /* how large to make the job: from a few bytes to megabytes */
} random_case;

/* Calls `check` for each of the target's cases. `salt` gives each suite cases of its own. */
void for_each_random_case(int32_t target, const char *salt, void (*check)(random_case *));

/* The same with `share` of the usual number, for operators whose cases are slow or each need a program. */
void for_some_random_cases(int32_t target, const char *salt, double share, void (*check)(random_case *));

/* DLPRIM_TEST_SCALE: how many times the usual number of cases to run. */
double case_scale(void);

#endif
