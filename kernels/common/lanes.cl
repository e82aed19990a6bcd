/* What src/simd/c/lanes.h gives C, for every schedule. */
#include "kernels/common/division.cl"

#define FLOAT_LANES MATH_LANES
#define m_equal(a, b) ((a) == (b))
/* A mean or a length may well be rounded or compared. */
#undef m_div
#define m_div rounded_quotient
#define m_sqrt rounded_root

typedef M_VECTOR(ushort) m_halves;

typedef union {
    m_floats floats;
    m_ints ints;
    m_halves halves;
    float each_float[FLOAT_LANES];
    int each_int[FLOAT_LANES];
    ushort each_half[FLOAT_LANES];
} lane_views;

#if ON_PROCESSOR && defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define ON_HOST 1
#else
#define ON_HOST 0
#endif

#if ON_HOST
/* OpenCL C has no subscripts of vectors. This compiler has, and builds them much sooner than the union. */
#define lane_of(value, lane) (value)[lane]
#define int_lane_of lane_of
#define half_lane_of lane_of
#elif FLOAT_LANES == 4
/* A GPU would keep the union in slow memory. */
#define lane_of(value, lane)                                                                                 \
    ((lane) < 2 ? ((lane) == 0 ? (value).x : (value).y) : (lane) == 2 ? (value).z : (value).w)
#define int_lane_of lane_of
#define half_lane_of lane_of
#else
#define lane_of(value, lane) ((lane_views){.floats = (value)}).each_float[lane]
#define int_lane_of(value, lane) ((lane_views){.ints = (value)}).each_int[lane]
#define half_lane_of(value, lane) ((lane_views){.halves = (value)}).each_half[lane]
#endif

#define EACH_OF_FOUR(f, n) f(n), f(n + 1), f(n + 2), f(n + 3)
#if FLOAT_LANES == 4
#define EACH_LANE(f) EACH_OF_FOUR(f, 0)
#elif FLOAT_LANES == 8
#define EACH_LANE(f) EACH_OF_FOUR(f, 0), EACH_OF_FOUR(f, 4)
#else
#define EACH_LANE(f) EACH_OF_FOUR(f, 0), EACH_OF_FOUR(f, 4), EACH_OF_FOUR(f, 8), EACH_OF_FOUR(f, 12)
#endif

#define lane_numbers() ((m_ints)(EACH_LANE()))

INLINE m_floats lanes_pick(m_floats a, m_floats b, m_ints which) {
    const m_ints within = which & (FLOAT_LANES - 1);
#define FROM_A(i) lane_of(a, int_lane_of(within, i))
#define FROM_B(i) lane_of(b, int_lane_of(within, i))
    return which < FLOAT_LANES ? (m_floats)(EACH_LANE(FROM_A)) : (m_floats)(EACH_LANE(FROM_B));
}

/* PoCL's built-in functions are several times slower than what its compiler makes of these. */
#if ON_HOST
typedef m_floats __attribute__((aligned(4))) unaligned_floats;
typedef m_halves __attribute__((aligned(2))) unaligned_halves;
#define m_from_ints(value) __builtin_convertvector(value, m_floats)
#define private_load(from) (*(const unaligned_floats *)(from))
#define private_store(to, value) (*(unaligned_floats *)(to) = (value))
#define load_floats(from) (*(__global const unaligned_floats *)(from))
#define store_floats(to, value) (*(__global unaligned_floats *)(to) = (value))
#define load_halves(from) (*(__global const unaligned_halves *)(from))
#define store_halves(to, value) (*(__global unaligned_halves *)(to) = (value))
#else
#define m_from_ints M_VECTOR(convert_float)
#define private_load(from) M_VECTOR(vload)(0, from)
#define private_store(to, value) M_VECTOR(vstore)(value, 0, to)
#if ON_PROCESSOR
#define load_floats(from) M_VECTOR(vload)(0, (__global const float *)(from))
#define store_floats(to, value) M_VECTOR(vstore)(value, 0, (__global float *)(to))
#define load_halves(from) M_VECTOR(vload)(0, (__global const ushort *)(from))
#define store_halves(to, value) M_VECTOR(vstore)(value, 0, (__global ushort *)(to))
#else
/* lanes_are_whole has proved the alignment. */
#define load_floats(from) (*(__global const m_floats *)(from))
#define store_floats(to, value) (*(__global m_floats *)(to) = (value))
#define load_halves(from) (*(__global const m_halves *)(from))
#define store_halves(to, value) (*(__global m_halves *)(to) = (value))
#endif
#endif

#if ON_PROCESSOR && defined(__clang__) && defined(__AVX2__) && defined(__F16C__)
#define HAS_AVX2 1
#if FLOAT_LANES == 16
#define BY_EIGHTS(type, f, value) (type)(f((value).lo, 0), f((value).hi, 8))
#else
#define BY_EIGHTS(type, f, value) f(value, 0)
#endif
#define WIDEN_EIGHT(halves, first) __builtin_ia32_vcvtph2ps256(as_short8(halves))
#define NARROW_EIGHT(value, first) as_ushort8(__builtin_ia32_vcvtps2ph256(value, 0))

INLINE m_floats widen_halves(m_halves halves) {
    return BY_EIGHTS(m_floats, WIDEN_EIGHT, halves);
}

INLINE m_halves narrow_floats(m_floats value) {
    return BY_EIGHTS(m_halves, NARROW_EIGHT, value);
}
#else
#define HAS_AVX2 0
#define widen_halves JOIN(widen_, FLOAT_LANES)
#define narrow_floats JOIN(narrow_, FLOAT_LANES)
#endif

SLOW_PATH m_floats lanes_gather(__global const uchar *from, index_t stride, int count, int format) {
#define BYTE_OF(i) from[LEAST(i, count - 1) * stride]
#define FLOAT_OF(i) *(__global const float *)&BYTE_OF(i)
#define HALF_OF(i) *(__global const ushort *)&BYTE_OF(i)
    if (format == 4)
        return (m_floats)(EACH_LANE(FLOAT_OF));
    if (format == 2)
        return widen_halves((m_halves)(EACH_LANE(HALF_OF)));
    const m_ints bytes = (m_ints)(EACH_LANE(BYTE_OF));
    return m_from_ints(format < 0 ? (bytes ^ 0x80) - 0x80 : bytes);
}

SLOW_PATH void lanes_scatter(__global uchar *to, index_t stride, int count, int format, m_floats value) {
    const m_halves narrow = narrow_floats(value);
    UNROLL
    for (int i = 0; i < FLOAT_LANES; i++, to += stride)
        if (i < count && format == 4)
            *(__global float *)to = lane_of(value, i);
        else if (i < count && format == 2)
            *(__global ushort *)to = half_lane_of(narrow, i);
        else if (i < count)
            *to = (uchar)(int)lane_of(value, i);
}

INLINE bool lanes_are_whole(__global const uchar *at, index_t stride, int count, int format) {
    const bool aligned = ON_PROCESSOR || ((size_t)at & (FLOAT_LANES * format - 1)) == 0;
    return count == FLOAT_LANES && stride == format && format > 1 && aligned;
}

INLINE m_floats whole_load(__global const uchar *from, int format) {
    return format == 4 ? load_floats(from) : widen_halves(load_halves(from));
}

INLINE void whole_store(__global uchar *to, int format, m_floats value) {
    if (format == 4)
        store_floats(to, value);
    else
        store_halves(to, narrow_floats(value));
}

INLINE m_floats lanes_load(__global const uchar *from, index_t stride, int count, int format) {
    return lanes_are_whole(from, stride, count, format) ? whole_load(from, format)
                                                        : lanes_gather(from, stride, count, format);
}

INLINE void lanes_store(__global uchar *to, index_t stride, int count, int format, m_floats value) {
    if (lanes_are_whole(to, stride, count, format))
        whole_store(to, format, value);
    else
        lanes_scatter(to, stride, count, format, value);
}

INLINE m_floats plain_load(__global const uchar *from, int count) {
#if HAS_AVX2
#define LOAD_EIGHT(mask, first) __builtin_ia32_maskloadps256((const void *)((size_t)from + 4 * (first)), mask)
    const m_ints wanted = lane_numbers() < count;
    return count == FLOAT_LANES ? load_floats(from) : BY_EIGHTS(m_floats, LOAD_EIGHT, wanted);
#else
    return lanes_load(from, 4, count, 4);
#endif
}

INLINE void plain_store(__global uchar *to, int count, m_floats value) {
    lanes_store(to, 4, count, 4, value);
}
