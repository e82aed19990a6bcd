#include "backend/cpu/device.h"

#include "backend/cpu/cpu.h"
#include "base/error.h"
#include "base/integer.h"
#include "base/os/os.h"
#include "base/os/threads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum cpu_level {
    PORTABLE,
    NEON,
    AVX2,
    AVX512,
    LEVEL_COUNT
} cpu_level;

static const char *const level_names[LEVEL_COUNT] = {"portable", "neon", "avx2", "avx512"};

#define PLAIN_SUFFIX "-plain"

typedef struct cpu_choice {
    cpu_level level;
    bool is_plain; /* it uses none of the level's extensions */
} cpu_choice;

/* Whether the build has the level, and this processor can run it. */
static bool has_level(cpu_level level) {
    switch (level) {
#ifdef DLPRIM_LEVEL_PORTABLE
    case PORTABLE:
        return true;
#endif
#ifdef DLPRIM_LEVEL_NEON
    case NEON:
        return dlpi_os_arm_has(ARM_NEON);
#endif
#if defined(DLPRIM_LEVEL_AVX512) && defined(DLPRIM_EMULATE_AVX512)
    case AVX512:
#endif
#ifdef DLPRIM_LEVEL_AVX2
    case AVX2:
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
#if defined(DLPRIM_LEVEL_AVX512) && !defined(DLPRIM_EMULATE_AVX512)
    case AVX512:
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
#endif
    default:
        return false;
    }
}

static void install(cpu_choice choice, cpu_loops *loops) {
    dlpi_install_portable(loops);
#ifdef DLPRIM_LEVEL_PORTABLE
    loops->wide_gemm = &dlpi_wide_gemm_portable;
#endif
#ifdef DLPRIM_LEVEL_AVX2
    if (choice.level >= AVX2) {
        dlpi_install_avx2_half(loops);
        dlpi_install_avx2(loops);
        loops->wide_gemm = &dlpi_wide_gemm_avx2;
        if (!choice.is_plain)
            dlpi_extend_avx2(loops);
    }
#endif
#ifdef DLPRIM_LEVEL_AVX512
    if (choice.level == AVX512) {
        dlpi_install_avx512(loops);
        loops->wide_gemm = &dlpi_wide_gemm_avx512;
        if (!choice.is_plain)
            dlpi_extend_avx512(loops);
    }
#endif
#ifdef DLPRIM_LEVEL_NEON
    if (choice.level == NEON) {
        dlpi_install_neon(loops);
        loops->wide_gemm = &dlpi_wide_gemm_neon;
        if (!choice.is_plain)
            dlpi_extend_neon(loops);
    }
#endif
    (void)choice;
}

static bool is_named(const char *name, cpu_choice choice) {
    const size_t length = strlen(level_names[choice.level]);
    return strncmp(name, level_names[choice.level], length) == 0 &&
           strcmp(name + length, choice.is_plain ? PLAIN_SUFFIX : "") == 0;
}

/* With no name, the best level that there is, or else PORTABLE. */
static dlp_status find_level(const char *name, cpu_choice *found) {
    for (int32_t level = LEVEL_COUNT - 1; level >= 0; level--) {
        *found = (cpu_choice){(cpu_level)level, name && strstr(name, PLAIN_SUFFIX)};
        if (name ? is_named(name, *found) : has_level(found->level))
            return DLP_OK;
    }
    if (!name)
        return DLP_OK;
    return INVALID("CPU level '%s' is not one of portable, avx2, avx512 and neon", name);
}

dlp_status dlpi_cpu_check_level(const char *name) {
    cpu_choice choice = {0};
    return find_level(name, &choice);
}

static dlp_status describe(const dlp_context_options *options, cpu_loops *loops, dlp_device_info *info) {
    cpu_choice choice = {0};
    TRY(find_level(options->cpu, &choice));
    if (!has_level(choice.level))
        return FAIL(DLP_UNSUPPORTED, "this processor cannot run CPU level '%s', or this build lacks it",
                    level_names[choice.level]);
    install(choice, loops);
    dlpi_host_describe(DLP_BACKEND_CPU, info);
    info->compute_units =
        options->threads ? options->threads : (int32_t)min_i64(dlpi_os_processors(), CPU_MAX_THREADS);
    info->has_float16 = loops->fp16_tiles != NULL;
    snprintf(info->schedule, sizeof info->schedule, "%s%s", level_names[choice.level],
             choice.is_plain ? PLAIN_SUFFIX : "");
    snprintf(info->name, sizeof info->name, "host processor");
    return DLP_OK;
}

dlp_status dlpi_cpu_describe(const dlp_context_options *options, dlp_device_info *info) {
    cpu_loops loops = {0};
    return describe(options, &loops, info);
}

static void destroy(dlpi_device *device) {
    dlpi_pool_release(((cpu_device *)device)->pool);
    dlpi_os_free(((cpu_device *)device)->gemm_scratch);
    dlpi_os_free(((cpu_device *)device)->map_workers);
    dlpi_os_free(((cpu_device *)device)->chain_workers);
    free(device);
}

static dlp_status fork_device(const dlpi_device *original, int32_t threads, dlpi_device **device) {
    const cpu_device *cpu = (const cpu_device *)original;
    const dlp_device_info *info = &original->info;
    return dlpi_cpu_open(&(dlp_context_options){.cpu = info->schedule,
                                                .threads = threads ? threads : info->compute_units,
                                                .parallel = cpu->parallel,
                                                .parallel_user = cpu->parallel_user},
                         device);
}

static const backend_table cpu_backend = {
    .memory = &dlpi_host_memory,
    .fork = fork_device,
    .destroy = destroy,
    .transfer = dlpi_cpu_transfer,
    .prepare_map = dlpi_cpu_map,
    .prepare_gather = dlpi_cpu_gather,
    .prepare_scatter = dlpi_cpu_scatter,
    .prepare_reduce = dlpi_cpu_reduce,
    .prepare_pool = dlpi_cpu_pool,
    .prepare_attention = dlpi_cpu_attention,
    .prepare_gather_sum = dlpi_cpu_gather_sum,
    .prepare_suppression = dlpi_cpu_suppression,
    .prepare_compaction = dlpi_cpu_compaction,
    .prepare_wide_gemm = dlpi_cpu_wide_gemm,
    .prepare_recurrence = dlpi_cpu_recurrence,
    .prepare_remap = dlpi_cpu_remap,
    .prepare_resample = dlpi_cpu_resample,
    .prepare_gemm = dlpi_cpu_gemm,
    .prepare_packing = dlpi_cpu_packing,
    .chain = dlpi_cpu_chain,
    .gemm_variants = dlpi_cpu_gemm_variants,
    .prepare_ceiling = dlpi_cpu_ceiling,
};

dlp_status dlpi_cpu_open(const dlp_context_options *options, dlpi_device **device) {
    cpu_loops loops = {0};
    dlp_device_info info;
    TRY(describe(options, &loops, &info));
    cpu_device *made = calloc(1, sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a device");
    made->base.backend = &cpu_backend;
    made->base.info = info;
    made->threads = info.compute_units;
    made->parallel = options->parallel;
    made->parallel_user = options->parallel_user;
    made->loops = loops;
    *device = &made->base;
    return DLP_OK;
}
