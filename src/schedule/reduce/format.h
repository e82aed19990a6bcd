/* A reduction as the loops and kernels read it. This file is both C and OpenCL C. Strides are in bytes.
 *
 * A row is the set of elements that are reduced together. A tile is some neighbouring rows, and long rows are
 * cut into pieces. One piece of one tile is a unit of work. */
#ifndef DLPRIM_SCHEDULE_REDUCE_FORMAT_H
#define DLPRIM_SCHEDULE_REDUCE_FORMAT_H

#include "primitive/reduce_types.h"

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
    MODE_ACROSS = 1, /* a vector holds one element each of several rows, not several elements of one */
    MODE_PLAIN = 2,  /* every vector is float32 and contiguous */
    MODE_PACKED = 4, /* top-k: an element and its index fit 64 bits together */
    MODE_SHORT = 8,  /* on the CPU back end, a vector of short float32 rows takes all its passes at once */
    MODE_TRANSPOSED = 16, /* likewise, squares of vectors are transposed to suit the output */
};

enum {
    REDUCE_TILE_ROWS = 512, /* the most, on a processor */
    REDUCE_INTEGER_TILE_ROWS = 64,
    SHORT_ROW_LENGTH = 32, /* the longest, in MODE_SHORT */
    REDUCE_MAX_TEAM = 256,
    REDUCE_STATE_BYTES = 16,
    TOP_K_BLOCK = 32, /* the elements that are tried against the worst candidate at once */
};

/* The candidates that the CPU back end's top-k may hold. */
#define TOP_K_ROOM(grid) (LEAST(2 * (grid)->k, (grid)->length) + 2 * (index_t)TOP_K_BLOCK)

typedef struct reduce_axis {
    index_t size, strides[REDUCE_OPERANDS];
} reduce_axis;

/* A table holds the other axes: first the `outer_rows` kept ones, then the `outer_lines` reduced ones. */
typedef struct reduce_grid {
    index_t op, family, phase, mode;
    index_t widths[REDUCE_OPERANDS];        /* of an element; 0 for an operand that is absent */
    index_t is_float, is_double, is_signed; /* the first is for float32 and float16 */
    index_t value_bits;                     /* of an integer, without its sign: 1 for bool */
    index_t smallest, last_wins, exclusive, k, epsilon_bits;
    reduce_axis row, line; /* the innermost kept axis, and the innermost reduced one */
    index_t outer_rows, outer_lines;
    index_t rows, length; /* the products of all kept axes, and of all reduced ones */
    /* Group normalisation of channels-last data treats each channel as a row, and merges this many. */
    index_t siblings;
    index_t reuses_dst; /* softmax leaves its exponentials in the output, and scales them there */
    index_t tile_rows, tiles, tiles_per_run; /* a run is the rows along `row` */
    index_t pieces, piece_length, units;
    index_t tasks; /* on a processor, the shares that the units are dealt into */
    index_t team;  /* on a GPU, the work-items that share a unit: a power of two */
} reduce_grid;

/* Offsets take half the registers that pointers would. */
typedef struct reduce_place {
    index_t at[REDUCE_OPERANDS];
} reduce_place;

typedef struct reduce_work {
    reduce_grid grid;
    GLOBAL const reduce_axis *axes;
    GLOBAL uint8_t *operands[REDUCE_OPERANDS];
    reduce_place origin;
    GLOBAL uint8_t *workspace;
} reduce_work;

#define PLACE_OF(work, place, slot) ((work)->operands[slot] + (ptrdiff_t)(place).at[slot])

#endif
