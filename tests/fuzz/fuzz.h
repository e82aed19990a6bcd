/* What every libFuzzer target includes. */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include <dlprim/dlprim.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size); // NOLINT(readability-identifier-naming)

#define REQUIRE(condition)                                                                                   \
    ((condition)                                                                                             \
         ? (void)0                                                                                           \
         : (fprintf(stderr, "%s:%d: %s (%s)\n", __FILE__, __LINE__, #condition, dlp_last_error()), abort()))

#endif
