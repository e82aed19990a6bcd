/* 16-byte and element accesses for the desktop and mobile schedules. */

#define IS_MULTIPLE(pointer, bytes) (((size_t)(pointer) & ((bytes)-1)) == 0)

/* Alignment is tested here and not built in, so that a new offset compiles nothing; neighbours nearly always
 * agree. Many compilers split vloadn into its elements, so those are made as wide as possible. The other
 * loads come in halves, or LLVM merges them all into one with the least alignment. The first two functions
 * are for a multiple of 4 bytes. */
INLINE uint4 read_words(tensor_t tensor, index_t offset) {
    __global const uint *from = (__global const uint *)ADDRESS_OF(tensor, offset);
    return IS_MULTIPLE(from, 16) ? READ(uint4, tensor, offset) : (uint4)(vload2(0, from), vload2(1, from));
}

INLINE void store_words(__global uchar *to, uint4 value) {
    if (IS_MULTIPLE(to, 16))
        *(__global uint4 *)to = value;
    else
        vstore4(value, 0, (__global uint *)to);
}

INLINE uint4 read_lane(tensor_t tensor, index_t offset) {
    __global const uchar *from = ADDRESS_OF(tensor, offset);
    if (IS_MULTIPLE(from, 16))
        return READ(uint4, tensor, offset);
    if (IS_MULTIPLE(from, 4))
        return (uint4)(vload2(0, (__global const uint *)from), vload2(1, (__global const uint *)from));
    return as_uint4((uchar16)(vload8(0, from), vload8(1, from)));
}

INLINE void store_lane(__global uchar *to, uint4 value) {
    if (IS_MULTIPLE(to, 16))
        *(__global uint4 *)to = value;
    else if (IS_MULTIPLE(to, 4))
        vstore4(value, 0, (__global uint *)to);
    else
        vstore16(as_uchar16(value), 0, to);
}

#define ELEMENT_AT(pointer) (*(__global ELEMENT *)(pointer))
