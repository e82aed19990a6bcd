#include "bench/throughput.h"

#include "message.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Enough to wake the threads and fill the caches. */
#define WARM_UP_MS 20.0

/* SplitMix64, so that every run sees the same bits. */
static void fill_random(uint8_t *data, size_t bytes) {
    uint64_t state = 0;
    for (size_t at = 0; at < bytes; at += sizeof state) {
        uint64_t bits = state += UINT64_C(0x9E3779B97F4A7C15);
        bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
        bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
        bits ^= bits >> 31;
        memcpy(data + at, &bits, bytes - at < sizeof bits ? bytes - at : sizeof bits);
    }
}

/* Random bits would be NaNs and denormals, which arithmetic neither keeps nor handles at its usual speed. */
static void make_fractions(uint8_t *data, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += (int64_t)sizeof(float))
        *(float *)(data + at) = (float)data[at] / UINT8_MAX;
}

bool solve_case(dlp_context *reference, const bench_case *spec, solved_case *solved) {
    int64_t input_bytes = dlp_shape_total_size(spec->shape) * dlp_dtype_size(spec->dtype);
    *solved = (solved_case){.spec = spec, .data = allocate(input_bytes, 1)};
    solved->answers = solved->data ? allocate(spec->op.output_count, sizeof *solved->answers) : NULL;
    if (!solved->answers)
        return false;
    fill_random(solved->data, (size_t)input_bytes);
    if (spec->tolerance > 0 && spec->dtype == DLP_FLOAT32)
        make_fractions(solved->data, input_bytes);
    /* Without its top exponent bit, a float16 is no NaN. */
    for (int64_t at = 1; spec->dtype == DLP_FLOAT16 && at < input_bytes; at += 2)
        ((uint8_t *)solved->data)[at] &= 0xbf;

    dlp_tensor input = {0};
    bool good = ok(dlp_tensor_wrap(reference, spec->dtype, spec->shape, solved->data, &input)) &&
                run_operation(reference, &spec->op, &input, solved->answers);
    dlp_tensor_release(&input);
    solved->moved_bytes = (int64_t)((double)input_bytes * (1 - spec->unread));
    for (int32_t i = 0; good && i < spec->op.output_count; i++)
        solved->moved_bytes += dlp_tensor_bytes(&solved->answers[i]);
    return good;
}

void release_solved_case(solved_case *solved) {
    free_tensors(solved->answers, solved->spec->op.output_count);
    free(solved->data);
}

static bool agree(const dlp_tensor *answer, const void *a, const void *b, double tolerance) {
    if (tolerance == 0)
        return memcmp(a, b, (size_t)dlp_tensor_bytes(answer)) == 0;
    for (int64_t i = dlp_shape_total_size(answer->shape) - 1; i >= 0; i--) {
        const float difference = answer->dtype == DLP_UINT8
                                     ? (float)(((const uint8_t *)a)[i] - ((const uint8_t *)b)[i])
                                     : ((const float *)a)[i] - ((const float *)b)[i];
        if (!(fabsf(difference) <= tolerance))
            return false;
    }
    return true;
}

/* Clears *correct if two dense tensors differ. */
static bool compare(const dlp_tensor *got, const dlp_tensor *answer, double tolerance, bool *correct) {
    void *got_data = NULL;
    void *answer_data = NULL;
    if (!ok(dlp_buffer_map(got->buffer, DLP_MAP_READ, &got_data)))
        return false;
    bool mapped = ok(dlp_buffer_map(answer->buffer, DLP_MAP_READ, &answer_data));
    *correct = *correct && mapped && got->dtype == answer->dtype &&
               dlp_shape_equal(got->shape, answer->shape) && agree(answer, got_data, answer_data, tolerance);
    return ok(dlp_buffer_unmap(got->buffer)) && mapped && ok(dlp_buffer_unmap(answer->buffer));
}

static bool time_and_check(dlp_context *context, const solved_case *solved, int32_t repeat,
                           throughput *result) {
    const bench_case *spec = solved->spec;
    dlp_tensor input = {0};
    dlp_tensor *outputs = allocate(spec->op.output_count, sizeof *outputs);
    bool good = outputs && ok(dlp_tensor_create(context, spec->dtype, spec->shape, solved->data, &input)) &&
                time_operation(context, &spec->op, &input, outputs, WARM_UP_MS, repeat, &result->median_ms);
    result->kernel = dlp_context_stats(context).last_kernel;
    result->correct = true;
    for (int32_t i = 0; good && i < spec->op.output_count; i++)
        good = compare(&outputs[i], &solved->answers[i], spec->tolerance, &result->correct);
    free_tensors(outputs, spec->op.output_count);
    dlp_tensor_release(&input);
    return good;
}

/* Memory that was never written may all be one page of zeros, which reads far too fast. */
static bool write_every_byte(dlp_buffer *buffer) {
    void *data = NULL;
    if (!ok(dlp_buffer_map(buffer, DLP_MAP_OVERWRITE, &data)))
        return false;
    fill_random(data, (size_t)dlp_buffer_size(buffer));
    return ok(dlp_buffer_unmap(buffer));
}

bool time_copy(dlp_context *context, dlp_dtype dtype, int64_t moved_bytes, int32_t repeat,
               double *median_ms) {
    int64_t elements = moved_bytes / 2 / dlp_dtype_size(dtype); /* each is read and written */
    dlp_tensor from = {0};
    dlp_tensor to = {0};
    bool good =
        ok(dlp_tensor_create(context, dtype, DLP_SHAPE(elements), NULL, &from)) &&
        write_every_byte(from.buffer) &&
        time_operation(context, &(operation){call_copy, NULL, 1}, &from, &to, WARM_UP_MS, repeat, median_ms);
    dlp_tensor_release(&to);
    dlp_tensor_release(&from);
    return good;
}

bool measure_throughput(dlp_context *context, const solved_case *solved, int32_t repeat, throughput *result) {
    *result = (throughput){solved->spec, dlp_context_device(context), .moved_bytes = solved->moved_bytes};
    return time_and_check(context, solved, repeat, result) &&
           time_copy(context, solved->spec->dtype, solved->moved_bytes, repeat, &result->copy_ms);
}
