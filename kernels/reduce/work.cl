/* What every reduction kernel makes of its arguments. MODE is built in, and for floats FAMILY, PHASE and the
 * input's WIDTH. On a GPU, the OPERATION and the other operands' types may be too. */
#include "kernels/common/shared_names.cl"
#include "simd/reduce/walk.h"

#define REDUCE_WORK()                                                                                        \
    reduce_work work;                                                                                        \
    work.grid = grid;                                                                                        \
    work.axes = axes;                                                                                        \
    work.origin.at[OPERAND_SRC] = (__global uchar *)ADDRESS_OF(src, src_offset);                             \
    work.origin.at[OPERAND_DST] = dst + dst_offset;                                                          \
    work.origin.at[OPERAND_SCALE] = (__global uchar *)ADDRESS_OF(scale, scale_offset);                       \
    work.origin.at[OPERAND_BIAS] = (__global uchar *)ADDRESS_OF(bias, bias_offset);                          \
    work.origin.at[OPERAND_MEAN] = mean + mean_offset;                                                       \
    work.origin.at[OPERAND_DEVIATION] = deviation + deviation_offset;                                        \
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
#ifdef OPERATION
    grid->op = OPERATION;
    grid->widths[OPERAND_SCALE] = SCALE_WIDTH;
    grid->widths[OPERAND_BIAS] = BIAS_WIDTH;
    if (!HAS_STATISTICS)
        grid->widths[OPERAND_MEAN] = grid->widths[OPERAND_DEVIATION] = 0;
#endif
}
