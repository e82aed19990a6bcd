/* The variants that the tuner has found fastest on a device. They are one entry of its disk cache. */
#ifndef DLPRIM_RUNTIME_TUNINGS_H
#define DLPRIM_RUNTIME_TUNINGS_H

#include "primitive/backend.h"

typedef struct tuning_entry {
    uint64_t signature;
    gemm_variant variant; /* of any other launch, only its group */
} tuning_entry;

typedef struct tuning_list {
    size_t count;
    tuning_entry *entries;
} tuning_list;

typedef struct tuning_table {
    bool is_loaded;
    tuning_list own, shipped;
} tuning_table;

/* Equal for jobs that differ only in where their operands start, and in their epilogue's numbers. */
uint64_t dlpi_gemm_signature(const gemm_job *job);

/* The stored variant if the back end still offers it, and otherwise the usual one. */
gemm_variant dlpi_tuned_variant(const dlpi_device *device, tuning_table *table, const gemm_job *job);

/* The stored size of work-group, or 0. */
int32_t dlpi_tuned_group(const dlpi_device *device, tuning_table *table, uint64_t signature);

/* Gives a launch the size of work-group that has been stored for it, if any has. */
void dlpi_apply_tuned_groups(const dlpi_device *device, tuning_table *table, dlpi_launch *launch);

/* Also keeps what another process has stored meanwhile. */
dlp_status dlpi_store_tuning(const dlpi_device *device, tuning_table *table, uint64_t signature,
                             gemm_variant variant);

#endif
