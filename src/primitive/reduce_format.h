/* A reduction as the loops and kernels read it. This file is both C and OpenCL C. Strides are in bytes.
 *
 * A row is the set of elements that are reduced together. A tile is some neighbouring rows, and long rows are
 * cut into pieces. One piece of one tile is a unit of work. */
#ifndef DLPRIM_PRIMITIVE_REDUCE_FORMAT_H
#define DLPRIM_PRIMITIVE_REDUCE_FORMAT_H

#ifdef __OPENCL_VERSION__
typedef index_t grid_index;
#else
#include <stdint.h>
typedef int64_t grid_index;
#define GLOBAL
#endif

/* The first eight are dlp_reduce_op's. */
typedef enum reduce_op {
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_MAX,
    REDUCE_MIN,
    REDUCE_PRODUCT,
    REDUCE_L1,
    REDUCE_L2,
    REDUCE_SUM_SQUARE,
    REDUCE_ARG_MAX,
    REDUCE_SOFTMAX,
    REDUCE_LOG_SOFTMAX,
    REDUCE_STANDARDIZE,
    REDUCE_RMS,
    REDUCE_CUMSUM,
    REDUCE_TOP_K,
} reduce_op;

/* The operations of a family share a program. The last three write whole rows. */
typedef enum reduce_family {
    FAMILY_FOLD,
    FAMILY_ARG_MAX,
    FAMILY_SOFTMAX,
    FAMILY_NORMALIZE,
    FAMILY_SCAN,
} reduce_family;

/* Rows in one piece take only the first. Otherwise the pieces' states meet in a workspace. */
typedef enum reduce_phase {
    PHASE_WHOLE,
    PHASE_GATHER, /* each piece stores its state */
    PHASE_MERGE,  /* each tile joins its pieces' states, and finishes or stores the result */
    PHASE_APPLY,  /* each piece is written */
} reduce_phase;

enum {
    OPERAND_SRC,
    OPERAND_DST,
    OPERAND_SCALE,
    OPERAND_BIAS,
    OPERAND_MEAN,
    OPERAND_DEVIATION,
    REDUCE_OPERANDS,
    OPERAND_INDICES = OPERAND_MEAN, /* of top-k */
};

enum {
    MODE_ACROSS = 1, /* a vector holds one element each of several rows, not several elements of one */
    MODE_PLAIN = 2,  /* every vector is float32 and contiguous */
    MODE_PACKED = 4, /* top-k: an element and its index fit 64 bits together */
};

enum {
    REDUCE_TILE_ROWS = 512, /* the most, on a processor */
    REDUCE_INTEGER_TILE_ROWS = 64,
    REDUCE_MAX_TEAM = 256,
    REDUCE_STATE_BYTES = 16,
};

typedef struct reduce_axis {
    grid_index size, strides[REDUCE_OPERANDS];
} reduce_axis;

/* A table holds the other axes: first the `outer_rows` kept ones, then the `outer_lines` reduced ones. */
typedef struct reduce_grid {
    grid_index op, family, phase, mode;
    grid_index widths[REDUCE_OPERANDS]; /* of an element; 0 for an operand that is absent */
    grid_index is_float, is_signed;
    grid_index value_bits; /* of an integer, without its sign: 1 for bool */
    grid_index smallest, last_wins, exclusive, k, epsilon_bits;
    reduce_axis row, line; /* the innermost kept axis, and the innermost reduced one */
    grid_index outer_rows, outer_lines;
    grid_index rows, length; /* the products of all kept axes, and of all reduced ones */
    /* Group normalisation of channels-last data treats each channel as a row, and merges this many. */
    grid_index siblings;
    grid_index reuses_dst; /* softmax leaves its exponentials in the output, and scales them there */
    grid_index tile_rows, tiles, tiles_per_run; /* a run is the rows along `row` */
    grid_index pieces, piece_length, units;
    grid_index tasks; /* on a processor, the shares that the units are dealt into */
    grid_index team;  /* on a GPU, the work-items that share a unit: a power of two */
} reduce_grid;

typedef struct reduce_place {
    GLOBAL uint8_t *at[REDUCE_OPERANDS];
} reduce_place;

typedef struct reduce_work {
    reduce_grid grid;
    GLOBAL const reduce_axis *axes;
    reduce_place origin;
    GLOBAL uint8_t *workspace;
} reduce_work;

#endif
