/* An item sums one column of four rows. A row past the last reads that one instead. */
#pragma OPENCL FP_CONTRACT OFF
#if DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#include "primitive/dense_types.h"

#define WIDTH ((index_t)sizeof(ELEMENT))
#define A_AT(row) READ(ELEMENT, a, from_a + WIDTH * (LEAST(row, rows - 1) * shape.depth + k))

__kernel void wide_gemm(ARGUMENTS) {
    const index_t column = get_global_id(0);
    const index_t top = 4 * (index_t)get_global_id(1);
    const index_t batch = get_global_id(2);
    if (column >= shape.columns || top >= shape.rows)
        return;
    const index_t rows = shape.rows - top;
    const index_t from_a = a_offset + WIDTH * (batch * shape.a_step * shape.rows + top) * shape.depth;
    const index_t from_b = b_offset + WIDTH * (batch * shape.b_step * shape.depth * shape.columns + column);
    ELEMENT first = 0, second = 0, third = 0, fourth = 0;
    for (index_t k = 0; k < shape.depth; k++) {
        const ELEMENT factor = READ(ELEMENT, b, from_b + WIDTH * k * shape.columns);
        first += A_AT(0) * factor;
        second += A_AT(1) * factor;
        third += A_AT(2) * factor;
        fourth += A_AT(3) * factor;
    }
    __global ELEMENT *to =
        (__global ELEMENT *)(output + output_offset) + (batch * shape.rows + top) * shape.columns + column;
    to[0] = first;
    if (rows > 1)
        to[shape.columns] = second;
    if (rows > 2)
        to[2 * shape.columns] = third;
    if (rows > 3)
        to[3 * shape.columns] = fourth;
}
