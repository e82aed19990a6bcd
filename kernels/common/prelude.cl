/* The start of every program, after the generator's definitions. */

#if INDEX_BITS == 64
typedef long index_t;
typedef ulong unsigned_index_t;
typedef long int64_t;
#define FILL LONG_MIN
#else
typedef int index_t;
typedef uint unsigned_index_t;
#define FILL INT_MIN
#endif

/* C's names, for the headers that both languages read. */
#define GLOBAL __global
#define uint8_t uchar
#define uint16_t ushort
#define int32_t int
#define uint32_t uint

#if FORCES_INLINING
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline
#endif
#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)
/* Apple's compiler defines names such as uint4 as macros, so none may be made on the way to a longer one. */
#define JOIN3_NOW(a, b, c) a##b##c
#define JOIN3(a, b, c) JOIN3_NOW(a, b, c)
/* Built-in functions can be real calls on a processor. */
#define LEAST(a, b) ((a) < (b) ? (a) : (b))
/* A loop that is unrolled, so that the arrays which it indexes stay in registers. */
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

/* f(0, x), f(1, x) and so on, for a body that is too long for every compiler to unroll. `count` is a digit.
 */
#define REPEAT(count, f, x) JOIN(REPEAT_, count)(f, x)
#define REPEAT_1(f, x) f(0, x)
#define REPEAT_2(f, x) f(0, x) f(1, x)
#define REPEAT_4(f, x) f(0, x) f(1, x) f(2, x) f(3, x)
#define REPEAT_8(f, x) REPEAT_4(f, x) f(4, x) f(5, x) f(6, x) f(7, x)

/* A long kernel is cut into launches with offsets, which get_group_id does not see. A division in 64 bits
 * takes a mobile GPU hundreds of instructions, so only the items that need one do it. */
#define GROUP_NUMBER                                                                                         \
    ((index_t)(get_global_id(0) <= UINT_MAX ? (uint)get_global_id(0) / (uint)get_local_size(0)               \
                                            : get_global_id(0) / get_local_size(0)))

/* Views are a buffer and a byte offset, because sub-buffers need an alignment that views do not have. */
typedef __global const uchar *tensor_t;
#define INPUT(name) tensor_t name, index_t name##_offset
#define OUTPUT(name) __global uchar *name, index_t name##_offset

/* The accessor: the aligned value of `type` that lies `offset` bytes into a tensor. A kernel that reads only
 * through this, and keeps no tensor_t in a struct, does not depend on how a tensor is stored. */
#define READ(type, tensor, offset) (*(__global const type *)ADDRESS_OF(tensor, offset))
/* For reads that only a buffer can serve: unaligned ones, asynchronous copies, and the loops shared with C.
 */
#define ADDRESS_OF(tensor, offset) ((tensor) + (offset))

/* The run's record of an overflow, where the generator has called dlpi_pass_overflow. */
#if CHECKS_OVERFLOW
#define OVERFLOW_FLAG ((__global int *)(overflow + overflow_offset))
#else
#define OVERFLOW_FLAG ((__global int *)0)
#endif
#define MARK_OVERFLOW(flag, condition) (CHECKS_OVERFLOW && (condition) ? (void)(*(flag) = 1) : (void)0)

/* Movement treats an element as WIDTH bytes of an unsigned integer. A lane is 16 bytes of them, and
 * EACH_OF_LANE(f) lists f(0), f(1) and so on for a lane. */
#ifdef WIDTH
#define EACH_OF_2(f) f(0), f(1)
#define EACH_OF_4(f) EACH_OF_2(f), f(2), f(3)
#define EACH_OF_8(f) EACH_OF_4(f), f(4), f(5), f(6), f(7)
#define EACH_OF_16(f) EACH_OF_8(f), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#if WIDTH == 1
#define ELEMENT uchar
#define PER_LANE 16
#elif WIDTH == 2
#define ELEMENT ushort
#define PER_LANE 8
#elif WIDTH == 4 || WIDTH == 3 /* pixels of three bytes are widened */
#define ELEMENT uint
#define PER_LANE 4
#else
#define ELEMENT ulong
#define PER_LANE 2
#endif
#define LANE JOIN(ELEMENT, PER_LANE)
#define as_lane JOIN3(as_, ELEMENT, PER_LANE)
#define EACH_OF_LANE JOIN(EACH_OF_, PER_LANE)
#endif

/* Where share `task` of `tasks` starts, among `count` things. */
INLINE index_t share_start(index_t count, index_t task, index_t tasks) {
    return count / tasks * task + count % tasks * task / tasks;
}

/* widen_N and narrow_N convert between N floats and the bits of N float16. */
#if CONVERTS_HALVES
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define WIDENED(n, bits) convert_float##n(as_half##n(bits))
#define NARROW(n, value, bits) bits = as_ushort##n(convert_half##n##_rte(value))
#else
#define WIDENED(n, bits) vload_half##n(0, (const half *)&bits)
#define NARROW(n, value, bits) vstore_half##n(value, 0, (half *)&bits)
#endif
#define HALF_CONVERSIONS(n)                                                                                  \
    INLINE float##n widen_##n(ushort##n bits) {                                                              \
        return WIDENED(n, bits);                                                                             \
    }                                                                                                        \
    INLINE ushort##n narrow_##n(float##n value) {                                                            \
        ushort##n bits;                                                                                      \
        NARROW(n, value, bits);                                                                              \
        return bits;                                                                                         \
    }
HALF_CONVERSIONS(2)
HALF_CONVERSIONS(4)
HALF_CONVERSIONS(8)
HALF_CONVERSIONS(16)

/* Four float16 at a multiple of 8 bytes. Compilers split vloada_half4 and vstorea_half4 into their elements,
 * so the bits move by themselves. */
INLINE float4 read_half_quad(tensor_t tensor, index_t offset) {
    return widen_4(as_ushort4(READ(uint2, tensor, offset)));
}

INLINE float read_half(tensor_t tensor, index_t offset) {
    return vload_half(0, (__global const half *)ADDRESS_OF(tensor, offset));
}

INLINE void store_half_quad(__global uchar *to, float4 value) {
    *(__global uint2 *)to = as_uint2(narrow_4(value));
}
