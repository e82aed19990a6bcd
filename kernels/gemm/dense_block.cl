/* The loop of a dense GEMM in the cpu schedule. Most networks need both of its paths, and many need several
 * activations. Those are arguments, because one such program compiles sooner than any two narrower ones. */
#include "simd/gemm/gemv.h"
#include "simd/gemm/tiles.h"

#define dense_block(block) (is_gemv ? gemv_block(block) : tiles_block(block))
