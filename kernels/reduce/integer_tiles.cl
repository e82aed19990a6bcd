/* An integer reduction, in any schedule. */
#include "kernels/reduce/work.cl"
#include "simd/reduce/integers.h"

__kernel UNIT_GROUPS void reduce_integer_tiles(ARGUMENTS) {
    REDUCE_WORK();
    FOR_EACH_UNIT(unit) {
        reduce_integers(&work, unit);
    }
}
