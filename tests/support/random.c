#include "support/random.h"

#include "support/targets.h"

#include <stdlib.h>
#include <string.h>

/* The CPU has the most loops to reach. On OpenCL a case may compile a program, which is far slower. */
static const int32_t usual_cases[] = {
    [DLP_BACKEND_OPENCL] = 22, [DLP_BACKEND_CPU] = 1500, [DLP_BACKEND_REFERENCE] = 300};

/* SplitMix64. */
static uint64_t random_bits(random_source *random) {
    random->state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t bits = random->state;
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

int64_t random_between(random_source *random, int64_t low, int64_t high) {
    return low + (int64_t)(random_bits(random) % (uint64_t)(high - low + 1));
}

bool random_chance(random_source *random, int32_t percent) {
    return random_between(random, 0, 99) < percent;
}

void random_fill(random_source *random, uint8_t *data, int64_t bytes) {
    int64_t done = 0;
    for (; done + 8 <= bytes; done += 8) {
        const uint64_t bits = random_bits(random);
        memcpy(data + done, &bits, sizeof bits);
    }
    for (; done < bytes; done++)
        data[done] = (uint8_t)random_bits(random);
}

int64_t random_length(random_source *random, int64_t limit) {
    static const int64_t edges[] = {16, 16, 32, 32, 48, 64, 64, 96, 128, 192, 256};
    const int64_t edge = RANDOM_PICK(random, edges);
    if (edge < limit && random_chance(random, 50))
        return edge + random_between(random, -1, 1);
    const int64_t longest = random_chance(random, 30) ? 8 : 300;
    return random_between(random, 1, limit < 1 ? 1 : limit < longest ? limit : longest);
}

int32_t random_rank(random_source *random) {
    return (int32_t)(random_chance(random, 75) ? random_between(random, 2, 4)
                                               : random_between(random, 0, DLP_MAX_RANK));
}

dlp_shape random_shape(random_source *random, int32_t rank, int64_t elements) {
    dlp_shape shape = {.rank = rank};
    if (rank == 0)
        return shape;
    /* One of the three inner axes takes whatever the others leave. */
    const int32_t longest = (int32_t)random_between(random, rank > 3 ? rank - 3 : 0, rank - 1);
    int64_t left = elements;
    for (int32_t axis = rank - 1; axis >= 0; axis--) {
        if (axis == longest)
            continue;
        if (axis == rank - 1 && random_chance(random, 55))
            shape.dims[axis] = random_between(random, 1, random_chance(random, 60) ? 4 : 8);
        else if (axis < rank - 3)
            shape.dims[axis] = random_between(random, 1, left > 8 ? 3 : 1);
        else
            shape.dims[axis] = random_length(random, left / 8);
        left /= shape.dims[axis];
    }
    shape.dims[longest] = left < 300 ? random_length(random, 2 * left) : left + random_between(random, 0, 63);
    return shape;
}

/* Sizes go round a cycle, so that even a few cases meet the scalar, the vector and the threaded loops. */
static int64_t job_bytes(int64_t number) {
    static const int64_t cycle[] = {40000, 64, 300000, 12000, 700, 70000, 200, 3000, 24000, 1500, 6000};
    return number % 200 == 5 ? 1500000 : cycle[number % COUNT_OF(cycle)];
}

static double setting(const char *name, double otherwise) {
    const char *text = getenv(name);
    if (!text || !*text)
        return otherwise;
    char *end = NULL;
    const double value = strtod(text, &end);
    EXPECT(*end == '\0' && value >= 0, "%s is \"%s\", not a number from 0 up", name, text);
    return value;
}

double case_scale(void) {
    return setting("DLPRIM_TEST_SCALE", 1);
}

void for_each_random_case(int32_t target, const char *salt, void (*check)(random_case *)) {
    for_some_random_cases(target, salt, 1, check);
}

void for_some_random_cases(int32_t target, const char *salt, double share, void (*check)(random_case *)) {
    const int64_t count = (int64_t)(usual_cases[target_at(target)->backend] * share * case_scale());
    const int64_t only = (int64_t)setting("DLPRIM_TEST_CASE", -1);
    const int64_t seed = (int64_t)setting("DLPRIM_TEST_SEED", 1);
    random_source salted = {(uint64_t)seed};
    for (const char *letter = salt; *letter; letter++)
        salted.state = random_bits(&salted) + (uint8_t)*letter;

    const int64_t first = only < 0 ? 0 : only;
    const int64_t end = only < 0 && count > 0 ? count : first + 1;
    for (int64_t number = first; number < end; number++) {
        forget_case();
        describe_case("DLPRIM_TEST_TARGETS=%s DLPRIM_TEST_SEED=%" PRId64 " DLPRIM_TEST_CASE=%" PRId64,
                      target_at(target)->name, seed, number);
        random_case next = {.target = target, .random = {salted.state + (uint64_t)number}};
        next.dtype = random_chance(&next.random, 20)
                         ? DLP_UINT8
                         : (dlp_dtype)random_between(&next.random, 0, DLP_DTYPE_COUNT - 1);
        next.elements = job_bytes(number) / dlp_dtype_size(next.dtype);
        check(&next);
    }
}
