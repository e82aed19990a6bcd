/* Packs one column of quantised weights, as primitive/quantized_types.h lays them out. This file is both C
 * and OpenCL C. */
#ifndef DLPRIM_SIMD_GEMM_PACK_H
#define DLPRIM_SIMD_GEMM_PACK_H

#include "primitive/quantized_types.h"

#ifndef __OPENCL_VERSION__
#define PACKING_FUNCTION static inline __attribute__((always_inline))
#else
#define PACKING_FUNCTION INLINE
#endif

/* What packing finds out. */
enum {
    FOUND_ZERO_POINT = 1,
    FOUND_WIDE_VALUE = 2,
};

/* A place in a column's depth. */
typedef struct depth_cursor {
    index_t first, tap, channel, at;
} depth_cursor;

PACKING_FUNCTION void move_to_next_tap(const packing_shape *shape, depth_cursor *cursor) {
    const index_t line = ++cursor->tap / shape->taps[2].size;
    cursor->channel = 0;
    cursor->at = cursor->first + cursor->tap % shape->taps[2].size * shape->taps[2].strides[PACK_VALUES] +
                 line % shape->taps[1].size * shape->taps[1].strides[PACK_VALUES] +
                 line / shape->taps[1].size * shape->taps[0].strides[PACK_VALUES];
}

/* The next `count` values, as they are stored. */
PACKING_FUNCTION uint32_t take_word(const packing_shape *shape, GLOBAL const uint8_t *values, int32_t bits,
                                    int32_t count, depth_cursor *cursor) {
    const index_t stride = shape->channels.strides[PACK_VALUES];
    const index_t at = cursor->at;
    if (cursor->channel + WORD_VALUES(bits) <= shape->channels.size &&
        (bits == 8 || (stride == 1 && (at & 1) == 0))) {
        GLOBAL const uint8_t *from = values + (bits == 4 ? at >> 1 : at);
        cursor->channel += WORD_VALUES(bits);
        cursor->at += WORD_VALUES(bits) * stride;
        if (cursor->channel == shape->channels.size)
            move_to_next_tap(shape, cursor);
        return (uint32_t)from[0] | (uint32_t)from[stride] << 8 | (uint32_t)from[2 * stride] << 16 |
               (uint32_t)from[3 * stride] << 24;
    }
    uint32_t word = 0;
    for (int32_t i = 0; i < count; i++) {
        const uint32_t value =
            bits == 4 ? (uint32_t)values[cursor->at >> 1] >> (cursor->at & 1) * 4 & 15 : values[cursor->at];
        word |= value << i * bits;
        cursor->at += stride;
        if (++cursor->channel == shape->channels.size)
            move_to_next_tap(shape, cursor);
    }
    return word;
}

/* The sum of a word's four signed bytes, modulo 2^32. */
PACKING_FUNCTION uint32_t sum_of_bytes(uint32_t word) {
    const uint32_t raised = word ^ 0x80808080U;
    const uint32_t pairs = (raised & 0x00FF00FFU) + (raised >> 8 & 0x00FF00FFU);
    return (pairs & 0xFFFFU) + (pairs >> 16) - 4 * 128;
}

/* Bit 7 of each byte that is outside -64 to 64. A byte's ones' complement is one less than its magnitude. */
PACKING_FUNCTION uint32_t wide_bytes(uint32_t word) {
    const uint32_t signs = word >> 7 & 0x01010101U;
    return (((word ^ signs * 255) + signs) + 0x3F3F3F3FU) & 0x80808080U;
}

/* A column of one batch, and where it starts in each source. */
typedef struct column_origin {
    index_t column, values, scales, zero_points;
} column_origin;

/* `index` counts the columns of whole panels, through all batches. */
PACKING_FUNCTION column_origin locate_column(const packing_shape *shape, index_t index) {
    const index_t column = index % (shape->panels * PANEL_COLUMNS);
    index_t batch = index / (shape->panels * PANEL_COLUMNS);
    index_t values = column * shape->columns.strides[PACK_VALUES];
    index_t scales = column * shape->columns.strides[PACK_SCALES];
    index_t zero_points = column * shape->columns.strides[PACK_ZERO_POINTS];
#ifdef __OPENCL_VERSION__
#pragma unroll
#endif
    for (int32_t i = PACK_BATCH_AXES - 1; i >= 0; i--) {
        if (shape->batches[i].size > 1) {
            const index_t at = batch % shape->batches[i].size;
            batch /= shape->batches[i].size;
            values += at * shape->batches[i].strides[PACK_VALUES];
            scales += at * shape->batches[i].strides[PACK_SCALES];
            zero_points += at * shape->batches[i].strides[PACK_ZERO_POINTS];
        }
    }
    const column_origin origin = {column, values, scales, zero_points};
    return origin;
}

/* Its first `ready` lines, which add up to `sum`, are there already. Returns FOUND_ bits. */
PACKING_FUNCTION int32_t pack_column(const packing_shape *shape, const packing_values *how, int32_t bits,
                                     index_t index, GLOBAL const uint8_t *values,
                                     GLOBAL const uint8_t *scales, GLOBAL const uint8_t *zero_points,
                                     GLOBAL uint8_t *packed, int32_t ready, uint32_t sum) {
    const index_t lane = index % PANEL_COLUMNS;
    const column_origin origin = locate_column(shape, index);
    const bool is_present = origin.column < shape->columns.size;
    const index_t first = origin.values;
    index_t scale_at = origin.scales;
    index_t zero_point_at = origin.zero_points;
    const int32_t centre = how->is_signed ? 0 : 1 << (bits - 1);
    const uint32_t centres = (uint32_t)centre * (bits == 4 ? 0x11111111U : 0x01010101U);
    const index_t skipped = (index_t)ready * WORD_VALUES(bits);
    depth_cursor cursor = {first, 0, skipped, first + skipped * shape->channels.strides[PACK_VALUES]};
    GLOBAL uint8_t *to = packed + index / PANEL_COLUMNS * shape->panel_stride;
    index_t left = shape->depth - skipped;
    uint32_t wide = 0;
    int32_t found = 0;
    do {
        GLOBAL uint8_t *header = to;
        const bool reads = is_present && shape->depth > 0;
        int32_t zero_point = reads ? how->zero_point - centre : 0;
        if (reads && how->has_zero_points)
            zero_point = how->is_signed ? (zero_points[zero_point_at] ^ 128) - 128
                                        : zero_points[zero_point_at] - centre;
        ((GLOBAL float *)header)[lane] = !reads            ? 0.0F
                                         : how->has_scales ? *(GLOBAL const float *)(scales + scale_at)
                                                           : how->scale;
        to += how->format.header_bytes + (index_t)ready * LINE_BYTES;
        for (int32_t line = ready; line < how->format.block_lines && left > 0; line++, to += LINE_BYTES) {
            const int32_t count = (int32_t)LEAST(left, WORD_VALUES(bits));
            const uint32_t word =
                is_present ? take_word(shape, values, bits, count, &cursor) ^ centres >> (32 - count * bits)
                           : 0;
            ((GLOBAL uint32_t *)to)[lane] = word;
            sum += bits == 8 ? sum_of_bytes(word) : 0;
            wide |= bits == 8 ? wide_bytes(word) : 0;
            left -= count;
        }
        if (how->format.header_bytes > HEADER_ZERO_POINTS)
            header[HEADER_ZERO_POINTS + lane] = (uint8_t)zero_point;
        if (how->format.header_bytes > HEADER_SUMS)
            ((GLOBAL uint32_t *)(header + HEADER_SUMS))[lane] =
                sum - (uint32_t)shape->depth * (uint32_t)zero_point;
        found |= zero_point != 0 ? FOUND_ZERO_POINT : 0;
        sum = 0;
        scale_at += shape->channels.strides[PACK_SCALES];
        zero_point_at += shape->channels.strides[PACK_ZERO_POINTS];
    } while (left > 0);
    return found | (wide ? FOUND_WIDE_VALUE : 0);
}

#endif
