/* An expression on a processor. A work-item runs along part of a long line, or several short ones.
 * A line shorter than a vector has only SAME and STRIDED views. */
#include "kernels/map/access.cl"

#if ON_HOST
/* PoCL's vloadn is several times slower than these pointers. */
#define LOOSE(T) JOIN(loose_, T)
#define DEFINE_LOOSE(T) typedef V(T) __attribute__((aligned(1))) LOOSE(T)
DEFINE_LOOSE(char);
DEFINE_LOOSE(uchar);
DEFINE_LOOSE(short);
DEFINE_LOOSE(ushort);
DEFINE_LOOSE(int);
DEFINE_LOOSE(uint);
DEFINE_LOOSE(long);
DEFINE_LOOSE(ulong);
DEFINE_LOOSE(float);
#if DOUBLES
DEFINE_LOOSE(double);
#endif
#define LOAD(space, T, pointer) (*(space const LOOSE(T) *)(pointer))
#define STORE(T, pointer, value) (*(__global LOOSE(T) *)(pointer) = value)
#else
#define LOAD(space, T, pointer) JOIN(vload, LANES)(0, (space const T *)(pointer))
#define STORE(T, pointer, value) JOIN(vstore, LANES)(value, 0, (__global T *)(pointer))
#endif

#if STREAMS && ON_HOST && defined(__x86_64__)
#define STREAMING 1
#define WRITE_INNER(T, value) __builtin_nontemporal_store(value, (__global V(T) *)RUN_OF(T, output, 0))
#else
#define STREAMING 0
#define WRITE_INNER WRITE
#endif

#define read_RUN(T, view) LOAD(__global, T, RUN_OF(T, input##view, view))
#define write_RUN(T, value) STORE(T, RUN_OF(T, output, 0), value)

/* A period and one vector more are written out, so that a vector can be read at any phase. */
#define read_CYCLE(T, view) LOAD(__private, T, cycle##view + remainder_of(column, params.period))
#define WRITE_OUT_CYCLE(T, view)                                                                             \
    T cycle##view[MAX_PERIOD + LANES];                                                                       \
    for (index_t i = 0; i < params.period.size + LANES; i++)                                                 \
        cycle##view[i] = ELEMENT_OF(T, view, remainder_of(i, params.period));

__kernel void map_lines(ARGUMENTS) {
    LOCATE_VIEWS();
    const index_t final_column =
        SHORT_LINES ? 0 : chunk_end(params.grid.length, params.grid.chunk, first_column) - LANES;
    const int last = SHORT_LINES ? params.grid.length - 1 : LANES - 1;
    m_floats peaks = 0;
    for (index_t row = LEAST(params.grid.rows - first_row, params.grid.chunk_rows); row > 0; row--) {
        CYCLES(WRITE_OUT_CYCLE)
        /* The final vector overlaps the one before. It is read first, in case the output is an input. */
        index_t column = final_column;
        STEPS
        const V(OUTPUT_TYPE) final = RESULT;
        column = first_column;
#if STREAMING
        const index_t ragged = -(size_t)RUN_OF(OUTPUT_TYPE, output, 0) % sizeof final / sizeof(OUTPUT_TYPE);
        if (ragged > 0) {
            STEPS
            WRITE(OUTPUT_TYPE, RESULT);
            column += ragged;
        }
#endif
        for (; column < final_column; column += LANES) {
            STEPS
            WRITE_INNER(OUTPUT_TYPE, RESULT);
        }
        if (STREAMING && column == final_column) {
            WRITE_INNER(OUTPUT_TYPE, final);
        } else {
            column = final_column;
            WRITE(OUTPUT_TYPE, final);
        }
        move_along(at, params.grid.axes[1], 1);
    }
    MARK_OVERFLOW(OVERFLOW_FLAG, floats_overflow_fp16(peaks));
#if STREAMING
    __builtin_ia32_sfence();
#endif
}
