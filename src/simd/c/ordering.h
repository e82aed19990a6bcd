/* Hints that hold a compiler to a loop as it is written. They come after a level's wrappers, and do nothing
 * unless those have defined ORDERS_LOOPS. AArch64's do, because its small cores run instructions in order,
 * and the loops then also take their AArch64 forms. tools/kernels/estimate_neon.py shows what each is worth.
 *
 *   AS_WRITTEN              on a function: GCC moves none of its loads, which would make a tile's sums spill,
 *                           and clang turns none of its loops into a memset, which would keep them in memory
 *   keep_apart(value)       for GCC: `value` has a register of its own, and nothing moves past
 *   keep_in_order(value)    for clang: `value` is complete here, and no load moves past
 *   keep_stepping(pointer)  or each step of an unrolled loop would build a long offset of its own */
#ifndef DLPRIM_SIMD_C_ORDERING_H
#define DLPRIM_SIMD_C_ORDERING_H

#if defined(ORDERS_LOOPS) && !defined(__clang__)
#define AS_WRITTEN __attribute__((optimize("no-schedule-insns", "no-tree-ter")))
#define keep_apart(value) __asm__ volatile("" : "+w"(value))
#elif defined(ORDERS_LOOPS)
#define AS_WRITTEN __attribute__((no_builtin("memset", "memcpy")))
#define keep_apart(value) (void)(value)
#else
#define AS_WRITTEN
#define keep_apart(value) (void)(value)
#endif

#if defined(ORDERS_LOOPS) && defined(__clang__)
#define keep_in_order(value) __asm__ volatile("" : "+w"(value))
#else
#define keep_in_order(value) (void)(value)
#endif

#ifdef ORDERS_LOOPS
#define keep_stepping(pointer) __asm__("" : "+r"(pointer))
#else
#define keep_stepping(pointer) (void)(pointer)
#endif

#endif
