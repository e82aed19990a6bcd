/* What the GEMM loops need besides the float wrappers, in C. kernels/gemm/processor.cl gives the same to
 * OpenCL C. */
#ifndef DLPRIM_SIMD_C_GEMM_H
#define DLPRIM_SIMD_C_GEMM_H

#include "simd/c/lanes.h"
#include "simd/c/ordering.h"

#define NEVER_INLINE static __attribute__((noinline))
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif
#define IS_FLOAT16(grid) ((grid)->epilogue.is_float16 != 0)
#define HAS_FP16_WEIGHTS(grid) ((grid)->epilogue.has_fp16_weights != 0)
#define ACTIVATION(grid) ((dlp_activation_kind)(grid)->epilogue.activation)
#define CAN_READ_IN_PLACE true
#define IN_PLACE(pointer) ((const float *)(const void *)(pointer))
#define even_lanes(a, b) lanes_pick(a, b, 2 * lane_numbers())
#define odd_lanes(a, b) lanes_pick(a, b, 2 * lane_numbers() + 1)
#define scratch_load floats_load
#ifdef ORDERS_LOOPS
/* Unlike memcpy, this cannot change a stride, so GCC leaves those in registers. */
#define scratch_store vst1q_f32
#else
#define scratch_store floats_store
#endif
/* GCC would load the vector again for each use, as an operand in memory. */
#if defined(__x86_64__) && !defined(DLPRIM_EMULATE_AVX512)
#define keep_in_register(value) __asm__("" : "+v"(value))
#else
#define keep_in_register(value) (void)(value)
#endif

/* Or GCC would work out an address for each row of a tall tile, and run out of registers. */
#define keep_whole(address) __asm__("" : "+r"(address))

/* keep_stepping for clang alone, which would take a long run of steps first, and spill. */
#if defined(ORDERS_LOOPS) && defined(__clang__)
#define keep_stepping_in_order(pointer) __asm__ volatile("" : "+r"(pointer))
#else
#define keep_stepping_in_order(pointer) (void)(pointer)
#endif

/* The address is an integer because it may lie outside any object. */
ALWAYS_INLINE void prefetch_line(size_t address) {
    __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

ALWAYS_INLINE floats load_run(const void *from, bool is_float16) {
    return is_float16 ? floats_load_f16(from) : floats_load(from);
}

ALWAYS_INLINE void store_run(void *to, floats value, bool is_float16) {
    if (is_float16)
        floats_store_f16(to, value);
    else
        floats_store(to, value);
}

ALWAYS_INLINE float load_element(const void *from, bool is_float16) {
    return is_float16 ? floats_from_halves(ints_splat(*(const uint16_t *)from))[0] : *(const float *)from;
}

ALWAYS_INLINE void store_element(void *to, float value, bool is_float16) {
    if (is_float16) {
        uint16_t halves[FLOAT_LANES];
        floats_store_f16(halves, floats_splat(value));
        *(uint16_t *)to = halves[0];
    } else {
        *(float *)to = value;
    }
}

#endif
