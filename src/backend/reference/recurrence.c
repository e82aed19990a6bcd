#include "backend/reference/reference.h"

#include "primitive/host.h"

#include <math.h>
#include <string.h>

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

/* `x` and `r` point into the first gate. */
static void update(recurrence_shape shape, const float *x, const double *r, float *h, float *c) {
    const int64_t size = shape.hidden;
    if (shape.gates == 1) {
        *h = (float)tanh(x[0] + r[0]);
    } else if (shape.gates == 3) {
        const double z = sigmoid(x[0] + r[0]);
        const double reset = shape.resets_first ? 1 : sigmoid(x[size] + r[size]);
        *h = (float)(z * *h + (1 - z) * tanh(x[2 * size] + reset * r[2 * size]));
    } else {
        *c = (float)(sigmoid(x[2 * size] + r[2 * size]) * *c +
                     sigmoid(x[0] + r[0]) * tanh(x[3 * size] + r[3 * size]));
        *h = (float)(sigmoid(x[size] + r[size]) * tanh((double)*c));
    }
}

static void run_sequence(const dense_work *work, int64_t direction, int64_t item) {
    const recurrence_shape shape = work->job.recurrence;
    const int64_t columns = shape.gates * shape.hidden;
    const float *weights = (const float *)work->operands[RECUR_WEIGHTS] + direction * shape.hidden * columns;
    const float *bias = (const float *)work->operands[RECUR_BIAS] + direction * columns;
    float *h = (float *)work->operands[RECUR_FINAL] + (direction * shape.batch + item) * shape.hidden;
    float *c = shape.gates == 4 ? h + shape.directions * shape.batch * shape.hidden : h;
    const int64_t length =
        shape.has_lengths ? ((const int32_t *)work->operands[RECUR_LENGTHS])[item] : shape.steps;
    double *r = work->scratch;
    for (int64_t step = 0; step < shape.steps; step++) {
        const int64_t t = direction == 1 || shape.reverses ? shape.steps - 1 - step : step;
        const int64_t row = (direction * shape.steps + t) * shape.batch + item;
        const float *x = (const float *)work->operands[RECUR_INPUT] + row * columns;
        for (int64_t j = 0; j < columns; j++) {
            const bool is_reset = shape.resets_first && j >= 2 * shape.hidden;
            r[j] = bias[j];
            for (int64_t k = 0; k < shape.hidden; k++)
                r[j] += (is_reset ? sigmoid(x[shape.hidden + k] + r[shape.hidden + k]) : 1) * h[k] *
                        weights[k * columns + j];
        }
        for (int64_t j = 0; j < shape.hidden; j++) {
            if (t < length)
                update(shape, x + j, r + j, h + j, c + j);
            ((float *)work->operands[RECUR_OUTPUT])[row * shape.hidden + j] = t < length ? h[j] : 0;
        }
    }
}

static void recur(const dense_work *work) {
    const recurrence_shape shape = work->job.recurrence;
    const int64_t sequences = shape.directions * shape.batch;
    memcpy(work->operands[RECUR_FINAL], work->operands[RECUR_STATE],
           (size_t)((shape.gates == 4 ? 2 : 1) * sequences * shape.hidden) * sizeof(float));
    for (int64_t i = 0; i < sequences; i++)
        run_sequence(work, i / shape.batch, i % shape.batch);
}

dlp_status dlpi_reference_recurrence(dlpi_device *device, const dense_job *job, dlpi_launch **launch) {
    const int64_t columns = job->recurrence.gates * job->recurrence.hidden;
    return dlpi_host_dense_launch(device, job, "reference_recurrence", recur,
                                  columns * (int64_t)sizeof(double), launch);
}
