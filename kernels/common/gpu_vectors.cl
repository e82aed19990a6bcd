/* 16-byte and element accesses for the desktop and mobile schedules. */

/* Alignment is tested here and not built in, so that a new offset compiles nothing; neighbours nearly always
 * agree. Desktop compilers split vloadn into its elements, so there the elements are made as wide as
 * possible. The other loads come in halves, or LLVM merges all three into one with the alignment of a byte.
 */
INLINE uint4 read_lane(tensor_t tensor, index_t offset) {
    __global const uchar *from = ADDRESS_OF(tensor, offset);
    if (((size_t)from & 15) == 0)
        return READ(uint4, tensor, offset);
#if DESKTOP
    if (((size_t)from & 3) == 0)
        return (uint4)(vload2(0, (__global const uint *)from), vload2(1, (__global const uint *)from));
#endif
    return as_uint4((uchar16)(vload8(0, from), vload8(1, from)));
}

INLINE void store_lane(__global uchar *to, uint4 value) {
    if (((size_t)to & 15) == 0)
        *(__global uint4 *)to = value;
#if DESKTOP
    else if (((size_t)to & 3) == 0)
        vstore4(value, 0, (__global uint *)to);
#endif
    else
        vstore16(as_uchar16(value), 0, to);
}

#define ELEMENT_AT(pointer) (*(__global ELEMENT *)(pointer))
