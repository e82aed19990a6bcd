/* A float reduction in the cpu schedule. */
#include "kernels/reduce/work.cl"

#include "kernels/common/lanes.cl"
#include "simd/reduce/passes.h"
#include "simd/reduce/steps.h"

UNIT_KERNEL(reduce_tiles) {
    REDUCE_WORK();
    const reduce_team alone = {0, 1, true};
    FOR_EACH_UNIT(unit) {
        reduce_floats(MODE, &work, &alone, unit);
    }
}
