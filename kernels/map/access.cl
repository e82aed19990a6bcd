/* How the map kernels read and write their views, a vector at a time along a line. The generator defines
 * INPUTS(f), as f(view) for each input, STEPS, RESULT, OUTPUT_TYPE and WRITE. Each view is one of:
 *
 *   RUN      dense along the line
 *   SAME     one value for the line
 *   CYCLE    repeating along it, as a channel's values do over pixels
 *   STRIDED  anything else
 *   ANY      RUN or STRIDED, whichever a GPU finds as it runs
 *
 * `last` is the last lane that lies inside the line. Those past it take its place again. */
#include "kernels/common/strided.cl"
#include "kernels/map/operations.cl"

typedef struct {
    divisor period;
    strided_grid grid;
    uint words[WORDS]; /* the constants */
} map_params;

/* Declares `at`, the offset of the work-item's line in each view. */
#define START_INPUT(view) at[view] = input##view##_offset;
#define LOCATE_VIEWS()                                                                                       \
    START_VIEWS(at, output_offset, 0, 0);                                                                    \
    INPUTS(START_INPUT)                                                                                      \
    LOCATE_CHUNK(at, params.grid)

/* A lane is a hexadecimal digit. */
#define LANES_2(g, T, x) g(T, x, 0), g(T, x, 1)
#define LANES_4(g, T, x) LANES_2(g, T, x), g(T, x, 2), g(T, x, 3)
#define LANES_8(g, T, x) LANES_4(g, T, x), g(T, x, 4), g(T, x, 5), g(T, x, 6), g(T, x, 7)
#define LANES_16(g, T, x)                                                                                    \
    LANES_8(g, T, x), g(T, x, 8), g(T, x, 9), g(T, x, a), g(T, x, b), g(T, x, c), g(T, x, d), g(T, x, e),    \
        g(T, x, f)
#define EACH_LANE JOIN(LANES_, LANES)

#define OFFSET_OF(view, index) (at[view] + (index)*params.grid.axes[0].strides[view])
#define ELEMENT_OF(T, view, index) READ(T, input##view, OFFSET_OF(view, index))
#define RUN_OF(T, tensor, view) ADDRESS_OF(tensor, at[view] + column * (index_t)sizeof(T))

#define STRIDED_LANE(T, view, lane) ELEMENT_OF(T, view, column + LEAST(0x##lane, last))
#define INDEX_LANE(T, view, lane) (T) OFFSET_OF(view, column + LEAST(0x##lane, last))
#define read_STRIDED(T, view) (V(T))(EACH_LANE(STRIDED_LANE, T, view))
#define read_SAME(T, view) (V(T)) READ(T, input##view, at[view])
#define read_INDEX(T, view) (V(T))(EACH_LANE(INDEX_LANE, T, view))

#define WRITE_LANE(T, value, lane)                                                                           \
    (0x##lane <= last ? (void)(*(__global T *)(output + OFFSET_OF(0, column + 0x##lane)) = value.s##lane)    \
                      : (void)0)
#define write_STRIDED(T, value) (EACH_LANE(WRITE_LANE, T, value))

#define WORD_1(word) (uchar) params.words[word]
#define WORD_2(word) (ushort) params.words[word]
#define WORD_4(word) params.words[word]
#define WORD_8(word) ((ulong)params.words[word + 1] << 32 | params.words[word])
#define read_constant(T, bits) (V(T))(as_##T(bits))

/* Steps round one by one, as they would in kernels of their own. */
#pragma OPENCL FP_CONTRACT OFF
