/* What every reduction kernel makes of its arguments. MODE is built in, and for floats FAMILY, PHASE and the
 * input's WIDTH. */
#include "kernels/common/shared_names.cl"
#include "simd/reduce/walk.h"

#define REDUCE_WORK()                                                                                        \
    reduce_work work = {grid,                                                                                \
                        axes,                                                                                \
                        {{(__global uchar *)ADDRESS_OF(src, src_offset), dst + dst_offset,                   \
                          (__global uchar *)ADDRESS_OF(scale, scale_offset),                                 \
                          (__global uchar *)ADDRESS_OF(bias, bias_offset), mean + mean_offset,               \
                          deviation + deviation_offset}},                                                    \
                        workspace};                                                                          \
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
}
