/* The recorded cases in tests/cases/, whose README gives the format. */
#ifndef SUPPORT_RECORDED_H
#define SUPPORT_RECORDED_H

#include "support/operators.h"

typedef struct recorded_case {
    int32_t target;
    dlp_dtype dtype;
    const char *call;                  /* the input's shape and the parameters */
    const char *outputs[MAX_OPERANDS]; /* or the one word "refused" */
    int32_t output_count;
} recorded_case;

/* Calls `check` for the target's cases in cases/NAME.txt. */
void for_each_recorded_case(int32_t target, const char *name, void (*check)(const recorded_case *));

/* The case's parameters. One that is absent is empty, 0 or false. */
dlp_ints case_ints(const recorded_case *recorded, const char *key);
int64_t case_int(const recorded_case *recorded, const char *key);
bool case_has(const recorded_case *recorded, const char *word);

/* The operator, its validate-only form and its view form all give what was recorded. */
void expect_recorded_result(const recorded_case *recorded, const test_operator *op, const void *params);

#endif
