#include "support/samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SAMPLES 256

double sample_at(dlp_dtype dtype, const uint8_t *data, int64_t index) {
    if (dtype == DLP_UINT8)
        return data[index];
    if (dtype == DLP_FLOAT32)
        return ((const float *)data)[index];
    EXPECT(dtype == DLP_FLOAT16, "%s has no tolerance", dlp_dtype_name(dtype));
    const int32_t bits = ((const uint16_t *)data)[index];
    const int32_t exponent = bits >> 10 & 31;
    const int32_t fraction = bits & 1023;
    double size = exponent == 0 ? ldexp(fraction, -24) : ldexp(fraction + 1024, exponent - 25);
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

void tame_floats(dlp_dtype dtype, uint8_t *data, int64_t bytes) {
    const int64_t width = dlp_dtype_size(dtype);
    /* The top byte keeps its sign, and gets one of the exponents just below that of 1. */
    for (int64_t top = width - 1; top < bytes; top += width) {
        if (dtype == DLP_FLOAT32)
            data[top] = (data[top] & 0x80) | 0x3e;
        else if (dtype == DLP_FLOAT16)
            data[top] = (data[top] & 0x87) | 0x30;
    }
}

dlp_tensor noise_tensor(dlp_context *context, dlp_dtype dtype, dlp_shape shape) {
    const int64_t count = dlp_shape_total_size(shape);
    uint8_t *data = allocate_bytes(count * dlp_dtype_size(dtype));
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t level = (i + 1) * (i + 1) * UINT32_C(2654435761) >> 24;
        if (dtype == DLP_UINT8)
            data[i] = (uint8_t)level;
        else
            ((float *)data)[i] = (float)level / 256;
    }
    dlp_tensor tensor = {0};
    EXPECT_OK(dlp_tensor_create(context, dtype, shape, data, &tensor));
    free(data);
    return tensor;
}

static const char *find_value(const char *text, const char *key) {
    const size_t length = strlen(key);
    for (const char *at = strstr(text, key); at; at = strstr(at + 1, key))
        if ((at == text || at[-1] == ' ') && at[length] == '=')
            return at + length + 1;
    return NULL;
}

int32_t read_floats(const char *text, const char *key, float *values, int32_t capacity) {
    int32_t count = 0;
    for (const char *at = find_value(text, key); at;) {
        char *end = NULL;
        EXPECT(count < capacity, "%s has more than %" PRId32 " entries", key, capacity);
        values[count++] = strtof(at, &end);
        at = *end == ',' ? end + 1 : NULL;
    }
    return count;
}

int32_t read_choice(const char *text, const char *key, const char *choices) {
    const char *word = find_value(text, key);
    for (int32_t position = 0; word; position++) {
        EXPECT(*choices, "%s has an unknown value", key);
        const size_t length = strcspn(choices, "|");
        if (length == strcspn(word, " \n") && strncmp(word, choices, length) == 0)
            return position;
        choices += length + (choices[length] == '|');
    }
    return 0;
}

static dlp_shape read_shape(const char *text, const char *key) {
    const dlp_ints dims = case_ints(&(recorded_case){.call = text}, key);
    dlp_shape shape = {0};
    EXPECT_OK(dlp_shape_from_range(dims.values, dims.count, &shape));
    return shape;
}

dlp_shape recorded_input_shape(const recorded_case *recorded) {
    return read_shape(recorded->call, "input");
}

void expect_samples(source_line where, const dlp_tensor *tensor, const float *wanted, int32_t count,
                    double tolerance) {
    const int64_t total = dlp_shape_total_size(tensor->shape);
    EXPECT(count > 0 && count <= total, "%" PRId32 " values for %" PRId64 " elements", count, total);
    uint8_t *data = allocate_bytes(dlp_tensor_bytes(tensor));
    EXPECT_OK(dlp_tensor_download(tensor, data, dlp_tensor_bytes(tensor)));
    for (int32_t i = 0; i < count; i++) {
        const int64_t index = count > 1 ? i * (total - 1) / (count - 1) : 0;
        const double got = sample_at(tensor->dtype, data, index);
        if (!(got == wanted[i] || fabs(got - wanted[i]) <= tolerance || (isnan(got) && isnan(wanted[i]))))
            fail_at(where, "element %" PRId64 " is %.9g, not %.9g", index, got, wanted[i]);
    }
    free(data);
}

void expect_recorded_samples(const recorded_case *recorded, const dlp_tensor *tensor, double tolerance) {
    float wanted[MAX_SAMPLES];
    EXPECT_SHAPE(tensor->shape, read_shape(recorded->outputs[0], "shape"));
    expect_samples(HERE, tensor, wanted, read_floats(recorded->outputs[0], "values", wanted, MAX_SAMPLES),
                   tolerance);
}
