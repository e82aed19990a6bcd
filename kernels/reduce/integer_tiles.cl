/* A reduction of integers, or with DOUBLES of those, in the cpu schedule. */
#if DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#include "kernels/reduce/work.cl"
#include "simd/reduce/integers.h"

UNIT_KERNEL(reduce_integer_tiles) {
    REDUCE_WORK();
    FOR_EACH_UNIT(unit) {
        reduce_integers(&work, unit);
    }
}
