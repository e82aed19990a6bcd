/* Loads and stores that GCC keeps in vector registers. It makes the usual memcpy an integer of 16 bytes,
 * which it may then move through two general registers. The GEMM loops do without these, with which their
 * tiles spill. */
#ifndef DLPRIM_BACKEND_CPU_NEON_VECTOR_ACCESS_H
#define DLPRIM_BACKEND_CPU_NEON_VECTOR_ACCESS_H

#include "backend/cpu/neon/floats.h"

#ifdef __aarch64__
typedef int32_t unaligned_ints __attribute__((vector_size(sizeof(ints)), aligned(1), may_alias));

static inline ints load_unaligned(const void *from) {
    return *(const unaligned_ints *)from;
}

static inline void store_unaligned(void *to, ints value) {
    *(unaligned_ints *)to = value;
}

#define ints_load load_unaligned
#define ints_store store_unaligned
#define floats_load(from) ((floats)load_unaligned(from))
#define floats_store(to, value) store_unaligned(to, (ints)(value))
#endif

#endif
