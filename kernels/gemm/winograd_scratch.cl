/* The scratch of Winograd's method on a GPU. It holds the inputs and the sums, and the filters unless the
 * weights keep those, each as a plane for every point. Neighbouring work-items take neighbouring channels or
 * columns, one each, because a patch of quads would not fit their registers. */
#include "kernels/gemm/view.cl"
#include "simd/gemm/winograd_transforms.h"

typedef struct winograd_planes {
    index_t channels, columns; /* in whole quads */
    index_t filter_columns;    /* in whole panels, which are packed as weights are */
    __global float *inputs, *sums;
} winograd_planes;

INLINE winograd_planes find_planes(const gemm_grid *grid, __global uchar *scratch) {
    winograd_planes planes = {(grid->shape.channels + 3) & ~3, (grid->shape.columns + 3) & ~3,
                              (grid->shape.columns + PANEL_COLUMNS - 1) & -PANEL_COLUMNS,
                              (__global float *)scratch};
    planes.sums = planes.inputs + PATCH_POINTS * grid->patch_count * planes.channels;
    return planes;
}
