/* What the kernels that read quantised weights share. An item's ITEM_QUADS quads of columns lie in one panel,
 * and are one vector here, which a processor needs and a GPU takes apart. */
#include "kernels/gemm/item_tile.cl"
#include "primitive/quantized_types.h"

#if ITEM_QUADS == 1
#define ITEM_COLUMNS 4
#define FROM_QUADS(type, f) f(0)
#define NEXT_QUAD_FIRST(vector) (vector)
#elif ITEM_QUADS == 2
#define ITEM_COLUMNS 8
#define FROM_QUADS(type, f) (type)(f(0), f(1))
#define NEXT_QUAD_FIRST(vector) (vector).s45674567
#else
#define ITEM_COLUMNS 16
#define FROM_QUADS(type, f) (type)(f(0), f(1), f(2), f(3))
#define NEXT_QUAD_FIRST(vector) (vector).s456789abcdefcdef
#endif

typedef JOIN(uint, ITEM_COLUMNS) column_words;
typedef JOIN(float, ITEM_COLUMNS) column_floats;
#define as_column_ints JOIN3(as_, int, ITEM_COLUMNS)
#define as_column_words JOIN3(as_, uint, ITEM_COLUMNS)
#define as_column_floats JOIN3(as_, float, ITEM_COLUMNS)
#define convert_column_ints JOIN3(convert_, int, ITEM_COLUMNS)
#define convert_column_floats JOIN3(convert_, float, ITEM_COLUMNS)

#define QUAD_OF_LINE(q) READ(uint4, tensor, from + 16 * (q))
#define QUAD_OF_ZERO_POINTS(q) convert_float4(READ(char4, tensor, from + 4 * (q)))

/* Where a column's zero point is, from where its scale is. */
#define TO_ZERO_POINT(column) (HEADER_ZERO_POINTS - 3 * ((column) & (PANEL_COLUMNS - 1)))

/* Panels are aligned only to quads. */
INLINE column_words read_line(tensor_t tensor, index_t from) {
    return FROM_QUADS(column_words, QUAD_OF_LINE);
}

INLINE column_floats read_zero_points(tensor_t tensor, index_t from) {
    return FROM_QUADS(column_floats, QUAD_OF_ZERO_POINTS);
}

/* Signed byte `i` of each word. Most GPUs pick and convert it in one instruction. */
INLINE column_floats byte_of_each(column_words words, int i) {
    return convert_column_floats(as_column_ints(words << (24 - 8 * i)) >> 24);
}

#define SUMS_OF_ROW(r) sums[r]

/* The quads of the item's columns that exist. The body finds each first in the rows of `sums`, so that a long
 * epilogue is compiled only once. */
#define FOR_EACH_QUAD(column, tile, sums, body)                                                              \
    ROLLED                                                                                                   \
    for (index_t column = (tile).column; (tile).rows > 0;) {                                                 \
        body;                                                                                                \
        column += 4;                                                                                         \
        if (ITEM_QUADS == 1 || (column & (ITEM_COLUMNS - 1)) == 0 || column >= grid->shape.columns)          \
            break;                                                                                           \
        EACH_ROW sums[r] = NEXT_QUAD_FIRST(sums[r]);                                                         \
    }
