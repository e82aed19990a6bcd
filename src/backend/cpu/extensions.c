/* Chooses the loops for instructions that only some of a level's processors have. */
#include "backend/cpu/device.h"

#include "base/os/os.h"

#if defined(DLPRIM_LEVEL_AVX2) && !defined(DLPRIM_EMULATE_AVX512)
#include <cpuid.h>
#endif

static inline void use_multiplier(cpu_loops *loops, const integer_multiplier *multiplier) {
    loops->integers = (integer_multipliers){multiplier, multiplier};
}

#ifdef DLPRIM_LEVEL_NEON
void dlpi_extend_neon(cpu_loops *loops) {
#ifdef DLPRIM_EXTENSION_SDOT
    if (dlpi_os_arm_has(ARM_SDOT))
        use_multiplier(loops, &dlpi_integers_sdot);
#endif
#ifdef DLPRIM_EXTENSION_I8MM
    if (dlpi_os_arm_has(ARM_SDOT) && dlpi_os_arm_has(ARM_I8MM))
        use_multiplier(loops, &dlpi_integers_i8mm);
#endif
#ifdef DLPRIM_EXTENSION_FP16
    if (dlpi_os_arm_has(ARM_FP16))
        loops->fp16_tiles = &dlpi_fp16_tiles_neon;
#endif
    (void)loops;
}
#endif

#ifdef DLPRIM_LEVEL_AVX2
/* Few compilers' __builtin_cpu_supports knows both kinds. The level's own check has covered the registers. */
static inline bool has_vnni(int32_t vector_bits) {
#ifdef DLPRIM_EMULATE_AVX512
    (void)vector_bits;
    return true;
#else
    uint32_t eax = 0;
    uint32_t ebx = 0;
    uint32_t ecx = 0;
    uint32_t edx = 0;
    __get_cpuid_count(7, vector_bits == 256 ? 1 : 0, &eax, &ebx, &ecx, &edx);
    return ((vector_bits == 256 ? eax >> 4 : ecx >> 11) & 1) != 0;
#endif
}

void dlpi_extend_avx2(cpu_loops *loops) {
#ifdef DLPRIM_EXTENSION_VNNI256
    if (has_vnni(256))
        use_multiplier(loops, &dlpi_integers_vnni256);
#endif
    (void)loops;
}
#endif

#ifdef DLPRIM_LEVEL_AVX512
void dlpi_extend_avx512(cpu_loops *loops) {
#ifdef DLPRIM_EXTENSION_VNNI512
    if (has_vnni(512))
        use_multiplier(loops, &dlpi_integers_vnni512);
#endif
    (void)loops;
}
#endif
