/* Accesses to float32 elements, or with FLOAT16 to float16 ones, singly and as quads of four. */
#if FLOAT16
#define ELEMENT_BYTES 2
#define read_element read_half
#define store_element(to, value) vstore_half(value, 0, (__global half *)(to))
#define read_aligned read_half_quad
#define store_aligned store_half_quad
#else
#define ELEMENT_BYTES 4
#define read_element(tensor, offset) READ(float, tensor, offset)
#define read_aligned(tensor, offset) READ(float4, tensor, offset)
#define store_element(to, value) (*(__global float *)(to) = (value))
#define store_aligned(to, value) (*(__global float4 *)(to) = (value))
#endif

#define ROLLED _Pragma("unroll 1")
#define LANE_OF(quad, i) ((i) == 0 ? (quad).x : (i) == 1 ? (quad).y : (i) == 2 ? (quad).z : (quad).w)

/* The first `count` elements, which is at least one, with the rest 0. */
#define READ_SOME(read, tensor, from, stride, count)                                                         \
    (float4)(read(tensor, from), (count) > 1 ? read(tensor, from + stride) : 0.0F,                           \
             (count) > 2 ? read(tensor, from + 2 * stride) : 0.0F,                                           \
             (count) > 3 ? read(tensor, from + 3 * stride) : 0.0F)

INLINE float4 read_elements(tensor_t tensor, index_t from, index_t stride, index_t count) {
    return READ_SOME(read_element, tensor, from, stride, count);
}

INLINE void store_elements(__global uchar *to, index_t stride, index_t count, float4 value) {
    for (int i = 0; i < LEAST(count, 4); i++, value = value.yzwx)
        store_element(to + i * stride, value.x);
}
