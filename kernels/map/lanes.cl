/* An expression on a GPU. A work-item makes one vector, so that neighbours touch neighbouring memory. */
#include "kernels/map/access.cl"

#define IS_ALIGNED(T, pointer) (((size_t)(pointer) & (LEAST(sizeof(V(T)), 16) - 1)) == 0)

/* Many compilers split vloadn into its elements, and only an aligned pointer gives one access. A vector of
 * more than 16 bytes is never asked for. Where it is not aligned, a desktop GPU gains nothing from vloadn. */
#define IS_WHOLE(T, pointer) (last == LANES - 1 && (!DESKTOP || IS_ALIGNED(T, pointer)))
#define LOAD_WHOLE(T, pointer)                                                                               \
    (IS_ALIGNED(T, pointer) ? *(__global const V(T) *)(pointer)                                              \
                            : JOIN(vload, LANES)(0, (__global const T *)(pointer)))
#define STORE_WHOLE(T, pointer, value)                                                                       \
    (IS_ALIGNED(T, pointer) ? (void)(*(__global V(T) *)(pointer) = value)                                    \
                            : JOIN(vstore, LANES)(value, 0, (__global T *)(pointer)))

#define read_RUN(T, view)                                                                                    \
    (IS_WHOLE(T, RUN_OF(T, input##view, view)) ? LOAD_WHOLE(T, RUN_OF(T, input##view, view))                 \
                                               : read_STRIDED(T, view))
#define write_RUN(T, value)                                                                                  \
    (IS_WHOLE(T, RUN_OF(T, output, 0)) ? STORE_WHOLE(T, RUN_OF(T, output, 0), value)                         \
                                       : write_STRIDED(T, value))

#define IS_RUN(T, view) (params.grid.axes[0].strides[view] == sizeof(T))
#define read_ANY(T, view) (IS_RUN(T, view) ? read_RUN(T, view) : read_STRIDED(T, view))
#define write_ANY(T, value) (IS_RUN(T, 0) ? write_RUN(T, value) : write_STRIDED(T, value))

#define CYCLE_LANE(T, view, lane) ELEMENT_OF(T, view, phases[0x##lane])
#define read_CYCLE(T, view) (V(T))(EACH_LANE(CYCLE_LANE, T, view))

__kernel void map_lanes(ARGUMENTS) {
    LOCATE_VIEWS();
    const index_t column = first_column;
    const int last = LEAST(params.grid.length - column, LANES) - 1;
    index_t phases[LANES];
    phases[0] = remainder_of(column, params.period);
    EACH(i, LANES - 1) phases[i + 1] = phases[i] + 1 < params.period.size ? phases[i] + 1 : 0;
    m_floats peaks = 0;
    STEPS
    WRITE(OUTPUT_TYPE, RESULT);
    MARK_OVERFLOW(OVERFLOW_FLAG, floats_overflow_fp16(peaks));
}
