/* What src/simd/gemm/block.h needs in the cpu schedule. */
#include "kernels/common/cpu_registers.cl"

#include "kernels/common/activation.cl"

#define FLOAT_LANES MATH_LANES
#define ALWAYS_INLINE INLINE
#define NEVER_INLINE static __attribute__((noinline))
/* A plain "unroll" would let clang unroll a loop in part, before inlining has made its length a constant. */
#define UNROLLED _Pragma("clang loop unroll(full)")
#define keep_in_register(value)
#define keep_apart(value)
#define keep_stepping(pointer)
#define AS_WRITTEN
#define IS_FLOAT16(grid) FLOAT16
#define HAS_FP16_WEIGHTS(grid) FP16_WEIGHTS
#define uint64_t ulong
#ifdef ACTIVATION_KIND
#define ACTIVATION(grid) ACTIVATION_KIND
#else
#define ACTIVATION(grid) ((grid)->epilogue.activation)
#endif

typedef m_floats floats;

#define floats_splat m_splat
#define floats_add m_add
#define floats_mul m_mul
#define floats_fma m_fma
#define even_lanes(a, b) (floats)((a).even, (b).even)
#define odd_lanes(a, b) (floats)((a).odd, (b).odd)

#if HOST_COMPILER
/* Such a compiler has one address space. PoCL's vloadn is several times slower than these pointers. */
typedef floats __attribute__((aligned(4))) unaligned_floats;
#define CAN_READ_IN_PLACE true
#define IN_PLACE(pointer) ((const float *)(size_t)(pointer))
#define scratch_load(from) (*(const unaligned_floats *)(from))
#define scratch_store(to, value) (*(unaligned_floats *)(to) = (value))
#define load_floats(from) (*(__global const unaligned_floats *)(from))
#define store_floats(to, value) (*(__global unaligned_floats *)(to) = (value))
#define prefetch_line(address) __builtin_prefetch((const void *)(address), 0, 2)
#else
#define CAN_READ_IN_PLACE false
#define IN_PLACE(pointer) ((const float *)0)
#define scratch_load(from) M_VECTOR(vload)(0, from)
#define scratch_store(to, value) M_VECTOR(vstore)(value, 0, to)
#define load_floats(from) M_VECTOR(vload)(0, (__global const float *)(from))
#define store_floats(to, value) M_VECTOR(vstore)(value, 0, (__global float *)(to))
#define prefetch_line(address)
#endif

#if HOST_COMPILER && defined(__F16C__) && FLOAT_LANES >= 8
typedef short8 __attribute__((aligned(2))) unaligned_halves;
#define HALVES_AT(pointer, i) ((__global unaligned_halves *)(pointer))[i]
#define widen_halves(from, i) __builtin_ia32_vcvtph2ps256(HALVES_AT(from, i))
#define narrow_halves(to, i, value) (HALVES_AT(to, i) = __builtin_ia32_vcvtps2ph256(value, 0))
#if FLOAT_LANES == 16
#define load_halves(from) (floats)(widen_halves(from, 0), widen_halves(from, 1))
#define store_halves(to, value) (narrow_halves(to, 0, (value).lo), narrow_halves(to, 1, (value).hi))
#else
#define load_halves(from) widen_halves(from, 0)
#define store_halves(to, value) narrow_halves(to, 0, value)
#endif
#else
#define load_halves(from) M_VECTOR(vload_half)(0, (__global const half *)(from))
#define store_halves(to, value) M_VECTOR(vstore_half)(value, 0, (__global half *)(to))
#endif

INLINE floats load_run(__global const uchar *from, bool is_float16) {
    return is_float16 ? load_halves(from) : load_floats(from);
}

INLINE void store_run(__global uchar *to, floats value, bool is_float16) {
    if (is_float16)
        store_halves(to, value);
    else
        store_floats(to, value);
}

INLINE float load_element(__global const uchar *from, bool is_float16) {
    return is_float16 ? vload_half(0, (__global const half *)from) : *(__global const float *)from;
}

INLINE void store_element(__global uchar *to, float value, bool is_float16) {
    if (is_float16)
        vstore_half(value, 0, (__global half *)to);
    else
        *(__global float *)to = value;
}

INLINE float floats_sum(floats value) {
#if FLOAT_LANES == 16
    const float4 quad = (value.lo + value.hi).lo + (value.lo + value.hi).hi;
#elif FLOAT_LANES == 8
    const float4 quad = value.lo + value.hi;
#else
    const float4 quad = value;
#endif
    return (quad.x + quad.z) + (quad.y + quad.w);
}
