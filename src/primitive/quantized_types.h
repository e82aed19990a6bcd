/* The parts of a quantised GEMM's description that kernels read too. This file is both C and OpenCL C. */
#ifndef DLPRIM_PRIMITIVE_QUANTIZED_TYPES_H
#define DLPRIM_PRIMITIVE_QUANTIZED_TYPES_H

#include "primitive/gemm_types.h"

/* Quantised weights are always packed, and signed. Their depth runs over taps and then channels, and a word
 * of 32 bits holds the next four or eight values of one column, the first in its low bits. A line is a word
 * for each column of a panel. A panel is a list of blocks, each of which is a header and then its lines.
 * Zeros fill the last word, and the columns that are missing. */
enum {
    LINE_BYTES = 4 * PANEL_COLUMNS,
    /* Where a header has these for each column. Only weights of one block have sums, which are those of the
     * values less their zero point. */
    HEADER_SCALES = 0,               /* float32 */
    HEADER_ZERO_POINTS = LINE_BYTES, /* int8 */
    HEADER_SUMS = 2 * LINE_BYTES,    /* int32 */
    FULL_HEADER_BYTES = 3 * LINE_BYTES,
    /* So that float32 holds every sum of a depthwise job exactly. */
    INTEGER_DEPTHWISE_MAX_TAPS = 256,
    TABLE_LEVELS = 256,
};

typedef struct weight_format {
    int32_t bits;         /* 4 or 8; 0 for floats */
    int32_t block_lines;  /* the last block may have fewer */
    int32_t header_bytes; /* it ends after the scales, or the zero points, if the rest is not needed */
    uint16_t has_zero_points;
    uint16_t is_narrow; /* every value is from -64 to 64, so two products with bytes add up within int16 */
} weight_format;

#define WORD_VALUES(bits) (32 / (bits))
#define BLOCK_BYTES(format) ((format).header_bytes + (index_t)(format).block_lines * LINE_BYTES)

/* The types of an integer layer's operands. */
enum {
    HOLDS_FLOAT32,
    HOLDS_INT32,
    HOLDS_UINT8,
    HOLDS_INT8,
};

/* No finite sum overflows when it is multiplied by this. */
#define LARGEST_MULTIPLIER 0x1p90F

/* With the job's gemm_epilogue, how an integer layer makes an output. Each operation rounds to float32.
 *
 *  1. The sum is that of (input - input_zero_point) * (weight - its zero point), with any int32 bias. An
 *     int32 output ends here.
 *  2. value = sum * multiplier + shift, where multiplier = sum_scale * the weights' scale, and shift is any
 *     float bias. With `has_scale_operand`, sum_scale is first multiplied by that.
 *  3. With `rounds_sums`, multiplier and shift are first divided by sum_step, and kept within
 *     LARGEST_MULTIPLIER, with 0 for NaN. The value is then clamped and rounded to a level. That becomes
 *     table[level - least_level] if there is a table.
 *  4. With `stores_levels`, the output is that plus output_zero_point, and ends here.
 *  5. A level that met no table is multiplied by sum_step.
 *  6. The residual, as (residual - residual_zero_point) * residual_scale, and the activation are as usual.
 *  7. An output of 8 bits is quantised. */
typedef struct integer_epilogue {
    int32_t input_type, bias_type, residual_type, output_type;
    int32_t input_zero_point, has_scale_operand, has_zero_point_operand;
    int32_t rounds_sums, has_table, stores_levels;
    float sum_step, least_level, most_level;
    float residual_zero_point, output_scale, output_zero_point;
} integer_epilogue;

/* The operands of the packing of quantised weights. */
enum {
    PACK_VALUES,
    PACK_SCALES,
    PACK_ZERO_POINTS,
    PACK_SOURCES,
    PACK_OUTPUT = PACK_SOURCES,
    PACK_OPERANDS,
    PACK_BATCH_AXES = 6,
};

/* The values' strides count values, which may be half bytes. The others count bytes, and along the channels
 * they go from block to block. */
typedef struct packing_axis {
    index_t size, strides[PACK_SOURCES];
} packing_axis;

typedef struct packing_shape {
    packing_axis batches[PACK_BATCH_AXES], taps[WINDOW_AXES], channels, columns;
    index_t depth, panels, panel_stride; /* each batch's panels follow those of the one before */
} packing_shape;

typedef struct packing_values {
    weight_format format;
    int32_t is_signed, has_scales, has_zero_points; /* the last two as operands */
    int32_t zero_point;
    float scale;
} packing_values;

#endif
