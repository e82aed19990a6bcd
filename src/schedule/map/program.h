/* An expression, reduced to the steps that the CPU's loops and the kernels provide.
 *
 * Arithmetic has the types of dlpi_arithmetic_dtype; float16 and bfloat16 are only read, written, and cast to
 * and from float32. Comparisons give uint8. The steps are:
 *
 *   any type    INPUT, CONSTANT, CAST, ADD, SUB, MUL, DIV, FMOD, MIN, MAX, SELECT,
 *               EQUAL, NOT_EQUAL, LESS, LESS_EQUAL
 *   floats      NEG, ABS, SQRT to ROUND but for RECIPROCAL, POW, and ACTIVATE of (x, alpha, beta)
 *   integers    AND, OR, XOR; INDEX on int32 and int64; POW on uint64 */
#ifndef DLPRIM_SCHEDULE_MAP_PROGRAM_H
#define DLPRIM_SCHEDULE_MAP_PROGRAM_H

#include "primitive/map.h"
#include "schedule/common/strided.h"

/* The longest expansion of a term is that of an integer to a float's power. */
#define MAP_MAX_STEPS (24 * DLP_MAX_EXPRESSION_TERMS)

#define MAP_MULTIPLY_ADD ((dlp_op)DLP_OP_COUNT)
/* A leaf that gives 1 where its view, which counts like an index's, is below its `bits` as an int64. */
#define MAP_INDEX_BELOW ((dlp_op)(DLP_OP_COUNT + 1))
/* Of unsigned types. A count that is not below the type's width gives 0. */
#define MAP_SHIFT_LEFT ((dlp_op)(DLP_OP_COUNT + 2))
#define MAP_SHIFT_RIGHT ((dlp_op)(DLP_OP_COUNT + 3))

typedef struct map_step {
    dlp_op op;
    dlp_dtype type;
    int32_t operands[3];
    bool literal;   /* a constant that is the same whatever the caller's values */
    int32_t choice; /* the view of an input or an index, or an activation's kind */
    uint64_t bits;  /* a constant's element */
} map_step;

/* The last step is written to view 0. An index's view has no memory, and counts along its axis. */
typedef struct map_program {
    strided_view views[STRIDED_MAX_VIEWS];
    strided_loops loops;
    bool fuses;
    bool streams;         /* the output should go past the caches */
    bool checks_overflow; /* in the float32 operand of the last step */
    int32_t view_count, step_count;
    map_step steps[MAP_MAX_STEPS];
} map_program;

/* The caller frees the program. Where each step is a pass over memory, `fuse` saves some, with more kinds
 * of step: NEG, ABS and ADD to DIV on float16, MAP_MULTIPLY_ADD on float32, MAP_INDEX_BELOW, the shifts, and
 * QUANTIZE and DEQUANTIZE between float32 and bytes. None changes a result. */
dlp_status dlpi_map_compile(const map_job *job, bool fuse, map_program **program);

static inline bool dlpi_is_shift(const map_step *step) {
    return step->op == MAP_SHIFT_LEFT || step->op == MAP_SHIFT_RIGHT;
}

static inline int32_t dlpi_step_arity(const map_step *step) {
    if (dlpi_is_shift(step))
        return 2;
    return step->op == MAP_INDEX_BELOW ? 0 : step->op == DLP_OP_ACTIVATE ? 3 : dlpi_op_arity(step->op);
}

#endif
