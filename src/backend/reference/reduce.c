#include "backend/reference/reference.h"

#include "base/element.h"
#include "base/error.h"
#include "base/integer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct reduce_launch {
    dlpi_launch base;
    dlpi_device *device;
    reduce_job job;
    int64_t rows, length;
    int64_t *order; /* top-k's indices, and as many again to sort them */
} reduce_launch;

/* The elements that are reduced together. */
typedef struct row {
    const reduce_job *job;
    int64_t number, length;
} row;

static uint8_t *element(const row *in, int32_t slot, int64_t index) {
    const reduce_job *job = in->job;
    const reduce_operand *operand = &job->operands[slot];
    int64_t offset = operand->offset;
    int64_t rest[2] = {in->number, index};
    for (int32_t axis = job->rank - 1; axis >= 0; axis--) {
        const int64_t size = max_i64(job->dims[axis], 1);
        offset += rest[job->reduced[axis]] % size * operand->strides[axis];
        rest[job->reduced[axis]] /= size;
    }
    return operand->memory->host + offset;
}

static double read_real(const row *in, int32_t slot, int64_t index, double absent) {
    const reduce_operand *operand = &in->job->operands[slot];
    return operand->memory ? dlpi_element_read(operand->dtype, element(in, slot, index)) : absent;
}

static double real_at(const row *in, int64_t index) {
    return read_real(in, OPERAND_SRC, index, 0);
}

static void write_real(const row *in, int32_t slot, int64_t index, double value) {
    if (in->job->operands[slot].memory)
        dlpi_element_write(in->job->operands[slot].dtype, value, element(in, slot, index));
}

static dlp_dtype type_of(const row *in) {
    return in->job->operands[OPERAND_SRC].dtype;
}

/* The top bit of a signed type, or 0. */
static uint64_t sign_bit(const row *in) {
    return (uint64_t)dlpi_dtype_is_signed_integer(type_of(in)) << (8 * dlp_dtype_size(type_of(in)) - 1);
}

/* Extended to 64 bits. */
static uint64_t integer_at(const row *in, int64_t index) {
    uint64_t bits = 0;
    memcpy(&bits, element(in, OPERAND_SRC, index), (size_t)dlp_dtype_size(type_of(in)));
    return (bits ^ sign_bit(in)) - sign_bit(in);
}

static void write_bits(const row *in, int32_t slot, int64_t index, uint64_t bits) {
    memcpy(element(in, slot, index), &bits, (size_t)dlp_dtype_size(in->job->operands[slot].dtype));
}

/* Positive if element `a` is the better, 0 for a tie. A NaN is the largest, or with `nan_wins` the best. */
static int32_t compare(const row *in, int64_t a, int64_t b, bool nan_wins) {
    const int32_t direction = in->job->smallest ? -1 : 1;
    if (!dlpi_dtype_is_float(type_of(in))) {
        const uint64_t bias = sign_bit(in) ? UINT64_C(1) << 63 : 0;
        const uint64_t x = integer_at(in, a) ^ bias;
        const uint64_t y = integer_at(in, b) ^ bias;
        return direction * ((x > y) - (x < y));
    }
    const double x = real_at(in, a);
    const double y = real_at(in, b);
    if (x != x || y != y)
        return (nan_wins ? 1 : direction) * ((x != x) - (y != y));
    return direction * ((x > y) - (x < y));
}

static int64_t best_index(const row *in) {
    int64_t best = 0;
    for (int64_t i = 1; i < in->length; i++)
        if (compare(in, i, best, true) >= (in->job->last_wins ? 0 : 1))
            best = i;
    return best;
}

static void fold_reals(const row *in) {
    const reduce_op op = in->job->op;
    double total = op == REDUCE_PRODUCT;
    for (int64_t i = 0; i < in->length; i++) {
        const double x = real_at(in, i);
        if (op == REDUCE_PRODUCT)
            total *= x;
        else
            total += op == REDUCE_L1 ? fabs(x) : op == REDUCE_L2 || op == REDUCE_SUM_SQUARE ? x * x : x;
    }
    if (op == REDUCE_MEAN)
        total = in->length > 0 ? total / (double)in->length : NAN;
    write_real(in, OPERAND_DST, 0, op == REDUCE_L2 ? sqrt(total) : total);
}

static uint64_t floor_root(uint64_t square) {
    uint64_t root = (uint64_t)fmin(sqrt((double)square) + 1, UINT32_MAX);
    while (root * root > square)
        root--;
    return root;
}

static void fold_integers(const row *in) {
    const reduce_op op = in->job->op;
    uint64_t total = op == REDUCE_PRODUCT;
    for (int64_t i = 0; i < in->length; i++) {
        const uint64_t x = integer_at(in, i);
        if (op == REDUCE_PRODUCT)
            total *= x;
        else if (op == REDUCE_L2 || op == REDUCE_SUM_SQUARE)
            total += x * x;
        else
            total += op == REDUCE_L1 && (x & sign_bit(in)) ? -x : x;
    }
    if (op == REDUCE_MEAN && in->length > 0)
        total = sign_bit(in) ? (uint64_t)((int64_t)total / in->length) : total / (uint64_t)in->length;
    write_bits(in, OPERAND_DST, 0, op == REDUCE_L2 ? floor_root(total) : total);
}

static void extreme(const row *in) {
    const bool smallest = in->job->smallest;
    if (in->length > 0)
        write_bits(in, OPERAND_DST, 0, integer_at(in, best_index(in)));
    else if (dlpi_dtype_is_float(type_of(in)))
        write_real(in, OPERAND_DST, 0, smallest ? INFINITY : -INFINITY);
    else if (type_of(in) == DLP_BOOL)
        write_bits(in, OPERAND_DST, 0, smallest);
    else
        write_bits(in, OPERAND_DST, 0, smallest ? ~sign_bit(in) : sign_bit(in));
}

static void softmax(const row *in) {
    const double largest = real_at(in, best_index(in));
    double total = 0;
    for (int64_t i = 0; i < in->length; i++)
        total += exp(real_at(in, i) - largest);
    for (int64_t i = 0; i < in->length; i++) {
        const double x = real_at(in, i) - largest;
        write_real(in, OPERAND_DST, i, in->job->op == REDUCE_SOFTMAX ? exp(x) / total : x - log(total));
    }
}

static void normalize(const row *in) {
    const double count = in->length > 0 ? (double)in->length : NAN;
    double total = 0;
    for (int64_t i = 0; in->job->op == REDUCE_STANDARDIZE && i < in->length; i++)
        total += real_at(in, i);
    const double mean = total / count;
    double squares = 0;
    for (int64_t i = 0; i < in->length; i++)
        squares += pow(real_at(in, i) - mean, 2);
    const double factor = 1 / sqrt(squares / count + in->job->epsilon);
    write_real(in, OPERAND_MEAN, 0, mean);
    write_real(in, OPERAND_DEVIATION, 0, factor);
    for (int64_t i = 0; i < in->length; i++)
        write_real(in, OPERAND_DST, i,
                   (real_at(in, i) - mean) * factor * read_real(in, OPERAND_SCALE, i, 1) +
                       read_real(in, OPERAND_BIAS, i, 0));
}

static void cumsum(const row *in) {
    const int64_t lag = in->job->exclusive;
    double real = 0;
    uint64_t integer = 0;
    for (int64_t i = 0; i < in->length; i++)
        if (dlpi_dtype_is_float(type_of(in)))
            write_real(in, OPERAND_DST, i, real += i < lag ? 0 : real_at(in, i - lag));
        else
            write_bits(in, OPERAND_DST, i, integer += i < lag ? 0 : integer_at(in, i - lag));
}

/* A merge sort, which keeps ties in order. */
static void top_k(const row *in, int64_t *order) {
    const int64_t length = in->length;
    int64_t *merged = order + length;
    for (int64_t i = 0; i < length; i++)
        order[i] = i;
    for (int64_t run = 1; run < length; run *= 2) {
        for (int64_t start = 0; start < length; start += 2 * run) {
            const int64_t middle = min_i64(start + run, length);
            const int64_t end = min_i64(middle + run, length);
            for (int64_t at = start, a = start, b = middle; at < end; at++) {
                const bool first = b == end || (a < middle && compare(in, order[a], order[b], false) >= 0);
                merged[at] = order[first ? a++ : b++];
            }
        }
        memcpy(order, merged, (size_t)length * sizeof *order);
    }
    for (int64_t i = 0; i < in->job->k; i++) {
        write_bits(in, OPERAND_DST, i, integer_at(in, order[i]));
        write_bits(in, OPERAND_INDICES, i, (uint64_t)order[i]);
    }
}

static void reduce_row(const row *in, int64_t *order) {
    const reduce_op op = in->job->op;
    if (op == REDUCE_MAX || op == REDUCE_MIN)
        extreme(in);
    else if (op == REDUCE_ARG_MAX)
        write_bits(in, OPERAND_DST, 0, (uint64_t)best_index(in));
    else if (op == REDUCE_SOFTMAX || op == REDUCE_LOG_SOFTMAX)
        softmax(in);
    else if (op == REDUCE_STANDARDIZE || op == REDUCE_RMS)
        normalize(in);
    else if (op == REDUCE_CUMSUM)
        cumsum(in);
    else if (op == REDUCE_TOP_K)
        top_k(in, order);
    else if (dlpi_dtype_is_float(type_of(in)))
        fold_reals(in);
    else
        fold_integers(in);
}

static dlp_status run(dlpi_launch *base) {
    const reduce_launch *launch = (reduce_launch *)base;
    for (int64_t number = 0; number < launch->rows; number++)
        reduce_row(&(row){&launch->job, number, launch->length}, launch->order);
    dlpi_count_launch(launch->device, "reference_reduce");
    return DLP_OK;
}

static void destroy(dlpi_launch *base) {
    free(((reduce_launch *)base)->order);
    free(base);
}

dlp_status dlpi_reference_reduce(dlpi_device *device, const reduce_job *job, dlpi_launch **launch) {
    reduce_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (reduce_launch){
        .base = {.run = run, .destroy = destroy}, .device = device, .job = *job, .rows = 1, .length = 1};
    for (int32_t axis = 0; axis < job->rank; axis++)
        *(job->reduced[axis] ? &made->length : &made->rows) *= job->dims[axis];
    dlp_status status = DLP_OK;
    if (job->op == REDUCE_TOP_K) {
        made->order = calloc((size_t)min_i64(made->length, PTRDIFF_MAX), 2 * sizeof *made->order);
        status = made->order ? DLP_OK : NO_HOST_MEMORY("a row's order");
    }
    return dlpi_launch_settle(&made->base, status, launch);
}
