#include "runtime/tuner_trial.h"

#include "base/error.h"
#include "base/half.h"
#include "base/integer.h"
#include "base/os/threads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A variant must be this much faster, in all rounds but one. */
#define WINNING_SHARE 0.97
/* A shorter round would mostly time the wait for the queue. */
#define ROUND_SECONDS 1e-3

enum {
    ROUNDS = 5,
    MOST_RUNS_IN_A_ROUND = 32,
    /* Operands keep their offset within this, so that they are aligned as the job's are. */
    ALIGNMENT = 128,
    /* Bytes of this make a NaN of either type. */
    UNWRITTEN = 0xff,
    PERIOD = 4093,
};

typedef struct byte_span {
    int64_t low, high;
} byte_span;

static void extend(byte_span *span, int64_t size, int64_t stride) {
    *(stride < 0 ? &span->low : &span->high) += max_i64(size - 1, 0) * stride;
}

/* Where an operand's elements start, from its offset. */
static byte_span span_of(const gemm_job *job, int32_t which) {
    const gemm_shape *shape = &job->shape;
    const int64_t column_stride = shape->column_strides[which];
    byte_span span = {0, 0};
    for (int32_t i = 0; i < job->batch_rank; i++)
        extend(&span, job->batches[i].size, job->batches[i].strides[which]);
    for (const gemm_row_axis *axis = shape->rows; axis < shape->rows + ROW_AXES; axis++) {
        if (which == GEMM_INPUT)
            extend(&span, axis->extent, axis->input_stride);
        else if (which == GEMM_WEIGHTS)
            extend(&span, axis->taps, axis->tap_stride);
        else if (which == GEMM_OUTPUT || which == GEMM_RESIDUAL)
            extend(&span, axis->size, which == GEMM_OUTPUT ? axis->output_stride : axis->residual_stride);
    }
    if (which == GEMM_INPUT || which == GEMM_WEIGHTS)
        extend(&span, shape->channels,
               which == GEMM_INPUT ? shape->input_channel_stride : shape->weight_channel_stride);
    const bool in_panels = which == GEMM_WEIGHTS && job->packed;
    if (in_panels)
        extend(&span, ceil_div(shape->columns, PANEL_COLUMNS), shape->panel_stride);
    extend(&span,
           in_panels ? PANEL_COLUMNS : shape->columns / (which == GEMM_INPUT ? shape->group_columns : 1),
           column_stride);
    return span;
}

/* Values from -1/2 to 1/2 that repeat with a prime period, which no stride is likely to share. */
static dlp_status fill(dlp_buffer *buffer, int64_t width, uint32_t seed) {
    const int64_t bytes = dlp_buffer_size(buffer);
    void *mapping = NULL;
    TRY(dlp_buffer_map(buffer, DLP_MAP_OVERWRITE, &mapping));
    uint8_t *data = mapping;
    for (int64_t at = 0; at < min_i64(bytes, PERIOD * width); at += width) {
        seed = seed * 1664525U + 1013904223U;
        const float value = (float)(seed >> 8) * 0x1p-24F - 0.5F;
        const uint16_t half = dlpi_half_from_double(value);
        memcpy(data + at, width == 2 ? (const void *)&half : &value, (size_t)width);
    }
    for (int64_t at = PERIOD * width; at < bytes; at += PERIOD * width)
        memcpy(data + at, data, (size_t)min_i64(bytes - at, PERIOD * width));
    return dlp_buffer_unmap(buffer);
}

static dlp_status make_operand(gemm_trial *trial, int32_t which) {
    gemm_operand *operand = &trial->job.operands[which];
    const byte_span span = span_of(&trial->job, which);
    const int64_t width = dlpi_gemm_width(&trial->job.epilogue, which);
    operand->offset = round_up(-span.low, ALIGNMENT) + operand->offset % ALIGNMENT;
    TRY(dlp_buffer_create_for_kernels(trial->context, operand->offset + span.high + width,
                                      &trial->buffers[which]));
    operand->memory = trial->buffers[which]->memory;
    return fill(trial->buffers[which], width, (uint32_t)which);
}

static dlp_status run_variant(gemm_trial *trial, gemm_variant variant, uint8_t *result,
                              dlpi_launch **launch) {
    dlpi_device *device = trial->context->device;
    dlp_buffer *output = trial->buffers[GEMM_OUTPUT];
    const int64_t bytes = dlp_buffer_size(output);
    trial->job.variant = variant;
    memset(result, UNWRITTEN, (size_t)bytes);
    TRY(dlp_buffer_upload(output, 0, result, bytes));
    dlpi_launch *made = NULL;
    TRY(device->backend->prepare_gemm(device, &trial->job, &made));
    const dlp_status status = made->run(made);
    return dlpi_launch_settle(made, status == DLP_OK ? dlp_buffer_download(output, 0, result, bytes) : status,
                              launch);
}

dlp_status dlpi_trial_open(dlp_context *context, const gemm_job *job, gemm_trial *trial) {
    *trial = (gemm_trial){context, .job = *job};
    for (int32_t i = 0; i < GEMM_OPERANDS; i++)
        TRY(make_operand(trial, i));
    const size_t bytes = (size_t)dlp_buffer_size(trial->buffers[GEMM_OUTPUT]);
    trial->wanted = malloc(bytes);
    trial->got = malloc(bytes);
    if (!trial->wanted || !trial->got)
        return NO_HOST_MEMORY("a trial's results");
    dlpi_launch *direct = NULL;
    TRY(run_variant(trial, (gemm_variant){.method = METHOD_DIRECT}, trial->wanted, &direct));
    direct->destroy(direct);
    return DLP_OK;
}

void dlpi_trial_close(gemm_trial *trial) {
    for (int32_t i = 0; i < GEMM_OPERANDS; i++)
        dlp_buffer_release(trial->buffers[i]);
    free(trial->wanted);
    free(trial->got);
}

static float element(const void *data, int64_t index, bool is_float16) {
    return is_float16 ? dlpi_half_to_float(((const uint16_t *)data)[index]) : ((const float *)data)[index];
}

/* The gaps in a strided output must stay unwritten, too. */
static bool results_agree(const gemm_trial *trial) {
    const bool is_float16 = trial->job.epilogue.is_float16;
    const int64_t bytes = dlp_buffer_size(trial->buffers[GEMM_OUTPUT]);
    if (memcmp(trial->wanted, trial->got, (size_t)bytes) == 0)
        return true;
    float largest = 1;
    float worst = 0;
    for (int64_t i = 0; i < bytes / dlpi_gemm_width(&trial->job.epilogue, GEMM_OUTPUT); i++) {
        const float wanted = element(trial->wanted, i, is_float16);
        const float got = element(trial->got, i, is_float16);
        if (!isnan(wanted) != !isnan(got))
            return false;
        largest = fabsf(wanted) > largest ? fabsf(wanted) : largest;
        worst = fabsf(wanted - got) > worst ? fabsf(wanted - got) : worst;
    }
    return worst <= largest * (is_float16 ? 4e-3F : 1e-4F);
}

dlp_status dlpi_trial_check(gemm_trial *trial, gemm_variant variant, dlpi_launch **launch) {
    *launch = NULL;
    TRY(run_variant(trial, variant, trial->got, launch));
    if (!results_agree(trial)) {
        (*launch)->destroy(*launch);
        *launch = NULL;
    }
    return DLP_OK;
}

static dlp_status time_runs(dlp_context *context, dlpi_launch *launch, int64_t runs, double *seconds) {
    const double start = dlpi_os_seconds();
    for (int64_t i = 0; i < runs; i++)
        TRY(launch->run(launch));
    TRY(dlp_finish(context));
    *seconds = (dlpi_os_seconds() - start) / (double)runs;
    return DLP_OK;
}

dlp_status dlpi_duel(dlp_context *context, dlpi_launch *first, dlpi_launch *second, duel_result *result) {
    double seconds[2];
    TRY(time_runs(context, first, 1, &seconds[0]));
    const int64_t runs = (int64_t)fmin(1 + ROUND_SECONDS / seconds[0], MOST_RUNS_IN_A_ROUND);
    *result = (duel_result){{INFINITY, INFINITY}, false};
    int32_t losses = 0;
    for (int32_t round = 0; round < ROUNDS && losses < 2; round++) {
        for (int32_t i = 0; i < 2; i++) {
            const int32_t turn = (round + i) % 2;
            TRY(time_runs(context, turn ? second : first, runs, &seconds[turn]));
            result->seconds[turn] = fmin(result->seconds[turn], seconds[turn]);
        }
        losses += seconds[1] > WINNING_SHARE * seconds[0];
    }
    result->second_wins = losses < 2 && result->seconds[1] < WINNING_SHARE * result->seconds[0];
    return DLP_OK;
}
