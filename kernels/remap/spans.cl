/* Long lines of pixels that could never move as whole vectors, such as those with a table. */
#include "kernels/remap/pixel_span.cl"

__kernel void remap_spans(ARGUMENTS) {
    __local uint4 memory[SPAN_MEMORY];
    move_span(REMAP_OPERANDS, memory);
}
