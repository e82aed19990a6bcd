/* Assertions that say which case failed. Unlike Check's own they cost nothing when they hold. */
#ifndef SUPPORT_EXPECT_H
#define SUPPORT_EXPECT_H

#include "support/os/os.h"

#include <dlprim/dlprim.h>
#include <inttypes.h>

#define COUNT_OF(array) ((int32_t)(sizeof(array) / sizeof((array)[0])))

/* Adds a line to the text that a failure or a crash prints. */
void describe_case(const char *format, ...) PRINTF_FORMAT(1, 2);
void describe_ints(const char *name, const int64_t *values, int32_t count);
const char *case_description(void);
void forget_case(void);

typedef struct source_line {
    const char *file;
    int line;
} source_line;

#define HERE ((source_line){__FILE__, __LINE__})

_Noreturn void fail_at(source_line where, const char *format, ...) PRINTF_FORMAT(2, 3);
void expect_ok(source_line where, const char *call, dlp_status status);
void expect_failure(source_line where, const char *call, dlp_status status, dlp_status wanted,
                    const char *const *words);
void expect_shape(source_line where, dlp_shape shape, dlp_shape wanted);

#define EXPECT(condition, ...) ((condition) ? (void)0 : fail_at(HERE, __VA_ARGS__))
#define EXPECT_OK(call) expect_ok(HERE, #call, call)
#define EXPECT_SHAPE(shape, wanted) expect_shape(HERE, shape, wanted)

/* The call gives that status, and its message holds each of the words that follow. */
#define EXPECT_FAILURE(status, call, ...)                                                                    \
    expect_failure(HERE, #call, call, status, (const char *const[]){__VA_ARGS__, NULL})
#define EXPECT_INVALID(call, ...) EXPECT_FAILURE(DLP_INVALID_ARGUMENT, call, __VA_ARGS__)

/* Memory that the caller frees. Running out fails the test. */
uint8_t *allocate_bytes(int64_t bytes);

#endif
