/* The names that text shared with C relies on, given ON_PROCESSOR, which is 1 in the cpu schedule. */

/* What is a variable to C is often a constant here, and PoCL prints its compiler's warnings. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wconstant-logical-operand"
#endif

#define ALWAYS_INLINE INLINE
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#if HAS_INT64
#define int64_t long
#define uint64_t ulong
#else
/* What needs them is refused on such a device, so these only let the unused functions compile. */
#define int64_t int
#define uint64_t uint
#endif

#if !ON_PROCESSOR
#define MATH_LANES 4
#define SLOW_PATH INLINE
#else
#ifdef __AVX512F__
#define MATH_LANES 16
#else
#define MATH_LANES 8
#endif
#define SLOW_PATH static __attribute__((noinline))
#endif

/* A work-item's units: its share of the grid's on a processor, and one or none on a GPU. */
#include "kernels/common/task.cl"
#if ON_PROCESSOR
#define UNIT_KERNEL TASK_KERNEL
#define TASK task
#define FOR_EACH_UNIT(unit)                                                                                  \
    for (index_t unit = share_start(grid.units, task, grid.tasks),                                           \
                 end = share_start(grid.units, task + 1, grid.tasks);                                        \
         unit < end; unit++)
#else
#define UNIT_KERNEL(name) __kernel void name(ARGUMENTS)
#define TASK get_global_id(0)
#define FOR_EACH_UNIT(unit) for (index_t unit = TASK; unit < grid.units; unit = grid.units)
#endif
