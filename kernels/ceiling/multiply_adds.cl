/* CHAINS chains of multiply-adds for each item, on LANES floats. */
#include "kernels/common/cpu_registers.cl"

#if LANES == 1
typedef float floats;
#define any_negative(value) ((value) < 0)
#else
/* As many of the processor's own vectors, one after the other, as make LANES. */
typedef JOIN(float, MATH_LANES) floats;
#define any_negative(value) any((value) < 0)
#endif

__kernel void multiply_adds(ARGUMENTS) {
    floats chains[CHAINS];
    _Pragma("unroll") for (int i = 0; i < CHAINS; i++) chains[i] = (floats)(get_global_id(0) + i);
    for (index_t round = 0; round < rounds * (LANES * sizeof(float) / sizeof(floats)); round++) {
        _Pragma("unroll") for (int i = 0; i < CHAINS; i++) chains[i] = chains[i] * 0.75F + 0.75F;
    }
    _Pragma("unroll") for (int i = 1; i < CHAINS; i++) chains[0] += chains[i];
    if (any_negative(chains[0]))
        *(__global float *)(sink + sink_offset) = 0;
}
