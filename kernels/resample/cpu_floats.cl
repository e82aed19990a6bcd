/* The wrappers of src/simd/c/floats.h for the cpu schedule. Loads and stores are global,
 * except that of triples. */
#include "kernels/common/cpu_vectors.cl"

#define FLOAT_LANES 8
#define ALWAYS_INLINE INLINE
#define AS_FLOATS as_float8

typedef float8 floats;
typedef int8 ints;

#define ints_splat(value) ((ints)(value))
#define floats_splat(value) ((floats)(value))
#define floats_add(a, b) ((a) + (b))
#define floats_mul(a, b) ((a) * (b))

INLINE floats floats_fma(floats a, floats b, floats c) {
    return a * b + c;
}

INLINE floats floats_min(floats a, floats b) {
    return a < b ? a : b;
}

INLINE floats floats_max(floats a, floats b) {
    return a > b ? a : b;
}

INLINE floats floats_clamp(floats value, float low, float high) {
    return floats_min(floats_max(value, (floats)(low)), (floats)(high));
}

#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
typedef floats __attribute__((aligned(4))) unaligned_floats;
#define floats_load(from) (*(__global const unaligned_floats *)(from))
#define floats_store(to, value) (*(__global unaligned_floats *)(to) = (value))
#define floats_from_ints(value) __builtin_convertvector(value, floats)
#else
#define floats_load(from) vload8(0, from)
#define floats_store(to, value) vstore8(value, 0, to)
#define floats_from_ints convert_float8
#endif

#if defined(__clang__) && defined(__AVX2__) && defined(__F16C__)
typedef char thirty_two_bytes __attribute__((vector_size(32)));

INLINE ints ints_pick(__global const uchar *base, __global const long *offsets,
                      __global const uchar *control) {
    const ints bytes = (ints)(as_int4(load_16(base + offsets[0])), as_int4(load_16(base + offsets[1])));
    return as_int8(__builtin_ia32_pshufb256(__builtin_astype(bytes, thirty_two_bytes),
                                            __builtin_astype(floats_load(control), thirty_two_bytes)));
}

INLINE uchar8 floats_to_bytes(floats value) {
    const ints whole = __builtin_ia32_cvtps2dq256(__builtin_ia32_minps256((floats)255.0F, value));
    const short8 words = __builtin_ia32_packssdw128(whole.lo, whole.hi);
    return as_uchar16(__builtin_ia32_packuswb128(words, words)).lo;
}

INLINE ushort8 floats_to_halves(floats value) {
    return as_ushort8(__builtin_ia32_vcvtps2ph256(value, 0));
}

INLINE floats floats_from_halves(ints halves) {
    return __builtin_ia32_vcvtph2ps256(as_short8(__builtin_ia32_packusdw128(halves.lo, halves.hi)));
}
#else
INLINE ints ints_pick(__global const uchar *base, __global const long *offsets,
                      __global const uchar *control) {
    return (ints)(as_int4(shuffle_bytes(load_16(base + offsets[0]), load_16(control))),
                  as_int4(shuffle_bytes(load_16(base + offsets[1]), load_16(control + 16))));
}

#define floats_to_bytes convert_uchar8_sat_rte

INLINE ushort8 floats_to_halves(floats value) {
    ushort8 halves;
    vstore_half8(value, 0, (half *)&halves);
    return halves;
}

INLINE floats floats_from_halves(ints halves) {
    const ushort8 narrow = convert_ushort8(halves);
    return vload_half8(0, (const half *)&narrow);
}
#endif

INLINE void floats_store_u8(__global uchar *to, floats value) {
    store_8(to, as_ulong(floats_to_bytes(value)));
}

INLINE void floats_store_f16(__global ushort *to, floats value) {
    store_16((__global uchar *)to, as_uchar16(floats_to_halves(value)));
}

/* `to` is a private array of vectors. */
INLINE void floats_store_triples(float *to, floats a, floats b, floats c) {
    ((floats *)to)[0] = (floats)(a.s0, b.s0, c.s0, a.s1, b.s1, c.s1, a.s2, b.s2);
    ((floats *)to)[1] = (floats)(c.s2, a.s3, b.s3, c.s3, a.s4, b.s4, c.s4, a.s5);
    ((floats *)to)[2] = (floats)(b.s5, c.s5, a.s6, b.s6, c.s6, a.s7, b.s7, c.s7);
}
