/* What the reference's float and integer GEMMs share. */
#ifndef DLPRIM_BACKEND_REFERENCE_GEMM_H
#define DLPRIM_BACKEND_REFERENCE_GEMM_H

#include "backend/reference/reference.h"

/* One output: its row, and where each operand lies for its batch and column. */
typedef struct gemm_place {
    const gemm_job *job;
    int64_t row[ROW_AXES], column, taps;
    int64_t offsets[GEMM_OPERANDS];
} gemm_place;

static inline uint8_t *operand_at(const gemm_place *place, int32_t operand, int64_t offset) {
    return place->job->operands[operand].memory->host + (place->offsets[operand] + offset);
}

/* A 32-bit processor divides slowly, and most quotients here are trivial. */
static inline int64_t quotient_of(int64_t value, int64_t divisor) {
    return divisor == 1 ? value : value < divisor ? 0 : value / divisor;
}

/* Moves the two offsets to a tap's first channel. False if it lies in the padding. */
bool dlpi_reference_tap(const gemm_place *place, int64_t tap, int64_t *input, int64_t *weights);

/* The quantised weight at a place in the depth, less its zero point. */
int32_t dlpi_reference_weight(const gemm_place *place, int64_t depth, float *scale);

void dlpi_reference_integer_output(const gemm_place *place);

#endif
