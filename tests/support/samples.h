/* Values of the three types that are filtered, for results that are right only to a tolerance. */
#ifndef SUPPORT_SAMPLES_H
#define SUPPORT_SAMPLES_H

#include "support/expect.h"
#include "support/recorded.h"

/* Element `index` of float32, float16 or uint8 data. */
double sample_at(dlp_dtype dtype, const uint8_t *data, int64_t index);

/* Turns random bits into floats of less than 1 in size. Other types stay as they are. */
void tame_floats(dlp_dtype dtype, uint8_t *data, int64_t bytes);

/* Hashed levels from 0 to 255; as float32, divided by 256. The caller releases it. */
dlp_tensor noise_tensor(dlp_context *context, dlp_dtype dtype, dlp_shape shape);

/* The numbers after "KEY=" in a recorded case's text. Returns how many there are. */
int32_t read_floats(const char *text, const char *key, float *values, int32_t capacity);

/* The position in `choices`, as in "a|b|c", of the word after "KEY=", or 0 without that key. */
int32_t read_choice(const char *text, const char *key, const char *choices);

dlp_shape recorded_input_shape(const recorded_case *recorded);

/* `wanted` is for elements spread evenly from the first to the last, so it may be for all. NaN matches NaN.
 */
void expect_samples(source_line where, const dlp_tensor *tensor, const float *wanted, int32_t count,
                    double tolerance);
void expect_recorded_samples(const recorded_case *recorded, const dlp_tensor *tensor, double tolerance);

#define EXPECT_SAMPLES(tensor, tolerance, ...)                                                               \
    expect_samples(HERE, tensor, (const float[]){__VA_ARGS__}, COUNT_OF(((const float[]){__VA_ARGS__})),     \
                   tolerance)

#endif
