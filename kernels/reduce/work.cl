/* What every reduction kernel makes of its arguments. MODE is built in, and for floats FAMILY, PHASE and the
 * input's WIDTH. On a GPU, the OPERATION and the other operands' types may be too. WHOLE_QUADS then says
 * that rows are single lines of whole, aligned vectors. */
#include "kernels/common/shared_names.cl"
#include "simd/reduce/walk.h"

#define OPEN_OPERAND(slot, name)                                                                             \
    work.operands[OPERAND_##slot] = (__global uchar *)ADDRESS_OF(name, 0);                                   \
    work.origin.at[OPERAND_##slot] = name##_offset

#define REDUCE_WORK()                                                                                        \
    reduce_work work;                                                                                        \
    work.grid = grid;                                                                                        \
    work.axes = axes;                                                                                        \
    OPEN_OPERAND(SRC, src);                                                                                  \
    OPEN_OPERAND(DST, dst);                                                                                  \
    OPEN_OPERAND(SCALE, scale);                                                                              \
    OPEN_OPERAND(BIAS, bias);                                                                                \
    OPEN_OPERAND(MEAN, mean);                                                                                \
    OPEN_OPERAND(DEVIATION, deviation);                                                                      \
    work.workspace = workspace;                                                                              \
    specialize(&work.grid)

/* Constants in the grid let the compiler drop what this program never does. */
INLINE void specialize(reduce_grid *grid) {
#ifdef FAMILY
    if (PHASE == PHASE_WHOLE)
        grid->pieces = grid->siblings = 1;
    grid->widths[OPERAND_SRC] = WIDTH;
    if (FAMILY != FAMILY_ARG_MAX)
        grid->widths[OPERAND_DST] = WIDTH;
    if (FAMILY != FAMILY_NORMALIZE)
        grid->widths[OPERAND_SCALE] = grid->widths[OPERAND_BIAS] = 0;
#endif
#if WHOLE_QUADS
    grid->outer_lines = 0;
#endif
#ifdef OPERATION
    grid->op = OPERATION;
    grid->widths[OPERAND_SCALE] = SCALE_WIDTH;
    grid->widths[OPERAND_BIAS] = BIAS_WIDTH;
    if (!HAS_STATISTICS)
        grid->widths[OPERAND_MEAN] = grid->widths[OPERAND_DEVIATION] = 0;
#endif
}
