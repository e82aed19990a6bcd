/* The reference back end: plain scalar loops over the un-normalised descriptions. */
#ifndef DLPRIM_BACKEND_REFERENCE_REFERENCE_H
#define DLPRIM_BACKEND_REFERENCE_REFERENCE_H

#include "primitive/backend.h"

void dlpi_reference_describe(dlp_device_info *info);
dlp_status dlpi_reference_open(dlpi_device **device);

dlp_status dlpi_reference_map(dlpi_device *device, const map_job *job, dlpi_launch **launch);
dlp_status dlpi_reference_indexing(dlpi_device *device, const indexing_job *job, dlpi_launch **launch);
dlp_status dlpi_reference_reduce(dlpi_device *device, const reduce_job *job, dlpi_launch **launch);
dlp_status dlpi_reference_pool(dlpi_device *device, const pool_job *job, dlpi_launch **launch);

dlp_status dlpi_reference_remap(dlpi_device *device, const remap_job *jobs, int32_t count,
                                dlpi_launch **launch);

dlp_status dlpi_reference_resample(dlpi_device *device, const resample_job *job, dlpi_launch **launch);

dlp_status dlpi_reference_gemm(dlpi_device *device, const gemm_job *job, dlpi_launch **launch);
dlp_status dlpi_reference_packing(dlpi_device *device, const packing_job *job, dlpi_launch **launch);
dlp_status dlpi_reference_attention(dlpi_device *device, const attention_job *job, dlpi_launch **launch);
dense_preparer dlpi_reference_gather_sum, dlpi_reference_suppression, dlpi_reference_compaction,
    dlpi_reference_wide_gemm, dlpi_reference_recurrence;
dlp_status dlpi_reference_ceiling(dlpi_device *device, const ceiling_job *job, int64_t *lanes,
                                  dlpi_launch **launch);

#endif
