/* Unaligned vectors and byte shuffles for the cpu schedule. */

#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
/* A compiler for the host's own processor: PoCL's vloadn is several times slower than these pointers. */
#define UNALIGNED(type, bytes)                                                                               \
    typedef type __attribute__((aligned(1))) unaligned_##type;                                               \
    INLINE type load_##bytes(__global const uchar *from) {                                                   \
        return *(__global const unaligned_##type *)from;                                                     \
    }                                                                                                        \
    INLINE void store_##bytes(__global uchar *to, type value) {                                              \
        *(__global unaligned_##type *)to = value;                                                            \
    }
#else
#define UNALIGNED(type, bytes)                                                                               \
    INLINE type load_##bytes(__global const uchar *from) {                                                   \
        return as_##type(vload##bytes(0, from));                                                             \
    }                                                                                                        \
    INLINE void store_##bytes(__global uchar *to, type value) {                                              \
        vstore##bytes(as_uchar##bytes(value), 0, to);                                                        \
    }
#endif

UNALIGNED(ushort, 2)
UNALIGNED(uint, 4)
UNALIGNED(ulong, 8)
UNALIGNED(uchar16, 16)

#define load_1(from) (*(from))
#define store_1(to, value) (*(to) = (value))

/* Two lanes, which are one register with AVX2. */
#if defined(__clang__) && defined(__x86_64__)
UNALIGNED(uint8, 32)
#else
INLINE uint8 load_32(__global const uchar *from) {
    return (uint8)(as_uint4(load_16(from)), as_uint4(load_16(from + 16)));
}

INLINE void store_32(__global uchar *to, uint8 value) {
    store_16(to, as_uchar16(value.lo));
    store_16(to + 16, as_uchar16(value.hi));
}
#endif

#define copy_32(to, from) store_32(to, load_32(from))

/* A control byte of 0x80 gives 0. */
INLINE uchar16 shuffle_bytes(uchar16 bytes, uchar16 control) {
#if defined(__clang__) && defined(__SSSE3__)
    return as_uchar16(__builtin_ia32_pshufb128(as_char16(bytes), as_char16(control)));
#else
    return select(shuffle(bytes, control), (uchar16)(0), control);
#endif
}

/* The same in each of two lanes. */
INLINE uint8 shuffle_pair(uint8 bytes, uint8 control) {
#if defined(__clang__) && defined(__AVX2__)
    typedef char bytes32 __attribute__((vector_size(32)));
    return as_uint8(
        __builtin_ia32_pshufb256(__builtin_astype(bytes, bytes32), __builtin_astype(control, bytes32)));
#else
    return (uint8)(as_uint4(shuffle_bytes(as_uchar16(bytes.lo), as_uchar16(control.lo))),
                   as_uint4(shuffle_bytes(as_uchar16(bytes.hi), as_uchar16(control.hi))));
#endif
}

#if defined(__clang__) && defined(__x86_64__)
/* Such a compiler has one address space, so a private array can stand in for the destination. */
#define CAN_STREAM 1
#define AS_GLOBAL(pointer) ((__global uchar *)(size_t)(pointer))
#define prefetch_at(pointer, ahead) __builtin_prefetch((const void *)((size_t)(pointer) + (ahead)))

/* Whole, aligned cache lines, past the caches. */
INLINE void stream_lines(__global uchar *to, __global const uchar *from, long bytes) {
    for (long at = 0; at < bytes; at += 64) {
        __builtin_nontemporal_store(load_32(from + at), (__global uint8 *)(to + at));
        __builtin_nontemporal_store(load_32(from + at + 32), (__global uint8 *)(to + at + 32));
    }
}

#define stream_fence() __builtin_ia32_sfence()
#else
#define CAN_STREAM 0
#define prefetch_at(pointer, ahead)
#endif
